"""Ranks on several hosts, with MPI over TCP between them. This shows correctness, and nothing of scaling."""

import contextlib
import itertools
import os
import subprocess
import time
from pathlib import Path

import pytest

from harness import QUICK, command, launch, read_json
from hosts import Hosts

# Ranks 0 and 1 are on one host, so z faces stay on a host and t faces cross the cable.
BOTH_KINDS = "--grid 1x1x2x2 --lattice 4x4x8x8"


@pytest.fixture
def make_hosts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with contextlib.ExitStack() as stack:

        def make(count):
            try:
                return stack.enter_context(Hosts(count, tmp_path))
            except (OSError, subprocess.CalledProcessError) as error:
                give_up = pytest.fail if "KDSLASH_REQUIRE_HOSTS" in os.environ else pytest.skip
                give_up(f"network namespaces cannot be made here: {error} {getattr(error, 'stderr', '')}")

        yield make


def result_of(hosts, ranks_a_host, arguments):
    outcome = launch([*hosts.launcher(ranks_a_host), *command(f"{arguments} --json result.json")])
    assert outcome.status == 0, outcome.out + outcome.err
    return read_json("result.json")


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_peer_and_mpi_faces_meet_in_one_exchange(make_hosts):
    (result,) = result_of(make_hosts(2), 2, f"bench {BOTH_KINDS} {QUICK}")["results"]
    assert [own["host"] for own in result["ranks"]] == ["node0", "node0", "node1", "node1"]
    assert (result["transports"], result["verified"]) == (["none", "none", "peer", "device"], True)


def test_a_result_names_a_transport_that_rank_0_did_not_use(make_hosts):
    (result,) = result_of(make_hosts(2), 3, f"bench --grid 1x1x2x3 --lattice 4x4x8x12 {QUICK}")["results"]
    assert (result["transports"][2], result["transports_used"]) == ("device", ["peer", "device"])


def test_results_name_both_transports_of_one_axis(make_hosts):
    hosts, case = make_hosts(2), "--grid 1x1x1x4 --lattice 4x4x4x16"
    (result,) = result_of(hosts, 2, f"bench {case} {QUICK}")["results"]
    assert result["transports_used"] == result_of(hosts, 2, f"solve {case}")["transports_used"] == ["peer", "device"]


def test_every_operator_agrees_with_the_reference(make_hosts):
    document = result_of(make_hosts(2), 2, f"verify --operator all --ls 4 --form full --reconstruct 18 {BOTH_KINDS}")
    assert document["verified"] and len({result["operator"] for result in document["results"]}) >= 11


@pytest.mark.parametrize("action", ["clover --kappa 0.12", "mobius --ls 4", "hisq"])
def test_solves_converge(make_hosts, action):
    document = result_of(make_hosts(2), 2, f"solve --operator {action} --gauge weak {BOTH_KINDS}")
    assert document["converged"] and document["residual"] <= 1e-10


# Each rank keeps its own message and status, since those of the far host can no longer reach the launcher.
RANK = """touch $OMPI_COMM_WORLD_RANK.started; until [ -e go ]; do sleep 0.1; done
"$@" 2> $OMPI_COMM_WORLD_RANK.err; echo $? > $OMPI_COMM_WORLD_RANK.status; sleep 100"""


@pytest.mark.parametrize(("moment", "awaited"), [("start", "MPI to start"), ("run", "other ranks")])
def test_a_cut_cable_ends_every_rank_with_a_message(make_hosts, moment, awaited):
    hosts = make_hosts(2)
    program = command(f"bench {BOTH_KINDS} {QUICK} --duration 600 --timeout 5 --json rounds.json")
    job = subprocess.Popen([*hosts.launcher(2), "sh", "-c", RANK, "sh", *program], stdout=subprocess.DEVNULL)
    wait_until(lambda: len(list(Path().glob("*.started"))) == 4)
    if moment == "start":
        hosts.cut(0, 1)
    Path("go").touch()
    if moment == "run":
        wait_until(Path("rounds.json").exists)
        hosts.cut(0, 1)
    wait_until(lambda: [file.read_text() for file in Path().glob("*.status")] == ["2\n"] * 4)
    for rank in range(4):
        assert f"on node{rank // 2} has waited 5 s for {awaited}" in Path(f"{rank}.err").read_text()
    job.kill()
    job.wait()


def test_a_throttled_cable_is_named_among_the_links(make_hosts):
    hosts = make_hosts(4)
    for pair in itertools.combinations(range(4), 2):
        hosts.limit(*pair, megabits=20 if pair == (1, 3) else 200)
    document = result_of(hosts, 1, "comms --links --bytes 32,262144 --batches 2 --batch-time 0.005")
    assert sorted(link["ranks"] for link in document["links"]) == [[0, 1], [0, 2], [1, 3], [2, 3]]
    assert all(link["hosts"] == [f"node{rank}" for rank in link["ranks"]] for link in document["links"])
    assert [1, 3] in document["slow_links"]
