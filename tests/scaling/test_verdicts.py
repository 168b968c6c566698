"""The score and verdict that a report opens with, and the map of links."""

import json

import pytest

from kdslash_scaling.cli import main
from support import Page, read_csv
from test_report import entry

SYSTEM = {"hosts": 1, "device": "a processor"}
SUITE = {"name": "weak", "complete": True, "score": 5418}
ROUNDS = [{"elapsed_s": 10 * number, "time_us": [100 + number]} for number in range(1, 4)]


def page_of(folder, **document):
    (folder / "run.json").write_text(json.dumps({"schema": 1, "system": SYSTEM} | document))
    assert main(["report", str(folder / "run.json")]) == 0
    return Page(folder / "run.html")


def opening(folder, **changes):
    page = page_of(folder, **{"bandwidth_gb_s": 40, "results": [entry()], "suite": SUITE} | changes)
    return page.text.partition("run.json: a processor")[0]


def test_a_good_run_opens_with_its_score_and_passes(tmp_path):
    text = opening(tmp_path)
    assert "PASS: run.json" in text and "Score of the weak suite: 5,418.0 GFlop/s a rank" in text
    assert "60.0 GFlop/s, the geometric" in opening(tmp_path, suite=None, results=[entry(), entry(gflops=120)])


def test_a_wrong_result_fails_and_earns_no_score(tmp_path):
    wrong = entry(verified=False, failed_ranks=[0]) | {"ranks": [{"rank": 0, "host": "n0"}]}
    burn_in = {"complete": False, "drift": [0], "first_failure": {"round": 3}}
    text = opening(tmp_path, results=[wrong], rounds=ROUNDS, burn_in=burn_in)
    assert "FAIL" in text and "No score" in text and "in round 3, at rank 0 on n0" in text
    assert "wrong result in round 3" in Page(tmp_path / "run.html").charts["Burn-in"]


@pytest.mark.parametrize(
    ("changes", "doubt"),
    [
        ({"results": [entry() | {"ranks": [{"rank": 0, "host": "n", "time_us": 1}], "slow_ranks": [0]}]}, "on n"),
        ({"results": [entry(baseline_ratio=0.5)]}, "down to 0.50"),
        ({"baseline": {"missing_cases": 8}}, "8 cases of the baseline"),
        ({"system": SYSTEM | {"unused_gpu": "AMD"}}, "AMD GPU went unused"),
        ({"rounds": ROUNDS, "burn_in": {"complete": False, "drift": [0]}}, "cut short"),
        ({"rounds": ROUNDS, "burn_in": {"complete": True, "drift": [0.2]}}, "slowed by 20%"),
        ({"rounds": ROUNDS, "burn_in": {"complete": True, "drift": [0], "throttled_ranks": {"heat": [3]}}}, "by heat"),
    ],
)
def test_a_correct_run_that_is_in_doubt_does_not_pass(tmp_path, changes, doubt):
    text = opening(tmp_path, **changes)
    assert "CORRECT, BUT LOOK" in text and doubt in text and "PASS" not in text


@pytest.mark.parametrize("ranks", [4, 4096])
def test_a_slow_link_is_mapped_and_named_and_its_host_stays_text(tmp_path, ranks):
    def link(rank):
        ends = [rank, (rank + 1) % ranks]
        figures = {"transport": "nccl", "latency_us": 3, "gb_s": 5 if rank == 2 else 20}
        return {"ranks": ends, "hosts": [f"=<b>{end}" for end in ends], **figures}

    page = page_of(tmp_path, links=[link(rank) for rank in range(ranks)], slow_links=[[2, 3]])
    assert f"1 of {ranks:,} links are slow" in page.text and "Slow: rank 2 on =<b>2 and rank 3 on =<b>3." in page.text
    assert "slow" in page.charts["Links"] and "25%" in page.text and "b" not in page.tags
    rows = read_csv(tmp_path / "run.csv")
    assert (len(rows), rows[2]["host"], rows[2]["slow"]) == (ranks, "'=<b>2", "True")
