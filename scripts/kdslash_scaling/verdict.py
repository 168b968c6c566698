"""What a report opens with: the score, whether the machine passed, and what casts doubt on that."""

import statistics

from . import page
from .bench import Bench, failed_rank_names, rank_name, shared_hardware
from .links import Links
from .text import listed

MOST_NAMED = 5
MOST_DRIFT = 0.1
LEAST_SPEEDUP = 0.9
UNITS = {"standard": "GFlop/s", "weak": "GFlop/s a rank", "solvers": "thousand sites solved a second"}


def _box(label: str, figure: str, failures: list[str], doubts: list[str], passed: str) -> str:
    if failures:
        return page.verdict("fail", f"FAIL: {label}", figure, failures + doubts)
    if doubts:
        return page.verdict("doubt", f"CORRECT, BUT LOOK: {label}", figure, doubts)
    return page.verdict("pass", f"PASS: {label}", figure, [passed])


def _score(bench: Bench) -> str:
    if not all(result.verified for result in bench.results):
        return "No score"
    count = len(bench.results)
    if score := bench.score:
        kind = "Score" if score.complete else "Partial score"
        return f"{kind} of the {score.suite} suite: {score.value:,.1f} {UNITS.get(score.suite, '')}"
    rate = statistics.geometric_mean(result.gflops for result in bench.results)
    return f"{rate:,.1f} GFlop/s" + (f", the geometric mean of {count} cases" if count > 1 else "")


def _doubts(bench: Bench) -> list[str]:
    results, burn_in = bench.results, bench.burn_in
    slow = [
        rank_name(*own) for own in sorted({(own.rank, own.host) for result in results for own in result.slow_ranks})
    ]
    behind = [result.speedup for result in results if result.speedup and result.speedup < LEAST_SPEEDUP]
    noisy = sum(result.noisy for result in results)
    faults = [cause for cause in bench.throttling if cause != "power"]
    shares = shared_hardware(bench.system, results[0].case.ranks, None)
    doubts: dict[str, object] = {
        f"Slow: {listed(slow, MOST_NAMED)}.": slow,
        f"{len(behind)} cases are behind the baseline, down to {min(behind, default=0):.2f} of its speed.": behind,
        f"{bench.missing_cases} cases of the baseline were not run.": bench.missing_cases,
        "The run was cut short, so some of its cases are missing.": not bench.complete and not burn_in,
        f"GPUs were throttled by {' and '.join(faults)}.": faults,
        f"The times of {noisy} cases scatter too widely.": noisy,
        f"The ranks share {shares}.": shares,
        f"The node's {bench.system.get('unused_gpu')} GPU went unused by this CPU build.": "unused_gpu" in bench.system,
    }
    if burn_in:
        doubts[f"A case slowed by {burn_in.drift:.0%} during the burn-in."] = burn_in.drift > MOST_DRIFT
        doubts["The burn-in was cut short."] = not burn_in.complete and not burn_in.failed_round
    return [text for text, holds in doubts.items() if holds]


def of_bench(label: str, bench: Bench) -> str:
    failures = []
    if wrong := [result for result in bench.results if not result.verified]:
        ranks = failed_rank_names(wrong)
        where = f", at {listed(ranks, MOST_NAMED)}" if ranks else ""
        when = f" in round {bench.burn_in.failed_round}" if bench.burn_in and bench.burn_in.failed_round else ""
        failures = [f"{len(wrong)} of {len(bench.results)} cases failed their check{when}{where}."]
    passed = "Every case passed its check, and no rank is slow."
    if ratios := [result.speedup for result in bench.results if result.speedup]:
        passed += f" The speed is {statistics.geometric_mean(ratios):.2f} times the baseline's."
    return _box(label, _score(bench), failures, _doubts(bench), passed)


def of_links(label: str, network: Links) -> str:
    slow = [link for link in sorted(network.links, key=lambda link: link.relative) if link.slow]
    # The many links of a slow host would hide those that have a fault of their own.
    unexplained = [link.name for link in slow if set(network.slow_hosts).isdisjoint(link.hosts)]
    wrong = [link.name for link in network.links if not link.verified]
    failures = [f"Wrong data arrived between {listed(wrong, MOST_NAMED, '; ')}."] if wrong else []
    doubts = [f"Slow to most other hosts: {listed(network.slow_hosts, MOST_NAMED)}."] if network.slow_hosts else []
    doubts += [f"Slow: {listed(unexplained, MOST_NAMED, '; ')}."] if unexplained else []
    doubts += ["A single link has no other to be compared with."] if len(network.links) == 1 else []
    figure = f"{len(slow)} of {len(network.links):,} links are slow"
    return _box(label, figure, failures, doubts, "No link falls behind others of its kind.")
