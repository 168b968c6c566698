"""Times the full Wilson operator in single precision from Python. Usage: python_calls.py [L] [numpy|cupy]."""

import importlib
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np

import kdslash


def time_of(call: Callable[[], object], wait: Callable[[], object], calls: int = 200) -> float:
    """In µs: the median of five batches, after one to warm up."""
    batches = []
    for _ in range(6):
        wait()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        batches.append(1e6 * (time.perf_counter() - start) / calls)
    return statistics.median(batches[1:])


def time_operator(gauge: kdslash.Gauge, library: str, reals: int) -> None:
    arrays = importlib.import_module(library)
    wait = arrays.cuda.runtime.deviceSynchronize if library == "cupy" else lambda: None
    dirac = kdslash.Operator(gauge, "wilson", precision="single", reconstruct=reals, tune=False)
    values = np.random.default_rng(1).random((*dirac.shape, 2), np.float32).view(np.complex64)
    psi = arrays.asarray(values.reshape(dirac.shape))
    field, out = dirac.field(psi), dirac.field()
    print(f"{time_of(lambda: dirac.apply(field, 'full', out=out), wait):12.1f} µs  {reals} reals: on Fields")
    print(f"{time_of(lambda: dirac.apply(psi, 'full'), wait):12.1f} µs  {reals} reals: on {library} arrays")


if __name__ == "__main__":
    links = kdslash.gauge("weak", lattice=(int(sys.argv[1]) if len(sys.argv) > 1 else 32,) * 4)
    for stored in (18, 12):
        time_operator(links, sys.argv[2] if len(sys.argv) > 2 else "cupy", stored)
