"""Measures how much faster one output is written when workers do the reading."""

import gzip
from pathlib import Path

from benchmarks.measuring import Bench, table
from benchmarks.workloads import SITE

_SHARDS = 20


def _index_of_shards(bench: Bench, count: int) -> Path:
    """Return an index of gzipped shards of `count` entries each. No URL comes twice."""
    folder = bench.work / f"distinct-shards-{count}"
    names = [f"{number}.xml.gz" for number in range(_SHARDS)]
    if not (index := folder / "index.xml").exists():
        folder.mkdir(exist_ok=True)
        for number, name in enumerate(names):
            with (
                bench.workload("plain", count).open() as plain,
                gzip.open(folder / name, "wt", 6) as shard,
            ):
                shard.writelines(line.replace("</loc>", f"-{number}</loc>") for line in plain)
        site = SITE.rstrip("/")
        lines = "".join(f"<sitemap><loc>{site}/{name}</loc></sitemap>\n" for name in names)
        xmlns = "http://www.sitemaps.org/schemas/sitemap/0.9"
        index.write_text(f'<sitemapindex xmlns="{xmlns}">\n{lines}</sitemapindex>')
    return index


def one_output(bench: Bench) -> None:
    count = max(1, bench.entries // 10)  # At the default size, each shard is a full sitemap.
    total, index = _SHARDS * count, _index_of_shards(bench, count)
    one_file = bench.workload("plain", total)
    rows: list[tuple[str, str, str, list[object]]] = [
        (f"{_SHARDS} gzipped shards to JSONL", "1.5x", "a.jsonl", [index]),
        (f"{_SHARDS} gzipped shards to XML shards", "1.4x", "sitemap.xml", [index]),
        ("the same with `--dedupe`", "1.25x", "sitemap.xml", [index, "--dedupe"]),
        ("one file to XML shards", "1.25x", "sitemap.xml", [one_file]),
        (f"{_SHARDS} gzipped shards to gzipped shards", "", "sitemap.xml.gz", [index]),
        ("one file to JSONL", "", "a.jsonl", [one_file]),
    ]
    lines = []
    for title, target, output, arguments in rows:
        jobs = [bench.convert(title, total, output, *arguments, "--jobs", n) for n in (1, 2)]
        one, two = bench.medians(jobs)
        times = [f"{one.seconds:.2f} s", f"{two.seconds:.2f} s"]
        lines.append([title, *times, f"{one.seconds / two.seconds:.2f}x", target])
    table([f"{total:,} entries", "--jobs 1", "--jobs 2", "speed-up", "target"], lines)
    print()
    _memory(bench, total)


def _memory(bench: Bench, count: int) -> None:
    """Show the peak memory where the run is slower than its worker, so that pieces must wait."""
    sizes = count // 2, count * 5
    jobs = [
        bench.convert(
            "", size, "sitemap.xml", bench.workload("plain", size), "--jobs", 2, "--dedupe"
        )
        for size in sizes
    ]
    row = [f"{figure.megabytes:.0f} MB" for figure in bench.medians(jobs, 1)]
    title = "one file with `--dedupe` and `--jobs 2`"
    table(["largest process", *(f"{size:,}" for size in sizes)], [[title, *row]])
