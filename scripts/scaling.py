#!/usr/bin/env python3
"""Runs weak and strong scaling studies of `kdslash bench` or `solve`, and reports on them. See docs/scaling.md."""

import importlib.util
import os
import subprocess
import sys

SYSTEM_PYTHON = "/usr/bin/python3"


def find_matplotlib() -> None:
    """Moves to the system's Python if only that has Matplotlib, as after test.sh under pyenv or in a venv."""
    if importlib.util.find_spec("matplotlib") or not os.access(SYSTEM_PYTHON, os.X_OK):
        return
    probe = "import matplotlib, sys; sys.exit(sys.version_info < (3, 10))"
    if subprocess.run([SYSTEM_PYTHON, "-c", probe], capture_output=True).returncode == 0:
        os.execv(SYSTEM_PYTHON, [SYSTEM_PYTHON, *sys.argv])


if __name__ == "__main__":
    find_matplotlib()
    if sys.version_info < (3, 10):  # noqa: UP036 (login nodes often have an older one)
        sys.exit("scaling.py: needs Python 3.10 or later")

    from kdslash_scaling.cli import main

    sys.exit(main(sys.argv[1:]))
