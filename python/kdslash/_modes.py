"""The lowest modes of an operator."""

import os

import numpy as np
import numpy.typing as npt

from . import _core
from ._calls import brief, together
from ._fields import exported
from ._gauge import Gauge, _path, links_of, split, text


class Modes:
    """Low modes, which stay in the library's memory and never change. Give them to `Solver` or `pion` as `modes`.

    Finding them took `seconds`, and so many `applications` of the operator to a vector.
    """

    def __init__(self, core: _core.Modes, ranks: _core.Ranks) -> None:
        self._core = core
        self._ranks = ranks
        self.applications = core.applications
        self.seconds = core.seconds

    def __len__(self) -> int:
        return len(self._core.eigenvalues)

    def __deepcopy__(self, memo: object) -> "Modes":
        return self

    @property
    def eigenvalues(self) -> npt.NDArray[np.float64]:
        """Rising, and repeated by their multiplicities."""
        return np.array(self._core.eigenvalues)

    @property
    def residuals(self) -> npt.NDArray[np.float64]:
        """|A v - λ v| of each, for |v| = 1."""
        return np.array(self._core.residuals)

    def save_setup(self, path: str | os.PathLike[str]) -> None:
        """Writes them, for the `setup` of a `Solver` or of `pion` on any number of ranks."""
        with together(self._ranks, "save_setup", path=_path(path)):
            self._core.save_setup(_path(path))

    def vectors(self) -> npt.NDArray[np.complex128]:
        """A new array with a leading axis. Modes of a Schur form are zero on the other parity."""
        with together(self._ranks, "vectors"):
            return np.array([exported(vector, None, False) for vector in self._core.vectors])


def core_of(modes: object) -> _core.Modes | None:
    if modes is not None and not isinstance(modes, Modes):
        raise _core.Error(f"modes must come from kdslash.eigen or Solver.modes, and {brief(modes)} does not")
    return None if modes is None else modes._core


def eigen(
    gauge: Gauge, operator: str = "wilson", *, save_setup: str | os.PathLike[str] | None = None, **options: object
) -> Modes:
    """The `count` lowest modes of S†S for the "schur" form S, or of S itself for staggered fermions.

    With `form="full"` they are those of M†M. It takes all that `Operator` does but `rhs` and `precision`, and
    `tolerance`, `max_iterations`, `sloppy` and `save_setup`. It raises `Error` if they do not converge.
    """
    thin, (given, links) = links_of(gauge), split(options)
    with together(gauge._ranks, f"eigen {text(operator)}", **given, **dict.fromkeys(links)):
        modes = _core.eigen(thin, text(operator), given, links)
    if not modes.converged:
        raise _core.Error(f"the modes did not converge: {modes.failure} (worst residual {max(modes.residuals):.2g})")
    found = Modes(modes, gauge._ranks)
    if save_setup is not None:
        found.save_setup(save_setup)
    return found
