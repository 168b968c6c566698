"""Whatever a name or a log holds, it stays text in a valid page, chart and CSV."""

import os
import re

import pytest

from kdslash_scaling.cli import main
from support import Page, read_csv, svg_texts
from test_report import entry, report, write_bench, write_study

TEXT = "_\x00\x07\x1b\x7f\x85\udcff\ud800\ufffe\uffff $x^$ \\$ <&]]>-- 格子"
SHOWN = r"_\x00\x07\x1b\x7f\x85\udcff\ud800\ufffe\uffff $x^$ \$ <&]]>-- 格子"

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def assert_valid(folder):
    for file in folder.rglob("*"):
        if file.suffix in (".html", ".csv", ".svg"):
            assert not re.search("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]", file.read_bytes().decode())
        if file.suffix == ".svg":
            assert svg_texts(file.read_bytes())


def result_with(host, **changes):
    ranks = [{"rank": rank, "host": host, "time_us": 90 + rank * 200} for rank in range(2)]
    return entry(2, **changes) | {"ranks": ranks, "slow_ranks": [1]}


def test_any_host_device_and_label_is_spelled_out(tmp_path):
    write_bench(tmp_path / "run.json", [result_with(TEXT, operator=TEXT)], device=TEXT, **{TEXT: "a key"})
    (row,), page = report(tmp_path)
    assert_valid(tmp_path)
    assert (row["device"], row["operator"], row["note"]) == (SHOWN, SHOWN, f"slow: rank 1 on {SHOWN}")
    assert {SHOWN, f"rank 1 on {SHOWN}"} <= {text.strip() for text in page.charts["Ranks"]}
    assert f"run.json: {SHOWN}" in page.text


def test_a_label_is_one_line_of_bounded_length(tmp_path):
    write_bench(tmp_path / "run.json", [result_with("a\nb\t" + "c" * 50_000)])
    assert r"a\nb\t" + "c" * 74 + "…" + "c" * 80 in report(tmp_path)[1].charts["Ranks"]


def test_any_name_of_a_folder_and_any_log_is_spelled_out(tmp_path, capsys):
    folder = tmp_path / os.fsdecode(b"_\x01\xff$a$")
    write_study(folder, [1, 2])
    (folder / "ranks-0002.status").write_text("1")
    (folder / "ranks-0002.log").write_bytes(b"x" * 10**6 + b"\n\x1b[31m\x00\xff</pre>")
    assert "\\x1b[31m\\x00\ufffd</pre>" in report(folder)[1].text
    assert (folder / "report.html").stat().st_size < 200_000
    assert main(["report", str(folder), "--out", str(tmp_path / "both")]) == 0
    assert_valid(tmp_path)
    assert r" _\x01\udcff$a$: wilson hop single r12" in Page(tmp_path / "both/overlay.html").charts["Rate"]
    assert read_csv(tmp_path / "both/overlay.csv")[0]["run"] == r"_\x01\udcff$a$/ranks-0001"
    assert r"_\x01\udcff$a$/report.html" in capsys.readouterr().out
