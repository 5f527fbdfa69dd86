"""Wall time, as ratios within one run."""

import subprocess
from pathlib import Path

from benchmarks.measuring import PEERS, PROJECT, Bench, Figure, Job, table

_SHARDS = "sitemap.xml.gz"
_SITEMAP_JS_MOST = 50_000


def _xmllint(path: Path) -> Job:
    return Job("xmllint --stream --noout", ["xmllint", "--stream", "--noout", path], None)


def _row(job: Job, figure: Figure, base: Figure) -> list[str]:
    ratio = figure.seconds / base.seconds
    return [job.name, f"{figure.seconds:.2f} s", f"{ratio:.2f}x", f"{figure.megabytes:.0f} MB"]


def against_xmllint(bench: Bench) -> None:
    count = bench.entries
    plain, twins = bench.workload("plain", count), bench.workload("duplicates", count)
    rich = bench.workload("rich", count // 5)
    jsonl, csv = (bench.workload("plain", count, suffix) for suffix in (".jsonl", ".csv"))
    convert = bench.convert
    groups: list[tuple[Job, *tuple[tuple[Job, float], ...]]] = [
        (
            _xmllint(plain),
            (convert("plain XML to JSONL", count, "a.jsonl", plain), 2),
            (convert("plain XML to text", count, "a.txt", plain), 2),
            (convert("plain XML to CSV", count, "a.csv", plain), 3.5),
            (convert("JSONL to gzipped XML shards", count, _SHARDS, jsonl), 3.5),
            (convert("CSV to gzipped XML shards", count, _SHARDS, csv), 3.5),
            (convert("plain XML to gzipped XML shards", count, _SHARDS, plain), 3.5),
        ),
        (_xmllint(rich), (convert("rich XML to JSONL", count // 5, "a.jsonl", rich), 3)),
        (
            _xmllint(twins),
            (
                convert(
                    "20% duplicates, `--dedupe`", count - count // 5, "a.jsonl", twins, "--dedupe"
                ),
                5,
            ),
        ),
        (
            Job("python -c pass", [bench.python, "-c", "pass"], None),
            *(
                (
                    convert(
                        f"ten entries, {name} to JSONL",
                        10,
                        "a.jsonl",
                        bench.workload("plain", 10, suffix),
                    ),
                    12,
                )
                for name, suffix in (("XML", ".xml"), ("CSV", ".csv"))
            ),
        ),
    ]
    rows = []
    for base_job, *targets in groups:
        jobs = [job for job, _ in targets]
        runs = bench.runs * (6 if base_job.name.startswith("python") else 1)
        base, *figures = bench.medians([base_job, *jobs], runs)
        for (job, target), figure in zip(targets, figures, strict=True):
            against = f"{base_job.name.split()[0]} {base.seconds:.3f} s"
            rows.append([*_row(job, figure, base), against, f"{target}x"])
    table(["job", "time", "ratio", "peak memory", "against", "target"], rows)


def readers(bench: Bench, count: int) -> list[Job]:
    """Each tool's way from XML to JSONL."""
    plain, out = bench.workload("plain", count), bench.out / "a.jsonl"
    return [
        bench.convert("sitemap-convert", count, "a.jsonl", plain),
        Job("sitemapd", ["node", bench.work / "sitemapd_read.mjs", plain, out], count),
        Job("ultimate-sitemap-parser", [bench.python, PEERS / "usp_read.py", plain, out], count),
    ]


def against_peers(bench: Bench) -> None:
    count, few = bench.entries, min(bench.entries, _SITEMAP_JS_MOST)
    jsonl, small = bench.workload("plain", count, ".jsonl"), bench.workload("plain", few)
    sitemap_js = ["node", bench.work / "sitemap_js.mjs"]
    contests = {
        f"XML to JSONL, {count:,} entries": (count, readers(bench, count)),
        f"XML to JSONL, {few:,} entries": (
            few,
            [
                readers(bench, few)[0],
                Job("sitemap.js", [*sitemap_js, "read", small, bench.out], few),
            ],
        ),
        f"JSONL to gzipped XML shards, {count:,} entries": (
            count,
            [
                bench.convert("sitemap-convert", count, _SHARDS, jsonl),
                Job("sitemap.js", [*sitemap_js, "write", jsonl, bench.out], count),
                Job(
                    "xml-sitemap-writer",
                    [bench.python, PEERS / "xsw_write.py", jsonl, bench.out],
                    count,
                ),
            ],
        ),
    }
    rows = []
    for title, (size, jobs) in contests.items():
        base, *figures = bench.medians(
            [_xmllint(bench.workload("plain", size)), *jobs], min(bench.runs, 3)
        )
        for at, (job, figure) in enumerate(zip(jobs, figures, strict=True)):
            rows.append(["" if at else title, *_row(job, figure, base)])
    table(["job", "tool", "time", "ratio to xmllint", "peak memory"], rows)


def parallel_jobs(bench: Bench) -> None:
    files, count = 8, bench.entries // 2
    folder = bench.work / f"batch-{count}"
    folder.mkdir(exist_ok=True)
    for number in range(files):
        if not (path := folder / f"{number}.xml").exists():
            path.write_bytes(bench.workload("plain", count).read_bytes())
    jobs = [
        Job(f"--jobs {n}", [bench.ours, folder, "--out-dir", bench.out, "--jobs", n], files * count)
        for n in (1, 2)
    ]
    one, two = bench.medians(jobs)
    row = [f"{one.seconds:.2f} s", f"{two.seconds:.2f} s", f"{one.seconds / two.seconds:.2f}x"]
    table(
        ["job", "--jobs 1", "--jobs 2", "speed-up"], [[f"{files} files of {count:,} entries", *row]]
    )


def lane_share(bench: Bench) -> None:
    folder = PROJECT.parent / "shared/public"
    script = Path(__file__).with_name("lane_share.py")
    subprocess.run(
        [bench.python, script, folder if folder.is_dir() else PROJECT / "samples"], check=True
    )
