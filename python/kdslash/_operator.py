"""Dirac operators."""

import functools
import math
from typing import Any

import numpy as np

from . import _arrays, _core
from ._arrays import Array
from ._calls import together
from ._fields import Field, exported, held, imported, kind
from ._gauge import Gauge, switch, text
from ._on_links import OnLinks


class Operator(OnLinks[_core.Operator]):
    """An operator of the command line on some links, such as "wilson", "clover", "mobius" or "hisq".

    Parameters: `kappa`, `csw`, `csw_time`, `mu`, `epsilon`, `anisotropy`, `mass`, `m5`, `ls`, `b5`, `c5`, `tadpole`,
    `naik_epsilon`, `direction`, and `fat` and `long` as `Gauge`s, and `clover` from `clover_term`.
    Options: `precision`, `reconstruct`, `time_boundary`, `boundary_phase`, `stout_rho`, `stout_steps`, `stout_axes`,
    `rhs`, `parity`, `temporal_gauge`, `halo_precision`, `link_precision`, `tune` and `tune_cache`.
    """

    def __init__(self, gauge: Gauge, operator: str = "wilson", **options: object) -> None:
        super().__init__(_core.Operator, gauge, operator, options)

    @functools.cached_property
    def _buffers(self) -> tuple[_core.Field, _core.Field]:
        """For the arrays that go in and out. They hold nothing between calls, so copies may share them."""
        return self._core.field(), self._core.field()

    @property
    def shape(self) -> tuple[int, ...]:
        """That of its arrays on this rank: [slice, t, z, y, x, spin, colour], without axes of length 1."""
        return tuple(self._core.shape())

    @property
    def tolerance(self) -> float:
        """The bound on max|result - exact| / max|exact|."""
        return self._core.tolerance()

    def apply(self, psi: Field | Array, form: str = "hop", dagger: bool = False, *, out: Field | None = None) -> Any:
        """Applies "hop", "full", "schur", "schur-sym" or another form.

        An array gives a new one of its kind and type. A `Field` gives a new one, and with `out` either fills that.
        """
        form, dagger = text(form), switch("dagger", dagger)
        with together(self._ranks, "apply", form=form, dagger=dagger, psi=kind(psi), out=kind(out)):
            source = imported(psi, lambda: self._buffers[0])
            if out is None and isinstance(psi, Field):
                out = Field(self._core.field(), self._ranks)
            target = self._buffers[1] if out is None else held(out)
            self._core.apply(target, source, form, dagger)
            return exported(target, psi, _arrays.is_single(psi)) if out is None else out

    def linear_operator(self, form: str = "full") -> Any:
        """A form and its adjoint as SciPy's LinearOperator on flat arrays, on one rank."""
        if self._ranks.count > 1:
            raise _core.Error(
                "linear_operator needs links on one rank, as SciPy's sums would each see only their rank's sites; "
                "use comm=MPI.COMM_SELF, or Fields with inner_product"
            )
        from scipy.sparse.linalg import LinearOperator

        def product(dagger: bool, vector: Array) -> Any:
            return self.apply(np.asarray(vector, complex).reshape(self.shape), form, dagger).ravel()

        self.apply(self.field(), form)  # which refuses a form that it lacks
        size = math.prod(self.shape)
        products = {"matvec": functools.partial(product, False), "rmatvec": functools.partial(product, True)}
        return LinearOperator((size, size), dtype=complex, **products)
