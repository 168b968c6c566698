"""Modes, deflation and multigrid."""

import copy

import numpy as np
import pytest

import kdslash
from harness import SEED


@pytest.fixture
def gauge():
    return kdslash.gauge("quenched", lattice=(4, 4, 4, 4), beta=5.3, updates=10, seed=SEED)


def test_the_modes_are_those_of_the_dense_matrix(gauge):
    dirac = kdslash.Operator(gauge, "staggered", mass=0.05)
    matrix = dirac.linear_operator("full") @ np.eye(768, dtype=complex)
    modes = kdslash.eigen(gauge, "staggered", mass=0.05, form="full", count=10)
    np.testing.assert_allclose(modes.eigenvalues, np.linalg.eigvalsh(matrix.conj().T @ matrix)[:10], rtol=0, atol=1e-12)
    vectors = modes.vectors().reshape(len(modes), -1)
    np.testing.assert_allclose(vectors.conj() @ vectors.T, np.eye(10), atol=1e-12)
    assert modes.residuals.max() <= 1e-10


def test_modes_are_kept_and_serve_other_solvers(gauge):
    first = kdslash.Solver(gauge, "staggered", mass=0.02, deflate=16)
    b = np.ones(first.field().shape, complex)
    plain = kdslash.Solver(gauge, "staggered", mass=0.01)
    again = copy.copy(kdslash.Solver(gauge, "staggered", mass=0.01, modes=first.modes)).solve(b)
    np.testing.assert_allclose(again.x, plain.solve(b).x, atol=1e-7)
    assert again.iterations < 0.7 * plain.solve(b).iterations
    assert (again.setup_seconds, first.solve(b).setup_seconds > 0, plain.modes) == (0, True, None)
    np.testing.assert_allclose(
        kdslash.pion(gauge, "staggered", mass=0.01, modes=first.modes).correlator,
        kdslash.pion(gauge, "staggered", mass=0.01).correlator,
        rtol=1e-7,
    )


def test_what_is_no_mode_is_refused(gauge):
    with pytest.raises(kdslash.Error, match="did not converge"):
        kdslash.eigen(gauge, max_iterations=5)
    with pytest.raises(kdslash.Error, match="must come from"):
        kdslash.Solver(gauge, modes=[1, 2])
    with pytest.raises(kdslash.Error, match="not the modes"):
        kdslash.Solver(gauge, kappa=0.15, modes=kdslash.eigen(gauge, kappa=0.1, count=2))


def test_multigrid_says_what_it_built(gauge):
    solver = kdslash.Solver(gauge, "clover", kappa=0.12, solver="multigrid", mg_vectors=6)
    solution = solver.solve(np.ones(solver.field().shape, complex))
    assert (solution.converged, solution.solver) == (True, "multigrid")
    assert solution.levels == [([4, 4, 4, 4], 6), ([2, 2, 2, 2], 0)]


def test_set_ups_outlive_their_solvers(gauge, tmp_path):
    kdslash.eigen(gauge, "staggered", mass=0.02, count=16, save_setup=tmp_path / "modes.setup")
    solver = kdslash.Solver(gauge, "staggered", mass=0.01, setup=tmp_path / "modes.setup", deflate=12)
    assert len(solver.modes) == 12

    # With so little smoothing it takes enough iterations to compare.
    options = {"kappa": 0.12, "mg_smoothing": 1}
    first = kdslash.Solver(gauge, "clover", solver="multigrid", mg_vectors=6, **options)
    first.save_setup(tmp_path / "multigrid.setup")
    b = np.ones(first.field().shape, complex)
    again = kdslash.Solver(gauge, "clover", setup=tmp_path / "multigrid.setup", **options).solve(b)
    assert (again.solver, again.levels[0][1], again.level_ranks) == ("multigrid", 6, [1, 1])
    assert again.iterations == pytest.approx(first.solve(b).iterations, rel=0.1)
    with pytest.raises(kdslash.Error, match="no set-up to save"):
        kdslash.Solver(gauge, "staggered").save_setup(tmp_path / "none.setup")
