"""Predicts parallel efficiency from one measured split into phases and a network.

time = pack + max(interior, network) + exterior, where the interior grows with a rank's volume, pack and exterior with
its surface, each from the fixed cost of its kernels on, and network = exchanges * (latency + bytes sent / bandwidth).
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from .bench import Case, Extents, Halo, Result
from .network import Network
from .plan import MODEL_RANKS, weak_grid


@dataclass(frozen=True)
class Prediction:
    case: Case
    time_us: float
    efficiency: float
    network: Network


def _surface(local: Extents, axes: Iterable[int]) -> float:
    return sum(math.prod(local) / local[axis] for axis in axes)


def _weak_case(case: Case, ranks: int) -> Case:
    grid = weak_grid(case.local, ranks)
    return replace(case, lattice=tuple(map(math.prod, zip(case.local, grid, strict=True))), grid=grid)


def _time_us(measured: Case, halo: Halo, case: Case, network: Network) -> float:
    split_axes = [axis for axis in range(4) if case.grid[axis] > 1]
    surface = _surface(case.local, split_axes) / _surface(measured.local, halo.axes)
    volume = math.prod(case.local) / math.prod(measured.local)
    sent = 2 * surface * sum(halo.face_bytes[axis] for axis in halo.axes)
    wire = halo.exchanges * (network.latency_us + sent / (1e3 * network.bandwidth_gb_s))

    def scaled(phase: str, factor: float) -> float:
        fixed = min(halo.exchanges * network.kernel_us, halo.phases_us[phase])
        return fixed + factor * (halo.phases_us[phase] - fixed)

    return scaled("pack", surface) + scaled("exterior", surface) + max(scaled("interior", volume), wire)


def predict(mode: str, results: list[Result], network: Network, grids: Sequence[Extents] = ()) -> list[Prediction]:
    """Extends one case's results, in rising order of ranks, from the last that has phases. Empty if none has.

    100% is the time per site of a result without a halo or, failing that, of the interior phase. A strong curve has a
    point for each of `grids`, which the program chose.
    """
    split = [(result.case, result.halo) for result in results if result.halo and result.halo.exchanges]
    if not split:
        return []
    measured, halo = split[-1]
    whole = [result.time_us / math.prod(result.case.local) for result in results if not result.halo]
    ideal_us = whole[0] if whole else halo.phases_us["interior"] / math.prod(measured.local)
    if mode == "weak":
        cases = [_weak_case(measured, ranks) for ranks in MODEL_RANKS]
    else:
        cases = [replace(measured, grid=grid) for grid in grids]
    predictions = []
    for case in cases:
        time_us = _time_us(measured, halo, case, network)
        predictions.append(Prediction(case, time_us, ideal_us * math.prod(case.local) / time_us, network))
    return predictions
