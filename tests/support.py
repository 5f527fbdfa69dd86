import io
import json
import re
import resource
import subprocess
import sys
import time
import zipfile
from functools import cache
from pathlib import Path
from unittest.mock import patch

import pytest
from lxml import etree

import convert
from convert.cli import _exit_code

PROJECT = Path(__file__).parent.parent
SAMPLES = PROJECT / "samples"
SHARED = PROJECT.parent / "shared"
COMMAND = [sys.executable, "-m", "convert"]
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="there is no ../shared")

SITE = "https://example.com"
A, B, C = (f"{SITE}/{name}" for name in "abc")
XMLNS = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
PREFIXES = (
    'xmlns:xhtml="http://www.w3.org/1999/xhtml" '
    'xmlns:image="http://www.google.com/schemas/sitemap-image/1.1" '
    'xmlns:video="http://www.google.com/schemas/sitemap-video/1.1" '
    'xmlns:news="http://www.google.com/schemas/sitemap-news/0.9"'
)
_TIMES = re.compile(rb',\n  "started": "[^"]*",\n  "seconds": [\d.]+')


def url(loc, more=""):
    return f"<url><loc>{loc}</loc>{more}</url>"


def urlset(*records):
    """Record N is on line N + 2. A bare URL stands for its record."""
    lines = "".join((url(text) if text.startswith("http") else text) + "\n" for text in records)
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<urlset {XMLNS} {PREFIXES}>\n{lines}</urlset>\n'
    )


def index(*locs):
    lines = "".join(f"<sitemap><loc>{loc}</loc></sitemap>\n" for loc in locs)
    return f"<sitemapindex {XMLNS}>\n{lines}</sitemapindex>\n"


def rss(*items):
    lines = "".join(f"<item>{item}</item>\n" for item in items)
    return (
        f'<rss version="2.0"><channel><title>T</title><link>{SITE}/</link>\n{lines}</channel></rss>'
    )


def pages(count):
    return [f"{SITE}/page/{number}" for number in range(count)]


def save(name, data):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return name


def recipe(heading, language):
    """The first block of code in this language under a heading of docs/recipes.md."""
    text = (PROJECT / "docs/recipes.md").read_text("utf-8").partition(f"## {heading}")[2]
    return re.search(rf"(?ms)^```{language}\n(.*?)^```", text)[1]


def files(folder="."):
    """Every file below a folder, hidden ones too, with its bytes. A report comes without its times."""
    found = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): _TIMES.sub(b"", path.read_bytes()) for path in found}


class Drip(io.RawIOBase):
    def __init__(self, data, size):
        self._data, self._size = io.BytesIO(data), size

    def read(self, size=-1):
        return self._data.read(self._size)


def parsed(data, name=None, **options):
    """The entries in some text as dicts, and the report."""
    data = data.encode() if isinstance(data, str) else data
    source = save(name, data) if name else io.BytesIO(data)
    report = convert.Report()
    return [entry.to_dict() for entry in convert.read(source, report=report, **options)], report


def locs(entries):
    return [entry["loc"] if isinstance(entry, dict) else entry.loc for entry in entries]


def encoded(entries, to, **options):
    """Entries as bytes, and the report."""
    output, report = io.BytesIO(), convert.Report()
    options = {"keep_going": to == "index"} | options  # Any URLs will do for its entries.
    convert.write(entries, output, to=to, report=report, **options)
    return output.getvalue(), report


def written(entries, to, **options):
    data, report = encoded(entries, to, **options)
    return data.decode(), report


def install(name, source, entry_point, monkeypatch):
    """Put a package that adds a format where the command will find it."""
    info = f"{name}-1.dist-info"
    with zipfile.ZipFile(wheel := f"{name}-1-py3-none-any.whl", "w") as archive:
        archive.writestr(f"{name}.py", source)
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        archive.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        archive.writestr(
            f"{info}/entry_points.txt", f"[sitemap_convert.formats]\nf = {name}:{entry_point}\n"
        )
        archive.writestr(f"{info}/RECORD", "")
    command = [sys.executable, "-m", "pip", "install", "--no-index", "--target", "site", wheel]
    subprocess.run(command, check=True, capture_output=True)
    monkeypatch.setenv("PYTHONPATH", str(Path("site").absolute()))


class Done:
    def __init__(self, finished):
        self.code = finished.returncode
        self.raw = finished.stdout or b""
        self.out, self.err = self.raw.decode(errors="replace"), finished.stderr.decode()
        assert "Traceback" not in self.err, self.err

    @property
    def entries(self):
        return [json.loads(line) for line in self.out.split("\n") if line]

    @property
    def locs(self):
        return locs(self.entries)


def cli(*arguments, stdin=b""):
    """Run the command in this process, which is many times as quick as starting one."""
    data = stdin.encode() if isinstance(stdin, str) else stdin
    piped = io.BytesIO(data)
    piped.name = "<stdin>"
    streams = [io.TextIOWrapper(io.BufferedReader(piped), "utf-8")]
    streams += [io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace") for _ in range(2)]
    with (
        patch.multiple(sys, **dict(zip(("stdin", "stdout", "stderr"), streams, strict=True))),
        patch("signal.signal"),  # The command ignores signals from its commit on.
    ):
        code = _exit_code(list(map(str, arguments)))
    out, err = (stream.buffer.getvalue() for stream in streams[1:])
    return Done(subprocess.CompletedProcess(arguments, code, out, err))


def run_process(*arguments, stdin=b"", limits=None, **more):
    """Run the command as a process of its own. `limits` maps resource limits to their values."""

    def restrict():
        for kind, value in (limits or {}).items():
            resource.setrlimit(kind, (value, value))

    return Done(
        subprocess.run(
            [*COMMAND, *map(str, arguments)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **more},
            preexec_fn=restrict if limits else None,
            timeout=120,
        )
    )


def start(*arguments, **more):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes | more)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


@cache
def schema():
    return etree.XMLSchema(etree.parse(SHARED / "xsd/all.xsd"))


def assert_valid(xml):
    schema().assertValid(etree.fromstring(xml.encode() if isinstance(xml, str) else xml))
