"""Jobs on live sites: loading a migration's map, requesting pages, and reading many sites."""

import itertools
import shutil
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.measuring import Bench, Job, table
from benchmarks.workloads import SITE

_XMLNS = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
_SITEMAP_ENTRIES = 100
_MOST_HOSTS = 50
_folders = itertools.count()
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


def many_sites(bench: Bench) -> None:
    """Time 24 slow hosts, and compare the memory that 200 and 2,000 quick sites take."""
    rows = []
    for name, count, delay, path in (
        ("24 hosts that each take half a second", 24, 0.5, "/1.xml"),
        ("the same as bare addresses: robots.txt, an index and two sitemaps", 24, 0.5, ""),
        ("200 bare addresses", 200, 0, ""),
        ("2,000 bare addresses", 2000, 0, ""),
    ):
        with _hosts(min(count, _MOST_HOSTS), delay) as hosts:
            # Sites share ports, so the user name is there to make each address different.
            sites = (f"http://{n}@{hosts[n % len(hosts)]}{path}\n" for n in range(count))
            (listed := bench.work / "sites.txt").write_text("".join(sites))
            entries = count * _SITEMAP_ENTRIES * (1 if path else 2)
            job = bench.convert(name, entries, "sites.jsonl", "--inputs-from", listed)
            [figure] = bench.medians([job], runs=1)
        rows.append([name, f"{figure.seconds:.1f} s", f"{figure.megabytes:.0f} MB"])
    table(["sites", "time", "peak memory"], rows)


@contextmanager
def _hosts(count: int, delay: float) -> Iterator[list[str]]:
    """Serve small sites on loopback ports, and wait `delay` seconds before every answer."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            time.sleep(delay)
            body = _site_file(f"http://{self.headers['Host']}", self.path).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ExitStack() as stack:
        hosts = []
        for _ in range(count):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            stack.callback(server.shutdown)
            hosts.append(f"127.0.0.1:{server.server_port}")
        yield hosts


def _site_file(site: str, path: str) -> str:
    """Return a robots.txt, an index or a sitemap. Each robots.txt leads to a folder of its own."""
    if path == "/robots.txt":
        return f"Sitemap: {site}/{next(_folders)}/index.xml\n"
    if path.endswith("/index.xml"):
        folder = site + path.removesuffix("/index.xml")
        lines = (f"<sitemap><loc>{folder}/{n}.xml</loc></sitemap>" for n in (1, 2))
        return f"<sitemapindex {_XMLNS}>{''.join(lines)}</sitemapindex>"
    lines = (f"<url><loc>{site}{path}/{n}</loc></url>" for n in range(_SITEMAP_ENTRIES))
    return f"<urlset {_XMLNS}>{''.join(lines)}</urlset>"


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
