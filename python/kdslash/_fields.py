"""Fermion fields that stay in the library's layout."""

from collections.abc import Callable
from numbers import Number

from . import _arrays, _core
from ._arrays import Array
from ._calls import brief, together
from ._gauge import texts


class Field:
    """A fermion field in the library's own memory, from `Operator.field` or `Solver.field`.

    Calls that are given one convert nothing, return one, and may return before a GPU has done the work.
    `copy.copy` gives one with values of its own.
    """

    __slots__ = ("_core", "_ranks")

    def __init__(self, core: _core.Field, ranks: _core.Ranks) -> None:
        self._core = core
        self._ranks = ranks

    def __copy__(self) -> "Field":
        with together(self._ranks, "copy"):
            twin = Field(self._core.zeros(), self._ranks)
            twin._core.copy_from(self._core)
        return twin

    def __deepcopy__(self, memo: object) -> "Field":
        return self.__copy__()

    @property
    def shape(self) -> tuple[int, ...]:
        """That of its array, on this rank."""
        return tuple(self._core.shape({}))

    def assign(self, array: "Field | Array", **layout: object) -> None:
        """Takes the values of an array, or of another field.

        With `ordering="even-odd"` an array has one axis of sites, the even ones first. `basis="chiral"` is tmLQCD's.
        """
        with together(self._ranks, "assign", values=kind(array), **texts(layout)):
            if isinstance(array, Field):
                self._core.copy_from(array._core)
            else:
                self._core.load(_arrays.memory(array), texts(layout))

    def array(self, like: Array = None, **layout: object) -> Array:
        """Its values in a new array, laid out as for `assign`: of the kind and type of `like`, or else complex128."""
        return exported(self._core, like, _arrays.is_single(like), **layout)

    def inner_product(self, other: "Field") -> complex:
        """The sum of conj(self) * other, over all ranks."""
        with together(self._ranks, "inner_product", other=kind(other)):
            return self._core.inner_product(held(other))

    def axpby(self, a: complex, x: "Field", b: complex = 1) -> None:
        """Becomes a * x + b * self. The two may differ in precision."""
        if not isinstance(a, Number) or not isinstance(b, Number):
            raise _core.Error(f"a and b must be numbers, not {brief(a)} and {brief(b)}")
        self._core.axpby(complex(a), held(x), complex(b))


def kind(value: object) -> str:
    """What the ranks must agree on, of an argument whose values are each rank's own."""
    return type(value).__name__ if value is None or isinstance(value, Field) else "array"


def held(field: object) -> _core.Field:
    if not isinstance(field, Field):
        raise _core.Error(f"expected a kdslash.Field, not {type(field).__name__}")
    return field._core


def imported(value: Field | Array, place: Callable[[], _core.Field]) -> _core.Field:
    """A Field as it is, or an array in the field that `place` gives."""
    if isinstance(value, Field):
        return value._core
    field = place()
    field.load(_arrays.memory(value), {})
    return field


def exported(field: _core.Field, like: Array, single: bool, **layout: object) -> Array:
    array = _arrays.empty(field.shape(texts(layout)), like, single)
    field.store(_arrays.memory(array), texts(layout))
    return array
