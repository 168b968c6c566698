"""solve and pion."""

import json
from pathlib import Path

import numpy as np
import pytest

from harness import QUICK, SEED, outside_data, quoted, read_json, report, run, save_random

# The options, and the factor between the published operator and ours.
RECIPES = {
    "wilson_cl2qcd": ("--kappa 0.15 --time-boundary periodic", 2 * 0.15),
    "twisted_cl2qcd": ("--operator twisted-mass --kappa 0.15 --mu=-4 --time-boundary periodic", 2 * 0.15),
    "wilson_chroma": ("--kappa 0.11", 2 * 0.11),
    "asqtad_milc": ("--operator improved-staggered --mass 0.05 --time-boundary periodic", 1),
}


@pytest.mark.parametrize(
    ("ranks", "options"), [(1, "--sloppy half"), (2, "--solver cg --sloppy single"), (2, "--halo-precision half")]
)
def test_the_operator_takes_the_solution_back_to_the_source(ranks: int, options: str) -> None:
    source = save_random("b.npy", (4, 4, 2, 6, 4, 3))
    operator = f"--operator clover --kappa 0.1 --csw 1.2 --gauge random --seed {SEED} --tune off"
    document = report(f"solve {operator} {options} --tolerance 1e-9 --in b.npy --out x.npy", ranks)
    run(f"apply {operator} --form full --in x.npy --out mx.npy")
    residual = np.linalg.norm(np.load("mx.npy") - source) / np.linalg.norm(source)
    assert document["converged"] is True
    assert document["residual"] == pytest.approx(residual, rel=1e-3)
    assert residual <= 1e-9
    assert min(document["iterations"], document["time_s"], document["gb_s"]) > 0
    assert "bandwidth_gb_s" not in document


def test_without_a_source_solve_is_a_benchmark() -> None:
    document = json.loads(run("solve --operator staggered --lattice 4x4x4x4 --json -", measures=True).out)
    assert (document["converged"], document["solver"]) == (True, "cg")
    assert document["iterations"] > 2
    assert document["bandwidth_gb_s"] > 0


@pytest.mark.parametrize("case", ["solve", f"bench {QUICK}"])
def test_a_copy_bandwidth_that_is_given_is_recorded_and_called_so(case: str) -> None:
    assert "12.5 GB/s, as given" in run(f"{case} --lattice 4x4x4x4 --copy-bandwidth 12.5 --json r.json").out
    assert read_json("r.json")["bandwidth_gb_s"] == 12.5
    assert "--copy-bandwidth" in run(f"{case} --copy-bandwidth 0", status=2).err
    assert "--copy-bandwidth" in run("bench --suite weak --copy-bandwidth 12.5", status=2).err


def test_a_solve_that_does_not_converge_reports_it_and_leaves_the_output() -> None:
    save_random("b.npy", (4, 4, 4, 4, 4, 3))
    Path("x.npy").write_text("precious")
    outcome = run(
        "solve --gauge random --in b.npy --out x.npy --max-iterations 2 --tune off --json s.json", ranks=2, status=1
    )
    assert outcome.err.count("did not converge") == 1
    document = read_json("s.json")
    assert document["converged"] is False
    assert document["residual"] > 1e-10
    assert Path("x.npy").read_text() == "precious"


def test_the_pion_of_a_diagonal_operator_stays_at_the_origin() -> None:
    document = report("pion --operator twisted-mass --kappa 0 --lattice 2x6x2x4 --axis Y")
    assert document["axis"] == "y"
    assert document["correlator"] == pytest.approx([12, 0, 0, 0, 0, 0])


def test_a_pion_that_does_not_converge_has_no_correlator() -> None:
    document = report("pion --lattice 4x4x4x4 --max-iterations 1", status=1)
    assert document["converged"] is False
    assert "correlator" not in document


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("name", RECIPES)
def test_pion_reproduces_published_correlators(name: str, ranks: int) -> None:
    folder = outside_data("gauge")
    entry = next(entry for entry in read_json(folder / "published.json") if entry["id"] == name)
    options, factor = RECIPES[name]
    gauge = quoted(folder / entry["gauge_file"])
    document = report(f"pion {options} --gauge {gauge} --axis {entry['axis']} --tolerance 1e-12 --tune off", ranks)
    ours = entry["normalisation"] * factor**2 * np.array(document["correlator"])
    np.testing.assert_allclose(ours, entry["published"], rtol=1e-8 if "cl2qcd" in name else 3e-6)


def applied(options: str, field: np.ndarray) -> np.ndarray:
    np.save("in.npy", field)
    run(f"apply {options} --in in.npy --out out.npy")
    return np.load("out.npy")


def test_a_solve_restarts_from_what_a_failed_one_kept() -> None:
    save_random("b.npy", (4, 4, 4, 4, 4, 3))
    options = f"solve --gauge random --seed {SEED} --in b.npy --solver cg --tune off"
    whole = report(options)
    part = report(f"{options} --max-iterations {whole['iterations'] // 2} --out x.npy --keep-unconverged", status=1)
    rest = report(f"{options} --guess x.npy --out x.npy")
    assert part["residual"] > 1e-10 >= rest["residual"]
    assert rest["iterations"] < 0.75 * whole["iterations"]


def test_shifts_give_an_array_with_a_leading_axis_and_zero_odd_sites() -> None:
    source = save_random("b.npy", (4, 4, 4, 4, 3))
    operator = f"--gauge random --seed {SEED} --operator staggered --mass 0.2 --tune off"
    document = report(f"solve {operator} --shifts 0.5,0.01 --sloppy single --in b.npy --out x.npy", ranks=2)
    assert document["shifts"] == [0.5, 0.01]
    assert [source["converged"] for source in document["sources"]] == [True, True]
    even = np.indices(source.shape[:4]).sum(axis=0) % 2 == 0
    for shift, x in zip(document["shifts"], np.load("x.npy"), strict=True):
        assert not x[~even].any()
        assert np.abs(applied(f"{operator} --form schur", x) + shift * x - source)[even].max() < 1e-8


def test_each_shift_may_have_its_own_tolerance() -> None:
    document = report("solve --lattice 4x4x4x4 --kappa 0.1 --shifts 0,0.1 --tolerances 1e-4,1e-11")
    loose, tight = (source["residual"] for source in document["sources"])
    assert 1e-6 < loose <= 1e-4 and tight <= 1e-11
    assert "--tolerances has 1 values" in run("solve --shifts 0,0.1 --tolerances 1e-4", status=2).err


def test_the_schur_form_is_solved_on_its_parity() -> None:
    source = save_random("b.npy", (4, 4, 4, 4, 4, 3))
    operator = "--gauge random --operator clover --kappa 0.1 --form schur --parity odd --dagger --tune off"
    assert report(f"solve {operator} --in b.npy --out x.npy", ranks=2)["form"] == "schur"
    odd = np.indices(source.shape[:4]).sum(axis=0) % 2 == 1
    assert not np.load("x.npy")[~odd].any()
    assert np.abs(applied(operator, np.load("x.npy")) - source)[odd].max() < 1e-8


def test_masses_give_a_solution_and_a_correlator_each() -> None:
    source = save_random("b.npy", (4, 4, 4, 4, 3))
    operator = "--gauge random --operator staggered --tune off"
    run(f"solve {operator} --masses 0.7,0.1 --in b.npy --out x.npy")
    pions = report(f"pion {operator} --masses 0.7,0.1 --lattice 4x4x4x4")["correlators"]
    for mass, x, pion in zip((0.7, 0.1), np.load("x.npy"), pions, strict=True):
        assert np.abs(applied(f"{operator} --mass {mass} --form full", x) - source).max() < 1e-8
        assert pion == pytest.approx(report(f"pion {operator} --mass {mass} --lattice 4x4x4x4")["correlator"], rel=1e-8)


def test_the_propagator_holds_the_physical_solutions_and_the_correlator() -> None:
    operator = "--gauge random --operator mobius --ls 4 --mass 0.3 --tune off"
    document = report(f"pion {operator} --lattice 2x2x2x4 --out s.npy", ranks=2)
    propagator = np.load("s.npy")
    assert propagator.shape == (12, 4, 2, 2, 2, 4, 3)
    assert (np.abs(propagator) ** 2).sum(axis=(0, 2, 3, 4, 5, 6)) == pytest.approx(document["correlator"], rel=1e-12)
    source = np.zeros_like(propagator[0])
    source[0, 0, 0, 0, 2, 1] = 1
    np.save("b.npy", source)
    run(f"solve {operator} --physical --in b.npy --out x.npy")
    assert np.abs(np.load("x.npy") - propagator[3 * 2 + 1]).max() < 1e-8


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("solve --shifts 1 --masses 1", "do not go together"),
        ("solve --shifts 1,-1", "shift"),
        ("solve --shifts 1,,2", "--shifts"),
        ("solve --masses 0.1", "staggered"),
        ("solve --physical", "wilson"),
        ("solve --keep-unconverged", "--out"),
        ("pion --operator staggered --masses 0.1,0.2 --out s.npy", "one mass"),
    ],
)
def test_what_cannot_be_solved_together_is_refused(options: str, cause: str) -> None:
    assert cause in run(f"{options} --lattice 4x4x4x4", status=2).err


@pytest.mark.parametrize(("lattice", "large"), [("8x8x8x8", False), ("12x12x16x16", True)])
def test_iterations_are_in_16_bits_where_they_wait_for_memory(lattice, large):
    document = report(f"solve --gauge weak --lattice {lattice} --kappa 0.1 --tune off")
    waits = large and (document["system"]["gpu"] or document["system"]["vector_bytes"] == 64)
    assert (document["sloppy"], document["residual"] <= 1e-10) == ("half" if waits else "single", True)
