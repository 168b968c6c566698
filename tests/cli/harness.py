"""Runs the kdslash binary as a user would."""

import json
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import pytest

QUICK = "--batches 3 --batch-time 1e-4"
ROOFLINE = "--copy-bandwidth=50"
# Of the random links and sources. Tests that name a method or a precision pass it to the program too.
SEED = int(os.environ.get("KDSLASH_TEST_SEED", "1"))


@dataclass
class Outcome:
    status: int
    out: str
    err: str


def command(arguments: str, measures: bool = False) -> list[str]:
    """Unless the program `measures` its roofline, it is given one: measuring is most of a small run's time."""
    words = shlex.split(arguments)
    takes_one = words[:1] in (["bench"], ["solve"]) and not re.search(r"--(suite|in|copy-bandwidth)\b", arguments)
    if takes_one and not measures:
        words.insert(1, ROOFLINE)
    return [os.environ["KDSLASH_BINARY"], *words]


def mpiexec() -> list[str]:
    """For ranks that all end by themselves. If they fail, Open MPI would else give them two seconds to do so."""
    return ["env", "OMPI_MCA_odls_base_sigkill_timeout=0", os.environ["KDSLASH_MPIEXEC"]]


def launch(words: list[str], timeout: float = 300) -> Outcome:
    done = subprocess.run(words, capture_output=True, text=True, errors="replace", timeout=timeout, check=False)
    return Outcome(done.returncode, done.stdout, done.stderr)


def run(arguments: str, ranks: int = 1, status: int | None = 0, measures: bool = False) -> Outcome:
    """Fails the test unless the exit status is `status`. None allows either verdict, where times decide it."""
    launcher = [*mpiexec(), "-n", str(ranks)] if ranks > 1 else []
    outcome = launch([*launcher, *command(arguments, measures)])
    assert outcome.status in ((0, 1) if status is None else (status,)), outcome.out + outcome.err
    return outcome


def report(arguments: str, ranks: int = 1, status: int | None = 0, gives_way: bool = False) -> Any:
    """The JSON document, which must be all that is on standard output.

    A fallback would hide a fault of a method or a precision that is named, so a test must say that it expects one.
    """
    document = json.loads(run(f"{arguments} --json -", ranks, status).out)
    if status == 0 and re.search("--solver |--sloppy (?!auto)", arguments):
        assert bool(document.get("changed_method") or document.get("raised_precision")) == gives_way
    return document


def read_json(path: str | Path) -> Any:
    return json.loads(Path(path).read_text(encoding="utf-8"))


def outside_data(name: str) -> Path:
    root = os.environ.get("KDSLASH_TEST_DATA")
    if root and (Path(root) / name).is_dir():
        return Path(root) / name
    if "KDSLASH_REQUIRE_TEST_DATA" in os.environ:
        pytest.fail(f"KDSLASH_TEST_DATA has no folder {name}")
    pytest.skip(f"KDSLASH_TEST_DATA has no folder {name}")


def quoted(path: Path) -> str:
    return shlex.quote(str(path))


def save_random(path: str, shape: tuple[int, ...], seed: int = 1) -> npt.NDArray[np.complex128]:
    generator = np.random.default_rng(seed + 1000 * (SEED - 1))
    values = generator.normal(size=shape) + 1j * generator.normal(size=shape)
    np.save(path, values)
    return values


def save_links(path: str, tzyx: tuple[int, ...], seed: int = 2) -> npt.NDArray[np.complex128]:
    """Random SU(3) links."""
    unitary = np.linalg.qr(save_random(path, (*tzyx, 4, 3, 3), seed))[0]
    links = unitary / (np.linalg.det(unitary) ** (1 / 3))[..., None, None]
    np.save(path, links)
    return links


def with_sign(links: npt.NDArray[np.complex128], length: int = 1) -> npt.NDArray[np.complex128]:
    """With the antiperiodic sign on each link of that length that crosses the time boundary."""
    signed = links.copy()
    signed[-length:, ..., 3, :, :] *= -1
    return signed


def with_milc_phases(links: npt.NDArray[np.complex128]) -> npt.NDArray[np.complex128]:
    t, _, y, x = np.indices(links.shape[:4])
    return links * ((-1.0) ** np.stack([t, t + x, t + x + y, 0 * t], axis=-1))[..., None, None]
