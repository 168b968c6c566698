"""The charts."""

import io
import math
import statistics
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter, StrMethodFormatter

from .bench import PHASES, Bench, BurnIn, RankTime, Result, rank_name, size_text
from .links import Link
from .model import Prediction
from .rows import Row, by_series
from .study import State
from .text import visible

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000"]
MARKERS = "osD^vP<>"
PRECISIONS = {"double": COLOURS[0], "single": COLOURS[1], "half": COLOURS[2]}
GREY, RED = "#666666", "#B00020"
MOST_POINTS = 4096  # in a chart of ranks; more would make the page large and slow
RANK_GROUPS = 256
LONGEST_LABEL = 160

# A user's matplotlibrc could hand our labels to TeX.
matplotlib.rcdefaults()


@dataclass(frozen=True)
class Chart:
    svg: str
    png: bytes


def _text(text: str) -> str:
    """Any text as one line that Matplotlib shows as it is."""
    text = visible(text, keep="")
    if len(text) > LONGEST_LABEL:
        text = f"{text[: LONGEST_LABEL // 2]}…{text[-LONGEST_LABEL // 2 :]}"
    # It takes text between dollar signs for a formula, and hides a label that begins with an underscore.
    return " " * text.startswith("_") + text.replace("$", r"\$")


def _axes(title: str, xlabel: str, ylabel: str = "", height: float = 3.6) -> Axes:
    axes = Figure(figsize=(7, height)).add_subplot()
    axes.set_title(_text(title), loc="left", fontweight="bold", fontsize=11)
    axes.set(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    for side in ("top", "right"):
        axes.spines[side].set_visible(False)
    return axes


def _chart(axes: Axes) -> Chart:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9)
    text, image = io.StringIO(), io.BytesIO()
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "kdslash"}):
        # The SVG holds text, which the browser sets in its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        axes.figure.savefig(text, format="svg", bbox_inches="tight", metadata={"Date": None})
        axes.figure.savefig(image, format="png", bbox_inches="tight", dpi=150)
    return Chart(text.getvalue(), image.getvalue())


def _errors(points: list[tuple[float, Result]]) -> list[list[float]]:
    """For values that go as a rate: how far below and above each the slowest and the fastest batch lie."""
    return [
        [value * (1 - 1 / result.spread[1]) for value, result in points],
        [value * (1 / result.spread[0] - 1) for value, result in points],
    ]


def _curve(axes: Axes, xs: list[float], points: list[tuple[float, Result]], label: str, index: int) -> None:
    if points:
        axes.errorbar(
            xs, [value for value, _ in points], _errors(points), capsize=3, label=_text(label), **_style(index)
        )


def _rank_axes(title: str, ylabel: str, ranks: set[int]) -> Axes:
    axes = _axes(title, "ranks", ylabel)
    axes.set_xscale("log", base=2)
    axes.set_xticks(sorted(ranks), map(str, sorted(ranks)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlim(min(ranks) / 1.2, max(ranks) * 1.2)
    axes.grid(alpha=0.3)
    return axes


def _log_y(axes: Axes) -> None:
    axes.set_yscale("log")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axes.yaxis.set_minor_locator(NullLocator())
    low, high = axes.dataLim.intervaly
    axes.set_ylim(low / 1.6, high * 1.6)


def _efficiency_y(axes: Axes) -> None:
    axes.axhline(1, color=GREY, linestyle=":", label="ideal")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylim(0, max(1.1, 1.05 * axes.dataLim.ymax))


def _style(index: int) -> dict[str, str]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def _scaling_axes(title: str, ylabel: str, rows: list[Row], values: dict[int, float]) -> Axes:
    """One line a series through `values`, which is keyed by id(row). Points without a value are marked on the axis."""
    axes = _rank_axes(title, ylabel, {row.case.ranks for row in rows})
    for index, (series, group) in enumerate(by_series(rows).items()):
        done = [(values[id(row)], row.result) for row in group if row.result and id(row) in values]
        _curve(axes, [result.case.ranks for _, result in done], done, series, index)
    drawn = [row for row in rows if id(row) in values]
    if noisy := [(row.case.ranks, values[id(row)]) for row in drawn if row.result and row.result.noisy]:
        axes.scatter(*zip(*noisy, strict=True), s=110, marker="x", color=RED, zorder=3, label="noisy")
    for shares in sorted({row.shares for row in drawn if row.shares}):
        points = [(row.case.ranks, values[id(row)]) for row in drawn if row.shares == shares]
        axes.scatter(
            *zip(*points, strict=True), s=170, facecolors="none", edgecolors=RED, label=f"ranks share {shares}"
        )
    for ranks, row in {row.case.ranks: row for row in rows if id(row) not in values}.items():
        colour = GREY if row.state is State.PENDING else RED
        why = row.state.value
        if row.result:
            why = f"ranks share {row.shares}" if row.shares else f"other {row.unlike_base}"
        axes.axvline(ranks, color=colour, linewidth=1)
        axes.text(ranks, 0.04, why, color=colour, rotation=90, ha="right", transform=axes.get_xaxis_transform())
    return axes


def rate(rows: list[Row]) -> Chart:
    axes = _scaling_axes("Rate of all ranks", "GFlop/s", rows, {id(r): r.result.gflops for r in rows if r.result})
    for index, group in enumerate(by_series(rows).values()):
        first = next((row.result for row in group if row.result), None)
        if not first:
            continue
        ranks = [first.case.ranks, group[-1].case.ranks]
        ideal = [first.gflops * count / ranks[0] for count in ranks]
        axes.plot(ranks, ideal, color=GREY, linestyle=":", label=None if index else "ideal")
    _log_y(axes)
    return _chart(axes)


def efficiency(rows: list[Row]) -> Chart:
    axes = _scaling_axes("Parallel efficiency", "", rows, {id(row): row.efficiency for row in rows if row.efficiency})
    _efficiency_y(axes)
    return _chart(axes)


def model(predictions: dict[str, list[Prediction]], mode: str) -> Chart:
    network, *others = {group[0].network for group in predictions.values()}
    at = "each transport's network" if others else f"{network.latency_us:.3g} µs and {network.bandwidth_gb_s:.3g} GB/s"
    title = f"Model, not measured: {mode} scaling at {at}"
    axes = _rank_axes(title, "predicted efficiency", {p.case.ranks for group in predictions.values() for p in group})
    for index, (series, group) in enumerate(predictions.items()):
        ranks, values = [p.case.ranks for p in group], [p.efficiency for p in group]
        axes.plot(ranks, values, linestyle="--", markerfacecolor="white", label=_text(series), **_style(index))
    _efficiency_y(axes)
    return _chart(axes)


def _bar_axes(title: str, xlabel: str, labels: list[str]) -> Axes:
    axes = _axes(title, xlabel, height=1 + 0.26 * len(labels))
    axes.set_yticks(range(len(labels)), map(_text, labels), fontsize=9)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", alpha=0.3)
    return axes


def phases(rows: list[Row]) -> Chart:
    """Rows without phases are left out."""
    split = [(row, row.result.halo.phases_us) for row in rows if row.result and row.result.halo]
    labels = [
        f"{row.series}, {row.case.ranks} ranks" + (f" (share {row.shares})" if row.shares else "") for row, _ in split
    ]
    axes = _bar_axes("Phases, each timed alone", "share of their sum", labels)
    totals = [sum(times.values()) or 1 for _, times in split]
    left = [0.0] * len(split)
    for phase, colour in zip(PHASES, COLOURS, strict=False):
        widths = [times[phase] / total for (_, times), total in zip(split, totals, strict=True)]
        bars = axes.barh(range(len(split)), widths, left=left, color=colour, label=phase)
        left = [start + width for start, width in zip(left, widths, strict=True)]
    axes.bar_label(bars, [f"{total:,.0f} µs" for total in totals], padding=3, fontsize=8)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlim=(0, 1.15), xticks=[0, 0.25, 0.5, 0.75, 1])
    return _chart(axes)


def _ratio_axes(title: str, xlabel: str, bars: list[tuple[Row, float]], number: str, one: str) -> Axes:
    """One bar a row, coloured by precision, against a line at 1. A failed row says so in place of a bar."""
    axes = _bar_axes(title, xlabel, [row.series for row, _ in bars])
    for precision in dict.fromkeys(row.case.precision for row, _ in bars if row.result):
        places = [place for place, (row, _) in enumerate(bars) if row.result and row.case.precision == precision]
        values = [bars[place][1] for place in places]
        errors = _errors(
            [(value, result) for place, value in zip(places, values, strict=True) if (result := bars[place][0].result)]
        )
        drawn = axes.barh(
            places,
            values,
            xerr=errors,
            error_kw={"linewidth": 1},
            color=PRECISIONS.get(precision, GREY),
            label=_text(precision),
        )
        axes.bar_label(drawn, map(number.format, values), padding=3, fontsize=8)
    for place, (row, _) in enumerate(bars):
        if not row.result:
            axes.text(0, place, " failed", color=RED, va="center")
    axes.axvline(1, color=GREY, linestyle=":", label=one)
    axes.set_xlim(0, 1.12 * max(1, axes.dataLim.xmax))
    return axes


def roofline_fractions(rows: list[Row]) -> Chart:
    bars = [(row, row.result.roofline_fraction if row.result else 0) for row in rows]
    axes = _ratio_axes("Fraction of the roofline", "compulsory traffic over copy bandwidth", bars, "{:.0%}", "roofline")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return _chart(axes)


def speedups(rows: list[Row]) -> Chart:
    """Verified rows that the baseline lacks are left out."""
    ratios = [row.result.speedup for row in rows if row.result and row.result.speedup]
    bars = [(row, row.result.speedup or 0 if row.result else 0) for row in rows if not row.result or row.result.speedup]
    title = f"Speed-up over the baseline: geometric mean {statistics.geometric_mean(ratios):.2f}"
    return _chart(_ratio_axes(title, "baseline's time over measured time", bars, "{:.2f}", "baseline"))


def roofline(bench: Bench) -> Chart:
    axes = _axes("Roofline", "flops per byte of compulsory traffic", "GFlop/s")
    results = [result for result in bench.results if result.verified]
    for precision in dict.fromkeys(result.case.precision for result in results):
        points = [(r.gflops / r.gb_s, r.gflops) for r in results if r.case.precision == precision]
        axes.scatter(*zip(*points, strict=True), color=PRECISIONS.get(precision, GREY), label=_text(precision))
    ends = [axes.dataLim.xmin / 1.6, axes.dataLim.xmax * 1.6]
    roof = [end * bench.bandwidth_gb_s for end in ends]
    axes.plot(ends, roof, color=GREY, label=f"copy, {bench.bandwidth_gb_s:,.0f} GB/s")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.grid(alpha=0.3)
    _log_y(axes)
    return _chart(axes)


def sizes(rows: list[Row]) -> Chart:
    """One line for each run of a case at several sizes."""
    axes = _axes("Rate against local volume", "sites a rank", "GFlop/s a rank")
    several = len({row.name for row in rows}) > 1
    groups: dict[str, list[Result]] = {}
    for row in sorted(rows, key=lambda row: math.prod(row.case.local)):
        if row.result:
            groups.setdefault(f"{row.name}: " * several + row.case.label, []).append(row.result)
    for index, (label, group) in enumerate(groups.items()):
        points = [(result.gflops / result.case.ranks, result) for result in group]
        _curve(axes, [math.prod(result.case.local) for result in group], points, label, index)
    ticks = {math.prod(row.case.local): size_text(row.case.local) for row in rows}
    axes.set_xscale("log")
    axes.set_xticks(list(ticks), ticks.values())
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_ylim(bottom=0)
    axes.grid(alpha=0.3)
    return _chart(axes)


def _relative_times(results: list[Result]) -> Iterator[tuple[RankTime, float]]:
    """Each rank in each result, with its time over that of the result's median rank."""
    for result in results:
        median = statistics.median(own.time_us for own in result.ranks)
        yield from ((own, own.time_us / median) for own in result.ranks)


def _rank_chart(axes: Axes, results: list[Result]) -> Chart:
    """Names the slowest ranks."""
    slow: dict[tuple[int, str], float] = {}
    for own, time in _relative_times([result for result in results if result.slow_ranks]):
        if own.slow:
            slow[own.rank, own.host] = max(time, slow.get((own.rank, own.host), 0))
    for rank, host in sorted(slow, key=slow.__getitem__)[-8:]:
        place = {"xytext": (0, 6), "textcoords": "offset points", "ha": "center"}
        axes.annotate(_text(rank_name(rank, host)), (rank, slow[rank, host]), color=RED, fontsize=8, **place)
    axes.axhline(1.15, color=GREY, linestyle=":", label="slow above this")
    axes.xaxis.set_major_locator(MaxNLocator(nbins=8, integer=True))
    axes.margins(0.12)
    return _chart(axes)


def ranks(results: list[Result]) -> Chart:
    """A point for each rank in each result. Colours tell neighbouring hosts apart."""
    axes = _axes("Time by rank and host", "rank", "own time over the median rank's")
    hosts: dict[str, list[tuple[int, float]]] = {}
    for own, time in _relative_times(results):
        hosts.setdefault(own.host, []).append((own.rank, time))
    for index, colour in enumerate(COLOURS[: len(hosts)]):
        names = list(hosts)[index :: len(COLOURS)]
        label = _text(names[0]) if len(hosts) <= len(COLOURS) else None
        axes.scatter(
            *zip(*(point for name in names for point in hosts[name]), strict=True), s=18, color=colour, label=label
        )
    return _rank_chart(axes, results)


def rank_groups(results: list[Result]) -> Chart:
    """For many ranks: a bar over the times of each group of neighbours, so that one slow rank still stands out."""
    axes = _axes("Time by rank and host", "rank", "own time over the median rank's")
    size = math.ceil(len(results[0].ranks) / RANK_GROUPS)
    groups: dict[int, list[float]] = {}
    for own, time in _relative_times(results):
        groups.setdefault(own.rank // size, []).append(time)
    middles = [size * group + (size - 1) / 2 for group in groups]
    least, most = ([extreme(times) for times in groups.values()] for extreme in (min, max))
    axes.vlines(middles, least, most, color=COLOURS[0], capstyle="round", label=f"range of {size} rank(s)")
    return _rank_chart(axes, results)


def rates(rows: list[Row]) -> Chart:
    """A bar for each run of each case."""
    cases = list(dict.fromkeys(row.series for row in rows))
    runs = list(dict.fromkeys(row.name for row in rows))
    axes = _bar_axes("Rate of each run", "GFlop/s a rank", cases)
    axes.figure.set_figheight(1.2 + 0.18 * len(cases) * (len(runs) + 0.5))
    height = 0.85 / len(runs)
    for index, run in enumerate(runs):
        done = [(cases.index(row.series), row.result) for row in rows if row.name == run and row.result]
        points = [(result.gflops / result.case.ranks, result) for _, result in done]
        places = [place + height * (index - (len(runs) - 1) / 2) for place, _ in done]
        values = [value for value, _ in points]
        if done:
            axes.barh(places, values, height, xerr=_errors(points), color=_style(index)["color"], label=_text(run))
    return _chart(axes)


def burn_in(record: BurnIn) -> Chart:
    """A line for each case."""
    axes = _axes("Speed through the burn-in", "seconds", "speed over that of the first round")
    seconds = [elapsed for elapsed, _ in record.rounds]
    for times in zip(*(times for _, times in record.rounds), strict=False):
        axes.plot(seconds, [times[0] / time for time in times], color=COLOURS[0], linewidth=1, marker=".", alpha=0.7)
    if record.failed_round:
        axes.axvline(seconds[-1], color=RED, label=f"wrong result in round {record.failed_round}")
    _efficiency_y(axes)
    return _chart(axes)


def link_map(links: list[Link]) -> Chart:
    """A cell for each rank and axis, for the link to the next rank. With many ranks, the worst of a group."""
    ranks = 1 + max(max(link.ranks) for link in links)
    size = math.ceil(ranks / RANK_GROUPS)
    rows = list(dict.fromkeys(link.axis for link in links))
    cells = [[math.nan] * math.ceil(ranks / size) for _ in rows]
    for link in sorted(links, key=lambda link: -link.relative):
        cells[rows.index(link.axis)][link.ranks[0] // size] = link.relative
    axes = _axes("Link from each rank to the next", "rank", "along", height=1.6 + 0.45 * len(rows))
    extent = (-0.5, len(cells[0]) * size - 0.5, len(rows) - 0.5, -0.5)
    image = axes.imshow(cells, cmap="inferno", vmin=0, vmax=1.05, extent=extent, aspect="auto", interpolation="none")
    bar = axes.figure.colorbar(image, location="bottom", pad=0.3, shrink=0.6, format=PercentFormatter(1))
    bar.set_label("bandwidth over the usual one of its kind")
    if slow := [(link.ranks[0], rows.index(link.axis)) for link in links if link.slow]:
        axes.scatter(
            *zip(*slow, strict=True), s=110, facecolors="none", edgecolors=COLOURS[0], linewidths=2, label="slow"
        )
    axes.set_yticks(range(len(rows)), map(_text, rows))
    axes.xaxis.set_major_locator(MaxNLocator(nbins=8, integer=True))
    return _chart(axes)
