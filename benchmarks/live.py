"""A migration's two large jobs: loading a map, and requesting pages."""

import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.measuring import Bench, Job, table
from benchmarks.workloads import SITE

_PRIME = 1_000_003
_PAGE = (
    "<!doctype html><html><head><meta charset=utf-8><title>A page</title>"
    '<meta name=description content="Of a shop">'
    + '<link rel=preload as=script href="/assets/a-script-with-a-long-name.js">' * 60
    + "</head><body>"
    + "<p>Some words about tea, and the pots that it is made in.</p>" * 800
    + "</body></html>"
)


def rewrite_map(bench: Bench) -> None:
    """Rows in no order, and ten pages, so that the time is that of loading."""
    count, pages, sheet = 4 * bench.entries, bench.work / "few.txt", bench.work / "map.csv"
    pages.write_text("".join(f"{SITE}/old/item-{n}.html\n" for n in range(10)))
    with sheet.open("w") as file:
        file.write("Old URL,New URL\n")
        numbers = (n * _PRIME % count for n in range(count))
        file.writelines(f"{SITE}/old/item-{n}.html,{SITE}/shop/{n}\n" for n in numbers)
    [figure] = bench.medians([bench.convert("map", 10, "a.txt", pages, "--rewrite-map", sheet)])
    row = [
        f"`--rewrite-map`, {count:,} rows",
        f"{figure.seconds:.1f} s",
        f"{figure.megabytes:.0f} MB",
    ]
    table(["job", "time", "peak memory"], [row])


def probing(bench: Bench) -> None:
    rows = []
    with _site(bench) as site:
        for count in (bench.entries // 100, bench.entries // 10):
            (pages := bench.work / "live.txt").write_text(
                "".join(f"{site}/{n}\n" for n in range(count))
            )
            ours = [bench.ours, pages, "--indexable", "--rate=0", "--base-url", site]
            lychee = [
                bench.work / "venv/bin/lychee",
                pages,
                "--no-progress",
                "--host-concurrency=4",
            ]
            jobs = [
                Job("lychee", [*lychee, "--host-request-interval=0s"], None),
                Job("sitemap-convert", [*ours, "-o", bench.out / "live.jsonl"], count),
            ]
            figures = bench.medians(jobs)
            rows += [
                [
                    f"{count:,}",
                    job.name,
                    f"{figure.seconds:.1f} s",
                    f"{count / figure.seconds:,.0f}",
                    f"{figure.seconds / figures[0].seconds:.2f}x",
                    f"{figure.megabytes:.0f} MB",
                ]
                for job, figure in zip(jobs, figures, strict=True)
            ]
    table(["pages", "tool", "time", "pages a second", "ratio", "peak memory"], rows)


@contextmanager
def _site(bench: Bench) -> Iterator[str]:
    """nginx on loopback, with one page at every address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    work = bench.work
    (work / "page.html").write_text(_PAGE)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (config := work / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {work}/nginx.pid; events {{}} "
        + "http { access_log off; "
        + "".join(f"{kind}_temp_path {work}/nginx; " for kind in kinds)
        + f"server {{ listen 127.0.0.1:{port}; root {work}; default_type text/html; "
        "location = /robots.txt { return 404; } location / { try_files /page.html =404; } } }"
    )
    program = shutil.which("nginx") or "/usr/sbin/nginx"
    with subprocess.Popen([program, "-e", "stderr", "-c", config]) as server:
        try:
            time.sleep(1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
