"""Lattice-QCD Dirac operators and solvers, on a GPU or a CPU and on any number of MPI ranks.

    gauge = kdslash.gauge("config.lime")
    dirac = kdslash.Operator(gauge, "clover", kappa=0.12, csw=1.2, precision="single")
    out = dirac.apply(psi, form="schur")
    x = kdslash.Solver(gauge, "clover", kappa=0.12).solve(psi).x

Names, options and array shapes are those of the command line, with `_` for `-`. On several ranks an array holds the
rank's own sites, and every rank must make every call. Bad input raises `Error`.
"""

from ._core import Error, Observables
from ._core import fence as _fence
from ._core import version as __version__
from ._fields import Field
from ._gauge import Gauge, clover_term, gauge, generate
from ._modes import Modes, eigen
from ._operator import Operator
from ._solver import Pion, Solution, Solver, pion

__all__ = [
    "Error",
    "Field",
    "Gauge",
    "Modes",
    "Observables",
    "Operator",
    "Pion",
    "Solution",
    "Solver",
    "__version__",
    "clover_term",
    "eigen",
    "fence",
    "gauge",
    "generate",
    "pion",
]


def fence() -> None:
    """Waits for the work queued on `Field`s. Only a timer needs this."""
    _fence()
