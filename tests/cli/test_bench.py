import json
import math
import statistics
from pathlib import Path
from typing import Any

import pytest

from harness import QUICK, outside_data, read_json, report, run

SMALL = f"--lattice 4x4x6x8 {QUICK}"


def identity(result: Any) -> tuple[Any, ...]:
    return tuple(result[key] for key in ("operator", "form", "precision", "reconstruct", "lattice", "ls", "rhs"))


def test_every_operator_and_form_is_verified_and_its_rates_follow_from_its_time() -> None:
    outcome = run(f"bench --operator all --form all --ls 4 --tune off {SMALL} --json b.json")
    document = read_json("b.json")
    results = document["results"]
    assert len(results) == 10 * 6 + 2 * 9 + 2
    assert outcome.out.count("PASS") == len(results)
    for result in results:
        assert result["verified"] is True
        assert result["error"] <= result["tolerance"] < 2e-12
        assert 0 < result["time_us_min"] <= result["time_us"] <= result["time_us_max"]
        assert (result["lattice"], result["grid"], result["dagger"]) == ([4, 4, 6, 8], [1, 1, 1, 1], False)
        sites = 768 / (2 if result["form"] in ("hop", "schur", "schur-sym") else 1)
        slices = result["ls"] * (2 if result["operator"].startswith("ndeg") else 1)
        assert result["gflops"] == pytest.approx(result["flops_per_site"] * sites * slices / result["time_us"] / 1e3)
        assert result["gb_s"] == pytest.approx(result["bytes"] / result["time_us"] / 1e3)
        assert result["roofline_fraction"] == pytest.approx(result["gb_s"] / document["bandwidth_gb_s"])
        assert (result["partition"], result["face_bytes"], result["exchanges"]) == ("", [0, 0, 0, 0], 0)
        assert "phases_us" not in result


def test_a_split_lattice_reports_its_halo_and_prints_one_table() -> None:
    options = "--form hop,schur --precision double,half --rhs 2 --dagger --grid 1x1x1x2 --partition x --tune off"
    outcome = run(f"bench {options} {SMALL} --json b.json", ranks=2)
    assert outcome.out.count("GFLOP/s") == 1
    results = read_json("b.json")["results"]
    assert [result["exchanges"] for result in results] == [1, 1, 2, 2]
    for result in results:
        half_spinor = 96 if result["precision"] == "double" else 28
        assert result["face_bytes"] == [2 * 48 * half_spinor, 0, 0, 2 * 48 * half_spinor]
        assert (result["verified"], result["dagger"], result["partition"], result["rhs"]) == (True, True, "xt", 2)
        assert set(result["phases_us"]) == {"pack", "exchange", "interior", "exterior"}
        assert min(result["phases_us"].values()) >= 0 < sum(result["phases_us"].values())


def test_each_transport_that_works_is_timed_and_named() -> None:
    outcome = run(f"bench {SMALL} --grid 1x1x1x2 --partition x --transport all --halo-precision half --json b.json", 2)
    results = {result["transport"]: result for result in read_json("b.json")["results"]}
    assert {"auto", "host"} <= set(results)
    assert ("peer" in results) == (read_json("b.json")["system"]["backend"] != "SYCL")
    for name in ("peer", "nccl", "device", "host"):
        assert (name in results) != (f"transport {name} cannot work" in outcome.err)
    for name, result in results.items():
        assert result["transports"][:3] == ["self" if name == "auto" else name, "none", "none"]
        assert (result["verified"], result["tolerance"], result["face_bytes"][3]) == (True, 1e-3, 48 * 28)
    if "nccl" not in results:
        assert "NCCL" in run(f"bench {SMALL} --transport host,nccl", ranks=2, status=2).err


def test_a_result_that_overflows_fails_its_check() -> None:
    outcome = run(f"bench --form full --precision double,single --kappa 3e38 {SMALL} --json b.json", status=1)
    assert [result["verified"] for result in read_json("b.json")["results"]] == [True, False]
    assert "FAIL" in outcome.out
    assert "1 of 2 cases" in outcome.err


def test_ratios_are_given_only_for_like_cases() -> None:
    case = {"operator": "wilson", "form": "hop", "reconstruct": 18, "lattice": [4, 4, 6, 8], "time_us": 50.0}
    unlike = [{"temporal_gauge": True}, {"dagger": True}, {"partition": "t"}, {"grid": [1, 1, 1, 2]}, {"rhs": 2}]
    cases = [case | {"precision": "double"}, case | {"precision": "single", "time_us": 20.0}]
    cases += [case | {"precision": "half"} | change for change in [*unlike, {"verified": False}]]
    Path("old.json").write_text(json.dumps({"device": "an abacus", "results": cases}))
    outcome = run(f"bench --precision all {SMALL} --baseline old.json --json new.json")
    document = read_json("new.json")
    double, single, half = document["results"]
    assert double["baseline_ratio"] == pytest.approx(50 / double["time_us"])
    assert single["baseline_ratio"] == pytest.approx(20 / single["time_us"])
    assert "baseline_ratio" not in half
    mean = math.sqrt(double["baseline_ratio"] * single["baseline_ratio"])
    assert document["baseline"]["geometric_mean"] == pytest.approx(mean)
    assert "an abacus" in outcome.err

    own = run(f"bench --temporal-gauge {SMALL} --baseline new.json --json -")
    assert json.loads(own.out)["results"][0]["verified"] is True
    assert "no case like these" in own.err
    assert "baseline's device" not in own.err


def test_a_baseline_with_a_grid_needs_no_partition() -> None:
    case = {"operator": "wilson", "form": "hop", "precision": "double", "reconstruct": 18, "lattice": [4, 4, 6, 8]}
    Path("old.json").write_text(json.dumps({"results": [case | {"grid": [1, 1, 1, 2], "time_us": 50.0}]}))
    document = report(f"bench --precision double {SMALL} --grid 1x1x1x2 --baseline old.json", ranks=2)
    assert document["results"][0]["baseline_time_us"] == 50


def test_the_score_is_the_geometric_mean_of_the_rates() -> None:
    document = report(f"bench --suite standard --operator staggered --precision single --tune off {QUICK}")
    assert [result["reconstruct"] for result in document["results"]] == [18, 12]
    mean = pytest.approx(statistics.geometric_mean(result["gflops"] for result in document["results"]))
    expected = {"name": "standard", "complete": False, "score": mean, "operator_scores": {"staggered": mean}}
    departures = ["it has 2 of 51 cases", "it has fewer than 7 batches", "its batches are shorter than 0.02 s"]
    assert document["suite"] == expected | {"version": 1, "conforming": False, "departures": departures}


def test_the_suite_has_the_cases_and_the_traffic_of_the_baseline() -> None:
    baseline = read_json(outside_data("baseline") / "quda-h100.json")["results"]
    suite = report("bench --suite standard --dry-run")["results"]
    assert [identity(result) for result in suite] == [identity(result) for result in baseline]
    for ours, theirs in zip(suite, baseline, strict=True):
        assert ours["bytes"] / 3e6 == pytest.approx(theirs["floor_us"], abs=0.051)


def test_flops_and_bytes_follow_the_conventions_on_a_lattice_beyond_32_bits() -> None:
    results = report("bench --dry-run --operator all --form all --ls 8 --lattice 192x192x192x384")["results"]
    flops: dict[str, list[float]] = {}
    for result in results:
        assert "time_us" not in result
        flops.setdefault(result["operator"], []).append(result["flops_per_site"])
    assert flops == {
        "wilson": [1320, 1368, 2688, 2688, 0, 0],
        "clover": [1320, 1920, 3792, 3792, 552, 552],
        "twisted-mass": [1320, 1416, 2784, 2784, 48, 48],
        "twisted-clover": [1320, 1920, 3792, 3792, 552, 552],
        "ndeg-twisted-mass": [1320, 1464, 2880, 2880, 96, 96],
        "ndeg-twisted-clover": [1320, 1968, 3888, 3888, 600, 600],
        "domain-wall": [1320, 1518, 2934, 2880, 0, 150, 96, 150, 96],
        "mobius": [1590, 1836, 3522, 3420, 270, 198, 96, 198, 96],
        "staggered": [570, 582, 1152, 1152, 0, 0],
        "improved-staggered": [1146, 1158, 2304, 2304, 0, 0],
        "covdev": [264, 264],
        "asqtad": [1146, 1158, 2304, 2304, 0, 0],
        "hisq": [1146, 1158, 2304, 2304, 0, 0],
    }
    volume = 192**3 * 384
    by_case = {(result["operator"], result["form"]): result for result in results}
    assert by_case["wilson", "hop"]["flops"] == 1320 * volume // 2
    assert by_case["clover", "full"]["bytes"] == 8 * (4 * 18 + 2 * 24 + 72) * volume
    assert by_case["mobius", "m5inv"]["bytes"] == 8 * 2 * 8 * 24 * volume
    assert by_case["covdev", "full"]["bytes"] == 8 * (18 + 2 * 24) * volume


def test_a_dry_run_plans_for_other_numbers_of_ranks() -> None:
    (weak,) = report("bench --dry-run --ranks 4096 --local-lattice 32,32,32,32")["results"]
    assert math.prod(weak["grid"]) == 4096
    assert weak["lattice"] == [32 * ranks for ranks in weak["grid"]]
    (strong,) = report("bench --dry-run --ranks 4 --lattice 4x4x8x8 --operator Improved_Staggered")["results"]
    assert (strong["grid"], strong["face_bytes"]) == ([1, 1, 2, 2], [0, 0, 3 * 32 * 48, 3 * 32 * 48])


def test_covdev_exchanges_whole_spinors_along_its_own_axis_alone() -> None:
    options = "bench --dry-run --lattice 4x4x4x4 --operator covdev --partition xt"
    (along,) = report(f"{options} --direction 7")["results"]
    (across,) = report(f"{options} --direction 1")["results"]
    assert (along["face_bytes"], along["exchanges"]) == ([0, 0, 0, 32 * 192], 1)
    assert (across["face_bytes"], across["exchanges"]) == ([0, 0, 0, 0], 0)


def test_json_survives_a_path_that_is_not_utf8() -> None:
    run("bench --dry-run --json 'odd \udcff.json'")
    assert read_json("odd \udcff.json")["system"]["command_line"][-1] == "odd \ufffd.json"


def test_tuning_keeps_its_cache_where_it_is_told(cache_folder: Path) -> None:
    run(f"bench {SMALL} --tune off")
    assert not cache_folder.exists()
    run(f"bench {SMALL} --tune on --tune-cache mine.json")
    assert read_json("mine.json")
    assert not cache_folder.exists()
    run(f"bench {SMALL} --tune on")
    assert read_json(cache_folder / "tuning.json")


def test_a_result_says_when_a_cpu_cannot_fill_its_vectors():
    widest = report("info")["system"]["vector_bytes"]
    outcome = run(f"bench --lattice 6x6x6x6 --precision double,single {QUICK} --json b.json")
    widths = [result.get("vector_bytes") for result in read_json("b.json")["results"]]
    assert widths == [None, 32 if widest == 64 else None]
    assert ("vectors of 256 bits and not 512" in outcome.out) == (widest == 64)
    assert "vector_bytes" not in report(f"bench --lattice 6x6x6x12 --precision single {QUICK}")["results"][0]
