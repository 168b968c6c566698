"""Studies with the real program under the real MPI launcher."""

import json
import math
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from harness import SEED
from kdslash_scaling.plan import weak_grid
from support import AWKWARD, BINARY, BRIEF, MPIEXEC, Page, read_csv, run_study, write_program
from test_report import entry, report, write_bench

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/scaling.py"


def sites(row):
    return math.prod(map(int, row["lattice"].split("x")))


@pytest.mark.parametrize(("mode", "size", "growth"), [("weak", "--local-lattice", 2), ("strong", "--lattice", 1)])
def test_a_study_runs_from_one_command_to_its_report(tmp_path, mode, size, growth):
    (tmp_path / "bin $x 'y'").mkdir()
    (tmp_path / "bin $x 'y'/kdslash").symlink_to(BINARY)
    study = ["--mode", mode, "--ranks", "1,2", "--out", AWKWARD, "--binary", "bin $x 'y'/kdslash", "--mpirun", MPIEXEC]
    bench = [size, "4x4x4x8", "--precision", "double,single", *BRIEF]
    subprocess.run([sys.executable, SCRIPT, "run", *study, "--", *bench], cwd=tmp_path, check=True, timeout=300)

    folder = tmp_path / AWKWARD
    documents = [json.loads(file.read_text()) for file in sorted(folder.glob("*.json"))]
    assert [document["system"]["ranks"] for document in documents] == [1, 2]
    rows = read_csv(folder / "scaling.csv")
    assert [(row["precision"], row["ranks"], row["status"]) for row in rows] == [
        (precision, ranks, "ok") for precision in ("double", "single") for ranks in "12"
    ]
    for case, (one, two) in enumerate((rows[:2], rows[2:])):
        assert (sites(one), sites(two)) == (512, 512 * growth)
        times = [document["results"][case]["time_us"] for document in documents]
        assert float(one["efficiency"]) == 1
        if "ranks share" in two["note"] or "in threads" in two["note"]:  # as on one GPU, or with OpenMP
            assert two["efficiency"] == ""
        else:
            assert float(two["efficiency"]) == pytest.approx(times[0] / times[1] * growth / 2, rel=1e-4)
        assert float(two["interior_us"]) == documents[1]["results"][case]["phases_us"]["interior"]

    page = Page(folder / "report.html")
    assert {"Rate", "Parallel efficiency", "Phases"} <= set(page.charts)
    assert AWKWARD in page.text and documents[0]["system"]["compiler"] in page.text
    assert page.tags.isdisjoint({"i", "script", "link"})


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("echo node on fire; exit 7", "exit status 7"), ("kill -TERM $PPID; exit", "exit status 143")],
)
def test_a_failed_point_shows_as_failed_and_alone_is_repeated(tmp_path, fault, reason):
    folder, calls, broken = tmp_path / "study", tmp_path / "calls", tmp_path / "broken"
    launcher = write_program(
        tmp_path / "launcher",
        f'echo "$2" >> {calls}\nif [[ $2 == 1 && -e {broken} ]]; then {fault}; fi\nexec {shlex.quote(MPIEXEC)} "$@"',
    )
    broken.touch()
    assert run_study(folder, "strong", "1,2", "--mpirun", launcher) == 1
    failed, finished = read_csv(folder / "scaling.csv")
    assert (failed["status"], failed["note"], failed["gflops"]) == ("failed", reason, "")
    assert (finished["status"], finished["efficiency"]) == ("ok", "" if "ranks share" in finished["note"] else "1.0")
    page = Page(folder / "report.html")
    assert "failed" in page.charts["Rate"] and reason in page.text
    assert (folder / "ranks-0001.log").read_text().strip() in page.text

    broken.unlink()
    kept = (folder / "ranks-0002.json").read_bytes()
    assert run_study(folder, "strong", "1,2", "--mpirun", launcher) == 0
    assert calls.read_text().split() == ["1", "2", "1"]
    assert (folder / "ranks-0002.json").read_bytes() == kept
    assert [row["status"] for row in read_csv(folder / "scaling.csv")] == ["ok", "ok"]


def test_a_study_of_solves_gives_iterations_and_the_time_of_one(tmp_path):
    solve = ["solve", "--local-lattice", "4x4x4x4", "--kappa", "0.1", "--sloppy", "single", "--seed", str(SEED)]
    assert run_study(tmp_path, "weak", "1,2", bench=solve) == 0
    for row in read_csv(tmp_path / "scaling.csv"):
        document = json.loads((tmp_path / f"{row['run']}.json").read_text())
        assert (row["form"], row["precision"], int(row["iterations"])) == (
            "bicgstab solve",
            "single",
            document["iterations"],
        )
        assert float(row["time_us"]) * document["iterations"] == pytest.approx(1e6 * document["time_s"])
        assert float(row["gflops"]) == pytest.approx(2 * 2688 * sites(row) / 2 / float(row["time_us"]) / 1e3)
        assert float(row["solve_s"]) == document["time_s"] and document["scatter"] > 0
    assert document["exchanges"] == pytest.approx(4)
    page = Page(tmp_path / "report.html")
    assert "Time to solution" in page.charts and "The model misses the measured points by up to" in page.text


def test_a_study_of_multigrid_gives_its_set_up_and_rates_it_by_time_to_solution(tmp_path):
    solve = ["solve", "--lattice", "4x4x4x8", "--gauge", "weak", "--kappa", "0.1", "--solver", "multigrid"]
    solve += ["--mg-vectors", "6", "--mg-block", "2x2x2x2", "--seed", str(SEED)]
    assert run_study(tmp_path, "strong", "1,2", bench=solve) == 0
    one, two = read_csv(tmp_path / "scaling.csv")
    assert 0 < float(two["setup_s_min"]) <= float(two["setup_s"]) <= float(two["setup_s_max"])
    assert two["efficiency"] == "" or float(two["efficiency"]) == pytest.approx(
        float(one["solve_s"]) / float(two["solve_s"]) / 2
    )
    assert any(text.startswith("set-up of") for text in Page(tmp_path / "report.html").charts["Time to solution"])


def test_each_transport_is_a_curve(tmp_path):
    bench = ["--lattice", "4x4x4x8", "--transport", "auto,host", *BRIEF]
    assert run_study(tmp_path, "strong", "1,2", bench=bench) == 0
    assert {"wilson hop double r18", "wilson hop double r18 over host"} <= set(
        Page(tmp_path / "report.html").charts["Rate"]
    )


def test_no_point_starts_unless_all_can(tmp_path, capsys):
    assert run_study(tmp_path / "study", "strong", "1,7") == 2
    assert "7 rank(s)" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_a_folder_takes_more_points_but_no_other_study(tmp_path, capsys):
    assert run_study(tmp_path, "weak", "2", "--dry-run") == 0
    assert run_study(tmp_path, "weak", "1", "--dry-run") == 0
    before = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    assert set(before) == {"ranks-0001.sh", "ranks-0002.sh", "study.plan"}
    assert [point["ranks"] for point in json.loads(before["study.plan"])["points"]] == [1, 2]

    assert run_study(tmp_path, "weak", "1,2", bench=["--local-lattice", "8x8x8x8"]) == 2
    assert "--local-lattice 4x4x4x8" in capsys.readouterr().err
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize(("tile", "lattices"), [([], "2x2x2x4 2x2x4x4"), (["--tile=4,2,2,1"], "8x4x4x4 8x4x4x8")])
def test_a_weak_study_repeats_a_gauge_file_on_every_rank(tmp_path, capsys, tile, lattices):
    np.save(tmp_path / "u.npy", np.broadcast_to(np.eye(3, dtype=complex), (4, 2, 2, 2, 4, 3, 3)))
    assert run_study(tmp_path, "weak", "1,2", bench=["--gauge", str(tmp_path / "u.npy"), *tile, *BRIEF]) == 0
    assert [row["lattice"] for row in read_csv(tmp_path / "scaling.csv")] == lattices.split()
    assert "ignored" not in capsys.readouterr().err


@pytest.mark.parametrize(
    "bench", [[], ["--gauge", "Weak"], ["--suite", "weak"], ["solve", "--gauge=unit"], ["--operator", "hisq"]]
)
def test_the_script_adds_no_option_that_the_program_has_no_use_for(tmp_path, capsys, bench):
    assert run_study(tmp_path, "weak", "2", "--dry-run", bench=bench) == 0
    (point,) = json.loads((tmp_path / "study.plan").read_text())["points"]
    assert {word for word in point["arguments"][len(bench) :] if word[0] == "-"} <= {"--local-lattice", "--grid"}
    assert capsys.readouterr().err == ""


def test_a_warning_is_passed_on_once_and_a_resumed_point_is_checked_again(tmp_path, capsys):
    program = write_program(tmp_path / "program", f'echo take care >&2; exec {shlex.quote(BINARY)} "$@"')
    assert run_study(tmp_path / "study", "weak", "1,2", "--dry-run", binary=program) == 0
    assert capsys.readouterr().err == "take care\n"
    write_program(program, "echo no longer taken >&2; exit 2")
    assert run_study(tmp_path / "study", "weak", "1,2", binary=program) == 2
    assert "no longer taken" in capsys.readouterr().err and not (tmp_path / "study/ranks-0001.log").exists()


def test_another_build_does_not_choose_the_size(tmp_path, capsys):
    options = ("--dry-run", "--check-with", BINARY)
    program = write_program(tmp_path / "for-a-gpu", "exit 9")
    assert run_study(tmp_path / "study", "weak", "1", *options, bench=[], binary=program) == 2
    assert "give --local-lattice" in capsys.readouterr().err
    assert run_study(tmp_path / "study", "weak", "1", *options, binary=program) == 0


@pytest.mark.parametrize(
    ("operator", "grids"),
    [("wilson", "1x1x1x2 1x1x1x4 1x1x2x4 1x2x2x4 2x2x2x4"), ("wilson,hisq", "1x1x1x2")],
)
def test_the_strong_model_takes_the_grids_of_the_program_and_then_needs_no_program(tmp_path, operator, grids):
    program = write_program(tmp_path / "program", f'exec {shlex.quote(BINARY)} "$@"')
    bench = ["--lattice", "4x4x4x8", "--operator", operator]
    assert run_study(tmp_path, "strong", "2", "--dry-run", bench=bench, binary=program) == 0
    program.unlink()
    (point,) = json.loads((tmp_path / "study.plan").read_text())["points"]
    write_bench(tmp_path / "ranks-0002.json", [entry(2) | case for case in point["cases"]], hosts=2)
    report(tmp_path)
    assert [row["grid"] for row in read_csv(tmp_path / "model.csv") if row["operator"] == "wilson"] == grids.split()


def test_a_weak_study_grows_towards_a_hypercube():
    assert [weak_grid((8, 8, 8, 8), ranks) for ranks in (1, 2, 12, 4096)] == [
        (1,) * 4,
        (1, 1, 1, 2),
        (1, 2, 2, 3),
        (8,) * 4,
    ]
    assert weak_grid((8, 8, 8, 32), 8) == (2, 2, 2, 1)
    assert [math.prod(weak_grid((4, 6, 8, 10), ranks)) for ranks in range(1, 300)] == list(range(1, 300))


@pytest.mark.parametrize(("mode", "growth"), [("weak", 4), ("strong", 1)])
def test_without_a_size_every_point_takes_that_of_one_rank(tmp_path, mode, growth):
    assert run_study(tmp_path, mode, "1,4", "--dry-run", bench=[]) == 0
    one, four = (point["cases"][0]["lattice"] for point in json.loads((tmp_path / "study.plan").read_text())["points"])
    assert math.prod(four) == growth * math.prod(one)


@pytest.mark.parametrize(
    ("mode", "options", "bench", "cause"),
    [
        ("weak", [], ["--lattice", "8x8x8x8"], "--local-lattice"),
        ("strong", [], ["--local-lattice=8x8x8x8"], "--lattice"),
        ("weak", [], ["--suite", "standard"], "do not make a weak study"),
        ("weak", [], ["--grid", "1x1x1x2"], "--grid"),
        ("weak", [], ["--transport=ALL"], "--transport all"),
        ("weak", [], ["solve", "--masses", "1,2"], "leave --masses out"),
        ("weak", [], ["--json", "x.json"], "--json"),
        ("weak", [], ["--operator", "overlap"], "overlap"),
        ("weak", ["--binary", os.devnull], None, "scripts/run.sh"),
        ("weak", ["--account", "x"], None, "--launcher slurm"),
        ("weak", ["--launcher", "slurm", "--site", "moon"], None, "perlmutter"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, capsys, mode, options, bench, cause):
    assert run_study(tmp_path / "study", mode, "1,2", *options, bench=bench) == 2
    assert cause in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("links", [["weak"], ["quenched", "--updates", "2"]])
def test_a_study_of_solves_with_default_options_passes_and_is_not_run_again(tmp_path, capsys, links):
    solve = ["solve", "--local-lattice", "4x4x4x4", "--gauge", *links]
    assert [run_study(tmp_path, "weak", "1", bench=solve) for _ in range(2)] == [0, 0]
    assert "already done" in capsys.readouterr().out


def test_a_point_that_was_cut_short_is_run_again(tmp_path):
    bench = ["--local-lattice", "4x4x4x4", "--precision", "double,single", *BRIEF]
    assert run_study(tmp_path, "weak", "1", bench=bench) == 0
    result = tmp_path / "ranks-0001.json"
    document = json.loads(result.read_text())
    result.write_text(json.dumps(document | {"complete": False, "results": document["results"][:1]}))
    (tmp_path / "ranks-0001.status").unlink()
    assert run_study(tmp_path, "weak", "1", bench=bench) == 0
    assert len(json.loads(result.read_text())["results"]) == 2
