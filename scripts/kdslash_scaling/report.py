"""Writes the CSV, the page and the charts for a study, for results of `bench` and `comms --links`, or several."""

import os
import shlex
from collections import Counter
from dataclasses import replace
from pathlib import Path

from . import InputError, charts, links, page, sections, verdict
from .bench import Bench, parse_bench, read_bench, reading, size_text
from .files import check_distinct, read_json, write_csv, write_text
from .model import Prediction
from .network import Networks
from .rows import Row, bench_rows, case_record, record, study_rows
from .sections import Figures
from .study import PLAN, State, command, load_study

ROOFLINE_CAPTION = (
    "The roof is the copy bandwidth measured in the same run. Bytes are counted by convention, which charges 72 reals "
    "for a clover term that is stored in 56, so a clover operator can pass the roof on any lattice. "
    "Any operator can pass it on a lattice that fits in a cache."
)


def _model_records(predictions: dict[str, list[Prediction]]) -> list[dict[str, object]]:
    return [
        {**case_record(p.case), **vars(p.network), "model_time_us": p.time_us, "model_efficiency": p.efficiency}
        for group in predictions.values()
        for p in group
    ]


def _remove_model(path: Path) -> None:
    """Removes the predictions of an earlier report, and no other file of that name."""
    if path.is_file() and os.access(path, os.R_OK | os.W_OK):
        header = path.read_bytes().partition(b"\n")[0].strip()
        if header.startswith(b"ranks,") and header.endswith(b",model_efficiency"):
            path.unlink()


def report_study(folder: Path, networks: Networks) -> Path:
    study = load_study(folder)
    outputs = [folder / name for name in ("scaling.csv", "model.csv", "report.html")]
    check_distinct(study.inputs(), outputs)
    rows = study_rows(study)
    states = {row.name: row.state for row in rows}
    counts = ", ".join(
        f"{count} {'finished' if state is State.DONE else state.value}"
        for state, count in Counter(states.values()).items()
    )
    summary = f"Points in {folder}: {counts}."
    figures = Figures()
    predictions, declined = sections.predictions(study.mode, rows, networks, study.model_grids)
    parts = [
        page.element("pre", shlex.join(command(study.binary, study.options))),
        page.warning(summary) if State.FAILED in states.values() else page.element("p", summary),
        *sections.warnings(rows),
        sections.table(rows),
        *sections.scaling(figures, rows),
        *sections.sizes(figures, rows),
        *sections.ranks(figures, rows),
        *sections.phases(figures, rows),
        *sections.model(figures, study.mode, predictions, declined, networks.origin),
    ]
    for point in study.points:
        if states[point.name] is State.FAILED:
            parts += [page.element("h2", f"End of {point.name}.log"), page.element("pre", study.log_tail(point))]
    parts.append(sections.provenance(rows))

    write_csv(folder / "scaling.csv", [record(row) for row in rows])
    if predictions:
        write_csv(folder / "model.csv", _model_records(predictions))
    else:
        _remove_model(folder / "model.csv")
    figures.save(folder / "charts", study.inputs())
    write_text(folder / "report.html", page.document(f"{study.mode.capitalize()} scaling of kdslash", parts))
    return folder / "report.html"


def _has_speedups(rows: list[Row]) -> bool:
    return any(row.result and row.result.speedup for row in rows)


def _read_result(file: Path) -> Bench | links.Links:
    with reading(file):
        document = read_json(file)
        if "links" not in document:
            return parse_bench(document)
    with reading(file, "comms --links"):
        return links.parse_links(document)


def report_benches(files: list[Path], csv: Path, html: Path, chart_folder: Path, networks: Networks) -> Path:
    check_distinct(files, [csv, html])
    figures = Figures()
    verdicts, parts, all_rows = [], [], []
    networks_by_file: dict[str, links.Links] = {}
    for file in files:
        bench = _read_result(file)
        parts.append(page.element("h2", f"{file.name}: {bench.system.get('device', '')}"))
        if isinstance(bench, links.Links):
            networks_by_file[file.name] = bench
            verdicts.append(verdict.of_links(file.name, bench))
            parts += sections.links(figures, bench)
            continue
        rows = bench_rows(file.name, bench)
        verdicts.append(verdict.of_bench(file.name, bench))
        parts += [*sections.warnings(rows), *sections.burn_in(figures, bench)]
        if _has_speedups(rows):
            parts.append(figures.add(charts.speedups(rows), "Speed-up", "Above 1 is faster than the baseline."))
        parts.append(figures.add(charts.roofline_fractions(rows), "Fraction of the roofline", ROOFLINE_CAPTION))
        if any(row.result for row in rows):
            parts.append(figures.add(charts.roofline(bench), "Roofline", "One point for each verified case."))
        parts += [*sections.sizes(figures, rows), *sections.ranks(figures, rows), sections.table(rows)]
        parts += sections.phases(figures, rows)
        if any(row.result and row.result.halo for row in rows):
            parts += sections.model(figures, "weak", *sections.predictions("weak", rows, networks), networks.origin)
        all_rows += rows
    link_records = [links.record(name, link) for name, network in networks_by_file.items() for link in network.links]
    write_csv(csv, [record(row) for row in all_rows] or link_records)
    figures.save(chart_folder, files)
    write_text(
        html, page.document("kdslash benchmark", [*verdicts, *parts, sections.provenance(all_rows, networks_by_file)])
    )
    return html


def report(path: Path, networks: Networks) -> Path:
    """Returns the page's path."""
    if (path / PLAN).exists():
        return report_study(path, networks)
    if not path.is_dir():
        stem = path.name.removesuffix(".json")
        csv, html, chart_folder = (path.with_name(stem + ending) for ending in (".csv", ".html", "-charts"))
        return report_benches([path], csv, html, chart_folder, networks)
    if files := sorted(path.glob("*.json")):
        return report_benches(files, path / "scaling.csv", path / "report.html", path / "charts", networks)
    raise InputError(f"{path} holds neither a study nor the JSON of `kdslash bench`")


def overlay(paths: list[Path], folder: Path) -> Path:
    """Studies share their curves' axes, and single results their bars'."""
    if (folder / PLAN).exists():
        raise InputError(f"--out {folder} holds a study, whose report would be lost; give another")
    inputs = [file for path in paths for file in (load_study(path).inputs() if path.is_dir() else [path])]
    check_distinct([], paths)
    check_distinct(inputs, [folder / "overlay.csv", folder / "overlay.html"])
    unique = len({path.name for path in paths}) == len(paths)
    studies, benches, verdicts = [], [], []
    for path in paths:
        label = path.name if unique and path.name else str(path)
        if path.is_dir():
            rows = study_rows(load_study(path))
            studies += [replace(row, name=f"{label}/{row.name}", series=f"{label}: {row.series}") for row in rows]
        else:
            bench = read_bench(path)
            verdicts.append(verdict.of_bench(label, bench))
            benches += [
                replace(row, series=f"{row.case.label}, {size_text(row.case.local)}")
                for row in bench_rows(label, bench)
            ]
    figures = Figures()
    rows = studies + benches
    parts = [*verdicts, *sections.warnings(rows), *sections.scaling(figures, studies)]
    if benches:
        parts.append(figures.add(charts.rates(benches), "Rates", "Bars run from the slowest batch to the fastest."))
    parts += [*sections.sizes(figures, benches), sections.table(rows, with_runs=True), sections.provenance(rows)]
    folder.mkdir(parents=True, exist_ok=True)
    write_csv(folder / "overlay.csv", [record(row) for row in rows])
    figures.save(folder / "overlay-charts", inputs)
    write_text(folder / "overlay.html", page.document("kdslash results compared", parts))
    return folder / "overlay.html"


def save_speedups(file: Path, svg: Path) -> Path:
    rows = bench_rows(file.name, read_bench(file))
    if not _has_speedups(rows):
        raise InputError(f"{file} has no speed-ups; run `kdslash bench` with --baseline")
    if svg.suffix.lower() != ".svg":
        raise InputError(f"--speedup-svg {svg}: the name must end in .svg")
    check_distinct([file], [svg])
    write_text(svg, charts.speedups(rows).svg)
    return svg
