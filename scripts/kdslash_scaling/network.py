"""The network that the model assumes: stated, or measured by `kdslash comms`."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from . import InputError
from .bench import positive, reading, shared_hardware
from .files import read_json
from .rows import Row, grouped

GPU_KERNEL_US = 9.0


@dataclass(frozen=True)
class Network:
    latency_us: float = 5
    bandwidth_gb_s: float = 25  # that one rank can send, to all its neighbours together
    kernel_us: float = 0  # what a phase takes however small it is
    sum_us: float = 0  # what each doubling of the ranks adds to an all-reduce; with 0, the latency


@dataclass(frozen=True)
class Networks:
    measured: dict[str, Network] = field(default_factory=dict)  # by transport
    stated: dict[str, float] = field(default_factory=dict)  # members of a Network, which win
    origin: str = "as stated, or the default"
    node_ranks: int | None = None  # the ranks of a measurement that never left one host

    def reaches(self, ranks: int) -> bool:
        """Links inside one node say nothing about more ranks than were measured there, unless both are overridden."""
        return not self.node_ranks or ranks <= self.node_ranks or {"latency_us", "bandwidth_gb_s"} <= set(self.stated)

    def of(self, rows: list[Row]) -> Network | None:
        """For the rows of one case. None if the measurement has nothing for its transport."""
        default = Network(kernel_us=GPU_KERNEL_US if any(row.system.get("gpu") for row in rows) else 0)
        network = self.measured.get(rows[0].case.transport) if self.measured else default
        return replace(network, **self.stated) if network else None


def _worst(halos: list[dict[str, Any]], kernel_us: float, sum_us: float) -> Network:
    """The slowest axis, at the smallest and at the largest size."""
    sizes = [positive(halo["bytes"]) for halo in halos]
    latency = max(positive(halo["time_us"]) for halo in halos if halo["bytes"] == min(sizes))
    bandwidth = min(positive(halo["gb_s"]) for halo in halos if halo["bytes"] == max(sizes))
    return Network(latency, bandwidth, kernel_us, sum_us)


def measured_networks(path: Path) -> Networks:
    with reading(path, "comms"):
        document = read_json(path)
        system, kernel_us = document["system"], float(document["kernel_us"])
        shares = shared_hardware(system, system["ranks"], None)
        if shares or system["ranks"] == 1:
            raise InputError(
                f"--comms {path} shows no network: {f'its ranks share {shares}' if shares else 'it has one rank'}"
            )
        sound = [entry for entry in document["results"] if entry["verified"] and not entry["noisy"]]
        sent = [own for own in sound if own["kind"] == "halo" and document["grid"]["xyzt".index(own["axis"])] > 1]
        halos = grouped((str(entry["transport"]), entry) for entry in sent)
        sums = [positive(entry["time_us"]) for entry in sound if entry["kind"] == "allreduce"]
        sum_us = min(sums, default=0) / math.log2(system["ranks"])
        measured = {
            name: _worst(own, kernel_us, sum_us) for name, own in halos.items() if len({h["bytes"] for h in own}) > 1
        }
        origin = f"that of {path.name}, measured on {system['ranks']} ranks of {system['hosts']} host(s)"
        node_ranks = int(system["ranks"]) if system["hosts"] == 1 else None
    if not measured:
        raise InputError(f"--comms {path} has no transport with two sizes that passed and are not noisy; run it again")
    return Networks(measured, origin=origin, node_ranks=node_ranks)
