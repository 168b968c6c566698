"""What operators and solvers share: links and parameters that change in place, fields, and copies."""

from collections.abc import Callable, Mapping
from typing import Generic, TypeVar

from . import _core
from ._arrays import Array
from ._calls import together
from ._fields import Field
from ._gauge import Gauge, Given, links_of, split, text

Core = TypeVar("Core", _core.Operator, _core.Solver)
Made = Callable[[_core.Gauge, str, dict[str, str], Given], Core]


class OnLinks(Generic[Core]):
    def __init__(self, make: Made[Core], gauge: Gauge, operator: str, options: Mapping[str, object]) -> None:
        links_of(gauge)
        self._make: Made[Core] = make
        self._gauge = gauge
        self._ranks = gauge._ranks
        self._name = text(operator)
        self._texts, self._links = split(options)
        self._build()

    def _build(self) -> None:
        with together(self._ranks, f"{type(self).__name__} {self._name}", **self._texts, **dict.fromkeys(self._links)):
            self._core: Core = self._make(self._gauge._core, self._name, self._texts, self._links)

    def __copy__(self) -> "OnLinks[Core]":
        """One that later changes of this one do not reach."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin._build()
        return twin

    def __deepcopy__(self, memo: object) -> "OnLinks[Core]":
        return self.__copy__()

    def field(self, array: Field | Array = None, **layout: object) -> Field:
        """A field that suits it, with zeros, or with the values of `array` as `Field.assign` takes them."""
        with together(self._ranks, "field"):
            field = Field(self._core.field(), self._ranks)
        if array is not None:
            field.assign(array, **layout)
        return field

    def set_parameters(self, **parameters: object) -> None:
        """Changes some in place. A new `kappa` or `mass` costs next to nothing. A refusal changes nothing."""
        texts, links = split(parameters)
        with together(self._ranks, "set_parameters", **texts, **dict.fromkeys(links)):
            self._core.set_parameters(self._gauge._core, texts, links)
            self._texts, self._links = self._texts | texts, self._links | links

    def set_links(self, gauge: Gauge) -> None:
        """Takes other links on the same lattice, in place. A refusal changes nothing."""
        with together(self._ranks, "set_links", gauge=type(gauge).__name__):
            self._core.set_links(links_of(gauge))
            self._gauge = gauge
