"""What keeps threads apart and ranks together, around every call into the library."""

import atexit
import os
import sys
import textwrap
import threading
from contextlib import AbstractContextManager

from . import _core

# The library's objects share work space, so threads take turns.
_TURN = threading.RLock()
os.register_at_fork(before=_TURN.acquire, after_in_parent=_TURN.release, after_in_child=_TURN.release)


def together(ranks: _core.Ranks, call: str, /, **arguments: object) -> AbstractContextManager[object]:
    """The lock to hold during a call. It raises on every rank unless all have come to this call with these values."""
    ranks.meet([call, *(f"{name} {arguments[name]}" for name in sorted(arguments))] if ranks.count > 1 else [])
    return _TURN


def brief(value: object) -> str:
    """An argument, as one line of a message may show it."""
    return textwrap.shorten(repr(value), 80, placeholder="...")


def _leave() -> None:
    """After an exception that nothing caught, Python would end this rank alone, and the others would wait for it."""
    failed = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
    for stream in (sys.stdout, sys.stderr):
        if failed and stream is not None and not stream.closed:
            stream.flush()
    _core.leave(failed)


atexit.register(_leave)
