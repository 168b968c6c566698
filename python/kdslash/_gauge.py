"""Gauge fields, and the options that every call takes."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from . import _arrays, _core
from ._arrays import Array
from ._calls import brief, together

_CHAIN_OPTIONS: tuple[str, ...] = ("beta", "updates", "seed", "save_every")
# The options of a chain that also make its built-in start.
_SHARED_WITH_START = {"weak": ("seed",), "random": ("seed",), "quenched": ("seed", "beta")}


class Gauge:
    """Links on a lattice, from `kdslash.gauge`. They never change. Extents and coordinates are (x, y, z, t)."""

    def __init__(self, core: _core.Gauge, ranks: _core.Ranks) -> None:
        self._core = core
        self._ranks = ranks
        lattice, local, grid, origin = map(tuple, core.geometry())
        self.lattice: tuple[int, ...] = lattice
        self.local_lattice: tuple[int, ...] = local
        self.grid: tuple[int, ...] = grid
        self.origin: tuple[int, ...] = origin  # of this rank's sites
        self.plaquettes: list[float] = []  # after each update, if `generate` made them

    def __deepcopy__(self, memo: object) -> "Gauge":
        return self

    def observables(self) -> _core.Observables:
        """The plaquettes, the link trace and the distance from SU(3)."""
        with together(self._ranks, "observables"):
            return self._core.measure()

    @property
    def plaquette(self) -> float:
        """The mean of Re tr / 3."""
        return self.observables().plaquette

    def array(self, like: Array = None) -> Array:
        """This rank's links as [t, z, y, x, 4, 3, 3]: of the kind and type of `like`, or else NumPy's complex128."""
        array = _arrays.empty((*self.local_lattice[::-1], 4, 3, 3), like, _arrays.is_single(like))
        self._core.store(_arrays.memory(array), {})
        return array

    def write(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """In double precision, as "nersc", "ildg" or "npy"; by default as the extension says."""
        with together(self._ranks, "write", path=ascii(_path(path)), format=text(format)):
            self._core.write(_path(path), None if format is None else text(format))

    def smeared(self, **options: object) -> "Gauge":
        """New links, by `stout_rho`, `stout_steps` and `stout_axes`."""
        with together(self._ranks, "smeared", **texts(options)):
            return Gauge(self._core.smeared(texts(options)), self._ranks)


def text(value: object) -> str:
    """As the command line would have it. Python prints numbers so that they read back exactly."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return ",".join(map(text, value))
    return str(value).strip("()" if isinstance(value, complex) else "").encode(errors="replace").decode()


def switch(name: str, value: object) -> bool:
    """True, False, "on" or "off". Python's own truth would take "off" for true."""
    if value is True or value is False:
        return value
    word = text(value).lower()
    if word not in ("true", "on", "1", "false", "off", "0", "none"):
        raise _core.Error(f"{name} {brief(value)}: expected one of true, false, on, off")
    return word in ("true", "on", "1")


def texts(options: Mapping[str, object]) -> dict[str, str]:
    """An option of None keeps its default."""
    return {name: text(value) for name, value in options.items() if value is not None}


Given = dict[str, _core.Gauge | _core.Clover]


def split(options: Mapping[str, object]) -> tuple[dict[str, str], Given]:
    fields: Given = {name: value._core for name, value in options.items() if isinstance(value, Gauge)}
    fields |= {name: value for name, value in options.items() if isinstance(value, _core.Clover)}
    return texts({name: value for name, value in options.items() if name not in fields}), fields


def links_of(gauge: object) -> _core.Gauge:
    if not isinstance(gauge, Gauge):
        raise _core.Error(f"expected links from kdslash.gauge, not {type(gauge).__name__}")
    return gauge._core


def _path(path: Any) -> str:
    if not isinstance(path, str | bytes | os.PathLike) or b"\0" in os.fsencode(path):
        raise _core.Error(f"expected the name of a file, not {brief(path)}")
    return os.fsdecode(path)


def _handle(comm: Any) -> int | None:
    if comm is None:
        return None
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Intracomm):
        raise _core.Error(f"comm must be an intracommunicator of mpi4py, not {type(comm).__name__}")
    return int(comm.py2f())


def gauge(source: str | os.PathLike[str] | Array, *, comm: Any = None, **options: object) -> Gauge:
    """Links from a file, from an array [t, z, y, x, 4, 3, 3] of this rank's sites, or by name.

    A tuple of four arrays [t, z, y, x, 3, 3] has the links along x, y, z and t. With `ordering="even-odd"` the sites
    are one axis, and `lattice` or `local_lattice` is needed.
    The names are "unit", "weak", "random" and "quenched", which takes `beta` and `updates` as `generate` does.
    `comm` is a communicator of mpi4py; by default all ranks take part. The options are `lattice` or `local_lattice`,
    `grid`, `partition`, `transport` and `overlap`; `tile` for a file, `seed` for random links, and those of `smeared`.
    `stored_phases` says what a file or an array holds: "bare", "antiperiodic", "milc" or "all"; long links may also
    need `link_length=3`.
    `cartesian_axes="tz"` keeps the places of a Cartesian communicator, and names the axis of each of its dimensions.
    """
    if smearing := {name: options.pop(name) for name in list(options) if name.startswith("stout_")}:
        return gauge(source, comm=comm, **options).smeared(**smearing)
    handle, given = _handle(comm), texts(options)
    ranks = _core.ranks_of(handle)
    is_name = isinstance(source, str | bytes | os.PathLike)
    by_direction = isinstance(source, tuple) and len(source) == 4
    kind = ascii(_path(source)) if is_name else "four arrays" if by_direction else "an array"
    with together(ranks, f"gauge of {kind}", **given):
        if isinstance(source, str) and source in ("unit", "weak", "random", "quenched"):
            if source == "quenched" and Path(source).is_file():
                raise _core.Error("'quenched' is a built-in field and a file here too; for the file write ./quenched")
            return Gauge(_core.Gauge.of_name(source, given, handle), ranks)
        if is_name:
            return Gauge(_core.Gauge.of_file(_path(source), given, handle), ranks)
        arrays: Any = source if by_direction else [source]
        return Gauge(_core.Gauge.of_arrays([_arrays.memory(array) for array in arrays], given, handle), ranks)


def clover_term(links: Gauge, packed: Array, factor: float = 1, **layout: object) -> _core.Clover:
    """A clover term of your own on the lattice of `links`, for the option `clover` of the clover types.

    It is `factor` times a real array [t, z, y, x, 2, 36] in the packed form, with `ordering` and `basis` as a `Field`.
    """
    thin = links_of(links)
    with together(links._ranks, "clover_term", factor=text(factor), **texts(layout)):
        return thin.clover_term(_arrays.reals(packed), texts(layout), factor)


def generate(
    start: Gauge | str | os.PathLike[str] | Array = "unit",
    *,
    out: str | os.PathLike[str] | None = None,
    format: str | None = None,
    **options: object,
) -> Gauge:
    """New links of the Wilson gauge action, by `updates` of a heat bath at `beta`, with `seed`.

    `start` is a `Gauge`, or what `gauge` takes, with its options. Links that record their chain go on with its `beta`
    and `seed`, and other links that are not built in need a `beta`. The result has the `plaquettes` of the updates.

    `out` and `format` name a file for the links, and `save_every` keeps numbered ones too. A run that is interrupted
    leaves its last whole update there, and the same call finishes it.
    """
    chain = {name: options.pop(name) for name in _CHAIN_OPTIONS if name in options}
    if not isinstance(start, Gauge):
        shared = _SHARED_WITH_START.get(start, ()) if isinstance(start, str) else ()
        start, options = gauge(start, **options, **{name: chain.get(name) for name in shared}), {}
    if format is not None and out is None:
        raise _core.Error("format is that of out; give out too")
    path, kind = None if out is None else _path(out), None if format is None else text(format)
    with together(start._ranks, "generate", **texts(chain | options), out=ascii(path), format=kind):
        core, plaquettes = start._core.generated(texts(chain | options), path, kind)
    result = Gauge(core, start._ranks)
    result.plaquettes = plaquettes
    return result
