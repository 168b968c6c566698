"""Under default options a search goes on while it gets further, and no longer."""

import os
from pathlib import Path

import numpy as np
import pytest

from harness import SEED, command, launch, outside_data, quoted, report, run, save_links, save_random

FREE = "--gauge unit --lattice 4x4x4x4 --time-boundary periodic"


def hard_links():
    return quoted(outside_data("faults") / "hard_8x8x8x16.npy")


def test_a_light_staggered_solve_is_not_cut_short():
    # At 0.001, rounding decides whether single precision lasts to the end.
    document = report(f"solve --operator staggered --mass 0.0016 --gauge {hard_links()} --tile 2x2x1x1")
    assert document["iterations"] > 12000 and not document["raised_precision"]


@pytest.mark.parametrize(
    "problem",
    [
        f"{FREE} --kappa 0.125",
        f"{FREE} --kappa 0.125 --solver cg --sloppy half",
        f"{FREE} --kappa 0.125 --solver gcr",
        f"{FREE} --kappa 0.125 --solver multigrid --mg-vectors 6",
        f"{FREE} --operator staggered --mass 0 --shifts 0,1",
        f"{FREE} --operator staggered --mass 1e-12 --sloppy double",
        "--gauge weak --lattice 4x4x4x4 --operator mobius --ls 4 --tolerance 1e-30",
    ],
)
def test_a_singular_or_stalled_solve_ends_by_itself(problem):
    document = report(f"solve {problem} --seed {SEED}", status=1)
    assert "stopped falling" in document["failure"] and document["iterations"] < 40000


@pytest.mark.parametrize(("options", "parity"), [("", 0), ("--parity odd --dagger --temporal-gauge", 1)])
def test_a_guess_is_judged_on_the_parity_that_is_iterated(options, parity):
    save_links("u.npy", (4, 4, 4, 4))
    save_random("b.npy", (4, 4, 4, 4, 4, 3))
    solve = f"solve --operator clover --kappa 0.2 --csw 0.3 --gauge u.npy --in b.npy {options}"
    assert report(f"{solve} --tolerance 1e-12 --out x.npy")["iterations"] > 20
    np.save(
        "guess.npy", np.where((np.indices((4,) * 4).sum(axis=0) % 2 == parity)[..., None, None], np.load("x.npy"), 9)
    )
    assert report(f"{solve} --guess guess.npy")["iterations"] == 0


@pytest.mark.parametrize("links", ["pure.npy", "unit --lattice 4x4x4x4 --boundary-phase 0,0,0,1e-8"])
def test_a_count_may_cut_a_cluster_of_eigenvalues(links):
    g = save_links("u.npy", (4, 4, 4, 4))[..., 0, :, :]
    pure = [g @ np.roll(g, -1, 3 - mu).conj().swapaxes(-1, -2) for mu in range(4)]
    np.save("pure.npy", np.stack(pure, axis=4).astype(np.complex64))
    document = report(f"eigen --operator staggered --mass 0.01 --gauge {links}")
    assert document["eigenvalues"] == pytest.approx([2.0004] * 8, abs=2e-7)
    assert document["applications"] < 20000


def test_masses_of_another_operator_get_advice_that_works():
    message = run("pion --operator clover --masses 0.1,0.2", status=2).err
    assert "once for each --kappa" in message and "--shifts" not in message


def test_a_rank_that_computes_alone_is_not_taken_for_lost():
    """Rank 0 is in LAPACK for longer than the timeout."""
    assert report("eigen --gauge weak --lattice 4x2x2x4 --count 380 --timeout 0.7", ranks=2)["converged"]


# Rank 1 stops in the middle of the search, and rank 0 keeps its own status.
STOPPING = """[ $OMPI_COMM_WORLD_RANK = 0 ] && { "$@"; echo $? > status; exit 9; }
"$@" & sleep 3; kill -STOP $!; until [ -e status ]; do sleep 0.1; done; kill -KILL $!"""


def test_a_rank_whose_neighbour_stops_ends_wherever_it_waits():
    """On a GPU with `peer` it waits in a copy or a launch, and not in MPI."""
    search = "eigen --operator staggered --mass 0 --lattice 16x16x16x16 --count 200 --transport peer --timeout 3"
    outcome = launch(
        [os.environ["KDSLASH_MPIEXEC"], "-n", "2", "sh", "-c", STOPPING, "sh", *command(search)], timeout=60
    )
    assert Path("status").read_text() == "2\n" and "rank 0 on" in outcome.err and "has waited 3 s" in outcome.err
