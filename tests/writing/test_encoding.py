"""`encode` gives what `write` would, a chunk at a time."""

import io
import os
import tracemalloc
from itertools import count, islice

import pytest

import convert
from convert.formats import catalogue
from tests.support import SAMPLES, SITE, A, pages, save


def endless(shape=str):
    return (shape(f"{SITE}/{number}") for number in count())


@pytest.mark.parametrize("compress", [None, "gzip"])
@pytest.mark.parametrize("to", catalogue.names("writer"))
def test_the_chunks_are_the_bytes_that_write_gives(to, compress):
    entries = [{"loc": f"{url}.xml", "lastmod": "2024-03-05"} for url in pages(1200)]
    options = {"to": to, "compress": compress, "title": "Tea"}
    convert.write(entries, file := io.BytesIO(), **options)
    chunks = list(convert.encode(entries, **options))
    assert all(chunks)
    assert b"".join(chunks) == file.getvalue()


@pytest.mark.parametrize("shape", [str, lambda url: {"url": url, "n": 1}, convert.Entry])
@pytest.mark.parametrize("to", ["xml", "txt", "jsonl", "csv"])
def test_the_first_chunk_comes_before_the_input_ends(to, shape):
    assert SITE.encode() in b"".join(islice(convert.encode(endless(shape), to=to), 2))


def test_memory_does_not_grow_with_the_output():
    def peak(size):
        tracemalloc.start()
        try:
            rows = islice(endless(lambda url: {"url": url}), size)
            assert sum(map(len, convert.encode(rows, to="xml"))) > size
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)  # Imports count too.
    assert peak(20_000) < 1.5 * peak(2_000)


def test_closing_early_releases_the_input_and_the_spill():
    name = save("a.txt", "\n".join(pages(20_000)))
    os.mkdir("spill")
    entries = convert.read(name, temp_dir="spill")
    chunks = convert.encode(entries, to="xml")
    assert next(chunks)
    chunks.close()
    assert (next(entries, None), os.listdir("spill")) == (None, [])


@pytest.mark.parametrize(
    ("entries", "options", "error"),
    [
        ([*pages(1200), "N/A"], {}, convert.LossError),
        (pages(50_001), {}, convert.ConvertError),
        ([A, "/b"], {"base_url": SITE, "fail_on": "resolved-url"}, convert.ConvertError),
        ((url if url else 1 / 0 for url in [*pages(1200), ""]), {}, ZeroDivisionError),
    ],
    ids=["loss", "overflow", "fail_on", "the script's own"],
)
def test_a_failure_raises_and_leaves_the_output_without_its_end(entries, options, error):
    chunks = []
    with pytest.raises(error):
        chunks.extend(convert.encode(entries, to="xml", **options))
    assert b"</urlset>" not in b"".join(chunks)


def test_wrong_usage_raises_before_the_first_chunk_is_asked_for():
    with pytest.raises(convert.UsageError):
        convert.encode([A], to="pdf")
    with pytest.raises(TypeError, match="split"):
        convert.encode([A], split=True)


def test_the_report_counts_what_was_encoded():
    report = convert.Report()
    lines = b"".join(convert.encode(convert.read(SAMPLES / "pages.xml", report=report), to="txt"))
    assert report.written == lines.count(b"\n") > 0
