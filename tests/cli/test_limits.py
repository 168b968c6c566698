"""What is beyond a limit is refused before it costs time or memory."""

import re
import resource
import subprocess
from pathlib import Path

import pytest

from harness import QUICK, command, report, run

LIMITS = [
    ("bench --baseline deep.json", "nested too deeply; the limit is 64"),
    ("bench --baseline /dev/zero", "expected JSON"),
    ("bench --batch-time 1e300", "--batch-time '1e300'.*at most 600"),
    ("bench --batch-time 100 --batches 100", "limit is 3600 seconds"),
    ("bench --lattice 48x48x48x48", r"needs [\d.]+ GB of memory a rank, but only \d+ MB is free"),
    ("solve --lattice 32x32x32x32", r"needs [\d.]+ GB.*only \d+ MB"),
    ("verify --lattice 24x24x24x24", r"needs [\d.]+ GB.*only \d+ MB"),
]


def save_deep_json():
    Path("deep.json").write_text('{"a":' + "[" * 200_000 + "]" * 200_000 + ',"results":[]}')


@pytest.mark.parametrize(("arguments", "cause"), LIMITS)
def test_a_limit_is_refused_within_a_gigabyte(arguments, cause):
    save_deep_json()
    gpu = report("info")["system"]["gpu"]
    if gpu and "needs" in cause:
        pytest.skip("a GPU's driver needs more addresses than that")
    cap = None if gpu else lambda: resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
    done = subprocess.run(command(arguments), preexec_fn=cap, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2, done.stderr
    assert re.search(cause, done.stderr), done.stderr


def test_a_tuning_cache_beyond_the_limits_costs_a_warning():
    save_deep_json()
    assert "nested too deeply" in run(f"bench --lattice 4x4x4x4 {QUICK} --tune on --tune-cache deep.json").err
