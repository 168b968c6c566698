"""Input that cannot give what was meant is refused, and messages and records say only what is true."""

import json
import re
import struct
from pathlib import Path

import numpy as np
import pytest

from harness import QUICK, SEED, outside_data, quoted, report, run, save_links, save_random

SMALL = "--gauge unit --lattice 4x4x4x4"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (f"solve {SMALL} --operator wilson --mass 0.5", r"--mass does not apply to wilson.*--kappa 0\.1111111"),
        (f"pion {SMALL} --operator clover --anisotropy 0.5 --mass 1.5", r"--kappa 0\.125\b"),
        (f"solve {SMALL} --csw 1.2", "--csw does not apply to wilson"),
        (f"verify {SMALL} --operator staggered,hisq --kappa 0.1", "--kappa does not apply to staggered, hisq"),
        ("bench --dry-run --operator mobius --rhs 2", "--rhs does not apply"),
        ("bench --dry-run --operator hisq --fat u.npy", "--fat does not apply"),
        (f"solve {SMALL} --stout-rho 0.1", "no link would be smeared"),
        ("gauge u.npy --stout-steps 2", "no link would be smeared"),
        ("bench --dry-run --stout-rho 0.1 --stout-steps 2 --stout-axes t", "two --stout-axes"),
        (f"pion {SMALL} --operator staggered --mass 1 --masses 2", "--mass would be ignored"),
        ("pion --operator improved-staggered --fat u.npy --long u.npy --tadpole 0.9", "--tadpole would be ignored"),
        ("bench --dry-run --operator domain-wall --m5 1.8", "give --m5 -1.8"),
        ("solve --in psi.npy --out x.npy", "--in would meet random links.*--gauge"),
        ("solve --guess psi.npy --out x.npy", "--guess would meet random links"),
        ("apply --in psi.npy --out x.npy", "--in would meet random links"),
        ("solve --gauge u.npy --shifts 0.1,1 --in odd.npy --out x.npy", "wholly.*--parity odd"),
        ("solve --gauge u.npy --shifts 1 --rhs 2 --in both.npy --out x.npy", "source 1 lies wholly.*--parity odd"),
        (f"pion {SMALL} --out p.lime", r"p\.lime.*promises another format.*\.npy"),
        (f"solve {SMALL} --out x.H5", "promises another format"),
        ("apply --gauge u.npy --in psi.npy --out x.npy.gz", "promises another format"),
        ("gauge u.npy --out v.npy --format nersc", "promises another format"),
        ("info --json i.npy", "promises another format"),
    ],
)
def test_what_would_mislead_is_refused_and_nothing_is_written(arguments, cause):
    save_links("u.npy", (4, 4, 4, 4))
    psi = save_random("psi.npy", (4, 4, 4, 4, 4, 3))
    odd = psi * (np.indices(psi.shape[:4]).sum(axis=0) % 2)[..., None, None]
    np.save("odd.npy", odd)
    np.save("both.npy", [psi, odd])
    before = set(Path().iterdir())
    assert re.search(cause, run(arguments, status=2).err)
    assert set(Path().iterdir()) == before


@pytest.mark.parametrize("stout", ["--stout-rho 0.1 --stout-steps 0", "--stout-rho 0 --stout-steps 2"])
def test_a_scan_of_smearing_may_start_at_zero(stout):
    weak = "gauge weak --lattice 4x4x4x4"
    assert report(f"{weak} {stout}")["plaquette"] == report(weak)["plaquette"]


def test_gauge_takes_the_built_in_fields_unless_a_file_has_their_name():
    document = report("gauge weak --lattice 4x4x4x4 --seed 5 --out weak.npy")
    assert document["plaquette"] == report("solve --gauge weak --lattice 4x4x4x4 --seed 5")["gauge"]["plaquette"]
    assert report("gauge unit --lattice 2x2x2x2")["plaquette"] == pytest.approx(1)
    Path("weak.npy").rename("weak")
    assert "./weak" in run("gauge weak", status=2).err
    assert report("gauge ./weak")["plaquette"] == document["plaquette"]


def save_results(name, precisions, ranks=0):
    case = {"operator": "wilson", "form": "hop", "reconstruct": 18, "lattice": [4, 4, 4, 4], "time_us": 1e9}
    case["ranks"] = [{"rank": rank, "host": f"node{rank}", "device": "a" * 150, "time_us": 1} for rank in range(ranks)]
    Path(name).write_text(json.dumps({"results": [case | {"precision": precision} for precision in precisions]}))


@pytest.mark.parametrize("gate", ["compare old.json new.json", f"bench --lattice 4x4x4x4 {QUICK} --baseline old.json"])
def test_a_gate_fails_on_missing_cases_unless_they_are_allowed(gate):
    save_results("old.json", ["double", "single", "half", "double"])
    save_results("new.json", ["double"])
    assert re.search("2 cases.*missing.*--allow-missing", run(f"{gate} --fail-below 0.9", status=1).err)
    assert report(f"{gate} --fail-below 0.9 --allow-missing", status=None)["baseline"]["missing_cases"] == 2
    assert "missing" not in run(f"{gate} --fail-below 0.9 --allow-missing", status=None).err
    assert "2 cases of 'old.json' are missing" in run(gate).out


def test_a_result_of_100000_ranks_opens():
    save_results("large.json", ["double"], ranks=100_000)
    assert Path("large.json").stat().st_size > 20e6
    assert "1.00x" in run("compare large.json large.json --fail-below 1").out


def test_a_solve_on_compressed_links_reaches_its_tolerance_without_a_warning():
    file = quoted(outside_data("gauge") / "milc_be_4x4x4x8.milc")
    narrow = "--reconstruct 8 --sloppy half"
    outcome = run(f"solve --gauge {file} --operator clover {narrow} --tolerance 1e-12 --seed {SEED} --json -")
    assert outcome.err == "" and json.loads(outcome.out)["residual"] <= 1e-12


def test_slices_beyond_a_source_that_spans_several_are_resolved():
    pion = "pion --lattice 4x4x32x4 --kappa 0.05 --source shell --axis z"
    document = report(pion)
    assert document["unresolved_slices"] == []
    np.testing.assert_allclose(document["correlator"], report(f"{pion} --tolerance 1e-14")["correlator"], rtol=1e-6)
    assert report(f"{pion} --tolerance 1e-3")["unresolved_slices"] != []


@pytest.mark.parametrize(
    ("options", "forms_an_iteration"),
    [("--kappa 0.1 --shifts 0.5", 2), ("--operator staggered --shifts 0.5", 1), ("--kappa 0.1", 2)],
)
def test_a_solves_flops_are_those_of_its_iterations(options, forms_an_iteration):
    document = report(f"solve --gauge weak --lattice 4x4x4x4 {options}")
    flops = (1152 if "staggered" in options else 2688) * 128 * forms_an_iteration * document["iterations"]
    assert document["gflops"] * document["time_s"] * 1e9 == pytest.approx(flops)


@pytest.mark.parametrize("command", ["solve", "pion"])
def test_masses_are_recorded_in_place_of_the_mass(command):
    document = report(f"{command} {SMALL} --operator staggered --masses 0.5,1")
    assert document["masses"] == [0.5, 1] and "mass" not in document["parameters"] and document["gflops"] > 0


def save_lime(name, *records):
    def record(kind, data):
        return struct.pack(">IHHQ128s", 0x456789AB, 1, 0, len(data), kind.encode()) + data + bytes(-len(data) % 8)

    Path(name).write_bytes(b"".join(record(*parts) for parts in records))


@pytest.mark.parametrize(
    "header",
    [
        ("etmc-propagator-format", b"<field>diracFermion</field><precision>64</precision><lx>2</lx>"),
        ("scidac-private-record-xml", b"<datatype>QDP_D3_DiracFermion</datatype>"),
    ],
)
@pytest.mark.parametrize("extents", ["", "--lattice 2x2x2x2"])
def test_a_propagator_is_not_taken_for_links(header, extents):
    save_lime("p.lime", header, ("scidac-binary-data", bytes(576 * 16)))
    assert "holds no gauge field" in run(f"gauge p.lime {extents}", status=2).err


@pytest.mark.parametrize("extents", ["8x4x4x4", "4x4x8x4", "2x8x4x8"])
def test_wrong_extents_of_the_right_volume_are_refused_for_a_file_that_records_none(extents):
    run(f"gauge {quoted(outside_data('gauge') / 'milc_be_4x4x4x8.milc')} --out u.npy")
    save_lime("bare.lime", ("ildg-binary-data", np.load("u.npy").astype(">c16").tobytes()))
    assert "as 4x4x4x8" in run(f"gauge bare.lime --lattice {extents}", status=2).err
    assert report("gauge bare.lime --lattice 4x4x4x8")["plaquette"] == report("gauge u.npy")["plaquette"]
