"""One rank of 64 computes wrongly, and the checks name it."""

import json
import os
import re

import pytest

from harness import QUICK, command, launch, quoted, read_json, report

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
    words = [os.environ["KDSLASH_MPIEXEC"], "-n", str(rank), *program, ":", "-n", "1", "env", *TOOL, *program]
    outcome = launch([*words, *([":", "-n", str(63 - rank), *program] if rank < 63 else [])], timeout=600)
    assert outcome.status == 1, outcome.err
    (result,) = json.loads(outcome.out[outcome.out.index("{") :])["results"]
    assert (result["verified"], result["failed_ranks"], result["sites_checked"]) == (False, [rank], sites)
    assert re.findall(r"rank (\d+) on (\S+)", outcome.err) == [(str(rank), report("info")["ranks"][0]["host"])]


def test_a_fault_in_a_late_round_ends_a_burn_in_and_is_named_with_its_round(tmp_path):
    file = tmp_path / "rounds.json"
    program = command(f"bench --local-lattice 4x4x4x4 --form hop,schur {QUICK} --duration 600 --json {quoted(file)}")
    faulty = ["env", "KDSLASH_GOOD_CASES=9", *TOOL, *program]
    outcome = launch([os.environ["KDSLASH_MPIEXEC"], "-n", "1", *program, ":", "-n", "1", *faulty])
    assert outcome.status == 1 and "in round 5" in outcome.err and "rank 1 on" in outcome.err
    document = read_json(file)
    assert [(own["verified"], own["failed_ranks"]) for own in document["rounds"]] == [(True, [])] * 4 + [(False, [1])]
    assert document["burn_in"]["first_failure"] == {"round": 5, "ranks": [1]}
    assert [result["verified"] for result in document["results"]] == [True, False]
