"""Links that hold the antiperiodic sign or the staggered phases give the result of the bare links, or are refused."""

import re

import numpy as np
import pytest

from harness import QUICK, outside_data, quoted, report, run, save_links, save_random, with_milc_phases, with_sign

TZYX = (8, 4, 4, 4)


def correlator(options, ranks=1):
    return pytest.approx(report(f"pion {options}", ranks)["correlator"], rel=1e-7)


@pytest.mark.parametrize("options", ["", "--reconstruct 12 --sloppy half", "--temporal-gauge"])
def test_a_real_file_with_the_sign_gives_antiperiodic_fermions(options):
    file = quoted(outside_data("gauge") / "scidac_f64_8x8x8x4.lime")
    assert report(f"pion --gauge {file} --kappa 0.11 {options}")["correlator"][0] == pytest.approx(14.01931, abs=1e-5)


def test_a_periodic_boundary_on_that_file_is_refused_with_the_way_to_get_each():
    pion = f"pion --gauge {quoted(outside_data('gauge') / 'scidac_f64_8x8x8x4.lime')} --kappa 0.11"
    message = run(f"{pion} --time-boundary periodic", status=2).err
    assert "leave it out" in message and "--boundary-phase 0,0,0,1" in message
    assert report(f"{pion} --boundary-phase 0,0,0,1")["correlator"][0] == pytest.approx(14.03024, abs=1e-5)


@pytest.mark.parametrize(
    ("options", "ranks"),
    [
        ("--operator clover --kappa 0.1 --stout-rho 0.1 --stout-steps 1 --source shell", 2),
        ("--operator hisq --mass 0.5 --reconstruct 12", 1),
        ("--operator staggered --masses 0.5 --tile 1x1x1x2", 2),
        ("--operator domain-wall --ls 2 --mass 0.5 --tile 1x1x1x3", 1),
    ],
)
def test_the_sign_is_applied_once_by_every_kind_of_operator(options, ranks):
    np.save("signed.npy", with_sign(save_links("u.npy", (4, 4, 4, 4))))
    found, expected = (report(f"pion {options} --gauge {name}.npy", ranks) for name in ("signed", "u"))
    key = "correlators" if "masses" in options else "correlator"
    np.testing.assert_allclose(found[key], expected[key], rtol=1e-7)


def test_checks_pass_on_links_with_the_sign_and_a_tiled_copy_holds_it_once():
    links = save_links("u.npy", (4, 2, 2, 2))
    np.save("signed.npy", with_sign(links))
    run("verify --gauge signed.npy --operator clover,staggered --reconstruct 18,12")
    run(f"bench --gauge signed.npy --reconstruct 8 {QUICK}")
    assert report("gauge signed.npy --tile 1x1x1x2 --out long.npy")["antiperiodic_sign"] is True
    np.testing.assert_array_equal(np.load("long.npy"), with_sign(np.concatenate([links, links])))


@pytest.mark.parametrize("command", ["pion --operator staggered --gauge", "verify --gauge", "bench --gauge", "gauge"])
def test_staggered_phases_are_refused_by_every_command(command):
    np.save("phased.npy", with_milc_phases(np.tile(np.eye(3, dtype=complex), (*TZYX, 4, 1, 1))))
    assert re.search("phased.npy.*staggered phases.*--stored-phases", run(f"{command} phased.npy", status=2).err)


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("ranks", [1, 2])
def test_stored_phases_gives_back_the_bare_links(signed, ranks):
    links = save_links("u.npy", TZYX)
    np.save("phased.npy", with_milc_phases(with_sign(links) if signed else links))
    run("gauge phased.npy --stored-phases milc --tile 1x1x1x2 --out bare.npy", ranks)
    np.testing.assert_array_equal(np.load("bare.npy"), np.concatenate([links, links]))
    options = "--operator staggered --mass 0.5 --time-boundary periodic"
    found = report(f"pion {options} --gauge phased.npy --stored-phases milc", ranks)["correlator"]
    assert found == correlator(f"{options} --gauge u.npy")


def test_phases_that_are_absent_or_of_another_convention_are_refused():
    links = save_links("u.npy", TZYX)
    _, z, y, x = np.indices(TZYX)
    np.save("chroma.npy", links * ((-1.0) ** np.stack([0 * x, x, x + y, x + y + z], axis=-1))[..., None, None])
    assert "no staggered phases" in run("gauge u.npy --stored-phases milc", status=2).err
    assert "no links come from a file" in run("pion --gauge weak --stored-phases milc", status=2).err
    for option in ("", "--stored-phases milc"):
        assert "not MILC's" in run(f"gauge chroma.npy {option}", status=2).err


def save_asqtad_links(thin):
    """Fat and long links, from their paths."""

    def moved(field, axis, step):
        return np.roll(field, -step, 3 - axis)

    def staple(middle, mu, nu):
        side = thin[..., nu, :, :]
        back = side.conj().swapaxes(-1, -2)
        return (
            side @ moved(middle, nu, 1) @ moved(back, mu, 1),
            moved(back @ middle @ moved(side, mu, 1), nu, -1),
        )

    def paths(mu, used):
        total = [5 / 8, 1 / 16, 1 / 64, 1 / 384][len(used)] * thin[..., mu, :, :]
        return total + sum(sum(staple(paths(mu, {*used, nu}), mu, nu)) for nu in {0, 1, 2, 3} - {mu, *used})

    def lepage(mu):
        others = {0, 1, 2, 3} - {mu}
        return sum(staple(staple(thin[..., mu, :, :], mu, nu)[way], mu, nu)[way] for nu in others for way in (0, 1))

    own = [thin[..., mu, :, :] for mu in range(4)]
    fat = np.stack([paths(mu, set()) - lepage(mu) / 16 for mu in range(4)], axis=-3)
    long = np.stack([u @ moved(u, mu, 1) @ moved(u, mu, 2) / -24 for mu, u in enumerate(own)], axis=-3)
    np.save("fat.npy", fat)
    np.save("long.npy", long)
    return fat, long


@pytest.fixture
def milc():
    file = quoted(outside_data("gauge") / "milc_le_4x4x4x4.milc")
    run(f"gauge {file} --out thin.npy")
    return file, *save_asqtad_links(np.load("thin.npy"))


IMPROVED = "--operator improved-staggered --fat fat.npy --long long.npy"
SHELL = pytest.approx([0.10901, 0.22784, 0.04581, 0.23025], abs=1e-5)


def test_a_shell_source_is_smeared_on_the_thin_links_beside_given_ones(milc):
    document = report(f"pion {IMPROVED} --gauge {milc[0]} --source shell")
    assert document["correlator"] == SHELL and "tadpole" not in document["parameters"]
    assert "--gauge" in run(f"pion {IMPROVED} --source shell", status=2).err


def test_fat_and_long_links_as_milc_stores_them(milc):
    file, fat, long = milc
    pion = f"pion {IMPROVED} --gauge {file} --source shell"
    np.save("fat.npy", with_sign(fat))
    np.save("long.npy", with_sign(long, 3))
    assert report(f"{pion} --reconstruct 12")["correlator"] == SHELL
    np.save("fat.npy", with_milc_phases(with_sign(fat)))
    np.save("long.npy", with_milc_phases(with_sign(long, 3)))
    assert "--stored-phases" in run(pion, status=2).err
    assert report(f"{pion} --stored-phases milc --reconstruct 12")["correlator"] == SHELL


def test_declared_phases_come_out_of_links_whose_determinants_show_nothing():
    save_random("chi.npy", (*TZYX, 3))
    fat, long = (save_random(f"{name}.npy", (*TZYX, 4, 3, 3), seed) for name, seed in (("fat", 3), ("long", 4)))
    run(f"apply {IMPROVED} --in chi.npy --out expected.npy")
    np.save("fat.npy", with_milc_phases(with_sign(fat)))
    np.save("long.npy", with_milc_phases(with_sign(long, 3)))
    run(f"apply {IMPROVED} --stored-phases milc --in chi.npy --out found.npy")
    np.testing.assert_array_equal(np.load("found.npy"), np.load("expected.npy"))


def dressed(links, t=1, x=1, last_x=1):
    links = links.copy()
    links[-1, ..., 3, :, :] *= t
    links[..., 0, :, :] *= x
    links[:, :, :, -1, 0] *= last_x
    return links


@pytest.mark.parametrize(
    ("factors", "declared", "first", "taken_out"),
    [
        ({"t": np.exp(0.3j * np.pi)}, "bare", 14.66513, "none"),
        ({"t": -np.exp(0.3j * np.pi)}, "antiperiodic", 14.66513, "antiperiodic"),
        ({"t": -np.exp(0.3j * np.pi)}, "all", 14.66513, "none"),
        ({"t": -1, "x": np.exp(1j * np.pi / 8)}, "none", 14.45344, "antiperiodic"),
        ({"t": -1, "last_x": -1}, "none", 14.34482, "antiperiodic"),
    ],
)
def test_the_sign_is_told_from_other_phases_or_declared(milc, factors, declared, first, taken_out):
    np.save("u.npy", dressed(np.load("thin.npy"), **factors))
    document = report(f"pion --kappa 0.12 --gauge u.npy --stored-phases {declared}")
    assert document["correlator"][0] == pytest.approx(first, abs=1e-5)
    assert document["gauge"]["signs_taken_out"] == taken_out
    assert (
        report(f"verify --form hop --gauge u.npy --stored-phases {declared}")["gauge"]["signs_taken_out"] == taken_out
    )


@pytest.mark.parametrize("command", ["pion", "solve", "eigen", "verify", "bench", "generate --beta 6"])
def test_a_twist_along_t_or_a_sign_on_another_slice_is_refused_by_every_command(command):
    links = save_links("u.npy", (4, 4, 4, 4))
    np.save("twisted.npy", dressed(links, t=np.exp(0.3j * np.pi)))
    np.save("moved.npy", np.roll(with_sign(links), 1, axis=0))
    for name in ("twisted.npy", "moved.npy"):
        assert re.search(f"{name}.*--stored-phases", run(f"{command} --gauge {name}", status=2).err)


def test_links_that_hold_everything_are_used_as_given():
    links = np.roll(with_milc_phases(with_sign(save_links("u.npy", (4, 4, 4, 4)))), 1, axis=0)
    np.save("u.npy", links)
    chi = save_random("chi.npy", (4, 4, 4, 4, 3))
    run("apply --operator staggered --gauge u.npy --stored-phases all --in chi.npy --out found.npy")
    forward = sum(np.einsum("...ab,...b", links[..., mu, :, :], np.roll(chi, -1, 3 - mu)) for mu in range(4))
    back = sum(np.roll(np.einsum("...ba,...b", links[..., mu, :, :].conj(), chi), 1, 3 - mu) for mu in range(4))
    np.testing.assert_allclose(np.load("found.npy"), forward - back, atol=1e-13)


def test_fat_and_long_links_with_the_sign_and_a_twist_across_x(milc):
    save_random("chi.npy", (4, 4, 4, 4, 3))
    run(f"apply {IMPROVED} --boundary-phase 0.1,0,0,0 --in chi.npy --out expected.npy")
    for name, length, links in (("fat", 1, milc[1]), ("long", 3, milc[2])):
        links[:, :, :, -length:, 0] *= np.exp(0.1j * np.pi)
        np.save(f"{name}.npy", with_sign(links, length))
    document = report(f"apply {IMPROVED} --in chi.npy --out found.npy")
    assert [document[key]["signs_taken_out"] for key in ("fat_links", "long_links")] == ["antiperiodic"] * 2
    np.testing.assert_allclose(np.load("found.npy"), np.load("expected.npy"), atol=1e-12)
    run("gauge long.npy --stored-phases antiperiodic --out bare.npy")
    np.testing.assert_array_equal(np.load("bare.npy"), milc[2])


def test_a_heat_bath_starts_from_links_without_their_sign():
    file = quoted(outside_data("gauge") / "scidac_f64_8x8x8x4.lime")
    run(f"gauge {file} --stored-phases antiperiodic --out bare.npy")
    found, expected = (report(f"generate --gauge {name} --beta 6 --updates 1") for name in (file, "bare.npy"))
    assert found["plaquettes"] == expected["plaquettes"]
