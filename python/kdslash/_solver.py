"""Solves, and the pion correlator."""

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _arrays, _core
from ._arrays import Array
from ._calls import together
from ._fields import Field, exported, imported, kind
from ._gauge import Gauge, _path, links_of, split, switch, text, texts
from ._modes import Modes, core_of
from ._on_links import OnLinks


@dataclass(frozen=True)
class Solution:
    """How a solve went, and its `x`."""

    converged: bool
    iterations: int
    residual: float  # the true one; of several, the worst
    seconds: float
    failure: str  # why it did not converge
    sloppy: str  # the narrowest precision in which it iterated
    link_precision: str | None  # "quarter" if it iterated on narrow links
    raised_precision: bool  # whether it had to go on in double
    solver: str  # the last method that was used
    setup_seconds: float  # that the solver has spent on modes or multigrid so far; not part of `seconds`
    levels: list[tuple[list[int], int]]  # of multigrid: each one's lattice and null vectors
    level_ranks: list[int]  # the ranks that hold each between them
    finished: list[Any] = field(repr=False)  # the x of each shift or mass, or None where that one did not converge
    _x: Any = field(repr=False)  # None if it is withheld

    @property
    def x(self) -> Any:
        """Complex128, of the source's kind. Shifts or masses give it a leading axis, or make it a list of Fields."""
        if self._x is None:
            raise _core.Error(
                f"the solve did not converge, so x is no solution: {self.failure} (true residual {self.residual:.2g}). "
                "For the best x that it found, solve with keep_unconverged=True"
            )
        return self._x


class Solver(OnLinks[_core.Solver]):
    """Solves M x = b for the "full" or the "schur" `form` of an operator. On one rank, Ctrl-C stops a solve.

    It takes all that `Operator` does, and `tolerance`, `max_iterations`, `solver`, `sloppy`, `keep_unconverged`,
    `dagger`, `form`, `shifts` or `masses`, `tolerances`, `deflate` or `modes`, `setup`, `save_setup`, and
    multigrid's `mg_` options.
    """

    def __init__(self, gauge: Gauge, operator: str = "wilson", **options: object) -> None:
        self._keeps = switch("keep_unconverged", options.pop("keep_unconverged", False))
        self._dagger = switch("dagger", options.pop("dagger", False))
        modes = core_of(options.pop("modes", None))
        super().__init__(
            lambda thin, name, given, links: _core.Solver(thin, name, given, links, modes), gauge, operator, options
        )

    @property
    def modes(self) -> Modes | None:
        """Those that it deflates, to be kept or given to another solver."""
        with together(self._ranks, "modes"):
            modes = self._core.modes()
        return Modes(modes, self._ranks) if modes.eigenvalues else None

    def save_setup(self, path: str | os.PathLike[str]) -> None:
        """Writes its modes or its multigrid set-up, for the `setup` of a later solver on any number of ranks."""
        with together(self._ranks, "save_setup", path=_path(path)):
            self._core.save_setup(_path(path))

    def solve(
        self,
        b: Field | Array,
        guess: Field | Array | list[Field | Array] = None,
        *,
        dagger: bool | None = None,
        physical: bool = False,
        keep_unconverged: bool | None = None,
        **task: object,
    ) -> Solution:
        """From `guess` or zero. With `dagger`, it solves M† x = b.

        `dagger`, `keep_unconverged`, `form`, `shifts`, `masses` and `tolerances` are by default the solver's. Shifts or
        masses take a list of guesses.

        With `physical`, a 5D operator takes a 4D source and gives the 4D solution.

        A solve that does not converge raises nothing and says so. Reading its `x` then raises `Error`, unless
        `keep_unconverged` asked for the best one found, as for a restart.
        """
        physical = switch("physical", physical)
        keeps = self._keeps if keep_unconverged is None else switch("keep_unconverged", keep_unconverged)
        dagger = self._dagger if dagger is None else switch("dagger", dagger)
        given = texts(task)
        guesses = guess if isinstance(guess, list) else [] if guess is None else [guess]
        kinds = " ".join(kind(one) for one in guesses)
        with together(self._ranks, "solve", b=kind(b), guess=kinds, physical=physical, dagger=dagger, **given):
            if physical and (dagger or guesses or given):
                other = "dagger" if dagger else "a guess" if guesses else next(iter(given))
                raise _core.Error(f"physical and {other} do not go together; leave one out")
            if physical:
                outcome, fields, several = self._core.solve_physical(imported(b, self._gauge._core.quark))
            else:
                starts = [imported(one, self._core.field) for one in guesses]
                outcome, fields, several = self._core.solve(imported(b, self._core.field), given, starts, dagger)
        x = [Field(one, self._ranks) if isinstance(b, Field) else exported(one, b, False) for one in fields]
        whole: Any = x[0] if not several else x if isinstance(b, Field) else _arrays.stacked(x)
        good = [all(sources) for sources in np.reshape(outcome.each_converged, (len(x), -1))]
        kept = whole if outcome.converged or keeps else None
        finished = [(whole[j] if several else whole) if ok else None for j, ok in enumerate(good)]
        # The other members of a Solution are those of the outcome, by name.
        told = {name: getattr(outcome, name) for name in Solution.__annotations__ if name not in ("finished", "_x")}
        return Solution(**told, finished=finished, _x=kept)

    def set_limits(self, *, tolerance: float | None = None, max_iterations: int | None = None) -> None:
        """Changes either for the solves that follow."""
        limits = texts({"tolerance": tolerance, "max_iterations": max_iterations})
        with together(self._ranks, "set_limits", **limits):
            self._core.set_limits(limits)
            self._texts = self._texts | limits


@dataclass(frozen=True)
class Pion:
    """`masses` gives the arrays a leading axis. Unless every solve converged, they are None."""

    correlator: npt.NDArray[np.float64] | None
    converged: bool
    iterations: int
    failure: str
    unresolved_slices: list[int]  # those that are not good to 1e-6
    propagator: npt.NDArray[np.complex128] | None  # if asked for: its first axis is 3 * spin + colour of the source
    correlators: list[npt.NDArray[np.float64] | None]  # one for each mass, which is None only if that mass failed


def pion(gauge: Gauge, operator: str = "wilson", **options: object) -> Pion:
    """The sum of |S|² over each slice, from the source's on.

    It takes all that `Solver` does but `shifts` and `rhs`, and `axis`, `source`, `source_at`, `source_weight`,
    `source_steps` and `propagator=True`.
    """
    modes = core_of(options.pop("modes", None))
    thin, (given, links) = links_of(gauge), split(options)
    with together(gauge._ranks, f"pion {text(operator)}", **given, **dict.fromkeys(links)):
        results = _core.pion(thin, text(operator), given, links, modes)
    converged = all(result.solves.converged for result in results)
    pick = slice(None) if options.get("masses") is not None else 0
    fields = [[exported(one, None, False) for one in result.propagator] for result in results if converged]
    return Pion(
        correlator=np.array([result.correlator for result in results])[pick] if converged else None,
        converged=converged,
        iterations=sum(result.solves.iterations for result in results),
        failure=next((result.solves.failure for result in results if result.solves.failure), ""),
        unresolved_slices=sorted({slice_ for result in results for slice_ in result.unresolved_slices}),
        propagator=np.array(fields)[pick] if converged and fields[0] else None,
        correlators=[np.array(result.correlator) if result.solves.converged else None for result in results],
    )
