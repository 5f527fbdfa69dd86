"""Measures what it costs a script to have its own code or its own rows in front of `write`."""

import statistics
from pathlib import Path

from benchmarks.measuring import Bench, Job, table

_SCRIPT = Path(__file__).with_name("importer_jobs.py")


def _cpu_seconds(bench: Bench, job: str, source: object, count: int) -> float:
    bench.medians([Job(job, [bench.python, _SCRIPT, job, source, bench.out / "a.xml"], count)], 1)
    return float(bench.log.read_text())


def own_code(bench: Bench) -> None:
    many, few = bench.entries, bench.entries // 5
    plain, rich = bench.workload("plain", many), bench.workload("rich", few)
    contests = [
        ("plain entries through a generator", plain, many, "generator", "write", 1.6),
        ("the same with hreflang links and images", rich, few, "generator", "write", 2),
        ("dicts, beside a loop that formats them", many, many, "write", "by-hand", 2.5),
    ]
    lines = []
    for title, source, count, job, rival, target in contests:
        rounds = [
            [_cpu_seconds(bench, each, source, count) for each in (job, rival)]
            for _ in range(bench.runs)
        ]
        ours, base = map(statistics.median, zip(*rounds, strict=True))
        figures = [f"{ours:.2f} s", f"{base:.2f} s", f"{ours / base:.2f}x", f"{target}x"]
        lines.append([title, f"{count:,}", *figures])
    table(["to XML", "entries", "CPU time", "beside", "ratio", "target"], lines)
