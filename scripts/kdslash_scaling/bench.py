"""A case and its figures, from the JSON that `kdslash bench` and `kdslash solve` write."""

import contextlib
import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

from . import InputError

PHASES = ("pack", "exchange", "interior", "exterior")

Extents = tuple[int, ...]


def extents_text(extents: Extents) -> str:
    return "x".join(map(str, extents))


def size_text(extents: Extents) -> str:
    return f"{extents[0]}⁴" if len(set(extents)) == 1 else extents_text(extents)


@dataclass(frozen=True)
class Case:
    operator: str
    form: str
    dagger: bool
    precision: str
    reconstruct: int
    ls: int
    rhs: int
    lattice: Extents
    grid: Extents
    transport: str
    halo_precision: str  # if narrower than the fields
    link_precision: str  # likewise
    case: str  # the name of a solve in the suite of solvers

    @property
    def ranks(self) -> int:
        return math.prod(self.grid)

    @property
    def local(self) -> Extents:
        return tuple(extent // ranks for extent, ranks in zip(self.lattice, self.grid, strict=True))

    @property
    def volume(self) -> int:
        """The sites of a rank."""
        return math.prod(self.local)

    @property
    def label(self) -> str:
        words = [self.operator, self.form + ("†" if self.dagger else ""), self.precision, f"r{self.reconstruct}"]
        words += [f"{name} {count}" for name, count in (("Ls", self.ls), ("rhs", self.rhs)) if count > 1]
        words = [self.case] if self.case else words
        words += [f"{self.halo_precision} faces"] if self.halo_precision else []
        words += [f"{self.link_precision} links"] if self.link_precision and not self.case else []
        words += [f"over {self.transport}"] if self.transport != "auto" else []
        return " ".join(words)


class Halo:
    def __init__(self, entry: dict[str, Any]) -> None:
        self.phases_us = {phase: float(entry["phases_us"][phase]) for phase in PHASES}
        # The axes that take the halo path.
        self.axes = [axis for axis in range(4) if entry["grid"][axis] > 1 or "xyzt"[axis] in entry["partition"]]
        # To one neighbour along each axis, in one exchange.
        self.face_bytes = [float(entry["face_bytes"][axis]) for axis in range(4)]
        self.exchanges = float(entry["exchanges"])  # in one application or iteration


class RankTime(NamedTuple):
    """A tuple, which is quick to make: a file may hold a million."""

    rank: int
    host: str
    relative: float  # the time of its own kernels, over the median rank's
    slow: bool


def rank_name(rank: int, host: str) -> str:
    return f"rank {rank} on {host}" if host else f"rank {rank}"


def _rank_times(entry: dict[str, Any]) -> list[RankTime]:
    ranks, slow = entry.get("ranks", []), set(entry.get("slow_ranks", []))
    median = statistics.median_low(positive(own["time_us"]) for own in ranks) if ranks else 1
    return [RankTime(int(own["rank"]), str(own["host"]), own["time_us"] / median, own["rank"] in slow) for own in ranks]


class Result:
    """The figures of a case that has passed its check."""

    def __init__(self, entry: dict[str, Any]) -> None:
        self.case = parse_case(entry)
        self.time_us = positive(entry["time_us"])  # in a solve, of one iteration unless its case has a name
        least, most = (positive(entry.get(key, self.time_us)) / self.time_us for key in ("time_us_min", "time_us_max"))
        self.spread = (min(least, 1), max(most, 1))  # the fastest and the slowest batch, over time_us
        # Seven batches with a scatter of 10% span about this much, which is all that the first release recorded.
        self.noisy = bool(entry.get("noisy", most - least > 0.27))
        self.gflops = positive(entry["gflops"])
        self.gb_s = positive(entry["gb_s"])
        self.roofline_fraction = positive(entry["roofline_fraction"])
        self.speedup = positive(entry["baseline_ratio"]) if "baseline_ratio" in entry else None
        self.energy_j = positive(entry["energy_j"]) if entry.get("energy_j") else None
        self.halo = Halo(entry) if "phases_us" in entry else None
        self.ranks = _rank_times(entry)
        self.slow_ranks = [own for own in self.ranks if own.slow]

        self.iterations = int(entry["iterations"]) if "iterations" in entry else None
        self.changed_method = bool(entry.get("changed_method"))  # whether the iterations are of two kinds
        self.reductions: float = entry.get("reductions", 0) / (self.iterations or 1)  # all-reduces an iteration
        self.solve_s = float(entry.get("time_s", self.iterations * self.time_us / 1e6)) if self.iterations else None
        setup, low, high = (float(entry.get(f"setup_s{end}", entry.get("setup_s", 0))) for end in ("", "_min", "_max"))
        self.setup_s = (setup, low, high) if setup else None

    @property
    def is_whole_solve(self) -> bool:
        return bool(self.case.case) or self.case.form.endswith(" solve")

    @property
    def speed(self) -> float:
        """Of a rank. Flops would reward a solver for taking more iterations."""
        if self.is_whole_solve and self.solve_s:
            return self.case.volume / self.solve_s
        return self.gflops / self.case.ranks


def shared_hardware(system: dict[str, Any], ranks: int, cpus: int | None) -> str:
    """What a run's ranks share, if that makes its times no measure of scaling. `cpus` are those of a lone host."""
    if system.get("shared_gpu"):
        return "a GPU"
    if system.get("shared_cores"):
        return "cores"
    hosts = system.get("hosts")
    cpus = (cpus if hosts == 1 else None) or system.get("cpus")
    threads = 1 if system.get("gpu") else system.get("threads", 1)
    return "cores" if cpus and hosts and ranks > 1 and ranks * threads > cpus * hosts else ""


def positive(value: Any) -> float:
    if not 0 < float(value) < math.inf:
        raise ValueError(f"{value} is not a positive number")
    return float(value)


def parse_extents(values: Any) -> Extents:
    if len(values) != 4:
        raise ValueError(f"{values} is not four extents")
    return tuple(math.ceil(positive(value)) for value in values)


def parse_case(entry: dict[str, Any]) -> Case:
    """Each member is the key of its name, made into the member's type."""
    entry = {"transport": "auto", "halo_precision": "", "link_precision": "", "case": ""} | entry
    parsers: dict[str, Any] = get_type_hints(Case) | {"lattice": parse_extents, "grid": parse_extents}
    return Case(**{key: parse(entry[key]) for key, parse in parsers.items()})


def entries(document: dict[str, Any]) -> list[dict[str, Any]]:
    """The results of `bench`, or the one of `solve` in their shape."""
    if "solver" not in document:
        return list(document["results"])
    entry = document | {"form": f"{document['solver']} solve", "precision": document["sloppy"], "dagger": False}
    entry |= {"ranks": [], "noisy": document.get("scatter") is not None and document["noisy"]}
    if "time_s" in document:
        entry["verified"] = document["converged"]
        if document["converged"]:
            for end in ("", "_min", "_max"):
                seconds = document.get(f"time_s{end}", document["time_s"])
                entry[f"time_us{end}"] = 1e6 * seconds / max(document["iterations"], 1)
            entry["roofline_fraction"] = document["gb_s"] / positive(document["bandwidth_gb_s"])
    return [entry]


@contextlib.contextmanager
def reading(path: Path, command: str = "bench") -> Iterator[None]:
    """Turns whatever goes wrong with a document into a refusal of its file."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not the output of `kdslash {command} --json`: {cause}") from error
