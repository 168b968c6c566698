"""No output is lost, spoiled or left half written."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from harness import QUICK, command, launch, read_json, report, run, save_links, save_random


def names():
    return sorted(path.name for path in Path().iterdir())


def test_files_are_written_after_the_reader_of_the_text_has_left():
    save_links("u.npy", (4, 2, 2, 2))
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(command("gauge u.npy --out o.nersc --json o.json"), stdout=writer, stderr=writer)
    assert (done.returncode, names()) == (0, ["o.json", "o.nersc", "u.npy"])
    assert subprocess.run(command("gauge u.npy --out p.nersc --json -"), stdout=writer).returncode == 2
    assert Path("p.nersc").read_bytes() == Path("o.nersc").read_bytes()
    os.close(writer)


@pytest.mark.parametrize(
    "set_up",
    [
        "ln -s new.json a.npy",
        "ln -s a.npy new.json",
        "ln -s b a.npy; ln -s ./b new.json",
        ": > a.npy; ln a.npy new.json",
    ],
)
def test_two_names_of_one_output_are_refused(set_up):
    save_random("psi.npy", (2, 2, 2, 2, 4, 3))
    subprocess.run(set_up, shell=True, check=True)
    assert (
        "also the file of --out" in run("apply --gauge random --in psi.npy --out a.npy --json new.json", status=2).err
    )


def test_json_on_a_standard_output_that_is_the_array_is_refused():
    save_random("psi.npy", (2, 2, 2, 2, 4, 3))
    outcome = launch(
        ["sh", "-c", '"$@" > a.npy', "sh", *command("apply --gauge random --in psi.npy --out a.npy --json -")]
    )
    assert outcome.status == 2
    assert "also the file of --out" in outcome.err


@pytest.mark.parametrize(("number", "ranks"), [(signal.SIGTERM, 1), (signal.SIGINT, 1), (signal.SIGTERM, 2)])
def test_a_signal_during_a_write_leaves_nothing(number, ranks):
    save_links("u.npy", (4, 4, 4, 4))
    launcher = [os.environ["KDSLASH_MPIEXEC"], "-n", str(ranks)] if ranks > 1 else []
    words = [*launcher, *command("gauge u.npy --tile 6x6x6x6 --out big.lime")]
    with subprocess.Popen(words, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        while process.poll() is None and not any(size(path) for path in Path().glob(".kdslash-*")):
            time.sleep(0.001)
        # As Slurm does, to each rank.
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        for pid in map(int, children.read_text().split()) if ranks > 1 else [process.pid]:
            os.kill(pid, number)
    assert process.returncode != 0
    assert names() == ["u.npy"]


def size(path):
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def test_a_limit_on_file_size_is_an_error_and_leaves_nothing():
    save_links("u.npy", (4, 4, 4, 4))
    done = subprocess.run(
        command("gauge u.npy --tile 4x4x4x4 --out big.lime"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30 << 20, 30 << 20)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, names()) == (2, ["u.npy"])
    assert "big.lime: cannot be written: File too large" in done.stderr


def test_reading_a_file_of_any_name_leaves_its_folder_alone():
    Path("in").mkdir()
    save_links("in/u.npy", (2, 2, 2, 2))
    Path("in/u.npy").rename("in/U")
    os.utime("in", (1, 1))
    assert launch(["sh", "-c", 'cd in && "$@"', "sh", *command("gauge U")]).status == 0
    run("gauge in/U", ranks=1)
    assert Path("in").stat().st_mtime == 1


def test_runs_that_share_a_tuning_cache_keep_all_entries():
    bench = f"bench --lattice 4x4x4x4 --precision all --reconstruct all {QUICK} --tune on --tune-cache t.json --rhs"
    processes = [subprocess.Popen(command(f"{bench} {rhs}"), stdout=subprocess.DEVNULL) for rhs in (1, 2, 3, 4)]
    assert [process.wait() for process in processes] == [0] * 4
    assert len(read_json("t.json")["entries"]) == 4 * 9
    assert names() == ["t.json"]


@pytest.mark.parametrize("subcommand", ["pion", "solve --in psi.npy", "apply --in psi.npy --out out.npy"])
def test_a_result_says_enough_to_repeat_it(subcommand):
    save_links("u.npy", (4, 2, 2, 2))
    save_random("psi.npy", (4, 2, 2, 2, 4, 3))
    plaquette = report("gauge u.npy --out u.nersc")["plaquette"]
    checksum = Path("u.nersc").read_bytes().split(b"CHECKSUM = ")[1][:8].decode()
    text = run(f"{subcommand} --operator clover --kappa 0.101 --csw 1.23 --gauge u.nersc --json r.json").out
    gauge = read_json("r.json")["gauge"]
    assert (gauge["source"], gauge["format"], gauge["checksum"]) == ("u.nersc", "nersc", checksum)
    assert gauge["plaquette"] == pytest.approx(plaquette)
    for fact in ("u.nersc", checksum, str(plaquette)[:8], "kappa 0.101", "csw 1.23", "antiperiodic"):
        assert fact in text


def test_a_source_on_an_open_boundary_gets_a_warning():
    links = save_links("u.npy", (4, 2, 2, 2))
    assert "open boundary" not in run("pion --gauge u.npy --kappa 0.1").err
    links[-1, ..., 3, :, :] = 0
    np.save("u.npy", links)
    assert run("pion --gauge u.npy --kappa 0.1", ranks=2).err.count("open boundary in t") == 1
