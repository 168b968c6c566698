"""One rank of 64 computes wrongly, and the checks name it."""

import json
import os
import re

import pytest

from harness import QUICK, command, launch, mpiexec, quoted, read_json, report

ONCE = "--form hop --precision double --reconstruct 18 --dagger"
TOOL = [f"{name}={os.environ['KDSLASH_FAULT_TOOL']}" for name in ("KOKKOS_PROFILE_LIBRARY", "KOKKOS_TOOLS_LIBS")]


@pytest.mark.parametrize(
    ("arguments", "rank", "sites"),
    [
        (f"verify {ONCE} --local-lattice 4x4x4x4", 63, 256),
        (f"verify {ONCE} --operator mobius --ls 34 --local-lattice 4x4x4x4", 37, 48),
        ("bench --operator clover --form schur --local-lattice 4x4x4x4 --batches 1 --batch-time 1e-4", 22, 48),
    ],
)
def test_a_wrong_rank_fails_the_check_and_is_named_with_its_host(arguments, rank, sites):
    program = command(f"{arguments} --json -")
    words = [*mpiexec(), "-n", str(rank), *program, ":", "-n", "1", "env", *TOOL, *program]
    outcome = launch([*words, *([":", "-n", str(63 - rank), *program] if rank < 63 else [])], timeout=600)
    assert outcome.status == 1, outcome.err
    (result,) = json.loads(outcome.out[outcome.out.index("{") :])["results"]
    assert (result["verified"], result["failed_ranks"], result["sites_checked"]) == (False, [rank], sites)
    assert re.findall(r"rank (\d+) on (\S+)", outcome.err) == [(str(rank), report("info")["ranks"][0]["host"])]


def test_a_fault_in_a_late_round_ends_a_burn_in_and_is_named_with_its_round(tmp_path):
    file = tmp_path / "rounds.json"
    program = command(f"bench --local-lattice 4x4x4x4 --form hop,schur {QUICK} --duration 600 --json {quoted(file)}")
    faulty = ["env", "KDSLASH_GOOD_CASES=9", *TOOL, *program]
    outcome = launch([*mpiexec(), "-n", "1", *program, ":", "-n", "1", *faulty])
    assert outcome.status == 1 and "in round 5" in outcome.err and "rank 1 on" in outcome.err
    document = read_json(file)
    assert [(own["verified"], own["failed_ranks"]) for own in document["rounds"]] == [(True, [])] * 4 + [(False, [1])]
    assert document["burn_in"]["first_failure"] == {"round": 5, "ranks": [1]}
    assert [result["verified"] for result in document["results"]] == [True, False]


def test_accept_names_a_slow_rank_a_wrong_one_and_a_low_speed(tmp_path):
    rehearsal = "accept --local-lattice 4x4x4x4 --batches 1 --batch-time 1e-3"
    planned = report(f"{rehearsal} --dry-run --ranks 3")["results"]
    (tmp_path / "fast.json").write_text(json.dumps({"results": [case | {"time_us": 1e-3} for case in planned]}))
    program = command(f"{rehearsal} --baseline {quoted(tmp_path / 'fast.json')} --json {quoted(tmp_path / 'r.json')}")
    # Each case is below the bound, and so is timed three times. The last is the first that is wrong.
    faults = [["env", setting, *TOOL] for setting in ("KDSLASH_DELAY_US=300", "KDSLASH_GOOD_CASES=24")]
    others = [word for fault in faults for word in (":", "-n", "1", *fault, *program)]
    assert launch([*mpiexec(), "-n", "1", *program, *others]).status == 1
    reasons = "\n".join(read_json(tmp_path / "r.json")["reasons"])
    assert re.search("1 of 9 cases disagree with the reference: .*rank 2 on", reasons)
    assert re.search("slow in . of 9 cases: .*rank 1 on", reasons)
    assert "the baseline's, under the bound of 0.9" in reasons
