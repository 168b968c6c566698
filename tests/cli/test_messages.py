"""Help, info, warnings and refusals."""

import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from harness import command, launch, read_json, report, run, save_links, save_random

REFUSALS = [
    ("", "name a subcommand"),
    ("bench --colour 4", "--colour"),
    ("bench --operator wilsen", "--operator 'wilsen'.*twisted-clover"),
    ("bench --kappa nan", "--kappa 'nan'.*finite"),
    ("bench --lattice 4x4x4", "--lattice '4x4x4'.*four integers"),
    ("bench --lattice 4x4x5x4", "z extent is 5.*even"),
    ("bench --lattice 4x4x4x4 --local-lattice 4x4x4x4", "excludes"),
    ("bench --lattice 2x4x4x4 --operator improved-staggered", "x extent is 2.*at least 4"),
    ("bench --lattice 1024x1024x1024x1024", r"needs [\d.]+ [TP]B.*only [\d.]+ [MGT]B"),
    ("bench --operator mobius --ls 65", "--ls '65'.*2 to 64"),
    ("bench --operator mobius --ls 4 --b5 1,2,3", "--b5 has 3 values.*4"),
    ("bench --dry-run --operator mobius --b5 -0.5 --m5 -2", "M5 is singular"),
    ("bench --dry-run --operator staggered --mass 0 --form schur-sym", "mass is zero"),
    ("bench --json --dry-run", "--json '--dry-run'.*not an option"),
    ("bench --rhs 65", "--rhs '65'.*1 to 64"),
    ("bench --operator covdev --form schur", "covdev has no --form schur; it has hop, full"),
    ("bench --operator improved-staggered --temporal-gauge", "--temporal-gauge.*improved-staggered"),
    ("bench --partition tw", "--partition 'tw'.*xyzt"),
    ("bench --tile 2x2x2x2", "--tile.*file"),
    ("bench --ranks 2", "--dry-run"),
    ("bench --suite standard --ls 8", "--ls would change"),
    ("bench --suite standard --operator covdev", "no case"),
    ("bench --baseline kept", "--baseline 'kept'.*JSON"),
    ("bench --json nowhere/b.json", "--json.*nowhere/b.json"),
    ("bench --gauge u.npy --lattice 4x4x4x4", "--lattice has 4x4x4x4.*'u.npy' has 2x2x2x4"),
    ("bench --gauge u.npy --local-lattice 2x2x2x2", "--local-lattice 2x2x2x2 on 1 rank.*2x2x2x4"),
    ("apply --in psi.npy --out kept --gauge u.npy", "'psi.npy' has 4x4x4x4.*'u.npy' has 2x2x2x4"),
    ("apply --gauge unit --in psi.npy --out kept --operator staggered", "psi.npy.*shape"),
    ("apply --in psi.npy --out kept --json ./psi.npy", "also the file of --in"),
    ("apply --in psi.npy --out kept --operator staggered,wilson", "expected one of"),
    ("apply --in psi.npy --out kept --operator wilson --gauge missing.lime", "missing.lime"),
    ("solve --precision single --out kept", "--sloppy single"),
    ("solve --operator mobius --solver bicgstab", "--solver cg"),
    ("solve --tolerance 1", "--tolerance 1.*less than 1"),
    ("solve --operator covdev", "covdev.*no solver"),
    ("pion --operator ndeg-twisted-mass", "doublet"),
    ("gauge u.npy --out kept", "--format"),
    ("gauge kept", "kept.*not a gauge file"),
    ("gauge u.npy --out - --format npy", "--out '-'.*standard"),
    ("apply --in - --out kept", "--in '-'.*standard"),
    ("pion --operator improved-staggered --fat u.npy", "--fat gives only some.*random.*--gauge"),
    ("bench --operator all --long u.npy", "--long gives only some"),
    ("info --kokkos-device-id=abc", "--kokkos-device-id=abc.*integer"),
    ("info --kokkos-num-threads=-3", "--kokkos-num-threads=-3.*integer"),
    ("apply --gauge unit --in three.npy --out kept", r"\(3, 2, 2, 2, 2, 4, 3\).*--rhs 3, or --ls 3"),
    ("solve --gauge unit --in three.npy --operator mobius", "--ls 3"),
    ("verify --operator all --lattice 2x2x2x2", "at least 4 for improved-staggered"),
    ("bench --dry-run --ranks 96 --lattice 32x32x32x32", "96 ranks.*64 or 128 ranks"),
]


@pytest.mark.parametrize(("arguments", "cause"), REFUSALS)
def test_bad_input_is_refused_with_its_cause_and_nothing_is_written(arguments: str, cause: str) -> None:
    save_links("u.npy", (4, 2, 2, 2))
    save_random("psi.npy", (4, 4, 4, 4, 4, 3))
    save_random("three.npy", (3, 2, 2, 2, 2, 4, 3))
    Path("kept").write_text("precious")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = run(arguments, status=2)
    assert re.search(cause, outcome.err), outcome.err
    assert outcome.out == ""
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(("precision", "kappa"), [("double", 1e308), ("single", 3e38), ("half", 3e38)])
def test_a_result_that_overflows_is_refused_and_leaves_the_outputs(precision: str, kappa: float) -> None:
    save_random("psi.npy", (2, 2, 2, 2, 4, 3))
    outputs = [Path("out.npy"), Path("out.json")]
    for path in outputs:
        path.write_text("precious")
    options = f"--gauge random --form full --precision {precision} --kappa {kappa}"
    assert "not finite" in run(f"apply {options} --in psi.npy --out out.npy --json out.json", status=2).err
    assert [path.read_text() for path in outputs] == ["precious", "precious"]


@pytest.mark.parametrize("subcommand", ["bench", "verify", "apply", "solve", "pion", "gauge", "info"])
def test_help_has_an_example(subcommand: str) -> None:
    assert re.search(rf"Example:\s+kdslash {subcommand} ", run(f"{subcommand} --help").out)


@pytest.mark.parametrize(
    ("arguments", "status", "text"),
    [
        ("bench --help", 0, "Example:"),
        ("bench --colour 4", 2, "--colour"),
        ("bench --lattice 4x4x4x8 --grid 1x1x2x2", 2, "would work: 1x1x1x2"),
        ("bench --json nowhere/b.json", 2, "nowhere/b.json"),
        ("bench --dry-run --operator mobius,domain-wall --m5 1.8", 2, "minus the domain-wall height"),
        ("solve --lattice 4x4x4x4 --kappa -0.1 --sloppy half", 0, "kappa is not between"),
        ("bench --lattice 4x4x4x4 --batches 1", 0, "GB/s; this is the roofline"),
        ("bench --dry-run --csw 2", 2, "--csw does not apply"),
    ],
)
def test_two_ranks_print_a_message_once(arguments: str, status: int, text: str) -> None:
    outcome = run(arguments, ranks=2, status=status, measures=True)
    assert (outcome.out + outcome.err).count(text) == 1
    assert "on rank" not in outcome.err


def test_a_failure_on_rank_1_alone_ends_the_job_and_names_the_rank() -> None:
    launcher = os.environ["KDSLASH_MPIEXEC"]
    outcome = launch([launcher, "-n", "1", *command("verify"), ":", "-n", "1", *command("verify --rhs 0")], timeout=60)
    assert outcome.status == 2
    assert re.search("rank 1: --rhs '0'", outcome.err)


def test_an_option_needs_one_operator_of_a_list_and_one_that_changes_no_result_gets_a_warning() -> None:
    options = "--mass 1 --kappa 0.1 --tune off --tune-cache t.json"
    outcome = run(f"bench --dry-run --operator ndeg-twisted-mass,mobius {options}")
    assert re.findall(r"(\S+) is ignored", outcome.err) == ["--tune-cache"]


def test_info_describes_the_system_and_each_rank() -> None:
    outcome = run("info --kokkos-disable-warnings --json i.json", ranks=2)
    document = read_json("i.json")
    system = document["system"]
    assert document["schema"] == 1
    for key in ("version", "commit", "compiler", "flags", "kokkos_version", "backend", "mpi_library", "device"):
        assert system[key] in outcome.out
    assert (system["ranks"], system["hosts"]) == (2, 1)
    assert system["threads"] >= 1
    assert system["command_line"][1:] == ["info", "--kokkos-disable-warnings", "--json", "i.json"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", system["date"])
    first, second = document["ranks"]
    shared = system["gpu"] and first["device_id"] == second["device_id"]
    assert system["shared_gpu"] == shared
    assert outcome.err.count("share a GPU") == int(shared)


def test_auto_transport_always_works_and_device_works_or_says_why_not() -> None:
    aware = report("info")["ranks"][0]["mpi_takes_device_buffers"]
    verify = "verify --lattice 4x4x4x4 --form hop --precision double --reconstruct 18"
    assert "PASS" in run(f"{verify} --transport auto --overlap off", ranks=2).out
    if " unknown " in run("info").out:
        # A real run might crash.
        assert "does not say" in run("bench --dry-run --partition t --transport all").err
        return
    outcome = run(f"{verify} --transport device", ranks=2, status=0 if aware else 2)
    assert "PASS" in outcome.out if aware else "MPI" in outcome.err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_that_is_lost_is_an_error() -> None:
    outcome = launch(["sh", "-c", '"$@" > /dev/full', "sh", *command("info")])
    assert outcome.status == 2
    assert "standard output" in outcome.err


def test_a_long_solve_shows_its_progress_on_a_terminal() -> None:
    screen, terminal = pty.openpty()
    words = command("solve --operator staggered --mass 1e-3 --rhs 64 --lattice 8x8x8x8 --tune off")
    with subprocess.Popen(words, stderr=terminal) as process, os.fdopen(screen, "rb", buffering=0) as reader:
        os.close(terminal)
        try:
            shown = b""
            while b"residual" not in shown and (more := reader.read(100)):
                shown += more
        finally:
            process.terminate()
    assert re.search(rb"solving: iteration \d+, residual", shown)
