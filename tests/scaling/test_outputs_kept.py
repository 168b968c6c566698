"""scaling.py loses no output, and no file of the user's."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from kdslash_scaling.bench import parse_case
from kdslash_scaling.cli import main
from kdslash_scaling.study import Point, Study, load_study
from support import BINARY, BRIEF, read_csv, run_study, write_program
from test_report import entry, report, write_bench, write_study

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/scaling.py"


def test_deep_json_is_refused_with_its_cause(tmp_path, capsys):
    for name in ("deep.json", "study.plan"):
        (tmp_path / name).write_text('{"a":' + "[" * 200_000 + "]" * 200_000 + "}")
    for path in (tmp_path / "deep.json", tmp_path):
        assert main(["report", str(path)]) == 2
        assert "nested too deeply" in capsys.readouterr().err


def test_an_output_that_is_a_link_to_the_input_is_refused(tmp_path):
    result = Path(write_bench(tmp_path / "b.json", [entry()]))
    before = result.read_bytes()
    (tmp_path / "b.csv").symlink_to("b.json")
    assert main(["report", str(result)]) == 2
    assert result.read_bytes() == before


def contents(folder):
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_text(""),
        lambda path: path.write_text('{"schema": 1, "sys'),
        lambda path: path.write_text('{"schema": 2}'),
        lambda path: path.write_text("[" * 200_000 + "]" * 200_000),
        lambda path: path.write_bytes(b'"\xff"'),
        lambda path: write_bench(path, [entry(operator="another")]),
        lambda path: path.mkdir(),
        lambda path: path.symlink_to("on-a-disk-that-is-away"),
    ],
    ids=["empty", "cut", "newer", "deep", "not-utf-8", "other-case", "folder", "dangling"],
)
def test_a_result_that_cannot_be_read_stays_and_nothing_starts(tmp_path, capsys, spoil):
    assert run_study(tmp_path, "weak", "1", "--dry-run") == 0
    spoil(tmp_path / "ranks-0001.json")
    (tmp_path / "ranks-0001.log").write_bytes(b"\xff")
    (tmp_path / "ranks-0001.status").write_bytes(b"\xff")
    before = contents(tmp_path)
    assert run_study(tmp_path, "weak", "1") == 2
    assert "ranks-0001.json" in capsys.readouterr().err
    assert contents(tmp_path) == before
    assert [row["status"] for row in report(tmp_path)[0]] == ["failed"]


@pytest.mark.parametrize("error", [PermissionError(13, "Permission denied"), MemoryError()])
def test_a_result_that_the_system_withholds_stays(tmp_path, monkeypatch, error):
    def read_bytes(path, read=Path.read_bytes):
        if path.suffix == ".json":
            raise error
        return read(path)

    assert run_study(tmp_path, "weak", "1", "--dry-run") == 0
    (tmp_path / "ranks-0001.json").write_text("precious")
    monkeypatch.setattr(Path, "read_bytes", read_bytes)
    assert run_study(tmp_path, "weak", "1") == 2
    assert (tmp_path / "ranks-0001.json").read_text() == "precious"


@pytest.mark.parametrize("plan", ["{", '{"schema": 2}', '{"schema": 1, "points": []}'])
def test_a_plan_that_cannot_be_read_stays(tmp_path, plan):
    (tmp_path / "study.plan").write_text(plan)
    assert run_study(tmp_path, "weak", "1") == 2
    assert contents(tmp_path) == {tmp_path / "study.plan": plan.encode()}


def test_a_repeated_point_keeps_the_files_of_every_attempt(tmp_path):
    folder = tmp_path / "study"
    study = (folder, "weak", "1", "--mpirun", write_program(tmp_path / "launcher", "echo second; exit 3"))
    assert run_study(*study, "--dry-run") == 0
    write_bench(folder / "ranks-0001.json", [entry(lattice=[4, 4, 4, 8], precision="double", reconstruct=18)])
    first = {"json": (folder / "ranks-0001.json").read_text(), "status": "1", "log": "first", "sh": "edited"}
    for suffix, text in first.items():
        (folder / f"ranks-0001.{suffix}").write_text(text)
    assert (run_study(*study), run_study(*study)) == (1, 1)
    assert {path.name: path.read_text() for path in (folder / "earlier").iterdir()} == {
        **{f"ranks-0001.1.{suffix}": text for suffix, text in first.items()},
        "ranks-0001.2.log": "second\n",
        "ranks-0001.2.status": "3\n",
    }


def test_without_its_plan_a_folder_keeps_its_results_for_the_study_that_made_them(tmp_path, capsys):
    size = ["--local-lattice", "4x4x4x4", "--kokkos-disable-warnings", *BRIEF]
    assert run_study(tmp_path, "weak", "1", bench=size) == 0
    result = json.loads((tmp_path / "ranks-0001.json").read_text())
    (tmp_path / "study.plan").unlink()
    assert run_study(tmp_path, "weak", "1", bench=[*size, "--overlap", "off"]) == 2
    assert "not of this study" in capsys.readouterr().err
    assert run_study(tmp_path, "weak", "1", bench=size) == 0
    assert float(read_csv(tmp_path / "scaling.csv")[0]["time_us"]) == result["results"][0]["time_us"]


@pytest.mark.parametrize("name", ["scaling.csv", "charts/kdslash-01-rate.svg"])
@pytest.mark.parametrize("target", ["ranks-0001.json", "ranks-0001.log"])
def test_a_report_writes_through_no_link_into_its_study(tmp_path, name, target):
    write_study(tmp_path, [1])
    (tmp_path / "ranks-0001.log").write_text("a log")
    (tmp_path / "charts").mkdir()
    (tmp_path / name).symlink_to(tmp_path / target)
    before = (tmp_path / target).read_bytes()
    assert main(["report", str(tmp_path)]) == 2
    assert (tmp_path / target).read_bytes() == before


def test_a_report_removes_its_own_old_model_and_no_other_file(tmp_path):
    write_study(tmp_path, [1, 2])
    report(tmp_path)
    (tmp_path / "ranks-0002.json").unlink()
    report(tmp_path)
    assert not (tmp_path / "model.csv").exists()
    (tmp_path / "model.csv").write_bytes(b"my own \xff")
    report(tmp_path)
    assert (tmp_path / "model.csv").read_bytes() == b"my own \xff"
    (tmp_path / "scaling.csv").unlink()
    os.mkfifo(tmp_path / "scaling.csv")
    assert main(["report", str(tmp_path)]) == 2 and (tmp_path / "scaling.csv").is_fifo()


def test_a_dash_is_no_folder():
    with pytest.raises(SystemExit, match="2"):
        main(["run", "--mode", "weak", "--ranks", "1", "--out", "-"])


def test_two_runs_that_planned_at_once_keep_both_points(tmp_path):
    for ranks in (2, 1):
        Study(tmp_path, "weak", "kdslash", [], [Point(ranks, [], [parse_case(entry(ranks))])]).save()
    assert [point.ranks for point in load_study(tmp_path).points] == [1, 2]


def test_a_study_goes_on_after_the_reader_of_its_text_has_left(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    study = ["run", "--mode", "weak", "--ranks", "1,2", "--out", tmp_path, "--binary", BINARY, "--dry-run"]
    assert subprocess.run([sys.executable, SCRIPT, *study], stdout=writer).returncode == 0
    os.close(writer)
    assert (tmp_path / "ranks-0002.sh").exists()


def test_a_signal_during_a_write_leaves_nothing(tmp_path):
    result = write_bench(tmp_path / "b.json", [entry()])
    program = (
        "import os, pathlib, runpy, signal, sys\n"
        "pathlib.Path.replace = lambda *_: os.kill(os.getpid(), signal.SIGTERM)\n"
        f"sys.path.insert(0, {str(SCRIPT.parent)!r})\n"
        f"runpy.run_path({str(SCRIPT)!r}, run_name='__main__')"
    )
    assert subprocess.run([sys.executable, "-c", program, "report", result]).returncode == 143
    assert [path.name for path in tmp_path.iterdir()] == ["b.json"]
