"""What could give a wrong result in Python gives the right one, or raises."""

import copy
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import kdslash
from harness import save_links, save_random, with_milc_phases, with_sign

TZYX = (4, 4, 4, 4)


@pytest.fixture
def links():
    return save_links("u.npy", TZYX)


@pytest.fixture
def psi():
    return save_random("psi.npy", (*TZYX, 4, 3))


def test_a_failed_solve_withholds_its_x_unless_asked(links, psi):
    gauge = kdslash.gauge(links)
    solver = kdslash.Solver(gauge, max_iterations=1)
    failed = solver.solve(psi)
    assert not failed.converged and "converged=False" in repr(failed)
    with pytest.raises(kdslash.Error, match="did not converge.*keep_unconverged"):
        _ = failed.x
    kept = solver.solve(psi, keep_unconverged=True).x
    np.testing.assert_array_equal(kdslash.Solver(gauge, max_iterations=1, keep_unconverged=True).solve(psi).x, kept)
    residual = np.linalg.norm(kdslash.Operator(gauge).apply(kept, "full") - psi) / np.linalg.norm(psi)
    assert residual == pytest.approx(failed.residual)


def test_threads_get_their_own_results(links, psi):
    dirac = kdslash.Operator(kdslash.gauge(links))
    sources = [scale * psi for scale in range(1, 401)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(dirac.apply, sources))
    np.testing.assert_array_equal(found, [dirac.apply(source) for source in sources])


@pytest.mark.parametrize("scale", [1e-40, 1e40])
@pytest.mark.parametrize("faces", ["half", "single"])
def test_a_field_that_narrow_faces_cannot_hold_is_refused(links, psi, scale, faces):
    dirac = kdslash.Operator(kdslash.gauge(links, partition="t"), halo_precision=faces)
    for given in (scale * psi, dirac.field(scale * psi)):
        with pytest.raises(kdslash.Error, match="halo_precision.*too"):
            dirac.apply(given)
    unsplit = kdslash.Operator(kdslash.gauge(links), halo_precision=faces)
    np.testing.assert_allclose(unsplit.apply(scale * psi) / scale, dirac.apply(psi), atol=1e-2)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_has_values_of_its_own(links, psi, duplicate):
    gauge = kdslash.gauge(links)
    dirac, solver = kdslash.Operator(gauge), kdslash.Solver(gauge)
    dirac.set_parameters(kappa=0.1)
    solver.set_parameters(kappa=0.1)
    field = dirac.field(psi)
    twins = duplicate(field), solver.field(field)
    other_dirac, other_solver = duplicate(dirac), duplicate(solver)
    image = dirac.apply(psi, "full")
    field.axpby(1, field)
    dirac.set_parameters(kappa=0.05)
    solver.set_links(kdslash.gauge("unit", lattice=gauge.lattice))
    for twin in twins:
        np.testing.assert_allclose(twin.array(), psi, atol=1e-14)
    np.testing.assert_array_equal(other_dirac.apply(psi, "full"), image)
    np.testing.assert_allclose(other_solver.solve(image).x, psi, atol=1e-8)


def test_switches_are_read_as_words(links, psi):
    gauge = kdslash.gauge(links)
    dirac = kdslash.Operator(gauge)
    np.testing.assert_array_equal(dirac.apply(psi, dagger="off"), dirac.apply(psi))
    np.testing.assert_array_equal(dirac.apply(psi, dagger=np.True_), dirac.apply(psi, dagger="on"))
    assert not np.array_equal(dirac.apply(psi, dagger="on"), dirac.apply(psi))
    assert kdslash.Solver(gauge).solve(psi, physical="off").converged


def test_signs_in_an_array_are_applied_once(links, psi):
    expected = kdslash.Operator(kdslash.gauge(links), "clover").apply(psi, "full")
    signed = kdslash.gauge(with_sign(links))
    phased = kdslash.gauge(with_milc_phases(with_sign(links)), stored_phases="milc")
    for gauge in (signed, phased):
        found = kdslash.Operator(gauge, "clover", reconstruct=12).apply(psi, "full")
        np.testing.assert_allclose(found, expected, atol=1e-12)


def odd(field):
    return field * (np.indices(TZYX).sum(axis=0) % 2)[..., None, None]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda g, p: kdslash.Operator(g, mass=0.5), r"mass does not apply to wilson.*kappa 0\.111"),
        (lambda g, p: kdslash.Solver(g).set_parameters(csw=1), "csw does not apply"),
        (lambda g, p: kdslash.Operator(g, stout_rho=0.1), "no link would be smeared"),
        (lambda g, p: g.smeared(stout_steps=1), "no link would be smeared"),
        (lambda g, p: kdslash.Operator(g, "improved-staggered", fat=g, long=g, tadpole=0.9), "tadpole"),
        (lambda g, p: kdslash.pion(g, "staggered", source_steps=3), "source.steps"),
        (lambda g, p: kdslash.pion(g, "staggered", mass=1, masses=[2]), "mass would be ignored"),
        (lambda g, p: kdslash.pion(g, source=p), "source '"),
        (lambda g, p: kdslash.Operator(g, p), "operator '"),
        (lambda g, p: g.write(p.tolist()), "name of a file"),
        (lambda g, p: g.write("links.npy", "ildg"), "promises another format"),
        (lambda g, p: kdslash.Operator(g).apply(p, dagger="perhaps"), "dagger 'perhaps'"),
        (lambda g, p: kdslash.Solver(g, shifts=[1]).solve(odd(p)), "parity odd"),
        (lambda g, p: kdslash.gauge("unit", lattice=(4, 4, 4, 4), local_lattice=(2, 2, 2, 2)), "does not make up"),
        (lambda g, p: kdslash.gauge("u.npy", local_lattice=(2, 2, 2, 2)), "does not make up"),
        (lambda g, p: kdslash.gauge(with_milc_phases(g.array())), "staggered phases.*stored.phases"),
        (lambda g, p: kdslash.gauge(save_random("a", (*TZYX, 4, 3, 3)), stored_phases="milc"), "link_length"),
        (lambda g, p: kdslash.Solver(kdslash.gauge(with_sign(g.array())), time_boundary="periodic"), "either"),
    ],
)
def test_what_would_mislead_raises_one_line(links, psi, call, cause):
    with pytest.raises(kdslash.Error, match=cause) as raised:
        call(kdslash.gauge(links), psi)
    assert len(str(raised.value)) < 300 and "\n" not in str(raised.value)


def test_a_warning_that_raises_changes_nothing(links, psi):
    dirac = kdslash.Operator(kdslash.gauge(links), reconstruct=12)
    before = dirac.apply(psi)
    warnings.simplefilter("error")
    with pytest.raises(UserWarning, match="not exactly in SU"):
        dirac.set_links(kdslash.gauge(save_links("v.npy", TZYX, seed=9).astype(np.complex64)))
    np.testing.assert_array_equal(dirac.apply(psi), before)


def test_generated_links_are_those_of_the_name_and_leave_their_start_alone():
    start = kdslash.gauge("unit", lattice=TZYX)
    generated = kdslash.generate(start, beta=5.5, updates=3, seed=4)
    named = kdslash.gauge("quenched", lattice=TZYX, beta=5.5, updates=3, seed=4)
    np.testing.assert_array_equal(generated.array(), named.array())
    assert (len(generated.plaquettes), generated.plaquettes[-1]) == (3, named.plaquette)
    assert start.plaquette == pytest.approx(1)


def test_one_solver_takes_the_adjoint_and_other_limits(links, psi):
    gauge = kdslash.gauge(links)
    solver = kdslash.Solver(gauge, "clover", tolerance=1e-3)
    assert solver.solve(psi).residual > 1e-6
    solver.set_limits(tolerance=1e-12)
    solution = copy.copy(solver).solve(psi, dagger=True)
    assert (solution.sloppy, solution.raised_precision) == ("single", False)
    back = kdslash.Operator(gauge, "clover").apply(solution.x, "full", dagger=True)
    np.testing.assert_allclose(back, psi, atol=1e-10)


def test_the_dagger_of_a_call_replaces_that_of_its_solver(links, psi):
    gauge = kdslash.gauge(links)
    solver, dirac = kdslash.Solver(gauge, dagger=True), kdslash.Operator(gauge)
    np.testing.assert_allclose(dirac.apply(solver.solve(psi, dagger=False).x, "full"), psi, atol=1e-8)
    np.testing.assert_allclose(dirac.apply(solver.solve(psi).x, "full", dagger=True), psi, atol=1e-8)


def test_a_twisted_array_needs_its_declaration(links, psi):
    twisted = links.copy()
    twisted[-1, ..., 3, :, :] *= np.exp(0.3j * np.pi)
    expected = kdslash.Operator(kdslash.gauge(links), boundary_phase=(0, 0, 0, 0.3)).apply(psi)
    for array, declared in ((twisted, "bare"), (with_sign(twisted), "antiperiodic"), (with_sign(twisted), "all")):
        found = kdslash.Operator(kdslash.gauge(array, stored_phases=declared)).apply(psi)
        np.testing.assert_allclose(found, expected, atol=1e-12)
    with pytest.raises(kdslash.Error, match="stored_phases"):
        kdslash.Operator(kdslash.gauge(twisted))
    unseen = kdslash.gauge(save_random("a", (*TZYX, 4, 3, 3)), stored_phases="antiperiodic")
    with pytest.raises(kdslash.Error, match="link_length"):
        kdslash.Operator(unseen, "improved-staggered", fat=unseen, long=unseen)


def test_a_chain_reaches_its_start_and_goes_on_from_its_links(links):
    small = {"lattice": (4, 4, 4, 4)}
    assert kdslash.generate("random", updates=1, seed=4, **small).plaquette == pytest.approx(0.346952, abs=1e-6)
    whole = kdslash.generate(beta=5.7, seed=4, updates=4, out="e.lime", save_every=2, **small)
    for start in ("e.000002.lime", kdslash.generate(beta=5.7, seed=4, updates=2, **small)):
        np.testing.assert_array_equal(kdslash.generate(start, updates=2).array(), whole.array())
    with pytest.raises(kdslash.Error, match="beta"):
        kdslash.generate(links, updates=1)


def test_a_mass_that_converged_outlives_one_that_did_not(links):
    gauge = kdslash.gauge(links)
    result = kdslash.pion(gauge, "staggered", masses=[2, 0.001], max_iterations=20)
    assert not result.converged and result.correlators[1] is None
    np.testing.assert_allclose(result.correlators[0], kdslash.pion(gauge, "staggered", mass=2).correlator, rtol=1e-7)


def test_one_solver_takes_masses_tolerances_and_guesses_with_each_call(links):
    gauge = kdslash.gauge(links)
    b = save_random("b.npy", (*TZYX, 3))
    solver = kdslash.Solver(gauge, "staggered", mass=0.5)
    rough = solver.solve(b, masses=[2, 0.3], tolerances=[1e-11, 1e-3])
    assert 1e-5 < rough.residual <= 1e-3
    fine = solver.solve(b, list(rough.x), masses=[2, 0.3])
    for mass, x in ((2, fine.x[0]), (0.3, fine.x[1]), (0.5, solver.solve(b).x)):
        np.testing.assert_allclose(kdslash.Operator(gauge, "staggered", mass=mass).apply(x, form="full"), b, atol=1e-8)

    solver.set_limits(max_iterations=20)
    cut = solver.solve(b, masses=[2, 0.001])
    assert not cut.converged and cut.finished[1] is None
    np.testing.assert_allclose(cut.finished[0], fine.x[0], atol=1e-8)


def test_a_later_setting_is_not_hidden_by_the_task_of_a_solver(links):
    gauge = kdslash.gauge(links)
    b = save_random("b.npy", (*TZYX, 3))
    solver = kdslash.Solver(gauge, "staggered", masses=[1, 2], tolerances=[1e-3, 1e-3])
    assert solver.solve(b, form="full").x.shape == b.shape
    solver.set_limits(tolerance=1e-11)
    assert solver.solve(b).residual <= 1e-11
    with pytest.raises(kdslash.Error, match="masses takes its place"):
        solver.set_parameters(mass=0.3)
