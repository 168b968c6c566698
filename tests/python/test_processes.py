"""The Python package in programs of its own: several ranks, signals, the end of the interpreter, and the example."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from harness import save_links, save_random

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/pion_and_modes.py"


@pytest.fixture
def python(environment):
    def run(*arguments, ranks=1, fails=False):
        launcher = [os.environ["KDSLASH_MPIEXEC"], "-n", str(ranks)] if ranks > 1 else []
        done = subprocess.run(
            [*launcher, sys.executable, "-W", "ignore::UserWarning", *arguments],
            env=environment,
            capture_output=True,
            text=True,
            timeout=120,
        )
        if fails:
            assert done.returncode != 0, done.stdout
            return done.stderr
        assert (done.returncode, done.stderr) == (0, ""), done.stdout
        return done.stdout

    return run


def test_each_rank_holds_its_own_sites_on_any_communicator(python):
    save_links("u.npy", (8, 4, 4, 4))
    save_random("psi.npy", (8, 4, 4, 4, 4, 3))
    program = """
import kdslash, numpy as np, pytest
from mpi4py import MPI
links, psi = np.load("u.npy"), np.load("psi.npy")
expected = kdslash.Operator(kdslash.gauge("u.npy", comm=MPI.COMM_SELF), "clover").apply(psi, "full")
backwards = MPI.COMM_WORLD.Split(0, -MPI.COMM_WORLD.rank).Create_cart([2])
own = slice(4 * backwards.rank, 4 * backwards.rank + 4)
gauge = kdslash.gauge(links[own], comm=backwards, cartesian_axes="t")
backwards.Free()
assert gauge.origin == (0, 0, 0, own.start)
dirac = kdslash.Operator(gauge, "clover")
with pytest.raises(kdslash.Error, match="shape"):
    dirac.apply(psi[own] if own.start else psi)
with pytest.raises(kdslash.Error, match="NoneType"):
    dirac.apply(psi[own] if own.start else None)
with pytest.raises(kdslash.Error, match="dict"):
    kdslash.gauge(links[own] if own.start else {})
np.testing.assert_allclose(dirac.apply(psi[own], "full"), expected[own], atol=1e-12)
np.testing.assert_allclose(kdslash.Solver(gauge, "clover").solve(expected[own]).x, psi[own], atol=1e-8)
print("agreed")
"""
    assert python("-c", program, ranks=2).count("agreed") == 2


SPLIT = """
import kdslash, numpy as np, os, pytest, sys, warnings
gauge = kdslash.gauge("weak", lattice=(4, 4, 4, 8))
dirac = kdslash.Operator(gauge, reconstruct=12)
psi = np.ones(dirac.shape)
rank = gauge.origin[3] // 4
"""


@pytest.mark.parametrize("first", ["", "from mpi4py import MPI"])
@pytest.mark.parametrize(
    ("stop", "message"),
    [("raise ValueError('it gave up')", "it gave up"), ("sys.exit(3)", "rank 1 has left"), ("sys.exit()", "has left")],
)
def test_a_rank_that_stops_alone_ends_the_job(python, first, stop, message):
    assert message in python("-c", f"{first}{SPLIT}if rank == 1: {stop}\ndirac.apply(psi)", ranks=2, fails=True)


def test_an_exception_ends_ranks_that_wait_in_the_programs_own_message(python):
    program = f"from mpi4py import MPI{SPLIT}assert rank == 0\nMPI.COMM_WORLD.Barrier()"
    assert "AssertionError" in python("-c", program, ranks=2, fails=True)


def test_what_would_split_the_ranks_raises_on_all_and_changes_nothing(python):
    program = f"""{SPLIT}
from concurrent.futures import ThreadPoolExecutor
before = dirac.apply(psi)
for call, cause in [
    (lambda: kdslash.Solver(gauge, tolerance=10.0 ** (-6 - rank)), "'tolerance 1e-06'.*'tolerance 1e-07'"),
    (lambda: kdslash.Operator(gauge, kappa=0.1 + 0.01 * rank), "same values.*kappa"),
    (lambda: dirac.set_parameters(kappa=[0.1, "x"][rank]), "same values.*kappa"),
    (lambda: dirac.apply(psi, dagger=rank), "same values.*dagger"),
    (lambda: gauge.plaquette if rank else dirac.apply(psi), "same values.*apply"),
    (lambda: kdslash.gauge("weak", lattice=(4, 4, 4, 8), seed=rank), "same values.*seed"),
    (dirac.linear_operator, "one rank"),
    (lambda: ThreadPoolExecutor(1).submit(dirac.apply, psi).result(), "one thread"),
]:
    with pytest.raises(kdslash.Error, match=cause):
        call()
rounded = kdslash.gauge(kdslash.gauge("random", lattice=(4, 4, 4, 8)).array().astype(np.complex64))
gauge.write("u.npy")
warnings.simplefilter("error")
for call in [
    lambda: dirac.set_links(rounded),
    lambda: dirac.set_parameters(kappa=-1),
    lambda: kdslash.gauge("u.npy"),
    lambda: kdslash.Operator(gauge, tune_cache="u.npy").apply(psi),
]:
    with pytest.raises(UserWarning):
        call()
np.testing.assert_array_equal(dirac.apply(psi), before)
assert abs(dirac.apply(psi, "full") - (psi - 0.125 * before)).max() < 1e-12
print("agreed")
"""
    assert python("-c", program, ranks=2).count("agreed") == 2


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_forked_child_ends_and_its_parent_goes_on(python, ranks):
    program = f"""{SPLIT}
warnings.simplefilter("ignore")
before = dirac.apply(psi)
if (child := os.fork()) == 0:
    sys.exit(7)
assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7 and (dirac.apply(psi) == before).all()
print("ended")
"""
    assert python("-c", program, ranks=ranks).count("ended") == ranks


def test_ctrl_c_stops_a_solve_and_the_solver_still_works(python):
    program = """
import kdslash, numpy as np, signal
gauge = kdslash.gauge("random", lattice=(8, 8, 8, 8))
solver = kdslash.Solver(gauge, "staggered", mass=1e-9, max_iterations=10**9, tolerance=1e-300)
b = solver.field(np.random.default_rng(1).normal(size=(8, 8, 8, 8, 3)))
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.02)
try:
    solver.solve(b)
except KeyboardInterrupt:
    solver.set_parameters(mass=1)
    print("stopped", solver.solve(b).residual < 1e-12)
"""
    assert python("-c", program) == "stopped True\n"


@pytest.mark.parametrize(
    ("first", "last"), [("", ""), ("from mpi4py import MPI", ""), ("from mpi4py import MPI", "MPI.Finalize()")]
)
def test_objects_may_outlive_one_another_and_the_program(python, first, last):
    program = f"""
{first}
import atexit, ctypes, gc, kdslash, numpy as np
gauge = kdslash.gauge("unit", lattice=(4, 4, 4, 4), partition="t", transport="host")
dirac = kdslash.Operator(gauge, time_boundary="periodic")
field = dirac.apply(dirac.field(np.ones(dirac.shape)))
cycle = [kdslash.Solver(gauge)]
cycle.append(cycle)
ctypes.pythonapi.Py_IncRef(ctypes.py_object(kdslash.Operator(gauge)))
del gauge, dirac
gc.collect()
print(round(field.array().real.mean(), 9))
{last}
"""
    assert python("-c", program) == "8.0\n"


def test_the_example_plots_a_mass_and_finds_the_lowest_free_modes(python):
    np.save("unit.npy", np.broadcast_to(np.eye(3, dtype=complex), (16, 2, 2, 2, 4, 3, 3)))
    values = {name: list(map(float, rest)) for name, *rest in map(str.split, python(EXAMPLE, "unit.npy").splitlines())}
    kappa, p = 0.115, np.pi / 16
    assert values["eigenvalues"][0] == pytest.approx(
        (1 - 2 * kappa * (3 + np.cos(p))) ** 2 + (2 * kappa * np.sin(p)) ** 2, abs=2e-6
    )
    assert values["effective_mass"][4] == pytest.approx(2 * np.log(1 / (2 * kappa) - 3), abs=1e-3)
    assert Path("effective_mass.png").read_bytes().startswith(b"\x89PNG")
