"""Measures how much faster one output is written when workers read the files of an index."""

import gzip
import shutil

from benchmarks.measuring import Bench, table
from benchmarks.workloads import SITE

_SHARDS = 20


def one_output(bench: Bench) -> None:
    count = max(1, bench.entries // 10)  # At the default size, each shard is a full sitemap.
    folder = bench.work / f"shards-{count}"
    folder.mkdir(exist_ok=True)
    names = [f"{number}.xml.gz" for number in range(_SHARDS)]
    with (
        bench.workload("plain", count).open("rb") as plain,
        gzip.open(folder / names[0], "wb") as first,
    ):
        shutil.copyfileobj(plain, first)
    for name in names[1:]:
        shutil.copy(folder / names[0], folder / name)
    lines = "".join(f"<sitemap><loc>{SITE.rstrip('/')}/{name}</loc></sitemap>\n" for name in names)
    (index := folder / "index.xml").write_text(
        f'<sitemapindex xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n{lines}</sitemapindex>'
    )
    choices = {"--jobs 1": ["--jobs", 1], "--jobs 2": ["--jobs", 2], "no --jobs": []}
    jobs = [
        bench.convert(name, _SHARDS * count, "a.jsonl", index, *options)
        for name, options in choices.items()
    ]
    figures = bench.medians(jobs)
    rows = [
        [
            job.name,
            f"{seconds:.2f} s",
            f"{figures[0].seconds / seconds:.2f}x",
            f"{megabytes:.0f} MB",
        ]
        for job, (seconds, megabytes) in zip(jobs, figures, strict=True)
    ]
    title = f"{_SHARDS} gzipped shards of {count:,} entries to JSONL"
    table([title, "time", "speed-up (target 1.5x)", "largest process"], rows)
