"""Damaged input gives entries or a ConvertError, and nothing else; sound input is never mended."""

import gzip
import io
from xml.etree import ElementTree

import zstandard
from hypothesis import given, settings, strategies as st
from lxml import etree

import convert
from convert.errors import Effect
from convert.formats import catalogue
from convert.formats.markup.repairs import repair
from tests import strategies
from tests.support import SAMPLES, SITE, A, B, parsed, url, urlset, written

PLAIN = [path.read_bytes() for path in sorted(SAMPLES.rglob("*.*")) if path.suffix != ".gz"]
PLAIN += [
    written(convert.read(SAMPLES / "news-and-video.xml"), to)[0].encode()
    for to in ("csv", "jsonl", "json")
]
SEEDS = [*PLAIN, gzip.compress(PLAIN[0], mtime=0), zstandard.compress(PLAIN[0])]
INSERTS = [
    *(bytes([byte]) for byte in b"<>&\"'/\\[]{},;:=%#\t\r\n\0\xff -"),
    *b"<![CDATA[ ]]> <!-- --> <? ?> <url> </url> <item> </item> <entry> &#0; &#xD800; \\ud800 null 1e999".split(),
    *(b' xmlns=""', b' xmlns:a=""', b' xml:base="//["', b"<a:b:c/>", b"<!DOCTYPE a [", b"http://", b"\xc2\xb2", b"9" * 30),
]  # fmt: skip


@st.composite
def mutated(draw):
    data = bytearray(draw(st.sampled_from(SEEDS)))
    chance = draw(st.randoms(use_true_random=True))
    for _ in range(chance.randint(1, 4)):
        at, other = chance.randint(0, len(data)), chance.randint(0, len(data))
        new = chance.choice(
            [b"", chance.choice(INSERTS), chance.choice(INSERTS), data[other : other + 40]]
        )
        data[at : at + chance.choice([0, 0, 1, 5, 60])] = new
    return bytes(data)


def test_mutated_input_is_counted_and_what_is_written_reads_back():
    converted = []

    @settings(max_examples=10 * settings().max_examples)
    @given(mutated(), st.sampled_from(catalogue.names("writer")), st.sampled_from([None, SITE]))
    def convert_one(data, to, base_url):
        report, output = convert.Report(rejects=io.BytesIO()), io.BytesIO()
        options = {"no_follow": True, "keep_going": True, "base_url": base_url}
        convert.run(io.BytesIO(data), output=output, to=to, dedupe=True, report=report, **options)
        assert report.read == report.written + report.left_out + report.duplicates + report.filtered
        converted.append(report.written)
        if to in ("xml", "index", "rss", "atom"):
            ElementTree.fromstring(output.getvalue())
        if to != "html":
            named = to if catalogue.writable(to).may_be_blank else None
            assert len(parsed(output.getvalue(), from_=named, no_follow=True)[0]) == report.written

    convert_one()
    assert sum(map(bool, converted)) > len(converted) / 2


@settings(max_examples=5 * settings().max_examples)
@given(mutated())
def test_check_finds_an_error_wherever_an_entry_or_the_input_is_lost(data):
    _, report = parsed(data, no_follow=True, keep_going=True)
    findings = list(convert.check(io.BytesIO(data), no_follow=True))
    errors = {(f.code, f.line) for f in findings if f.severity == "error"}
    lost = [p for p in report.problems if p.effect in (Effect.LEFT_OUT, Effect.FAILURE)]
    assert {(p.code, p.line or 1) for p in lost} <= errors


@st.composite
def elements(draw, depth=0):
    element = etree.Element(draw(st.sampled_from(["a", "A", "{urn:x}b", "url", "é"])))
    if draw(st.booleans()):
        element.set("k", draw(strategies.texts))
    text = draw(strategies.texts)
    element.text = (
        etree.CDATA(text)
        if "]]>" not in text and "\r" not in text and draw(st.booleans())
        else text
    )
    for _ in range(draw(st.integers(0, 2 - depth))):
        element.append(draw(elements(depth + 1) | st.builds(etree.Comment, st.just("& <a> ]]>"))))
    return element


@given(elements(), st.sampled_from(["ascii", "unicode"]))
def test_repair_leaves_well_formed_markup_alone(element, encoding):
    text = etree.tostring(element, encoding="unicode")
    text = (
        text
        if encoding == "unicode" or "é" in text
        else text.encode("ascii", "xmlcharrefreplace").decode()
    )
    assert repair(text) == (text, [])


@given(elements())
def test_any_well_formed_extension_comes_through_unchanged(element):
    wrapper = etree.Element("{urn:wrap}wrap")
    wrapper.append(element)
    text = etree.tostring(wrapper, encoding="unicode").replace(":wrap ", ':wrap xmlns="" ', 1)
    (entry, _), report = parsed(urlset(url(A, text), B))
    assert not report.counts
    assert etree.canonicalize(entry["extensions"][0]) == etree.canonicalize(text)
