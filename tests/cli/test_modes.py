"""Low modes and deflation."""

import re
from pathlib import Path

import numpy as np
import pytest

from harness import SEED, outside_data, quoted, read_json, report, run

FIELD = f"--gauge quenched --seed {SEED} --beta 5.3 --updates 10 --lattice 4x4x4x8"


@pytest.mark.parametrize("ranks", [1, 2])
def test_published_eigenvalues_are_reproduced_with_their_multiplicities(ranks):
    folder = outside_data("gauge")
    entries = read_json(folder / "eigenvalues.json")
    assert entries
    for entry in entries:
        options = " ".join(f"--{name} {value}" for name, value in entry["options"].items())
        links = quoted(folder / entry["gauge_file"])
        # A long leg needs four sites on a rank, so on two ranks the field is repeated, which adds modes but loses none.
        if ranks > 1 and entry["options"]["operator"] in ("hisq", "asqtad"):
            found = report(f"eigen --gauge {links} {options} --count 40 --tile 2x1x1x1 --grid 2x1x1x1", ranks)
            for value in entry["published"]:
                copies = np.sum(abs(np.array(found["eigenvalues"]) - value) <= entry["tolerance"])
                assert copies >= entry["published"].count(value), entry["id"]
            continue
        found = report(f"eigen --gauge {links} {options} --count {len(entry['published'])}", ranks)
        scaled = entry["factor"] * np.array(found["eigenvalues"])
        np.testing.assert_allclose(scaled, entry["published"], rtol=0, atol=entry["tolerance"], err_msg=entry["id"])
        assert max(found["residuals"]) <= 1e-10


def test_the_vectors_are_written_with_a_leading_axis():
    common = f"{FIELD} --operator hisq --mass 0.02"
    found = report(f"eigen {common} --count 3 --out v.npy")
    vectors = np.load("v.npy")
    assert vectors.shape == (3, 8, 4, 4, 4, 3)
    np.save("last.npy", vectors[2])
    run(f"apply {common} --form schur --in last.npy --out product.npy")
    assert np.linalg.norm(np.load("product.npy") - found["eigenvalues"][2] * vectors[2]) <= 1e-10
    assert np.linalg.norm(vectors[2]) == pytest.approx(1)


def test_modes_that_did_not_converge_are_withheld():
    found = report(f"eigen {FIELD} --max-iterations 10 --out v.npy", status=1)
    assert (found["converged"], "eigenvalues" in found, Path("v.npy").exists()) == (False, False, False)


@pytest.mark.parametrize("masses", ["--mass 0.01", "--masses 0.01,0.1"])
def test_a_deflated_pion_is_the_same_in_fewer_iterations(masses):
    plain, deflated = (report(f"pion {FIELD} --operator staggered {masses} --deflate {count}") for count in (0, 32))
    key = "correlator" if "correlator" in plain else "correlators"
    np.testing.assert_allclose(deflated[key], plain[key], rtol=1e-7)
    assert deflated["iterations"] < 0.7 * plain["iterations"]
    assert (plain["setup_s"], deflated["setup_s"] > 0) == (0, True)


@pytest.mark.parametrize(("command", "option"), [("eigen", "--count"), ("solve", "--deflate")])
def test_a_count_that_does_not_fit_is_refused_with_one_that_would(command, option):
    case = f"{command} --operator mobius --ls 16 --lattice 16x16x16x16 {option}"
    fits = int(re.search(rf"{option} (\d+) would fit", run(f"{case} 16000", status=2).err)[1])
    needs = [report(f"{case} {count} --dry-run")["memory_bytes"] for count in (fits, 16000)]
    assert needs[0] < needs[1] / 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("eigen --operator covdev --form full", "no low modes"),
        ("eigen --form hop", "--form hop"),
        ("eigen --precision single", "--sloppy single"),
        ("eigen --rhs 2", "--rhs"),
        ("eigen --dagger", "--dagger"),
        ("eigen --count 0", "--count"),
        ("eigen --operator staggered --count 385", "only 384 modes"),
        ("solve --operator staggered --deflate 385", "only 384 modes"),
        ("solve --solver multigrid --deflate 4", "--deflate"),
    ],
)
def test_what_cannot_be_meant_is_refused(arguments, cause):
    assert cause in run(f"{arguments} --lattice 4x4x4x4", status=2).err
