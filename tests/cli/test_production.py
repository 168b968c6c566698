"""The options of production actions, and the correlators that other codes have published with them."""

import numpy as np
import pytest

from harness import QUICK, outside_data, quoted, read_json, report, run, save_links


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("name", ["clover_chroma", "hisq_milc", "stout_clover_chroma", "phases_chroma"])
def test_pion_reproduces_a_published_correlator(name, ranks, record_property):
    folder = outside_data("gauge")
    (entry,) = (entry for entry in read_json(folder / "published.json") if entry["id"] == name)
    words = ["pion", "--axis", entry["axis"], "--gauge"]
    words += ["unit --lattice 4x4x4x8" if entry["gauge_file"] == "unit" else quoted(folder / entry["gauge_file"])]
    for key, value in entry["options"].items():
        words += ["--" + key.replace("_", "-"), ",".join(map(str, value)) if isinstance(value, list) else str(value)]
    found = entry["factor"] * np.array(report(" ".join(words), ranks)["correlator"])
    difference = np.abs(found / entry["published"] - 1).max()
    record_property("relative_difference", difference)
    assert difference <= 2e-6


def test_bench_checks_and_records_every_new_option():
    options = "--anisotropy 0.5 --csw-time 2 --b5 1.2+0.35i,-1e-1+2e-1J --c5 .5 --ls 2 --naik-epsilon -0.1"
    options += " --boundary-phase -0.5,0,0,0.1 --stout-rho 0.1 --stout-steps 2 --stout-axes ZXY"
    document = report(f"bench --operator clover,mobius,hisq --form schur --lattice 4x4x4x8 {options} {QUICK}", 2)
    assert all(result["verified"] for result in document["results"])
    clover, mobius, hisq = (result["parameters"] for result in document["results"])
    assert (clover["anisotropy"], clover["csw_time"], hisq["naik_epsilon"]) == (0.5, 2, -0.1)
    assert (mobius["b5"], mobius["b5_imag"], "c5_imag" in mobius) == ([1.2, -0.1], [0.35, 0.2], False)
    assert (hisq["boundary_phase"], hisq["stout_steps"], hisq["stout_axes"]) == ([-0.5, 0, 0, 0.1], 2, "xyz")


def test_hisq_counts_the_phase_of_its_long_links():
    asqtad, hisq = report("bench --dry-run --operator asqtad,hisq --reconstruct 12 --lattice 4x4x4x4")["results"]
    assert hisq["bytes"] - asqtad["bytes"] == 8 * 8 * 128


def test_gauge_writes_the_links_that_an_operator_would_smear():
    links = save_links("u.npy", (4, 4, 2, 2))
    stout = "--stout-rho 0.1 --stout-steps 3 --stout-axes xyz"
    document = report(f"gauge u.npy {stout} --out v.npy")
    assert document["plaquette"] == report("gauge v.npy")["plaquette"] > document["unsmeared_plaquette"]
    np.testing.assert_array_equal(np.load("v.npy")[..., 3, :, :], links[..., 3, :, :])
    direct, through_file = (report(f"pion --gauge {gauge}")["correlator"] for gauge in (f"u.npy {stout}", "v.npy"))
    assert direct == pytest.approx(through_file, rel=1e-9)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--stout-steps -1", 2, "--stout-steps '-1': expected an integer from 0"),
        ("--stout-axes xq", 2, "letters of xyzt"),
        ("--operator asqtad --tadpole 0", 2, "--tadpole '0': expected a number above zero"),
        ("--anisotropy 0", 2, "--anisotropy '0'"),
        ("--boundary-phase 1,2", 2, "four numbers"),
        ("--operator mobius --b5 1+i", 2, "--b5 '1+i'"),
        ("--source-at 0,0,0,4", 2, "t = 4"),
        ("--source shell --source-weight 5 --source-steps 1000", 2, "past 1e100"),
        ("--operator hisq --tadpole 0.9", 2, "--tadpole does not apply to hisq"),
        ("--operator staggered --anisotropy 0.5", 2, "--anisotropy does not apply"),
        ("--stout-rho 0.1", 2, "no link would be smeared"),
        ("--source-steps 3", 2, "it is for --source shell"),
    ],
)
def test_a_bad_or_idle_value_gets_a_message(options, status, message):
    assert message in run(f"pion --gauge unit --lattice 4x4x4x4 {options}", status=status).err
