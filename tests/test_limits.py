"""Past each limit the real command refuses clearly, within 500 MB and a minute of CPU."""

import gzip
import resource

import pytest
import zstandard

import convert
from convert import limits
from tests.support import (
    SITE,
    A,
    B,
    C,
    cli,
    files,
    index,
    locs,
    pages,
    parsed,
    rss,
    run_process,
    save,
    url,
    urlset,
)

CAPS = {resource.RLIMIT_DATA: 500 * 1000 * 1000, resource.RLIMIT_CPU: 60}
HUGE = 5 * limits.RECORD_SIZE
OPEN = urlset(A).removesuffix("</urlset>\n")
LAUGHS = '<!DOCTYPE urlset [<!ENTITY a "ha"><!ENTITY b "&a;&a;">]>'


def layered(count):
    return gzip.compress(layered(count - 1)) if count else A.encode()


def bomb():
    packer = zstandard.ZstdCompressor().compressobj()
    spaces = b" " * limits.MIB
    return (
        packer.compress(OPEN.encode())
        + b"".join(packer.compress(spaces) for _ in range(2000))
        + packer.flush()
    )


def wide_window():
    parameters = zstandard.ZstdCompressionParameters(window_log=28, write_content_size=False)
    packer = zstandard.ZstdCompressor(compression_params=parameters).compressobj()
    return packer.compress(A.encode()) + packer.flush()


REFUSED = {
    "XML text": (lambda: urlset(url(A + "🍵" * (HUGE // 4))), "8 MiB"),
    "XML attribute": (lambda: urlset(f'<url a="{"x" * HUGE}"/>'), "8 MiB"),
    "XML comment": (lambda: OPEN + "<!--" + "x" * HUGE, "8 MiB"),
    "XML CDATA": (lambda: rss(f"<title><![CDATA[{'x' * HUGE}]]></title>"), "8 MiB"),
    "XML elements": (lambda: urlset(url(A, "<a/>" * 1_000_000)), "100,000"),
    "XML depth in a record": (lambda: urlset(url(A, "<a>" * 10**6)), "100 levels"),
    "XML depth outside": (lambda: OPEN + "<a>" * 10**6, "100 levels"),
    "text line": (lambda: A + "x" * HUGE, "8 MiB"),
    "CSV cell": (lambda: f'loc,title\n{A},"' + "x\n" * (HUGE // 2), "8 MiB"),
    "CSV columns": (lambda: "loc" + "," * 20_000 + "x\n", "16,384"),
    "JSONL line": (lambda: f'{{"loc":"{A}","title":"{"x" * HUGE}"}}', "8 MiB"),
    "JSON string": (lambda: f'["{A}","{"x" * HUGE}"]', "8 MiB"),
    "JSON object": (lambda: f'[{{"loc":"{A}","a":[{"1," * (HUGE // 2)}1]}}]', "8 MiB"),
    "JSON parts": (lambda: f'{{"loc":"{A}","images":[{"1," * 10**6}1]}}', "100,000"),
    "XML depth, well-formed": (lambda: urlset(url(A, "<a>" * 101 + "</a>" * 101)), "100 levels"),
    "URL": (lambda: A + "/é" * 10**6, "262,144"),
    "JSON depth": (lambda: "[" * 10**6, "100 levels"),
    "JSONL depth": (lambda: f'{{"loc":"{A}"}}\n{{"loc":"{A}","a":{"[" * 10**6}', "100 levels"),
    "JSONL depth just past": (
        lambda: f'{{"loc":"{A}","a":{"[" * 150 + "1" + "]" * 150}}}',
        "100 levels",
    ),
    "JSON number": (lambda: f'[{{"loc":"{A}","n":{"1" * 5000}}}]', "4,000"),
    "namespace": (
        lambda: urlset(url(A, "<x:a/>" * 40_000)).replace(
            "<urlset", f'<urlset xmlns:x="urn:{"x" * 40_000}"'
        ),
        "1,024",
    ),
    "namespaces in a record": (
        lambda: urlset(url(A, "<x:a/>" * 40_000)).replace(
            "<urlset", f'<urlset xmlns:x="urn:{"x" * 1000}"'
        ),
        "8 MiB",
    ),
    "xml:base": (
        lambda: rss(*["<link>a</link>"] * 40_000).replace("<rss", f'<rss xml:base="{A * 10_000}/"'),
        "1,024",
    ),
    "layers that hold entries": (
        lambda: zstandard.compress(
            zstandard.compress(f'{{"loc":"{A}","title":"{"x" * 4000}"}}\n'.encode() * 30_000)
        ),
        "40,000 times",
    ),
    "layers": (lambda: layered(5), "4 layers"),
    "expansion": (bomb, "500 times"),
    "window": (wide_window, "128 MiB"),
    "children": (lambda: index(*pages(200_001)), "200,000"),
    "entities": (lambda: LAUGHS + urlset(url("&b;")).partition("\n")[2], "entity-refused"),
    "external entity": (
        lambda: '<!DOCTYPE rss [<!ENTITY e SYSTEM "secret.txt">]>' + rss("<link>&e;</link>"),
        "entity-refused",
    ),
    "entity after junk": (lambda: "junk\n" + LAUGHS + urlset(A), "entity-refused"),
}


@pytest.mark.parametrize(("make", "message"), REFUSED.values(), ids=REFUSED)
def test_refusal(make, message):
    done = run_process(save("input", make()), "-o", "out.xml", limits=CAPS)
    assert done.code == 1
    assert done.err.startswith("input")
    assert message in done.err
    assert list(files()) == ["input"]


@pytest.mark.parametrize("more", ['"extra":{{"k{}":1}}', '"images":["https://example.com/{}"]'])
def test_merging_one_urls_duplicates(more):
    lines = "".join(f'{{"loc":"{A}",{more.format(n)}}}\n' for n in range(110_000))
    done = run_process(save("input", lines), "--dedupe", limits=CAPS)
    assert (done.code, done.out) == (1, "")
    assert "100,000 parts" in done.err


def test_our_own_repetitive_output_is_not_taken_for_a_bomb():
    convert.write(({"loc": A, "title": "x" * 4000} for _ in range(25_000)), "a.jsonl.zst")
    assert len(files()["a.jsonl.zst"]) * limits.EXPANSION_RATIO < limits.EXPANSION_GRACE
    assert cli("a.jsonl.zst", "-t", "txt").out.count("\n") == 25_000
    assert cli("a.jsonl.zst", "--recompress", "-o", "a.gz").code == 0


def test_index_depth():
    for depth in range(6):
        save(f"{depth}.xml", index(f"{SITE}/{depth + 1}.xml"))
    save("6.xml", urlset(A))
    assert cli("1.xml").locs == [A]
    assert "deeper than the limit of 5" in cli("0.xml").err


ALMOST = limits.RECORD_SIZE - 1000
# Sizes at which anything quadratic would run out of CPU.
TAKEN = {
    "XML text": (lambda: urlset(url(A, f"<a>{'x' * ALMOST}</a>")), 1),
    "XML attribute": (lambda: urlset(url(A, f'<a b="{"x" * ALMOST}"/>')), 1),
    "bare ampersands": (lambda: urlset(url(A, f"<a>{'&' * 10**6}</a>")), 1),
    "unclosed CDATA": (
        lambda: urlset(A, *["<url><![CDATA[</url>"] * 100_000, url(f"<![CDATA[{B}]]>")),
        2,
    ),
    "unclosed comments": (lambda: urlset(A, "<!-- <? " * 300_000, B), 2),
    "CSV cell": (lambda: f'loc,title\n{A},"' + "x\n" * (ALMOST // 2) + '"', 1),
    "stray quotes": (lambda: f"loc,title\n{A},T\n" + f'{B},"T\n' * 50_000 + f'{C},"T"\n', 50_002),
    "quotes that close and open": (
        lambda: f"loc,title\n{A},T\n" + f'{B}","T\n' * 80_000 + f"{C},T\n",
        2,
    ),
    "the same in rows too wide": (
        lambda: f"loc,title\n{A},T\n" + f'{B}","T,x\n' * 80_000 + f'x"T\n{C},T\n',
        2,
    ),
    "CDATA openers in a record": (
        lambda: urlset(url(A, f"<a>{'<![CDATA[' * 400_000}</a>"), url(f"<![CDATA[{B}]]>")),
        1,
    ),
    "blank lines in robots.txt": (lambda: "User-agent: *" + "\n" * 400_000 + f"Sitemap: {A}", 1),
    "a long name over many rows": (lambda: f"loc,{'x' * 100_000}\n" + f"{A},v\n" * 20_000, 20_000),
    "JSON string": (lambda: f'[{{"loc":"{A}","title":"{"x," * (ALMOST // 2 - 50_000)}"}}]', 1),
    "JSONL containers": (
        lambda: f'{{"loc":"{A}"}}\n{{"loc":"{A}","a":[{"{}," * (ALMOST // 3)}1]}}',
        2,
    ),
    "layers": (lambda: layered(4), 1),
}


@pytest.mark.parametrize(("make", "count"), TAKEN.values(), ids=TAKEN)
def test_below_the_limits(make, count):
    assert (
        len(run_process(save("input", make()), "-t", "txt", "--no-follow", limits=CAPS).out.split())
        == count
    )


def test_an_ordinary_doctype_is_never_loaded(server):
    data = f'<!DOCTYPE rss SYSTEM "{server.url}/rss.dtd">' + rss(f"<link>{SITE}/caf&eacute;</link>")
    assert locs(parsed(data)[0]) == [f"{SITE}/café"]
    assert server.paths == []
