"""The heat bath, and solvers on its fields."""

from pathlib import Path

import numpy as np
import pytest

from harness import SEED, outside_data, quoted, read_json, report, run, save_links, save_random

SMALL = "--lattice 4x4x4x4"


def one_plaquette(beta):
    """The mean of Re tr U / 3 over SU(3) with the weight exp(beta Re tr U / 3), from Weyl's formula."""
    a, b = np.meshgrid(*2 * [np.linspace(0, 2 * np.pi, 200, endpoint=False)])
    c = -a - b
    trace = (np.cos(a) + np.cos(b) + np.cos(c)) / 3
    weight = (np.sin((a - b) / 2) * np.sin((a - c) / 2) * np.sin((b - c) / 2)) ** 2 * np.exp(beta * trace)
    return (weight * trace).sum() / weight.sum()


@pytest.mark.parametrize("beta", [0, 2])
def test_at_strong_coupling_the_plaquette_is_that_of_one_matrix(beta):
    """Closed surfaces add about 4 (beta / 18)^5, and the statistical error is 4e-4."""
    plaquettes = report(f"generate {SMALL} --beta {beta} --updates 260")["plaquettes"]
    assert len(plaquettes) == 260
    assert np.mean(plaquettes[10:]) == pytest.approx(one_plaquette(beta), abs=1.5e-3)


def test_at_beta_6_the_plaquette_is_the_published_one():
    """That is 0.59368 in a large volume and about 0.0005 more in this one; the statistical error is 4e-4."""
    plaquettes = report("generate --lattice 8x8x8x8 --beta 6 --updates 80")["plaquettes"]
    assert np.mean(plaquettes[30:]) == pytest.approx(0.5942, abs=1.6e-3)


def test_links_depend_on_the_seed_and_not_on_the_grid():
    def links(options, ranks=1):
        run(f"generate {SMALL} --updates 3 --out u.npy {options}", ranks)
        return np.load("u.npy")

    alone = links("")
    for options, ranks in [("--partition xyzt", 1), ("--grid 2x1x1x1 --transport host", 2), ("--grid 1x2x1x2", 4)]:
        np.testing.assert_array_equal(links(options, ranks), alone)
    assert abs(links("--seed 2") - alone).max() > 0.5
    assert abs(alone @ alone.conj().swapaxes(-1, -2) - np.eye(3)).max() < 1e-13
    run(f"gauge quenched {SMALL} --updates 3 --out named.npy")
    np.testing.assert_array_equal(np.load("named.npy"), alone)


def test_a_chain_goes_on_from_a_file():
    first = report(f"generate {SMALL} --updates 5 --out a.lime")
    second = report("generate --gauge a.lime --updates 1 --out b.lime")
    assert second["gauge"]["plaquette"] == first["plaquettes"][-1] != second["plaquette"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (f"generate {SMALL} --beta -1", "--beta"),
        ("generate --gauge scaled.npy --beta 6", "SU(3)"),
        (f"solve {SMALL} --gauge weak --beta 5.7", "--beta would be ignored"),
        (f"solve {SMALL} --gauge quenched", "./quenched"),
        (f"solve {SMALL} --operator staggered --masses 0.1,0.2 --dagger", "--dagger and --masses"),
        ("bench --suite solvers --precision half", "--precision would change"),
    ],
)
def test_what_cannot_be_meant_is_refused(arguments, cause):
    np.save("scaled.npy", 1.1 * save_links("u.npy", (4, 4, 4, 4)))
    Path("quenched").write_text("someone's links")
    assert cause in run(arguments, status=2).err


def test_the_adjoint_is_solved():
    source = save_random("b.npy", (4, 4, 4, 4, 4, 3))
    common = "--operator twisted-clover --gauge quenched --updates 5 --dagger"
    document = report(f"solve {common} --in b.npy --out x.npy")
    assert (document["dagger"], document["sloppy"], document["raised_precision"]) == (True, "single", False)
    run(f"apply {common} --form full --in x.npy --out back.npy")
    np.testing.assert_allclose(np.load("back.npy"), source, atol=1e-8)


@pytest.mark.parametrize(("sloppy", "most"), [("auto", 2000), ("half", 10000), ("single", 2000), ("double", 900)])
def test_a_mode_near_zero_raises_any_narrow_precision_in_time(sloppy, most):
    links = quoted(outside_data("faults") / "hard_8x8x8x16.npy")
    # At 0.1425, single precision just lasts for some sources.
    case = f"solve --gauge {links} --operator clover --csw 1.57 --kappa 0.14252 --seed {SEED}"
    document = report(f"{case} --solver cg --sloppy {sloppy}", gives_way=sloppy != "double")
    assert document["residual"] <= 1e-10
    assert document["iterations"] <= most


def test_the_suite_of_solvers_is_checked_scored_and_compared():
    suite = f"bench --suite solvers {SMALL} --updates 10 --batches 1"
    run(f"{suite} --json old.json")
    old = read_json("old.json")
    assert len({result["case"] for result in old["results"]}) == 7
    assert all(result["verified"] and 0 < result["error"] <= 1.001e-10 for result in old["results"])
    times = [result["time_s"] for result in old["results"]]
    assert old["suite"]["complete"]
    assert old["suite"]["score"] == pytest.approx(0.256 / np.exp(np.mean(np.log(times))))

    new = report(f"{suite} --operator clover --baseline old.json")
    assert [result["baseline_time_us"] / 1e6 for result in new["results"]] == pytest.approx(times[:4])
    assert [result["iterations"] for result in new["results"]] == [one["iterations"] for one in old["results"][:4]]
    assert len(report("compare old.json old.json")["results"]) == 7

    other = run(f"bench --suite solvers {SMALL} --gauge unit --operator clover --batches 1 --json unit.json")
    assert "not conforming" in other.out and "its links are not the suite's" in other.out
    assert "another ensemble" in run("compare old.json unit.json", status=2).err
