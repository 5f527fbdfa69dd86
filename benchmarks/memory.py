"""Peak memory and time against the size of the input."""

import math
import zipfile
from collections.abc import Callable

from benchmarks.measuring import Bench, Job, table
from benchmarks.speed import readers

_COLOURS = ("#0969da", "#bc4c00", "#8250df")


def _jobs(bench: Bench, count: int) -> list[Job]:
    plain, twins = bench.workload("plain", count), bench.workload("duplicates", count)
    convert = bench.convert
    jobs = [
        convert(f"read {suffix[1:]}", count, "a.jsonl", bench.workload("plain", count, suffix))
        for suffix in ".xml .txt .rss .atom .csv .tsv .jsonl .json .xml.gz .xml.zst".split()
    ]
    jobs += [
        convert(f"write {suffix[1:]}", count, f"a{suffix}", plain)
        for suffix in ".xml .xml.gz .txt .rss .atom .csv .tsv .json .html".split()
    ]
    moved = bench.workload("moved", count)
    diff = convert("diff", count // 5, "a.jsonl", "diff", plain, moved)
    return [
        *jobs,
        convert("--dedupe", count - count // 5, "a.jsonl", twins, "--dedupe"),
        convert("--sort lastmod", count, "a.jsonl", plain, "--sort", "lastmod"),
        convert("--split-by hash:1000", count, "a.xml.gz", plain, "--split-by", "hash:1000"),
        diff._replace(exit_code=3),
        convert("--apply", count, "a.jsonl", plain, "--apply", plain),
        Job("stats", [bench.ours, "stats", plain], None),
        Job("check", [bench.ours, "check", plain], None, 3),
    ]


def _table_jobs(bench: Bench, count: int) -> list[Job]:
    plain, convert = bench.workload("plain", count), bench.convert
    return [
        *(
            convert(f"read {suffix[1:]}", count, "a.jsonl", bench.workload("plain", count, suffix))
            for suffix in ".xlsx .ods .zip .parquet .llms".split()
        ),
        convert("write xlsx", count, "a.xlsx", plain),
        convert("write csv, flat", count, "a.csv", plain, "--flat"),
        convert("write parquet", count, "a.parquet", plain),
        convert("write llms", count, "llms.txt", plain),
    ]


def _xls_jobs(bench: Bench, count: int) -> list[Job]:
    return [bench.convert("read xls", count, "a.jsonl", bench.workload("plain", count, ".xls"))]


def at_two_sizes(bench: Bench) -> None:
    _compare(bench, _jobs, bench.entries)


def tables(bench: Bench) -> None:
    """A tenth of the size, since a sheet ends at a million rows, and one in xls at 65,536."""
    _compare(bench, _table_jobs, bench.entries // 10)
    print()
    _compare(bench, _xls_jobs, min(6_000, bench.entries // 10))


def workbook_limit(bench: Bench) -> None:
    """Sheets on either side of the limit on their unpacked size."""
    rows = []
    for count, is_read in ((950_000, True), (1_040_000, False)):
        path = bench.workload("crawl", count, ".crawl.xlsx")
        job = bench.convert("read xlsx", count * is_read, "a.jsonl", path)
        [figure] = bench.medians([job._replace(exit_code=int(not is_read))], runs=1)
        with zipfile.ZipFile(path) as archive:
            size = max(member.file_size for member in archive.infolist()) / 2**20
        outcome = ["read" if is_read else "refused", f"{figure.seconds:.1f} s"]
        rows.append([f"{count:,}", f"{size:.0f} MiB", *outcome, f"{figure.megabytes:.0f} MB"])
    table(["rows of 11 columns", "unpacked", "outcome", "time", "peak memory"], rows)


def _compare(bench: Bench, jobs: Callable[[Bench, int], list[Job]], small: int) -> None:
    large, rows = small * 10, []
    for pair in zip(jobs(bench, small), jobs(bench, large), strict=True):
        one, ten = bench.medians(pair, runs=1)
        rows.append(
            [
                f"`{pair[0].name}`" if pair[0].name.startswith("-") else pair[0].name,
                f"{one.megabytes:.0f} MB",
                f"{ten.megabytes:.0f} MB",
                f"{ten.megabytes / one.megabytes - 1:+.0%}",
                f"{one.seconds:.1f} s",
                f"{ten.seconds / one.seconds:.1f}x",
            ]
        )
    table(
        ["job", f"{small:,}", f"{large:,}", "growth", f"time for {small:,}", "time for ten times"],
        rows,
    )


def chart(bench: Bench) -> None:
    sizes = [bench.entries * tenths // 10 for tenths in (1, 4, 10, 20)]
    lines: dict[str, list[float]] = {}
    for size in sizes:
        jobs = readers(bench, size)
        for job, figure in zip(jobs, bench.medians(jobs, runs=1), strict=True):
            lines.setdefault(job.name, []).append(figure.megabytes)
    rows = [[name, *(f"{value:.0f} MB" for value in values)] for name, values in lines.items()]
    table(["XML to JSONL", *(f"{size:,}" for size in sizes)], rows)
    (bench.work / "memory.svg").write_text(_svg(sizes, lines), encoding="utf-8")


def _svg(sizes: list[int], lines: dict[str, list[float]]) -> str:
    step = 500 if max(map(max, lines.values())) > 500 else 100
    top = math.ceil(max(map(max, lines.values())) / step) * step

    def x(size: float) -> float:
        return round(70 + 400 * size / sizes[-1], 1)

    def y(megabytes: float) -> float:
        return round(290 - 250 * megabytes / top, 1)

    parts = [
        '<text x="70" y="22" font-weight="600">Peak memory in MB by entries, XML to JSONL</text>'
    ]
    for level in range(0, top + 1, step):
        parts.append(f'<path d="M70 {y(level)}H470" stroke="#d0d7de"/>')
        parts.append(f'<text x="62" y="{y(level) + 4}" text-anchor="end">{level:,}</text>')
    parts += [f'<text x="{x(size)}" y="310" text-anchor="middle">{size:,}</text>' for size in sizes]
    label_y = math.inf
    for (name, values), colour in zip(lines.items(), _COLOURS, strict=True):
        points = " ".join(
            f"{x(size)},{y(value)}" for size, value in zip(sizes, values, strict=True)
        )
        label_y = min(y(values[-1]) + 6, label_y - 16)
        parts.append(
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2.5"/>'
        )
        parts.append(
            f'<text x="478" y="{label_y}" fill="{colour}">{name}, {values[-1]:,.0f}</text>'
        )
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 325" font-family="sans-serif" '
        'font-size="13">\n<rect width="700" height="325" fill="#fff"/>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )
