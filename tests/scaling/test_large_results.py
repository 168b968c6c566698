"""Results of a whole machine."""

import json
import random

from support import Page, read_csv, run_study, write_program
from test_report import entry, write_bench

RANKS = 100_000


def test_a_result_of_100000_ranks_counts_as_done_and_makes_a_small_page(tmp_path):
    """It has two cases. The weak suite has nine, which would only make the test slower."""
    folder = tmp_path / "study"
    launcher = write_program(tmp_path / "launcher", f"touch {tmp_path}/started")
    study = (folder, "weak", RANKS, "--mpirun", launcher)
    bench = ["--local-lattice", "4x4x4x4", "--precision", "double,single"]
    assert run_study(*study, "--dry-run", bench=bench) == 0
    generator = random.Random(1)
    device = {"device": "NVIDIA H100 80GB HBM3", "device_id": "cbfe9f33-8389-f1e9-185e-5335820525c9"}
    ranks = [{"rank": r, "host": f"n{r // 4}", "time_us": generator.uniform(90, 95), **device} for r in range(RANKS)]
    slow = range(1, RANKS, 3)
    for rank in slow:
        ranks[rank]["time_us"] = 400 if rank == 77_776 else 150
    (point,) = json.loads((folder / "study.plan").read_text())["points"]
    results = [entry(RANKS) | case | {"ranks": ranks, "slow_ranks": list(slow)} for case in point["cases"]]
    result = folder / f"ranks-{RANKS}.json"
    write_bench(result, results, hosts=RANKS // 4)
    before = result.read_bytes()
    assert len(before) > 28e6

    assert run_study(*study, bench=bench) == 0
    assert result.read_bytes() == before and not (tmp_path / "started").exists()
    rows = read_csv(folder / "scaling.csv")
    assert [(row["status"], row["gflops"], row["efficiency"]) for row in rows] == [("ok", "3000000.0", "1.0")] * 2
    assert rows[0]["slow_ranks"].startswith("1 4 7 ") and rows[0]["slow_ranks"].endswith(" 2998 and 32333 more")
    assert "rank 77776 on n19444" in Page(folder / "report.html").charts["Ranks"]
    assert (folder / "report.html").stat().st_size < 500_000
