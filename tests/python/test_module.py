"""The Python package, in this process and against the command line."""

import json
import subprocess
import sys
import types

import numpy as np
import pytest

import kdslash
from harness import command, outside_data, read_json, save_links, save_random

TZYX = (6, 4, 4, 4)


@pytest.fixture
def program(environment):
    def run(arguments):
        return json.loads(
            subprocess.run(command(f"{arguments} --json -"), env=environment, capture_output=True, check=True).stdout
        )

    return run


@pytest.fixture
def gauge():
    return kdslash.gauge(save_links("u.npy", TZYX))


@pytest.fixture
def psi():
    return save_random("psi.npy", (*TZYX, 4, 3))


@pytest.mark.parametrize(
    ("name", "options", "words", "shape"),
    [
        (
            "clover",
            {"kappa": 0.1, "csw_time": np.float64(1 / 3), "parity": "odd"},
            f"--kappa 0.1 --csw-time {1 / 3} --parity odd",
            (*TZYX, 4, 3),
        ),
        ("ndeg_twisted_mass", {"boundary_phase": (0.5, 0, 0, 1e-3)}, "--boundary-phase 0.5,0,0,1e-3", (2, *TZYX, 4, 3)),
        ("mobius", {"ls": 2, "b5": np.array([1.2 + 0.3j, -2j])}, "--ls 2 --b5 1.2+0.3i,-2i", (2, *TZYX, 4, 3)),
        (
            "hisq",
            {"rhs": 2, "reconstruct": 12, "precision": "half"},
            "--rhs 2 --reconstruct 12 --precision half",
            (2, *TZYX, 3),
        ),
        (
            "wilson",
            {"stout_rho": 0.1, "stout_steps": 2, "temporal_gauge": True},
            "--stout-rho 0.1 --stout-steps 2",
            (*TZYX, 4, 3),
        ),
    ],
)
def test_apply_gives_what_the_command_line_does(program, gauge, name, options, words, shape):
    field = save_random("in.npy", shape)
    program(f"apply --operator {name} {words} --form schur --dagger --gauge u.npy --in in.npy --out out.npy")
    dirac = kdslash.Operator(gauge, name, **options)
    assert dirac.shape == shape
    expected = np.load("out.npy")
    np.testing.assert_allclose(
        dirac.apply(field, form="schur", dagger=True), expected, atol=dirac.tolerance * abs(expected).max()
    )


def test_arrays_may_have_any_order_and_type_and_give_their_own_type(gauge, psi):
    dirac = kdslash.Operator(gauge)
    expected = dirac.apply(psi)
    frozen = psi.copy()
    frozen.flags.writeable = False
    padded = np.zeros(psi.shape, [("flag", "u1"), ("value", complex)])
    padded["value"] = psi
    for same in (
        np.asfortranarray(psi),
        psi[::-1].copy()[::-1],
        psi.astype(">c16"),
        frozen,
        padded["value"],
        psi.tolist(),
    ):
        np.testing.assert_array_equal(dirac.apply(same), expected)
    single = dirac.apply(psi.astype(np.complex64))
    assert single.dtype == np.complex64 and np.allclose(single, expected, atol=1e-4)
    np.testing.assert_array_equal(dirac.apply(np.broadcast_to(1, psi.shape)), dirac.apply(np.ones_like(psi)))


@pytest.mark.parametrize("library", ["cupy", "torch", "jax.numpy"])
def test_another_librarys_array_gives_one_of_its_kind(gauge, psi, library):
    module = pytest.importorskip(library)
    dirac = kdslash.Operator(gauge, precision="single")
    given = module.asarray(psi.astype(np.complex64))
    result = dirac.apply(given, "full")
    assert (type(result), result.dtype) == (type(given), given.dtype)
    np.testing.assert_allclose(np.array(result.tolist()), dirac.apply(psi, "full"), atol=1e-5)
    with pytest.raises(kdslash.Error, match="complex64"):
        dirac.apply(given.real)


def test_an_intel_gpus_queue_ends_before_its_array_is_read(gauge, psi, monkeypatch):
    values = np.zeros_like(psi)

    class Tensor:
        __module__ = "torch"
        device = "xpu:0"

        def __dlpack_device__(self):
            return 14, 0

        def __dlpack__(self):
            return values.__dlpack__()

    torch = types.ModuleType("torch")
    torch.xpu = types.SimpleNamespace(synchronize=lambda device: np.copyto(values, psi))
    monkeypatch.setitem(sys.modules, "torch", torch)
    field = kdslash.Operator(gauge).field(Tensor())
    assert field.inner_product(field) == pytest.approx(np.vdot(psi, psi))


def test_fields_stay_in_the_librarys_layout(gauge, psi):
    dirac = kdslash.Operator(gauge, "clover")
    field, out = dirac.field(psi), dirac.field()
    assert dirac.apply(dirac.apply(field, "full"), "full", dagger=True, out=out) is out
    image = dirac.apply(psi, "full")
    assert field.inner_product(out) == pytest.approx(np.vdot(image, image))
    out.axpby(2j, field, 0)
    np.testing.assert_allclose(out.array(), 2j * psi, atol=1e-14)
    with pytest.raises(kdslash.Error, match="aliased"):
        dirac.apply(field, out=field)


def test_parameters_and_links_change_in_place(gauge, psi):
    dirac = kdslash.Operator(kdslash.gauge("weak", lattice=gauge.lattice), "clover", csw=1.3)
    dirac.set_links(gauge)
    dirac.set_parameters(kappa=0.1)
    solver = kdslash.Solver(gauge, "clover", csw=1.3, kappa=0.05, sloppy="half")
    solver.set_parameters(kappa=0.1)
    np.testing.assert_allclose(dirac.apply(solver.solve(psi).x, "full"), psi, atol=1e-8)


def test_a_solve_says_how_it_went_and_restarts_from_a_guess(gauge, psi):
    brief = kdslash.Solver(gauge, max_iterations=3).solve(psi, keep_unconverged=True)
    assert (brief.converged, brief.iterations, "limit" in brief.failure) == (False, 3, True)
    solver = kdslash.Solver(gauge, tolerance=1e-11)
    whole = solver.solve(psi, guess=brief.x)
    assert whole.converged and whole.residual <= 1e-11 and solver.solve(psi, whole.x).iterations == 0
    assert isinstance(solver.solve(solver.field(psi)).x, kdslash.Field)


def test_masses_and_physical_quarks_give_what_the_command_line_does(program, gauge, psi):
    chi = save_random("chi.npy", (*TZYX, 3))
    program("solve --operator staggered --masses 0.5,1 --gauge u.npy --in chi.npy --out x.npy")
    np.testing.assert_allclose(
        kdslash.Solver(gauge, "staggered", masses=[0.5, 1]).solve(chi).x, np.load("x.npy"), atol=1e-9
    )
    program("solve --operator mobius --ls 2 --physical --gauge u.npy --in psi.npy --out x.npy")
    np.testing.assert_allclose(
        kdslash.Solver(gauge, "mobius", ls=2).solve(psi, physical=True).x, np.load("x.npy"), atol=1e-8
    )


def test_pion_reproduces_a_published_correlator_from_a_real_file():
    folder = outside_data("gauge")
    (entry,) = (entry for entry in read_json(folder / "published.json") if entry["id"] == "stout_clover_chroma")
    pion = kdslash.pion(kdslash.gauge(folder / entry["gauge_file"]), **entry["options"], propagator=True)
    np.testing.assert_allclose(entry["factor"] * pion.correlator, entry["published"], rtol=2e-6)
    np.testing.assert_allclose((abs(pion.propagator) ** 2).sum(axis=(0, 2, 3, 4, 5, 6)), pion.correlator)


def test_links_go_through_files_and_give_their_observables(program, gauge):
    gauge.smeared(stout_rho=0.1, stout_steps=1).write("v.lime")
    expected = program("gauge u.npy --stout-rho 0.1 --stout-steps 1 --out v.npy")
    tiled = kdslash.gauge("v.lime", tile=(1, 1, 1, 2))
    assert tiled.lattice == (4, 4, 4, 12) and tiled.observables().plane_plaquettes == pytest.approx(
        expected["plane_plaquettes"]
    )
    np.testing.assert_array_equal(tiled.array()[6:], np.load("v.npy"))


def test_scipy_sees_the_operator_and_its_adjoint(gauge, psi):
    dirac = kdslash.Operator(gauge, "twisted-mass")
    linear = dirac.linear_operator()
    np.testing.assert_array_equal(linear @ psi.ravel(), dirac.apply(psi, "full").ravel())
    np.testing.assert_array_equal(linear.H @ psi.ravel(), dirac.apply(psi, "full", True).ravel())


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda g, p: kdslash.gauge("absent\udcff.lime"), "absent"),
        (lambda g, p: kdslash.gauge("unit"), "give lattice"),
        (lambda g, p: kdslash.gauge("unit", lattice=(4, 4, 3, 4)), "even"),
        (lambda g, p: kdslash.gauge("unit", lattice=[32768] * 4), "memory"),
        (lambda g, p: kdslash.gauge("unit", lattice="4x4x4x4", comm=3), "mpi4py"),
        (lambda g, p: kdslash.gauge(p), "7 axes"),
        (lambda g, p: kdslash.gauge(np.zeros((0, 4, 4, 4, 4, 3, 3))), "extent"),
        (lambda g, p: kdslash.gauge(None), "array of complex"),
        (lambda g, p: g.write("links.txt"), "format"),
        (lambda g, p: kdslash.Operator(p), "kdslash.gauge"),
        (lambda g, p: kdslash.Operator(g, "overlap"), "expected one of wilson"),
        (lambda g, p: kdslash.Operator(g, kapa=0.1), "no option 'kapa'"),
        (lambda g, p: kdslash.Operator(g, kappa=float("nan")), "kappa 'nan'"),
        (lambda g, p: kdslash.Operator(g, "mobius", ls=10**30), "ls"),
        (lambda g, p: kdslash.Operator(g, fat=g), "improved-staggered"),
        (lambda g, p: kdslash.Operator(g).apply(p[1:]), r"\(6, 4, 4, 4, 4, 3\)"),
        (lambda g, p: kdslash.Operator(g).apply("text"), "array of complex"),
        (lambda g, p: kdslash.Operator(g).apply(p, form="m5inv"), "no form"),
        (lambda g, p: kdslash.Operator(g).apply(p * np.nan), "not finite"),
        (lambda g, p: kdslash.Operator(g, precision="single").apply(p * 1e-60), "too small"),
        (lambda g, p: kdslash.Operator(g).set_parameters(precision="half"), "no option"),
        (lambda g, p: kdslash.Solver(g, tolerance=0), "tolerance"),
        (lambda g, p: kdslash.Solver(g).solve(p, physical=True), "5D"),
        (lambda g, p: kdslash.pion(g, source_at=(0, 0, 0, 6)), "t = 6"),
    ],
)
def test_bad_input_raises_an_error_that_names_the_cause(gauge, psi, call, cause):
    with pytest.raises(kdslash.Error, match=cause):
        call(gauge, psi)


def test_a_warning_is_pythons(gauge):
    with pytest.warns(UserWarning, match="kappa is not between"):
        kdslash.Operator(gauge, "wilson", kappa=-0.1)


def test_gauge_smears_as_the_command_does():
    stout = {"stout_rho": 0.1, "stout_steps": 1}
    thin = kdslash.gauge("weak", lattice=(2, 2, 2, 4))
    assert (
        kdslash.gauge("weak", lattice=(2, 2, 2, 4), **stout).plaquette
        == thin.smeared(**stout).plaquette
        > thin.plaquette
    )


def test_the_data_of_other_codes_are_taken_as_they_lie():
    links = kdslash.gauge("random", lattice=(4, 2, 6, 4))
    order = np.argsort(np.indices((4, 6, 2, 4)).sum(axis=0).ravel() % 2, kind="stable")
    by_site = links.array().reshape(-1, 4, 3, 3)[order]
    theirs = kdslash.gauge(tuple(by_site[:, mu] for mu in range(4)), ordering="even-odd", lattice=(4, 2, 6, 4))
    np.testing.assert_array_equal(theirs.array(), links.array())

    # The packed form of a clover term, from its columns.
    ours = kdslash.Operator(links, "clover", kappa=0.1, csw=1.3)
    term = np.stack([ours.apply(np.broadcast_to(unit.reshape(4, 3), ours.shape), "site") for unit in np.eye(12)], -1)
    blocks = np.stack([term.reshape(-1, 12, 12)[:, at : at + 6, at : at + 6] for at in (0, 6)], 1)[order]
    columns, rows = np.triu_indices(6, 1)
    lower = np.ascontiguousarray(blocks[..., rows, columns]).view(float)
    packed = np.ascontiguousarray(np.concatenate([np.diagonal(blocks, 0, 2, 3).real, lower], -1))
    clover = kdslash.clover_term(links, 5 * packed, 0.2, ordering="even-odd")
    dirac = kdslash.Operator(theirs, "clover", kappa=0.1, clover=clover)

    def chiral(psi):
        return psi.reshape(-1, 4, 3)[order, ::-1] * np.array([1, -1, -1, 1])[:, None]

    psi = np.random.default_rng(1).normal(size=ours.shape) + 0j
    layout = {"ordering": "even-odd", "basis": "chiral"}
    found = dirac.apply(dirac.field(chiral(psi), **layout), "full").array(**layout)
    np.testing.assert_allclose(found, chiral(ours.apply(psi, "full")), atol=1e-12)
    with pytest.raises(kdslash.Error, match="csw would be ignored"):
        dirac.set_parameters(csw=1)
