import gzip
import re
import subprocess
import sys
from pathlib import Path

import msgspec

from tests.formats import packed_format
from tests.support import PROJECT, SAMPLES, SITE, A, B, files, install, run_process, save

MANUAL = (PROJECT / "docs/python.md").read_text("utf-8")
GEMINI = next(block for block in re.findall(r"(?s)```python(.*?)```", MANUAL) if "GEMINI" in block)
PACKED = Path(packed_format.__file__).read_text("utf-8")


def test_the_manuals_text_format(monkeypatch):
    assert run_process("-t", "gemini", stdin=A).code == 2
    install("gemini_links", GEMINI, "GEMINI", monkeypatch)
    done = run_process(SAMPLES / "pages.xml", "-o", "links.gmi")
    assert Path("links.gmi").read_text().startswith(f"# Links, page 1\n=> {SITE}/\n")
    assert "has no field for lastmod" in done.err
    assert run_process("links.gmi").locs == run_process(SAMPLES / "pages.xml").locs
    assert "gemini" in run_process("--help").out


def test_the_manuals_text_format_tells_a_links_url_from_its_title(monkeypatch):
    install("gemini_links", GEMINI, "GEMINI", monkeypatch)
    page = f"# Tea\r\nSome prose.\r\n=> {A} Green tea\r\n=>{B}\r\n"
    done = run_process("-t", "csv", "--fields", "loc,title", "--strict", stdin=page)
    assert (done.code, done.out.splitlines()) == (0, ["loc,title", f"{A},Green tea", f"{B},"])
    written = run_process("-t", "gemini", stdin=page).out
    assert written == f"# Links, page 1\n=> {A} Green tea\n=> {B}\n"


def test_a_binary_format_gets_a_seekable_file_from_any_source(monkeypatch, server):
    install("packed", PACKED, "PACKED", monkeypatch)
    assert run_process(SAMPLES / "pages.xml", "-o", "a.packed").code == 0
    data = server.routes["/a"] = files()["a.packed"]
    expected = run_process(SAMPLES / "pages.xml", "--fields", "loc,lastmod").out
    for source in ("a.packed", "-", server.url + "/a", save("a.gz", gzip.compress(data))):
        assert run_process(source, "--strict", stdin=data).out == expected


def test_a_table_of_any_format_serves_as_a_rewrite_map(monkeypatch):
    install("packed", PACKED, "PACKED", monkeypatch)
    row = msgspec.msgpack.encode([A, B])
    magic, footer = packed_format.MAGIC, packed_format.FOOTER
    table = save("map", magic + len(row).to_bytes(4) + row + footer + magic)
    assert run_process("--rewrite-map", table, stdin=A).locs == [B]


def test_the_shared_suite_enrols_it(monkeypatch):
    install("packed", PACKED, "PACKED", monkeypatch)
    suite = Path(__file__).with_name("test_every_format.py")
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "-k",
        "packed",
        suite,
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert re.search(r"(?m)^10 passed, \d+ deselected", done.stdout), done.stdout


def test_the_manuals_text_format_reports_a_bad_record(monkeypatch):
    install("gemini_links", GEMINI, "GEMINI", monkeypatch)
    done = run_process("--rejects=rejects", stdin=f"=> {A}\n=>\n=> {B}\n")
    assert (done.code, done.locs, "<stdin>:2: missing-url" in done.err) == (3, [A, B], True)
    assert b'"record":"=>\\n"' in files()["rejects"]
