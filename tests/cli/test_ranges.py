"""Numbers of any size give a right result or a refusal."""

import itertools
from pathlib import Path

import numpy as np
import pytest

from harness import command, launch, report, run, save_links, save_random

SHAPE = (4, 2, 2, 2, 4, 3)
TOLERANCES = {"double": 1e-12, "single": 1e-5, "half": 1e-3}
PAULI = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
GAMMAS = [
    np.block([[np.zeros((2, 2)), e], [e.conj().T, np.zeros((2, 2))]])
    for e in (1j * PAULI[0], -1j * PAULI[1], 1j * PAULI[2], np.eye(2))
]


def hop(links, psi):
    """Wilson's, with periodic time."""
    out = np.zeros_like(psi)
    for mu, gamma in enumerate(GAMMAS):
        u = links[..., mu, :, :]
        out += np.einsum("st,...ab,...tb->...sa", np.eye(4) - gamma, u, np.roll(psi, -1, 3 - mu))
        out += np.roll(np.einsum("st,...ba,...tb->...sa", np.eye(4) + gamma, u.conj(), psi), 1, 3 - mu)
    return out


def applied(options):
    """None if it is refused."""
    outcome = launch(command(f"apply {options} --time-boundary periodic --in psi.npy --out out.npy"))
    assert outcome.status in (0, 2), outcome.err
    return np.load("out.npy") if outcome.status == 0 else None


@pytest.mark.parametrize("precision", TOLERANCES)
def test_inputs_from_1e_minus_300_to_1e300_are_applied_within_the_tolerance(precision):
    generator = np.random.default_rng(7)
    links = save_links("u.npy", SHAPE[:4])
    values = save_random("psi.npy", SHAPE)
    sites = (*SHAPE[:4], 1, 1)
    exponents = [-300, 300, *generator.uniform(-300, 300, 2), -38, 38]
    exponents += [
        generator.uniform(low, high, sites) for low, high in [(-300, 300), (-300, -298), (-40, -36), (36, 40)]
    ]
    for exponent, form in zip(exponents, itertools.cycle(["hop", "full", "schur"])):
        psi = values * 10.0**exponent
        np.save("psi.npy", psi)
        even = psi * (np.indices(sites).sum(axis=0) % 2 == 0)
        forms = {"hop": hop(links, psi), "full": psi - hop(links, psi) / 8}
        expected = forms.get(form, even - hop(links, hop(links, even) / 8) / 8)
        found = applied(f"--gauge u.npy --form {form} --precision {precision}")
        assert np.abs(found - expected).max() <= TOLERANCES[precision] * np.abs(expected).max(), (exponent, form)


@pytest.mark.parametrize("precision", TOLERANCES)
def test_links_and_parameters_of_any_size_give_the_result_or_a_refusal(precision):
    links = save_links("u.npy", SHAPE[:4])
    psi = save_random("psi.npy", SHAPE)
    taken = 0
    for scale in (1e-150, 1e-44, 1e-20, 1e20, 1e44):
        np.save("scaled.npy", scale * links)
        found = applied(f"--gauge scaled.npy --precision {precision}")
        if found is not None:
            expected = scale * hop(links, psi)
            assert np.abs(found - expected).max() <= TOLERANCES[precision] * np.abs(expected).max(), scale
            taken += 1
    assert taken == (5 if precision == "double" else 2)

    # On zero links, the staggered operator is twice its mass.
    np.save("zero.npy", 0 * links)
    chi = save_random("psi.npy", (*SHAPE[:4], 3))
    for mass in (1e-60, 1e-42):
        found = applied(f"--gauge zero.npy --operator staggered --form full --mass {mass} --precision {precision}")
        assert found == pytest.approx(2 * mass * chi, rel=1e-12, abs=0) if precision == "double" else found is None
    assert not applied(f"--gauge zero.npy --operator staggered --precision {precision}").any()


def test_sixteen_bits_keep_small_sites():
    psi = np.full((4, 4, 4, 4, 4, 3), 1e-30, complex)
    psi[::2] /= 2
    np.save("psi.npy", psi)
    found = applied("--gauge unit --precision half")
    np.testing.assert_allclose(found[::2], 5e-30, rtol=1e-3)
    np.testing.assert_allclose(found[1::2], 7e-30, rtol=1e-3)


@pytest.mark.parametrize("subcommand", ["apply", "solve"])
@pytest.mark.parametrize("value", [np.nan, complex(0, -np.inf)])
def test_a_value_that_is_not_finite_is_refused_with_its_place(subcommand, value):
    psi = save_random("psi.npy", SHAPE)
    psi[3, 0, 1, 0, 2, 1] = value
    np.save("psi.npy", np.asfortranarray(psi) if subcommand == "solve" else psi)
    outcome = run(f"{subcommand} --gauge random --in psi.npy --out out.npy", ranks=2, status=2)
    assert "psi.npy: the value at [3, 0, 1, 0, 2, 1] is not finite" in outcome.err
    assert not Path("out.npy").exists()


def free_correlator(kappa, times):
    """Wilson's on 4^3 sites, antiperiodic. For each momentum it has a closed form in time, which never cancels."""
    correlator = np.zeros(times)
    t = np.arange(times)
    for p in itertools.product(np.arange(4) * np.pi / 2, repeat=3):
        w, s2 = 1 - 2 * kappa * np.cos(p).sum(), 4 * kappa**2 * (np.sin(p) ** 2).sum()
        energy = np.arccosh((w**2 + s2 + 4 * kappa**2) / (4 * kappa * w))

        def g(n, energy=energy, w=w):
            images = np.exp(-energy * np.abs(n)) - np.exp(-energy * (times - np.abs(n)))
            return images / (1 + np.exp(-energy * times)) / (4 * kappa * w * np.sinh(energy))

        scalar, vector = w * g(t) - kappa * (g(t + 1) + g(t - 1)), kappa * (g(t + 1) - g(t - 1))
        correlator += 12 * (scalar**2 + vector**2 + s2 * g(t) ** 2) / 64
    return correlator


@pytest.mark.parametrize("sloppy", TOLERANCES)
@pytest.mark.parametrize("kappa", [0.06, 0.08, 0.12])
def test_the_free_pion_is_right_on_every_slice(kappa, sloppy):
    document = report(f"pion --gauge unit --lattice 4x4x4x64 --kappa {kappa} --sloppy {sloppy} --tune off")
    np.testing.assert_allclose(document["correlator"], free_correlator(kappa, 64), rtol=1e-6)
    assert document["unresolved_slices"] == []
    if kappa == 0.08:
        quoted = [1.44459e-17, 1.16047e-21, 1.20354e-33]
        np.testing.assert_allclose(np.take(document["correlator"], [16, 20, 32]), quoted, rtol=1e-5)


def test_slices_that_underflow_are_named_and_the_others_are_right():
    outcome = run("pion --gauge unit --lattice 4x4x4x64 --kappa 1e-6 --tune off --json p.json", ranks=2)
    document = report("pion --gauge unit --lattice 4x4x4x64 --kappa 1e-6 --tune off")
    exact = free_correlator(1e-6, 64)
    good = np.setdiff1d(np.arange(64), document["unresolved_slices"])
    assert set(np.flatnonzero(exact > 1e-250)) <= set(good) <= set(np.flatnonzero(exact > 1e-281))
    np.testing.assert_allclose(np.take(document["correlator"], good), exact[good], rtol=1e-6)
    assert "of the correlator are not good to 1e-6" in outcome.err
    assert outcome.out.count("unresolved") == 64 - len(good)
