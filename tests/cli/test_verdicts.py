"""The one verdict, on stored results that are edited as a faulty machine or a careless vendor would leave them."""

import copy
import json
import random

import pytest

from harness import SEED, read_json, report, run
from verdict_files import RESULTS, WEAK, as_accepted, on_ranks, slowed, store, with_rounds

ONE_BATCH = "--batches 1 --batch-time 1e-4"  # so that all timings are noisy alike
REHEARSAL = "accept --local-lattice 4x4x4x4 --tune off --batches 3 --batch-time 1e-3 --duration 0.01"


def reasons(document, status=1, options=""):
    """Those of `accept --from`, with which `compare` must agree."""
    verdict = report(f"accept --from {store(document)} --baseline {WEAK} --fail-below 0.9 {options}", status=status)
    other = report(f"compare {WEAK} new.json --fail-below 0.9 {options}", status=status)
    assert (verdict["passed"], verdict["reasons"]) == (other["passed"], other["reasons"])
    assert verdict["passed"] == (status == 0) == (not verdict["reasons"])
    return " | ".join(verdict["reasons"] + verdict["summary"])


@pytest.mark.parametrize("name", ["h100-weak.json", "h100.json"])
def test_the_published_results_conform_and_keep_their_scores(name):
    verdict = report(f"accept --from {RESULTS / name}")
    suite = verdict["suite"]
    assert (verdict["passed"], suite["version"], suite["conforming"], suite["departures"]) == (True, 1, True, [])
    assert suite["score"] == pytest.approx(read_json(RESULTS / name)["suite"]["score"])


def test_half_the_speed_fails_also_without_a_stated_bound():
    slow = slowed(read_json(WEAK), 2)
    assert "the speed is 0.50x the baseline's" in reasons(slow)
    assert not report(f"accept --from new.json --baseline {WEAK}", status=1)["passed"]
    assert "PASS" not in run(f"compare {WEAK} new.json").out
    assert "Score of the weak suite, version 1: 5" in reasons(slowed(slow, 0.51), status=0)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda document: document["suite"].update(score=99999), "score is 99999"),
        (lambda document: [one.update(time_us=one["time_us_min"] / 10) for one in document["results"]], "time_us_min"),
        (lambda document: document["results"][4].update(error=0.5), "verified is true"),
        (lambda document: document["results"][4].update(error=0.5, tolerance=1), "tolerance is not the suite's"),
        (lambda document: [one.pop("verified") for one in document["results"]], "no verified"),
        (lambda document: document["results"][0].update(time_us_max=900), "scatter is too small"),
        (lambda document: document["results"][2]["parameters"].update(kappa=0.01), "kappa is 0.01"),
        (lambda document: document.update(results=document["results"][:3]), "complete is true"),
        (lambda document: document["results"].append(document["results"][0]), "not the suite's"),
    ],
)
def test_a_file_that_contradicts_itself_is_refused_and_has_no_score(edit, cause):
    document = read_json(WEAK)
    edit(document)
    text = reasons(document, status=2)
    assert cause in text and "No score" in text
    assert "score" not in report("accept --from new.json", status=2)["suite"]
    assert "contradicts itself" in run(f"compare new.json {WEAK}", status=2).err


def test_times_alone_serve_as_a_baseline_and_accept_nothing():
    keys = ("operator", "form", "precision", "reconstruct", "lattice", "ls", "time_us")
    times = {"results": [{key: result[key] for key in keys} for result in read_json(WEAK)["results"]]}
    assert report(f"compare {store(times)} {WEAK} --fail-below 1")["baseline"]["cases"] == 9
    assert "not checked" in run("accept --from new.json", status=1).err
    assert "not checked" in reasons(times | {"schema": 1})


def test_a_change_of_any_one_figure_does_not_pass():
    original = with_rounds(on_ranks(read_json(WEAK), [1, 1, 2, 2]), 3)
    assert report(f"accept --from {store(original)}")["passed"]
    generator = random.Random(42)
    factors = (0.3, 0.99, 1.01, 3)
    scaled = dict.fromkeys(("time_us", "flops", "bytes", "gflops", "gb_s", "roofline_fraction"), factors)
    scaled |= {"error": [1e6], "tolerance": (1e-4, 0.9, 3), "time_us_min": (0.5, 2), "time_us_max": (0.5, 2)}
    changes = [(("results", generator.randrange(9), key), generator.choice(by)) for key, by in scaled.items()]
    changes += [(("results", generator.randrange(9), key), None) for key in ("verified", "noisy")]
    changes += [(("results", generator.randrange(9), key, generator.randrange(4)), 2) for key in ("lattice", "grid")]
    changes += [(("results", generator.randrange(9), "ranks", generator.randrange(4), "time_us"), 2)]
    changes += [(("results", generator.randrange(9), "scatter"), 1e5), (("system", "ranks"), 2)]
    changes += [(("suite", "score"), generator.choice(factors)), (("suite", "complete"), None)]
    changes += [(("suite", "operator_scores", "mobius"), generator.choice(factors)), (("bandwidth_gb_s",), 2)]
    changes += [(("rounds", generator.randrange(3), "errors", generator.randrange(9)), 1e6)]
    changes += [(("rounds", generator.randrange(3), "verified"), None), (("rounds", 2, "elapsed_s"), 0.5)]
    changes += [(("rounds", 2, key, generator.randrange(9)), 0.5) for key in ("time_us", "errors")]
    changes += [(("burn_in", "complete"), None), (("burn_in", "duration_s"), 2)]
    for path, factor in changes:
        document = holder = copy.deepcopy(original)
        for key in path[:-1]:
            holder = holder[key]
        holder[path[-1]] = not holder[path[-1]] if factor is None else factor * holder[path[-1]]
        assert "PASS" not in run(f"accept --from {store(document)}", status=2).out, path


def test_a_time_that_is_noisy_or_of_a_hot_gpu_decides_nothing():
    noisy, hot = read_json(WEAK), read_json(WEAK)
    noisy["results"][1].update(scatter=0.8, noisy=True, time_us_max=3 * noisy["results"][1]["time_us"])
    assert "clover schur single r12 (80%)" in reasons(noisy)
    assert report(f"compare {WEAK} new.json")["doubts"]
    hot["results"][7]["ranks"][0]["gpu"] = {"throttling": ["power"]}
    reasons(hot, status=0)
    hot["results"][7]["ranks"][0]["gpu"] = {"throttling": ["heat", "power"]}
    assert "throttled by heat: the GPU of rank 0 on vm" in reasons(hot)
    run("bench --lattice 4x4x4x4 --batches 1 --batch-time 1e-4 --json one.json")
    assert "one batch" in run("compare one.json one.json --fail-below 0.5", status=1).err


def test_a_burn_in_that_was_killed_fails_a_gate():
    document = with_rounds(read_json(WEAK), 3)
    document["burn_in"].update(duration_s=3600, complete=False)
    assert "cut short" in reasons(document)


def test_a_rank_that_is_slow_in_some_rounds_is_named_with_their_number_and_the_worst():
    slow = {2: ([5], 1.2), 3: ([5], 1.3), 6: ([5], 1.9), 7: ([5, 8], 1.2)}
    document = with_rounds(on_ranks(read_json(WEAK), [2, 2, 2, 2]), 11, slow)
    assert "slow in 4 of 11 rounds, worst in round 6: rank 5 on n1" in reasons(document, options="--per-rank")
    assert report("accept --from new.json", status=1)["doubts"] == [
        "slow in 1 of 11 rounds, worst in round 7: rank 8 on n2",
        "1 of 11 rounds took over 1.5x the fastest one's time",
    ]


@pytest.mark.parametrize(
    ("factor", "options", "cause"),
    [(3, "", "took over 1.5x the fastest"), (1.2, f"--baseline {WEAK}", "are under the baseline's bound")],
)
def test_slow_rounds_fail_once_they_recur_although_the_last_is_fast(factor, options, cause):
    def verdict(rounds, status):
        document = with_rounds(read_json(WEAK), 11, dict.fromkeys(rounds, ([], factor)))
        return report(f"accept --from {store(document)} {options}", status=status)

    assert f"3 of 11 rounds {cause}" in verdict([5, 6, 7], 1)["reasons"][0]
    assert f"2 of 11 rounds {cause}" in verdict([5, 6], 0)["doubts"][0]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"scatter": 0.8, "noisy": True}, "noisy times"),
        ({"ranks": [{"rank": 0, "host": "n", "time_us": 1, "gpu": {"throttling": ["heat"]}}]}, "throttled by heat"),
    ],
)
def test_a_baseline_that_would_itself_fail_passes_no_machine(changes, cause):
    old = slowed(read_json(WEAK), 2)
    new = store(old)
    old["results"][3] |= changes
    store(old, "old.json")
    assert f"the baseline itself fails: {cause}" in run(f"accept --from {new} --baseline old.json", status=1).err
    assert cause in report(f"compare old.json {new}")["doubts"][0]


def test_a_baseline_must_have_every_case_of_a_suite_unless_that_is_allowed():
    gate = f"accept --from {WEAK} --baseline {store({'results': read_json(WEAK)['results'][:1]})}"
    finding = ["8 of 9 cases have no ratio to the baseline"]
    assert report(gate, status=1)["reasons"] == finding
    assert report(f"{gate} --allow-missing")["doubts"] == finding


@pytest.fixture(scope="module")
def checks():
    document = report("verify --operator all --form full --reconstruct 18,12 --ls 4 --local-lattice 4x4x4x6")
    return {key: document[key] for key in ("results", "verified")}


@pytest.mark.parametrize(
    ("edit", "status", "cause"),
    [
        (lambda document: None, 0, ""),
        (lambda document: document["verify"]["results"].pop(), 1, "lacks a part"),
        (lambda document: document["verify"].update(results=document["verify"]["results"][:1] * 156), 1, "lacks a"),
        (lambda document: document["verify"]["results"][7].update(error=0.5, tolerance=1), 2, "its tolerance"),
        (lambda document: document["verify"]["results"][7].pop("error"), 2, "error"),
        (lambda document: document["verify"].update(verified=False), 2, "verified is false"),
        (lambda document: document.update(links=document["links"][:3]), 1, "lacks a part"),
    ],
)
def test_the_checks_of_accept_must_be_whole_and_keep_their_tolerances(checks, edit, status, cause):
    document = as_accepted(on_ranks(read_json(WEAK), [2, 2, 2, 2]), checks)
    edit(document)
    assert cause in run(f"accept --from {store(document)}", status=status).err


@pytest.mark.parametrize("options", ["", "--per-rank"])
def test_a_network_that_is_slow_everywhere_fails_against_a_baseline(checks, options):
    for name, gb_s in (("old", 20), ("fair", 15), ("slow", 10)):
        store(as_accepted(on_ranks(read_json(WEAK), [2, 2, 2, 2]), checks, gb_s), f"{name}.json")
    assert report(f"accept --from fair.json --baseline old.json {options}")["doubts"] == []
    assert report(f"accept --from slow.json --baseline old.json {options}", status=1)["reasons"] == [
        "the links between hosts have 0.50x the baseline's bandwidth"
    ]
    assert "no link has a like one" in run(f"accept --from slow.json --baseline {WEAK} --per-rank").out


@pytest.mark.parametrize(("grid", "slow"), [([1, 1, 1, 2], [1]), ([1, 2, 2, 2], [4, 5, 6, 7])])
def test_half_of_the_ranks_can_be_slow_also_in_a_file_whose_version_missed_them(grid, slow):
    document = on_ranks(read_json(WEAK), grid)
    for result in document["results"]:
        for rank in slow:
            result["ranks"][rank]["time_us"] *= 1.33
    assert f"slow in 9 of 9 cases: rank {slow[0]} on" in run(f"accept --from {store(document)}", status=1).err


def test_a_rank_that_is_slow_in_the_only_case_fails_a_gate():
    document = on_ranks(read_json(WEAK), [1, 1, 2, 2])
    del document["suite"], document["results"][1:]
    document["results"][0]["ranks"][2]["time_us"] *= 4
    document["results"][0]["slow_ranks"] = [2]
    assert "slow in 1 of 1 cases: rank 2" in run(f"accept --from {store(document)}", status=1).err


@pytest.mark.parametrize(("disturbed", "key"), [(4, "doubts"), (9, "reasons")])
def test_a_rank_that_is_slow_only_in_timings_that_did_not_count_is_named(disturbed, key):
    timings = [[1], [], []] * disturbed + [[]] * (9 - disturbed)
    document = on_ranks(read_json(WEAK), [1, 1, 2, 2]) | {"timings": [{"slow_ranks": slow} for slow in timings]}
    verdict = report(f"accept --from {store(document)}", status=int(key == "reasons"))
    assert verdict[key] == [f"slow in {disturbed} of {len(timings)} timings: rank 1 on n0"]


@pytest.mark.parametrize(
    ("grid", "options", "departure"),
    [
        ([2, 2, 2, 2], [], None),
        ([1, 1, 1, 16], [], "the grid 1x1x1x16 sends less than 2x2x2x2"),
        ([2, 2, 2, 2], ["--batch-time", "0.0001"], "its batches are shorter than 0.7 s"),
        ([2, 2, 2, 2], ["--batches=3"], "it has fewer than 7 batches"),
    ],
)
def test_a_score_that_breaks_the_rules_is_marked_with_the_reason(grid, options, departure):
    document = on_ranks(read_json(WEAK), grid)
    document["system"]["command_line"] += options
    for result in document["results"]:
        result.update(time_us_min=result["time_us"], time_us_max=result["time_us"])
    verdict = report(f"accept --from {store(document)}")
    assert (verdict["suite"]["conforming"], verdict["suite"]["departures"]) == (
        not departure,
        [departure] * bool(departure),
    )
    assert not departure or f"not conforming: {departure}" in verdict["summary"][0]


def test_solves_are_compared_on_one_ensemble_whatever_their_method():
    solve = f"solve --lattice 4x4x4x4 --kappa 0.1 --seed {SEED} --gauge"
    run(f"{solve} weak --solver cg --batches 3 --json cg.json")
    run(f"{solve} weak --json auto.json")
    run(f"{solve} unit --json unit.json")
    run(f"{solve} weak --max-iterations 2 --json failed.json", status=1)
    cg, auto = read_json("cg.json"), read_json("auto.json")
    assert cg["time_s_min"] <= cg["time_s"] <= cg["time_s_max"] and cg["scatter"] > 0
    assert 2 * cg["iterations"] <= cg["reductions"] < 2 * cg["iterations"] + 40
    (result,) = report("compare cg.json auto.json")["results"]
    assert result["baseline_ratio"] == pytest.approx(cg["time_s"] / auto["time_s"])
    assert "solver: cg -> bicgstab" in run("compare cg.json auto.json").out
    assert "one batch" in run("compare cg.json auto.json --fail-below 1e-9", status=1).err
    assert "another ensemble" in run("compare cg.json unit.json", status=2).err
    assert "did not converge" in run("compare cg.json failed.json", status=1).err
    assert "a result of solve" in run(f"compare cg.json {WEAK}", status=2).err


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_rehearsal_has_every_part_and_its_file_gets_the_same_verdict(ranks, monkeypatch):
    for name, value in {"NCCL_ALGO": "Ring", "NCCL_API_TOKEN": "private", "PBS_JOBID": "17"}.items():
        monkeypatch.setenv(name, value)
    run(f"{REHEARSAL} --json r.json", ranks, status=None)
    document = read_json("r.json")
    assert document["verify"]["verified"] and len({one["operator"] for one in document["verify"]["results"]}) >= 11
    assert [one["verified"] for one in document["results"]] == [True] * 9 and document["burn_in"]["complete"]
    assert len(document.get("links", [])) == (3 if ranks == 3 else 0)
    assert (document["suite"]["complete"], document["suite"]["conforming"]) == (True, False)
    assert "its lattices are not the suite's" in document["suite"]["departures"]
    assert all(own["cpus"] and own["numa"] >= 0 for own in document["ranks"]) and len(document["ranks"]) == ranks
    assert all(len(shape) == 6 for shape in document["launch_shapes"].values()) and document["launch_shapes"]
    assert (document["system"]["settings"]["NCCL_ALGO"], document["system"]["job"]["PBS_JOBID"]) == ("Ring", "17")
    assert "private" not in json.dumps(document)
    again = report("accept --from r.json", status=0 if document["passed"] else 1)
    assert again["reasons"] == document["reasons"]
    del document["verify"]
    assert "lacks a part of accept" in run(f"accept --from {store(document)}", status=1).err


def test_a_gate_times_a_case_thrice_that_is_below_its_bound_and_the_median_counts():
    case = {"operator": "wilson", "form": "hop", "precision": "double", "reconstruct": 18, "lattice": [4, 4, 4, 4]}
    bench = f"bench --lattice 4x4x4x4 {ONE_BATCH} --baseline {store({'results': [case | {'time_us': 1e-6}]})}"
    document = report(f"{bench} --fail-below 0.5", status=1)
    (result,), times = document["results"], sorted(timing["time_us"] for timing in document["timings"])
    assert result["timings"] == len(times) == 3 and result["time_us"] == times[1]
    assert "timings" not in report(bench)["results"][0]


def test_accept_refuses_bad_input_before_it_runs():
    assert "--from runs nothing" in run(f"accept --from {WEAK} --duration 5", status=2).err
    outcome = run(f"{REHEARSAL} --baseline {WEAK}", status=2)
    assert "no case like" in outcome.err and outcome.out == ""
    later = read_json(WEAK)
    later["suite"]["version"] = 2
    assert "version 2" in run(f"accept --from {store(later)}", status=2).err
    assert len(report("accept --dry-run --ranks 127")["results"]) == 9
