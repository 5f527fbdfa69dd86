"""Measures speed, as ratios within one run. All suites but `cliffs` use wall time."""

import resource
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks.measuring import PEERS, PROJECT, Bench, Figure, Job, table
from benchmarks.workloads import SITE, write_dated

_SHARDS = "sitemap.xml.gz"
_SITEMAP_JS_MOST = 50_000
# This commit had a fast path for plain XML alone, and the general one must keep up with it.
_EARLIER_COMMIT = "b1ca757"


def _xmllint(path: Path) -> Job:
    return Job("xmllint --stream --noout", ["xmllint", "--stream", "--noout", path], None)


def _row(job: Job, figure: Figure, base: Figure) -> list[str]:
    ratio = figure.seconds / base.seconds
    return [job.name, f"{figure.seconds:.2f} s", f"{ratio:.2f}x", f"{figure.megabytes:.0f} MB"]


class _Row(NamedTuple):
    title: str
    target: float
    source: str = ".xml"  # The suffix of the input.
    output: str = "a.jsonl"  # Empty for `check`.
    options: tuple[str, ...] = ()


# For each workload, its size in fifths of --entries, and the jobs on it.
_SHAPES = {
    ("plain", 5): [
        _Row("plain XML to JSONL", 2),
        _Row("plain XML to text", 2, output="a.txt"),
        _Row("plain XML to CSV", 3.5, output="a.csv"),
        _Row("plain XML to RSS", 6, output="a.rss"),
        _Row("plain XML to HTML", 10, output="a.html"),
        _Row("plain XML to gzipped XML shards", 3.5, output=_SHARDS),
        _Row("JSONL to gzipped XML shards", 3.5, ".jsonl", _SHARDS),
        _Row("CSV to gzipped XML shards", 3.5, ".csv", _SHARDS),
        _Row("CSV with a title and columns of its own to JSONL", 4, ".crawl.csv"),
        _Row("JSON array to JSONL", 10, ".json"),
        _Row("`check`, plain", 8, output=""),
    ],
    ("duplicates", 5): [_Row("20% duplicates, `--dedupe`", 5, options=("--dedupe",))],
    ("varied", 2): [_Row("fields in any order, five date spellings", 10)],
    ("baidu", 2): [_Row("Baidu's mobile tag in each entry", 5)],
    ("repairs", 2): [_Row("two repairs in each entry", 8)],
    ("rich", 1): [
        _Row("rich XML to JSONL", 3),
        _Row("rich XML with `--rewrite`", 5, options=("--rewrite", f"{SITE}=https://example.org")),
        _Row("rich JSONL to XML", 10, ".jsonl", "a.xml"),
        _Row("rich JSON array to JSONL", 10, ".json"),
    ],
    ("gallery", 1): [_Row("0 to 12 images, some with captions in CDATA", 10)],
    ("news", 1): [_Row("news, some with keywords or an image", 5)],
    ("video", 1): [
        _Row("videos with attributes and 0 to 4 tags", 8),
        _Row("JSONL with videos to XML", 8, ".jsonl", "a.xml"),
    ],
    ("atom", 1): [_Row("Atom with authors and summaries", 5)],
    ("blog", 1): [_Row("RSS as blogs write it", 6)],
    ("shop", 1): [_Row("a shop's feed with 16 optional fields", 10)],
}


def _job(bench: Bench, row: _Row, kind: str, count: int) -> Job:
    source = bench.workload(kind, count, row.source)
    if not row.output:
        return Job(row.title, [bench.ours, "check", source], None, 3)
    written = count - count // 5 * (kind == "duplicates")
    return bench.convert(row.title, written, row.output, source, *row.options)


def _sitemapd(bench: Bench, source: Path, count: int) -> Job:
    script, out = bench.work / "sitemapd_read.mjs", bench.out / "a.jsonl"
    return Job("sitemapd", ["node", script, source, out], count)


def against_xmllint(bench: Bench) -> None:
    """sitemapd only reads, so it stands beside the jobs that turn XML into JSONL as it is."""
    lines = []
    for (kind, fifths), rows in _SHAPES.items():
        xml = bench.workload(kind, count := bench.entries * fifths // 5)
        peers = [] if rows[0].options else [_sitemapd(bench, xml, count)]
        jobs = [_job(bench, row, kind, count) for row in rows]
        base, *figures = bench.medians([_xmllint(xml), *jobs, *peers])
        beside = [f"{figure.seconds / base.seconds:.1f}x" for figure in figures[len(jobs) :]]
        for row, job, figure in zip(rows, jobs, figures, strict=False):
            peer = beside.pop() if beside else ""
            lines.append([*_row(job, figure, base), f"{count:,}", f"{row.target}x", peer])
    jobs = [
        bench.convert(f"ten entries, {name}", 10, "a.jsonl", bench.workload("plain", 10, suffix))
        for name, suffix in (("XML", ".xml"), ("CSV", ".csv"))
    ]
    python = Job("python -c pass", [bench.python, "-c", "pass"], None)
    base, *figures = bench.medians([python, *jobs], 10 * bench.runs)
    lines += [[*_row(*pair, base), "10", "12x", ""] for pair in zip(jobs, figures, strict=True)]
    table(["job", "time", "ratio", "peak memory", "entries", "target", "sitemapd"], lines)


def _installed_commit(bench: Bench, commit: str) -> Path | None:
    """Return the command as it was at a commit, or None if git or that commit is absent."""
    archive, venv = bench.work / f"{commit}.tar", bench.work / f"venv-{commit}"
    if not (command := venv / "bin/sitemap-convert").exists():
        export = ["git", "-C", f"{PROJECT}", "archive", f"--output={archive}", commit]
        if not shutil.which("git") or subprocess.run(export, capture_output=True).returncode:
            return None
        # It gets an environment of its own, because it needs other libraries.
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin/python", "-m", "pip", "-qq", "install", archive], check=True)
    return command


def beside_earlier_commit(bench: Bench) -> None:
    """Compare plain XML to JSONL on one core with the same job at an earlier commit."""
    title = f"beside commit {_EARLIER_COMMIT}"
    if not (command := _installed_commit(bench, _EARLIER_COMMIT)):
        print(f"The row {title} is skipped, because git or that commit is absent.")
        return
    source = bench.workload("few-queries", bench.entries)
    ours = bench.convert(title, bench.entries, "a.jsonl", source)
    # The earlier commit always used one core for one output, and refuses --jobs there.
    earlier = Job(_EARLIER_COMMIT, [command, *ours.command[1:-2]], bench.entries)
    base, then, now = bench.medians([_xmllint(source), earlier, ours])
    times = [f"{each.seconds:.2f} s, {each.seconds / base.seconds:.2f}x" for each in (now, then)]
    job = "plain XML to JSONL, with `&amp;` in one URL of ten"
    table(
        [job, "time, ratio to xmllint", "at that commit", "ratio", "target"],
        [[title, *times, f"{now.seconds / then.seconds:.2f}x", "1.05x"]],
    )


class _Cliff(NamedTuple):
    title: str
    odd: str  # The workload with the oddity.
    usual: str = "plain"  # The same entries without it.
    output: str = "a.jsonl"
    target: int = 3


_CLIFFS = [
    _Cliff("Chinese or Cyrillic paths, written as XML", "foreign-paths", output="a.xml"),
    _Cliff("a host that is not ASCII, written as XML", "foreign-host", output="a.xml"),
    _Cliff("an unknown extension element, written as XML", "extension", output="a.xml"),
    _Cliff("relative URLs", "relative"),
    _Cliff("a bare `&` in a quarter of the URLs", "bare-ampersands", "queries"),
    _Cliff("a commented-out tag in each record", "commented"),
    _Cliff("CSV with American dates and times", "american-dates", "iso-dates"),
    _Cliff("RSS with raw HTML in its descriptions", "raw-html", "escaped-html", target=10),
]
_DATE_SPELLINGS = {"iso-dates": "%Y-%m-%dT%H:%M:%S", "american-dates": "%m/%d/%Y %I:%M:%S %p"}


def _cpu_seconds(bench: Bench, kind: str, count: int, output: str) -> float:
    """Return the CPU time that one conversion of a workload takes."""
    if kind in _DATE_SPELLINGS:
        write_dated(source := bench.work / f"{kind}-{count}.csv", _DATE_SPELLINGS[kind], count)
    else:
        source = bench.workload(kind, count)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    bench.medians([bench.convert(kind, count, output, source, "--no-split")], 1)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def cliffs(bench: Bench) -> None:
    """Compare the CPU time of everyday oddities with that of the same entries without them."""
    count, lines = bench.entries // 10, []
    for cliff in _CLIFFS:
        rounds = [
            [_cpu_seconds(bench, kind, count, cliff.output) for kind in (cliff.odd, cliff.usual)]
            for _ in range(bench.runs)
        ]
        odd, usual = map(statistics.median, zip(*rounds, strict=True))
        figures = [f"{odd:.2f} s", f"{usual:.2f} s", f"{odd / usual:.1f}x", f"{cliff.target}x"]
        lines.append([cliff.title, *figures])
    table([f"{count:,} entries", "CPU time", "without the oddity", "ratio", "target"], lines)


def readers(bench: Bench, count: int) -> list[Job]:
    """Each tool's way from XML to JSONL."""
    plain, out = bench.workload("plain", count), bench.out / "a.jsonl"
    return [
        bench.convert("sitemap-convert", count, "a.jsonl", plain),
        _sitemapd(bench, plain, count),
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
        base, *figures = bench.medians([_xmllint(bench.workload("plain", size)), *jobs])
        for at, (job, figure) in enumerate(zip(jobs, figures, strict=True)):
            rows.append(["" if at else title, *_row(job, figure, base)])
    table(["job", "tool", "time", "ratio to xmllint", "peak memory"], rows)


def parallel_jobs(bench: Bench) -> None:
    files, count = 8, bench.entries // 2
    folder = bench.work / f"batch-{count}"
    folder.mkdir(exist_ok=True)
    for number in range(files):
        if not (path := folder / f"{number}.xml").exists():
            # Not through memory: a child's peak is never less than this process's.
            shutil.copy(bench.workload("plain", count), path)
    jobs = [
        Job(f"--jobs {n}", [bench.ours, folder, "--out-dir", bench.out, "--jobs", n], files * count)
        for n in (1, 2)
    ]
    one, two = bench.medians(jobs)
    row = [f"{one.seconds:.2f} s", f"{two.seconds:.2f} s", f"{one.seconds / two.seconds:.2f}x"]
    table(
        ["job", "--jobs 1", "--jobs 2", "speed-up"], [[f"{files} files of {count:,} entries", *row]]
    )


def share(bench: Bench) -> None:
    folder = PROJECT.parent / "shared/public"
    script = Path(__file__).with_name("share.py")
    subprocess.run(
        [bench.python, script, folder if folder.is_dir() else PROJECT / "samples"], check=True
    )
