"""apply, verify and gauge."""

import itertools
from pathlib import Path

import numpy as np
import pytest

from harness import outside_data, quoted, read_json, report, run, save_links, save_random

TZYX = (8, 2, 6, 4)


@pytest.mark.parametrize(("ranks", "boundary", "sign"), [(1, "antiperiodic", -1), (2, "periodic", 1)])
def test_covdev_along_t_is_a_shift_times_the_link(ranks: int, boundary: str, sign: int) -> None:
    links = save_links("u.npy", TZYX)
    shifted = np.roll(save_random("in.npy", (2, *TZYX, 4, 3)), -1, axis=1)
    shifted[:, -1] *= sign
    options = f"--operator covdev --direction 3 --rhs 2 --time-boundary {boundary}"
    document = report(f"apply {options} --gauge u.npy --in in.npy --out out.npy", ranks)
    assert document["lattice"] == [4, 6, 2, 8]
    expected = np.einsum("tzyxij,ntzyxsj->ntzyxsi", links[..., 3, :, :], shifted)
    np.testing.assert_allclose(np.load("out.npy"), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("operator", ["ndeg-twisted-clover", "mobius", "improved-staggered"])
def test_apply_reproduces_a_golden_vector(operator: str) -> None:
    folder = outside_data("golden")
    cases = [case for case in read_json(folder / "cases.json")["cases"] if case["operator"] == operator]
    case = next(case for case in cases if case["dagger"] and case["form"] == "full")
    words = [f"--{key.replace('_', '-')} {','.join(map(str, np.ravel(v)))}" for key, v in case["parameters"].items()]
    words += [f"--{key.replace('psi', 'in')} {quoted(folder / file)}" for key, file in case["inputs"].items()]
    outcome = run(f"apply --operator {operator} --form full --dagger {' '.join(words)} --out out.npy")
    assert "ignored" not in outcome.err
    expected = np.load(folder / case["expected"])
    np.testing.assert_allclose(np.load("out.npy"), expected, rtol=0, atol=1e-12 * abs(expected).max())


@pytest.mark.parametrize(
    ("precision", "scale"), [("double", 1e-250), ("double", 1e250), ("single", 1e-30), ("half", 1e30)]
)
def test_apply_takes_fields_whose_squares_are_out_of_range(precision: str, scale: float) -> None:
    np.save("scaled.npy", scale * save_random("in.npy", (2, 2, 2, 2, 4, 3)))
    run("apply --gauge random --in in.npy --out expected.npy")
    assert run(f"apply --gauge random --precision {precision} --in scaled.npy --out out.npy").err == ""
    np.testing.assert_allclose(np.load("out.npy") / scale, np.load("expected.npy"), rtol=0, atol=1e-2)


def test_apply_warns_of_an_input_that_is_zero() -> None:
    np.save("in.npy", 0 * save_random("in.npy", (2, 2, 2, 2, 4, 3)))
    assert "zero everywhere" in run("apply --gauge random --precision single --in in.npy --out out.npy").err


def test_given_links_are_named_and_lists_may_have_spaces() -> None:
    save_links("u.npy", (4, 4, 4, 4))
    outcome = run("verify --operator improved-staggered --fat u.npy --long u.npy --form 'hop, full' --reconstruct 18")
    assert "gauge field: fat links u.npy, long links u.npy" in outcome.out


def test_verify_covers_forms_daggers_precisions_and_compressions() -> None:
    outcome = run("verify --lattice 4x2x6x4 --json v.json")
    results = read_json("v.json")["results"]
    assert [(r["precision"], r["reconstruct"], r["form"], r["dagger"]) for r in results] == list(
        itertools.product(
            ["double", "single", "half"],
            [18, 12, 8],
            ["hop", "full", "schur", "schur-sym", "site", "site-inverse"],
            [False, True],
        )
    )
    assert all(r["verified"] and r["error"] <= r["tolerance"] and r["coverage"] == "whole" for r in results)
    assert "PASS: 108 of 108" in outcome.out
    assert len({line.index("PASS") for line in outcome.out.splitlines() if line.startswith("wilson")}) == 1


def test_verify_passes_every_operator_on_two_ranks() -> None:
    options = "--operator all --form full --precision single --reconstruct 12 --dagger --ls 3 --mu -0.3 --gauge WEAK"
    document = report(f"verify {options} --local-lattice 4x4x4x4", ranks=2)
    assert document["verified"] is True
    assert len(document["results"]) == 13
    assert {result["parameters"].get("mu") for result in document["results"]} == {None, -0.3}


def test_verify_fails_a_result_that_overflows() -> None:
    outcome = run("verify --lattice 2x2x2x2 --form full --precision double,single --kappa 3e38", status=1)
    assert "FAIL: 6 of 12" in outcome.out


def test_links_that_are_not_su3_are_verified_but_never_compressed() -> None:
    np.save("u.npy", 1.5 * save_links("u.npy", (2, 2, 2, 2)))
    assert {result["reconstruct"] for result in report("verify --gauge u.npy")["results"]} == {18}
    assert "SU(3)" in run("verify --gauge u.npy --reconstruct 12", status=2).err


def test_gauge_measures_converts_and_tiles() -> None:
    links = save_links("u.npy", TZYX)
    planes = []
    for mu, nu in itertools.combinations(range(4), 2):
        a, b = links[..., mu, :, :], links[..., nu, :, :]
        planes.append(np.vdot(b @ np.roll(a, -1, 3 - nu), a @ np.roll(b, -1, 3 - mu)).real / (3 * np.prod(TZYX)))
    first = report("gauge u.npy --out unit --format NERSC")
    assert (first["format"], first["lattice"], first["checksum"]) == ("npy", [4, 6, 2, 8], "absent")
    assert first["plane_plaquettes"] == pytest.approx(planes, abs=1e-13)
    assert first["plaquette"] == pytest.approx(np.mean(planes), abs=1e-13)
    assert first["link_trace"] == pytest.approx(np.trace(links, axis1=-2, axis2=-1).real.mean() / 3, abs=1e-13)
    assert first["unitarity_error"] < 1e-13
    second = report("gauge ./unit --out u.lime", ranks=2)
    assert (second["format"], second["checksum"]) == ("nersc", "ok")
    assert "ildg" in run("gauge u.lime --tile 1x1x3x2 --out tiled.npy").out
    np.testing.assert_array_equal(np.load("tiled.npy"), np.tile(links, (2, 3, 1, 1, 1, 1, 1)))

    damaged = bytearray(Path("unit").read_bytes())
    damaged[-1] ^= 1
    Path("damaged").write_bytes(damaged)
    assert "checksum" in run("gauge damaged", status=2).err
