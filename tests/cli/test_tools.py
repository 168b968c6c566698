"""What Kokkos Tools see."""

import os
import re
from pathlib import Path

from harness import QUICK, run


def test_each_case_has_a_region_whose_timed_batches_hold_its_kernel_alone(monkeypatch):
    for variable in ("KOKKOS_PROFILE_LIBRARY", "KOKKOS_TOOLS_LIBS"):  # Kokkos 3 and 4
        monkeypatch.setenv(variable, os.environ["KDSLASH_TOOL"])
    lines = run(f"bench --lattice 4x4x4x4 --operator wilson,staggered --reconstruct 18,12 {QUICK}").err.splitlines()
    regions, timed = [], set()
    for kind, _, label in (line.partition(" ") for line in lines):
        if kind == "region":
            regions.append(label)
        elif kind == "end":
            regions.pop()
        elif kind == "kernel" and regions[1:] == ["kdslash::timed_batch"]:
            timed.add((regions[0], label))
    assert timed == {
        (f"kdslash::case::{operator} hop double {reals} 4x4x4x4", f"kdslash::{operator}::double::{reals}::interior")
        for operator in ("wilson", "staggered")
        for reals in (18, 12)
    }


def test_the_option_that_the_manual_shows_attaches_a_tool():
    manual = (Path(__file__).resolve().parents[2] / "docs/one-hop.md").read_text(encoding="utf-8")
    option = re.search(r"kdslash bench .*(--kokkos-tools-[a-z]+)=", manual)[1]
    assert "kernel kdslash::" in run(f"bench --lattice 4x4x4x4 {QUICK} {option}={os.environ['KDSLASH_TOOL']}").err
