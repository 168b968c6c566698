"""What a release promised still holds. Every file in 96a4cff/ was written by that commit, and is never regenerated."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from harness import QUICK, launch, read_json, report, run
from kdslash_scaling.cli import main

STORED = Path(__file__).parent / "96a4cff"
INTERFACE = read_json(STORED / "interface.json")

UPGRADES = {"apply": " --gauge random"}  # the steps of CHANGELOG.md


@pytest.fixture(autouse=True)
def _copy_of_the_files(tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path / "files")
    monkeypatch.chdir(tmp_path / "files")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def keys(value, prefix=""):
    """Each key's path, with the kind of its value."""
    if isinstance(value, dict):
        return {key for name, inner in value.items() for key in keys(inner, f"{prefix}/{name}")}
    if isinstance(value, list):
        return {key for inner in value for key in keys(inner, f"{prefix}[]")}
    return {f"{prefix}: {type(value).__name__}"}


def test_a_program_written_against_its_headers_runs():
    outcome = launch([os.environ["KDSLASH_MPIEXEC"], "-n", "2", os.environ["KDSLASH_RELEASE_PROGRAM"]])
    assert (outcome.status, outcome.out) == (0, "all held\n"), outcome.err


@pytest.mark.parametrize("subcommand", INTERFACE["options"])
def test_every_option_remains(subcommand):
    assert set(INTERFACE["options"][subcommand]) <= set(re.findall(r"--[\w-]+", run(f"{subcommand} --help").out))


@pytest.mark.parametrize("arguments", INTERFACE["keys"])
def test_every_json_key_remains_with_its_kind(arguments):
    assert set(INTERFACE["keys"][arguments]) <= keys(report(arguments + UPGRADES.get(arguments.split()[0], "")))


@pytest.mark.parametrize(("name", "kind"), [("links.cfg", "nersc"), ("links.ildg", "ildg"), ("links.npy", "npy")])
def test_its_gauge_files_open_whole(name, kind):
    document = report(f"gauge {name} --out copy.npy")
    assert (document["format"], document["checksum"]) == (kind, "absent" if kind == "npy" else "ok")
    np.testing.assert_array_equal(np.load("copy.npy"), np.load("links.npy"))


def test_its_solution_solves_its_source():
    run("apply --operator clover --kappa 0.1 --form full --gauge links.ildg --in solution.npy --out back.npy")
    np.testing.assert_allclose(np.load("back.npy"), np.load("source.npy"), atol=1e-8)


def test_its_result_serves_as_a_baseline_and_makes_a_report():
    document = report(f"bench --lattice 4x4x4x4 --partition t --precision all {QUICK} --baseline bench.json")
    stored = read_json("bench.json")["results"]
    assert [result["baseline_time_us"] for result in document["results"]] == [result["time_us"] for result in stored]
    assert len(report("compare bench.json bench.json --fail-below 1")["results"]) == len(stored)
    assert main(["report", "bench.json"]) == 0
    assert Path("bench.csv").read_text().count("wilson") == len(stored)


def test_its_tuning_cache_keeps_its_entries_and_they_still_serve():
    tuned = f"bench --lattice 4x4x4x4 --partition t --precision all {QUICK} --tune on --tune-cache tuning.json"
    cache = read_json("tuning.json")
    # 0.2.0 also kept shapes of three numbers, for a kernel that made both hops.
    cache["entries"].append({**cache["entries"][-1], "case": "wilson sweep", "shape": [64, 4, 100]})
    Path("tuning.json").write_text(json.dumps(cache))
    assert "warning" not in run(tuned).err
    entries = read_json("tuning.json")["entries"]
    assert [entry for entry in entries if entry in cache["entries"]] == cache["entries"]

    # Shapes belong to a device and a build, so these are given to this one.
    ours = next(entry for entry in entries if entry not in cache["entries"])
    for entry in cache["entries"]:
        entry.update(device=ours["device"], build=ours["build"])
    Path("tuning.json").write_text(json.dumps(cache))
    assert "warning" not in run(tuned).err
    assert read_json("tuning.json") == cache


def test_its_study_makes_a_report_with_its_times():
    assert main(["report", "study"]) == 0
    table = Path("study/scaling.csv").read_text()
    for ranks in (1, 2):
        assert str(read_json(f"study/ranks-{ranks:04}.json")["results"][0]["time_us"]) in table
