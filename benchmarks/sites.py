"""Makes a sitemap from a folder of HTML, beside the npm generator that also reads each page."""

import shutil
import subprocess
from pathlib import Path

from benchmarks.measuring import Bench, Job, table
from benchmarks.workloads import SITE

_PEER = "static-sitemap-cli"
_PEER_MOST_PAGES = 10_000  # It leaves pages open, and runs out of file descriptors on a large site.
_PAGE = (
    "<!doctype html><html lang=en><head><meta charset=utf-8><title>Tea number {number}</title>"
    '<meta name=description content="How this tea is grown, and how to brew it.">'
    '<link rel=canonical href="{url}"><link rel=stylesheet href=/style.css>'
    '<meta property=article:modified_time content="2024-05-06T09:30:00Z">{robots}</head><body>'
    + "<p>Some words about tea, and the pots that it is made in.</p>" * 50
    + "</body></html>"
)
_NOINDEX_EVERY = 20


def built_site(bench: Bench) -> None:
    """Each tool runs once at each size, since the large site takes a while."""
    install = ["npm", "install", "--silent", "--prefix", str(bench.work), _PEER]
    subprocess.run(install, check=True)
    folder, rows = bench.work / "site", []
    shutil.rmtree(folder, ignore_errors=True)
    made = 0
    for count in (bench.entries // 50, bench.entries // 5):
        _add_pages(folder, range(made, count))
        made = count
        listed = count - len(range(0, count, _NOINDEX_EVERY))
        peer = [bench.work / "node_modules/.bin" / _PEER, "-b", SITE, "-r", folder, "--stdout"]
        to_file = ["sh", "-c", 'exec "$@" > "$0"', bench.out / "sitemap.xml"]
        jobs = [bench.convert("sitemap-convert", listed, "sitemap.xml", folder)]
        if count <= _PEER_MOST_PAGES:
            jobs.append(Job(_PEER, [*to_file, *peer, "--format", "xml"], listed))
        rows += [
            [f"{count:,}", job.name, f"{figure.seconds:.1f} s", f"{figure.megabytes:.0f} MB"]
            for job, figure in zip(jobs, bench.medians(jobs, runs=1), strict=True)
        ]
    shutil.rmtree(folder)
    table(["pages", "tool", "time", "peak memory"], rows)


def _add_pages(folder: Path, numbers: range) -> None:
    for number in numbers:
        path = f"teas/{number // 1000}/tea-{number}"
        robots = "" if number % _NOINDEX_EVERY else "<meta name=robots content=noindex>"
        (folder / path).mkdir(parents=True)
        page = _PAGE.format(number=number, url=f"{SITE}/{path}/", robots=robots)
        (folder / path / "index.html").write_text(page)
