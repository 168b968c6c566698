"""Files: JSON that is read, and outputs that are replaced whole or not at all."""

import contextlib
import csv
import errno
import fcntl
import io
import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import InputError
from .text import visible


def read_json(path: Path) -> Any:
    """Raises ValueError for what is not JSON."""
    try:
        return json.loads(path.read_bytes())
    except RecursionError:
        raise ValueError("its JSON is nested too deeply") from None
    except MemoryError:
        raise OSError(errno.ENOMEM, "not enough memory to read it", str(path)) from None


def say(text: object, end: str = "\n") -> None:
    """Prints, and carries on if the reader has left, as `head` does."""
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print(visible(str(text)).encode(encoding, "backslashreplace").decode(encoding), end=end, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def check_distinct(inputs: Sequence[Path], outputs: Sequence[Path]) -> None:
    for place, output in enumerate(outputs):
        for other in [*inputs, *outputs[:place]]:
            linked = output.exists() and other.exists() and output.samefile(other)
            if linked or os.path.realpath(output) == os.path.realpath(other):
                raise InputError(f"{output} and {other} are two names of one file; remove the link, or rename one")


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other runs out of a folder, where its file system has locks."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def is_replaceable(path: Path) -> bool:
    """A rename or a removal would take even a device, or a file that its owner has protected."""
    return path.is_file() and os.access(path, os.R_OK | os.W_OK)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_bytes(path: Path, data: bytes) -> None:
    target = Path(os.path.realpath(path))
    if target.exists() and not is_replaceable(target):
        raise InputError(f"{path} is not a file that can be read and written, so it is left as it is; move it away")
    partial = target.with_name(f".kdslash-{os.getpid()}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def spreadsheet_cell(value: object) -> object:
    """Keeps text that a spreadsheet would take for a formula as text."""
    if not isinstance(value, str):
        return value
    text = visible(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def write_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, fieldnames=list(rows[0]))
    writer.writeheader()
    writer.writerows({key: spreadsheet_cell(value) for key, value in row.items()} for row in rows)
    write_text(path, text.getvalue())
