"""Multigrid, and the solver that turns to it by itself."""

import json
import resource
import subprocess

import numpy as np
import pytest

from harness import QUICK, SEED, command, outside_data, quoted, report, run


@pytest.fixture
def hard():
    return f"--gauge {quoted(outside_data('faults') / 'hard_8x8x8x16.npy')} --csw 1.57"


def test_iterations_hardly_grow_towards_a_mode_near_zero(hard):
    heavy, light = (
        report(f"solve {hard} --operator clover --kappa {kappa} --solver multigrid --seed {SEED}", ranks=2)
        for kappa in (0.138, 0.1425)
    )
    assert light["iterations"] <= min(2.5 * heavy["iterations"], 30)
    assert (light["solver"], light["setup_s"] > 0, light["residual"] <= 1e-10) == ("multigrid", True, True)
    assert [(level["lattice"], level["vectors"], level["ranks"], level["copies"]) for level in light["levels"]] == [
        ([8, 8, 8, 16], 24, 2, 1),
        ([2, 2, 2, 4], 0, 1, 2),
    ]
    # One for the outer method and one to gather the last level, and a few to judge the solution.
    assert light["reductions"] <= 2 * light["iterations"] + 30


@pytest.mark.parametrize(("lattice", "counts"), [("64x64x64x128", [16, 128, 512]), ("96x96x96x192", [4096])])
def test_a_dry_run_gives_the_levels_of_a_large_job(lattice, counts):
    plans = [report(f"solve --solver multigrid --lattice {lattice} --dry-run --ranks {ranks}") for ranks in counts]
    for ranks, plan in zip(counts, plans, strict=True):
        assert [level["lattice"] for level in plan["levels"]] == [level["lattice"] for level in plans[0]["levels"]]
        assert {level["ranks"] * level["copies"] for level in plan["levels"]} == {ranks}
        assert (plan["levels"][0]["ranks"], plan["levels"][-1]["ranks"]) == (ranks, 1)
        assert 0 < sum(level["memory_bytes"] for level in plan["levels"]) < plan["memory_bytes"]


def test_the_default_turns_to_multigrid_only_where_that_pays(hard):
    assert report(f"pion {hard} --operator clover --kappa 0.1425", ranks=2)["solver"] == "bicgstab"
    document = report(f"solve {hard} --kappa 0.1425 --operator twisted-clover --mu 0.0005 --rhs 12", ranks=2)
    if document["system"]["backend"] in ("Serial", "OpenMP"):
        assert (document["solver"], document["changed_method"]) == ("multigrid", False)
    assert document["residual"] <= 1e-10


def test_three_levels_repeat_bit_for_bit():
    case = "solve --gauge quenched --updates 5 --lattice 8x8x8x8 --kappa 0.14 --solver multigrid --mg-levels 3"
    poor = f"{case} --seed {SEED} --mg-block 2x2x2x2 --mg-vectors 3 --mg-smoothing 1"
    first = report(f"{poor} --out a.npy")
    assert len(first["levels"]) == 3
    run(f"{poor} --out b.npy")
    np.testing.assert_array_equal(np.load("a.npy"), np.load("b.npy"))


def test_the_pion_is_the_same():
    case = f"pion --gauge weak --seed {SEED} --lattice 4x4x4x8 --kappa 0.12"
    found = report(f"{case} --solver multigrid --mg-vectors 6")
    np.testing.assert_allclose(found["correlator"], report(case)["correlator"], rtol=1e-7)
    assert found["solver"] == "multigrid"


def test_sources_go_in_batches_that_fit():
    if report("info")["system"]["gpu"]:
        pytest.skip("a GPU's driver needs more addresses than the limit allows")
    case = f"solve --gauge weak --seed {SEED} --lattice 8x8x8x8 --kappa 0.1 --rhs 64"
    done = subprocess.run(
        command(f"{case} --solver multigrid --mg-vectors 3 --out batched.npy --json -"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9)),
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    document = json.loads(done.stdout)
    assert (document["batch"] < 64, len(document["sources"])) == (True, 64)
    run(f"{case} --out together.npy")
    np.testing.assert_allclose(np.load("batched.npy"), np.load("together.npy"), atol=1e-8)


@pytest.mark.parametrize("ranks", [1, 2])
def test_bench_times_and_checks_the_coarse_operator(ranks):
    (result,) = report(f"bench --coarse --operator clover --lattice 8x4x4x8 --rhs 3 {QUICK}", ranks)["results"]
    sites = np.prod(result["coarse_lattice"])
    assert (result["form"], result["verified"], result["error"] > 1e-6) == ("coarse", True, True)
    assert result["flops"] == 9 * 8 * 48**2 * 3 * sites
    assert result["bytes"] == (9 * 4 * 48**2 + 2 * 8 * 48 * 3) * sites
    assert "has no multigrid" in run("bench --coarse --operator hisq", status=2).err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--solver multigrid --lattice 8x8x8x22 --mg-block 4x4x4x2", "cannot block 8x8x8x22"),
        ("--solver multigrid --operator hisq", "not for hisq"),
        ("--solver multigrid --operator ndeg-twisted-mass", "not for ndeg-twisted-mass"),
        ("--solver multigrid --lattice 48x48x48x48 --rhs 64", "is free"),
        ("--solver multigrid --mg-vectors 10", "multiple of 3"),
        ("--mg-vectors 12", "--solver multigrid"),
    ],
)
def test_what_cannot_work_is_refused(arguments, cause):
    assert cause in run(f"solve {arguments}", status=2).err


def test_beyond_the_critical_kappa_the_default_goes_straight_to_cg():
    case = f"solve --gauge {quoted(outside_data('faults') / 'hard_8x8x8x16.npy')} --kappa 0.22 --seed {SEED}"
    document = report(case)
    assert (document["solver"], document["setup_s"]) == ("cg", 0)
    # The source decides whether single precision lasts, and it must do so alike for both.
    named = report(f"{case} --solver cg", gives_way=document["raised_precision"])
    assert document["iterations"] < 1.3 * named["iterations"]
