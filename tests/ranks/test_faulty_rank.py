"""One rank of 64 computes wrongly, and the checks name it."""

import json
import os
import re

import pytest

from harness import command, launch, report

ONCE = "--form hop --precision double --reconstruct 18 --dagger"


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
    tool = [f"{name}={os.environ['KDSLASH_FAULT_TOOL']}" for name in ("KOKKOS_PROFILE_LIBRARY", "KOKKOS_TOOLS_LIBS")]
    words = [os.environ["KDSLASH_MPIEXEC"], "-n", str(rank), *program, ":", "-n", "1", "env", *tool, *program]
    outcome = launch([*words, *([":", "-n", str(63 - rank), *program] if rank < 63 else [])], timeout=600)
    assert outcome.status == 1, outcome.err
    (result,) = json.loads(outcome.out[outcome.out.index("{") :])["results"]
    assert (result["verified"], result["failed_ranks"], result["sites_checked"]) == (False, [rank], sites)
    assert re.findall(r"rank (\d+) on (\S+)", outcome.err) == [(str(rank), report("info")["ranks"][0]["host"])]
