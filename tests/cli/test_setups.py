"""Set-ups that are saved, and loaded by other jobs."""

import json
import zlib
from pathlib import Path

import numpy as np
import pytest

from harness import SEED, report, run

LINKS = f"--gauge quenched --seed {SEED} --beta 5.5 --updates 5 --lattice 4x4x4x8"
CLOVER = f"{LINKS} --operator clover --csw 1.5 --kappa 0.14"
HISQ = f"{LINKS} --operator hisq --mass 0.02"


def on_other_links(case):
    return case.replace(f"--seed {SEED}", f"--seed {SEED + 1}")


def parts(path):
    first, second, data = Path(path).read_bytes().split(b"\n", 2)
    return first, json.loads(second), data


def test_multigrid_from_two_ranks_serves_any_grid_and_frame():
    fresh = report(f"solve {CLOVER} --mg-vectors 6 --solver multigrid --temporal-gauge --save-setup a.setup", ranks=2)
    for ranks, options in ((1, ""), (4, "--grid 2x1x1x2 --temporal-gauge")):
        loaded = report(f"solve {CLOVER} --setup a.setup --save-setup b.setup {options}", ranks)
        assert (loaded["solver"], loaded["mg_vectors"]) == ("multigrid", 6)
        assert loaded["iterations"] == pytest.approx(fresh["iterations"], rel=0.1)
        # A new set-up would span the same space with other vectors. These are the old ones, at most filtered again.
        old, new = (np.frombuffer(parts(name)[2], "<c8").reshape(6, -1) for name in ("a.setup", "b.setup"))
        assert abs(np.vdot(old[0], new[0])) > 0.95


def test_multigrid_of_other_links_is_made_anew():
    report(f"pion {CLOVER} --save-setup a.setup")
    other = f"solve {on_other_links(CLOVER)}"
    assert report(f"{other} --setup a.setup")["iterations"] == report(f"{other} --solver multigrid")["iterations"]


@pytest.mark.parametrize("case", [HISQ, f"{LINKS} --operator mobius --ls 2 --parity odd"], ids=["hisq", "mobius"])
def test_the_file_of_modes_is_as_documented_and_deflates_like_the_array(case):
    found = report(f"eigen {case} --count 12 --out modes.npy --save-setup modes.setup", ranks=2)
    first, header, data = parts("modes.setup")
    second = Path("modes.setup").read_bytes().split(b"\n")[1] + b"\n"
    assert first == b"kdslash set-up 1 %08x" % zlib.crc32(second)
    assert (header["kind"], header["eigenvalues"]) == ("modes", found["eigenvalues"])
    array = np.load("modes.npy").reshape(12 * header["slices"], 8, 4, 4, 4, -1)
    held = np.indices((8, 4, 4, 4)).sum(axis=0) % 2 == (header["parity"] == "odd")
    np.testing.assert_allclose(np.frombuffer(data, "<c8"), array[:, held].ravel(), atol=1e-7)

    loaded = report(f"solve {case} --setup modes.setup")
    assert (loaded["deflate"], loaded["iterations"] < 0.9 * report(f"solve {case}")["iterations"]) == (12, True)
    assert report(f"solve {case} --setup modes.npy", 2)["iterations"] == pytest.approx(loaded["iterations"], rel=0.05)
    assert report(f"solve {case} --setup modes.setup --deflate 2")["iterations"] > loaded["iterations"]


def test_a_solve_saves_its_modes_for_the_pion_of_other_masses():
    report(f"solve {HISQ} --deflate 8 --save-setup modes.setup")
    pion = f"pion {LINKS} --operator hisq --masses 0.03,0.05"
    loaded, plain = report(f"{pion} --setup modes.setup"), report(pion)
    np.testing.assert_allclose(loaded["correlators"], plain["correlators"], rtol=1e-7)
    assert loaded["iterations"] < plain["iterations"]


def test_what_does_not_fit_is_refused_with_the_cause():
    report(f"eigen {HISQ} --count 4 --save-setup good.setup --out good.npy")
    good = Path("good.setup").read_bytes()
    flipped = bytearray(good)
    flipped[-5] ^= 1
    for content, cause in [
        (good[:-8], "truncated"),
        (good[:40], "truncated"),
        (good + b"\0", "bytes"),
        (bytes(flipped), "the checksum of vector 3"),
        (good[:-48] + good[-24:] + good[-48:-24], "the checksum of vector 3"),
        (good.replace(b'"even"', b'"odd" '), "the checksum of its header"),
        (good.replace(b"set-up 1", b"set-up 2"), "version '2'"),
        (b"", "is empty"),
        (b"BEGIN_HEADER\n", "is not a saved set-up"),
    ]:
        Path("bad.setup").write_bytes(content)
        assert cause in run(f"solve {HISQ} --setup bad.setup", status=2).err
    for arguments, cause in [
        (f"{on_other_links(HISQ)} --setup good.setup", "other links"),
        (f"{on_other_links(HISQ)} --setup good.npy", "other links"),
        (f"{HISQ} --setup good.setup --deflate 5", "holds 4 modes"),
        (f"{HISQ} --setup good.setup --parity odd", "on the even sites"),
        (f"{CLOVER} --setup good.setup", "1 spin"),
        (f"{CLOVER} --setup good.npy", "shape"),
        ("--operator hisq --lattice 4x4x4x4 --setup good.setup", "the lattice 4x4x4x8"),
        (f"{HISQ} --save-setup new.setup", "nothing to save"),
        (f"{HISQ} --deflate 2 --save-setup missing/new.setup", "missing"),
        (f"{HISQ} --setup good.npy --save-setup good.npy", "promises another format"),
        (f"{HISQ} --setup good.npy --out good.npy", "also the file of --setup"),
    ]:
        assert cause in run(f"solve {arguments}", status=2).err
    assert Path("good.setup").read_bytes() == good
