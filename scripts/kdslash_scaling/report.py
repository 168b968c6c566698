"""Writes the CSV, the page and the charts for a study, for results of `bench` and `comms --links`, or several."""

import re
import shlex
from collections import Counter
from dataclasses import replace
from pathlib import Path

from . import InputError, charts, links, page, sections, verdict
from .bench import Bench, parse_bench, read_bench, reading, size_text
from .files import check_distinct, is_replaceable, read_json, write_bytes, write_csv, write_text
from .model import Prediction
from .network import Networks
from .rows import bench_rows, case_record, record, study_rows
from .sections import Part
from .study import PLAN, State, command, load_study


def _save_charts(drawn: list[charts.Chart], folder: Path, inputs: list[Path]) -> None:
    """Replaces the charts of an earlier report."""
    files: dict[Path, bytes] = {}
    for number, chart in enumerate(drawn, 1):
        stem = f"kdslash-{number:02}-{chart.name.lower().replace(' ', '-')}"
        files |= {folder / f"{stem}.svg": chart.svg.encode(), folder / f"{stem}.png": chart.png}
    check_distinct(inputs, list(files))
    folder.mkdir(exist_ok=True)
    for file, data in files.items():
        write_bytes(file, data)
    for file in set(folder.iterdir()).difference(files):
        if re.fullmatch(r"kdslash-\d\d+-[a-z-]+\.(svg|png)", file.name) and is_replaceable(file):
            file.unlink()


def _write_page(html: Path, title: str, parts: list[Part], chart_folder: Path, inputs: list[Path]) -> Path:
    _save_charts([part for part in parts if isinstance(part, charts.Chart)], chart_folder, inputs)
    body = [part if isinstance(part, str) else page.figure(part.svg, part.name, part.caption) for part in parts if part]
    write_text(html, page.document(title, body))
    return html


def _model_records(predictions: dict[str, list[Prediction]]) -> list[dict[str, object]]:
    return [
        {**case_record(p.case), **vars(p.network), "model_time_us": p.time_us, "model_efficiency": p.efficiency}
        for group in predictions.values()
        for p in group
    ]


def _remove_model(path: Path) -> None:
    """Removes the predictions of an earlier report, and no other file of that name."""
    if is_replaceable(path):
        header = path.read_bytes().partition(b"\n")[0].strip()
        if header.startswith(b"ranks,") and header.endswith(b",model_efficiency"):
            path.unlink()


def report_study(folder: Path, networks: Networks) -> Path:
    study = load_study(folder)
    csv, model_csv, html = folder / "scaling.csv", folder / "model.csv", folder / "report.html"
    check_distinct(study.inputs(), [csv, model_csv, html])
    rows = study_rows(study)
    states = {row.name: row.state for row in rows}
    counts = ", ".join(
        f"{count} {'finished' if state is State.DONE else state.value}"
        for state, count in Counter(states.values()).items()
    )
    summary = f"Points in {folder}: {counts}."
    predictions, declined = sections.predictions(study.mode, rows, networks, study.model_grids)
    parts: list[Part] = [
        page.element("pre", shlex.join(command(study.binary, study.options))),
        page.warning(summary) if State.FAILED in states.values() else page.element("p", summary),
        *sections.warnings(rows),
        sections.table(rows),
        *sections.scaling(rows),
        charts.sizes(rows),
        charts.ranks(rows),
        charts.phases(rows),
        *sections.model(study.mode, predictions, declined, networks.origin),
    ]
    for point in study.points:
        if states[point.name] is State.FAILED:
            parts += [page.element("h2", f"End of {point.name}.log"), page.element("pre", study.log_tail(point))]
    parts.append(sections.provenance(rows))

    write_csv(csv, [record(row) for row in rows])
    if predictions:
        write_csv(model_csv, _model_records(predictions))
    else:
        _remove_model(model_csv)
    return _write_page(html, f"{study.mode.capitalize()} scaling of kdslash", parts, folder / "charts", study.inputs())


def _read_result(file: Path) -> Bench | links.Links:
    with reading(file):
        document = read_json(file)
        if "links" not in document:
            return parse_bench(document)
    with reading(file, "comms --links"):
        return links.parse_links(document)


def report_benches(files: list[Path], csv: Path, html: Path, chart_folder: Path, networks: Networks) -> Path:
    check_distinct(files, [csv, html])
    verdicts, all_rows = [], []
    parts: list[Part] = []
    networks_by_file: dict[str, links.Links] = {}
    for file in files:
        bench = _read_result(file)
        parts.append(page.element("h2", f"{file.name}: {bench.system.get('device', '')}"))
        if isinstance(bench, links.Links):
            networks_by_file[file.name] = bench
            verdicts.append(verdict.of_links(file.name, bench))
            parts += sections.links(bench)
            continue
        rows = bench_rows(file.name, bench)
        verdicts.append(verdict.of_bench(file.name, bench))
        parts += [*sections.warnings(rows), charts.burn_in(bench.burn_in) if bench.burn_in else None]
        parts += [charts.speedups(rows), charts.roofline_fractions(rows), charts.roofline(bench)]
        parts += [charts.sizes(rows), charts.ranks(rows), sections.table(rows)]
        if phases := charts.phases(rows):
            parts += [phases, *sections.model("weak", *sections.predictions("weak", rows, networks), networks.origin)]
        all_rows += rows
    link_records = [links.record(name, link) for name, network in networks_by_file.items() for link in network.links]
    write_csv(csv, [record(row) for row in all_rows] or link_records)
    parts.append(sections.provenance(all_rows, networks_by_file))
    return _write_page(html, "kdslash benchmark", [*verdicts, *parts], chart_folder, files)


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
    csv, html = folder / "overlay.csv", folder / "overlay.html"
    check_distinct(inputs, [csv, html])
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
    rows = studies + benches
    parts: list[Part] = [*verdicts, *sections.warnings(rows), *sections.scaling(studies)]
    if benches:
        parts += [charts.rates(benches), charts.sizes(benches)]
    parts += [sections.table(rows, with_runs=True), sections.provenance(rows)]
    folder.mkdir(parents=True, exist_ok=True)
    write_csv(csv, [record(row) for row in rows])
    return _write_page(html, "kdslash results compared", parts, folder / "overlay-charts", inputs)


def save_speedups(file: Path, svg: Path) -> Path:
    chart = charts.speedups(bench_rows(file.name, read_bench(file)))
    if not chart:
        raise InputError(f"{file} has no speed-ups; run `kdslash bench` with --baseline")
    if svg.suffix.lower() != ".svg":
        raise InputError(f"--speedup-svg {svg}: the name must end in .svg")
    check_distinct([file], [svg])
    write_text(svg, chart.svg)
    return svg
