"""XML as templates really write it gives what its clean twin gives."""

import io
import re

import pytest

import convert
from tests.support import (
    PREFIXES,
    SITE,
    XMLNS,
    A,
    B,
    C,
    Drip,
    locs,
    pages,
    parsed,
    rss,
    url,
    urlset,
    written,
)

IMAGE = (
    f"<image:image><image:loc>{SITE}/1.jpg</image:loc><image:title>Thé</image:title></image:image>"
)
LINK = f'<xhtml:link rel="alternate" hreflang="de" href="{B}?x=1&amp;copy=2"/>'
CLEAN = urlset(url(f"{A}?q=1&amp;copy=2", f"<lastmod>2024-03-05</lastmod>{LINK}{IMAGE}"), B)
BODY = CLEAN.partition("\n")[2]
SECOND = f"<url><loc>{B}</loc></url>"


def changed(old, new):
    assert old in CLEAN
    return CLEAN.replace(old, new)


TWINS = {
    "blank lines first": ("\n \n" + CLEAN, "junk"),
    "PHP warning first": ("<br />\n<b>Warning</b>: x < 3 in <b>/a.php</b><br>\n" + CLEAN, "junk"),
    "plain warning first": ("Notice: Undefined index, see https://php.net\n" + CLEAN, "junk"),
    "long junk first": ("Deprecated: old call\n" * 9000 + CLEAN, "junk"),
    "page around it": (f"<html><body><div>{BODY}</div></body></html>", "junk"),
    "script after": (CLEAN + "<script>if (a<b && c) x()</script> 0.2s", "junk"),
    "NULs after": (CLEAN + "\0\0\0", "junk"),
    "warning between": (changed(SECOND, "<br>\n<b>Notice</b>: x<br>" + SECOND), "junk"),
    "two documents": (changed(SECOND, "") + "\ufeff" + urlset(B), "structure"),
    "nested roots": (changed(SECOND, f"<urlset>{SECOND}</urlset>"), "structure"),
    "appended after the root": (changed(SECOND, "") + SECOND, "structure"),
    "record not closed": (changed("</url>\n<url>", "\n<url>"), "structure"),
    "last record not closed": (changed("</url>\n</urlset>", "</urlset>"), "structure"),
    "two locs in a record": (changed("</url>\n<url>", ""), "structure"),
    "record in a record": (changed(f"</url>\n{SECOND}", f"{SECOND}</url>"), "structure"),
    "bare text for loc": (changed(SECOND, f"<url>{B}</url>"), "structure"),
    "wrapper element": (changed(SECOND, f"<group>{SECOND}</group>"), "stray-element"),
    "upper case": (changed("loc>", "LOC>").replace("url>", "URL>"), "bad-markup"),
    "case differs in a pair": (changed("<loc>", "<Loc>"), "bad-markup"),
    "no namespace": (changed(XMLNS, ""), "namespace"),
    "old namespace": (
        changed("sitemaps.org/schemas/sitemap/0.9", "google.com/schemas/sitemap/0.84"),
        "namespace",
    ),
    "https namespaces": (changed('="http://', '="https://'), "namespace"),
    "wrong namespace": (changed(XMLNS, 'xmlns="urn:mine"'), "namespace"),
    "namespace undone": (changed("<url>", '<url xmlns="">'), "namespace"),
    "undeclared prefixes": (changed(PREFIXES, ""), "namespace"),
    "image without prefix": (changed(IMAGE, IMAGE.replace("image:", "")), "namespace"),
    "attribute twice on the root": (changed(XMLNS, f"{XMLNS} {XMLNS}"), "bad-markup"),
    "link without rel": (changed('rel="alternate" ', ""), "bad-markup"),
    "bare ampersands": (changed("&amp;", "&"), "bad-markup"),
    "HTML entity": (changed("é", "&eacute;"), "bad-markup"),
    "raw control character": (changed("Thé", "T\x0bh\x00é"), "control-character"),
    "control reference": (changed("Thé", "T&#11;h&#x0;é"), "control-character"),
    "dashes in a comment": (changed("<lastmod>", "<!-- a -- b --><lastmod>"), "bad-markup"),
    "comment not closed": (changed(SECOND, "<!-- " + SECOND), "junk"),
    "Unicode spaces": (changed(f"{B}<", f"{B}\u00a0\u200b<"), "respelled"),
    "other prefixes": (changed("image:", "i:").replace("xmlns:image", "xmlns:i"), None),
    "CDATA": (changed(f">{B}<", f">\n <![CDATA[ {B} ]]>\n<"), None),
    "commented-out record": (changed(SECOND, f"<!-- {url(C)} -->{SECOND}"), None),
    "DOCTYPE": ('<!DOCTYPE urlset SYSTEM "s.dtd" [<!ELEMENT a (b)> <!-- ] > -->]>' + BODY, None),
    "CRLF": (changed("\n", "\r\n"), None),
    "CR": (changed("\n", "\r"), None),
    "BOM": ("\ufeff" + CLEAN, None),
    "UTF-16": (changed("UTF-8", "UTF-16").encode("utf-16"), None),
    "UTF-16 declared on UTF-8": (changed("UTF-8", "UTF-16"), None),
    "Latin-1": (changed("UTF-8", "ISO-8859-1").encode("latin-1"), "encoding"),
    "GBK": (changed("UTF-8", "GBK").encode("gbk"), "encoding"),
}


@pytest.mark.parametrize(("data", "code"), TWINS.values(), ids=TWINS)
def test_gives_what_its_clean_twin_gives_and_says_so(data, code):
    entries, report = parsed(data)
    assert entries == parsed(CLEAN)[0]
    assert code in report.counts if code else not report.counts
    assert not report.has_findings


@pytest.mark.parametrize("data", [data for data, _ in TWINS.values()], ids=TWINS)
def test_does_not_depend_on_how_the_bytes_arrive(data):
    data = data.encode() if isinstance(data, str) else data
    # Behind the part that is looked at first, which arrives whole.
    padded = data.replace(b"<url", b"<!--" + b" " * 9000 + b"--><url", 1)
    reports = convert.Report(), convert.Report()
    whole = list(convert.read(io.BytesIO(padded), report=reports[0]))
    assert list(convert.read(Drip(padded, 3), report=reports[1])) == whole
    assert reports[0].problems == reports[1].problems


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("a < b &foo; &#xZ; ]]>", "a < b &foo; &#xZ; ]]>"),
        ("&#55356;&#57205; &#X41;", "🍵 A"),
        ("<![CDATA[a &amp; b]]> & c", "a &amp; b & c"),
        ("<b>bold</b> move", "<b>bold</b> move"),
    ],
)
def test_mended_text(text, meant):
    entries, _ = parsed(CLEAN.replace("Thé", text))
    assert entries[0]["images"][0]["title"] == meant


BROKEN = [
    f"<url><loc>{B}/hal",
    f"<url><loc>{B}/hal</url>",
    f"<url>{B}/hal",
    f"<url><loc>{B}/hal<br/>f</loc></url>",
    f"<url><loc><![CDATA[{B}</loc></url>",
    f"<url><loc>{B}</loc><!-- </url>",
    f"<url><loc>{B}</lod></url>",
    f"<url><loc>{B}</loc></ur>",
    f"<url<loc>{B}</loc></url>",
    f'<url a="><loc>{B}</loc></url>',
    f"<loc>{B}</loc></url>",
    f"<sitemap><loc>{B}</loc></sitemap>",
    f" {B}",
    "ample.com/b</loc><priority>1</priority></url>",
]


@pytest.mark.parametrize("broken", BROKEN)
def test_a_broken_record_costs_only_itself(broken):
    later = url(f"<![CDATA[{C}]]>", "<!-- fine -->")
    entries, report = parsed(urlset(A, broken, later, *pages(40)))
    assert locs(entries) == [A, C, *pages(40)]
    assert report.left_out == 1
    assert [p.line for p in report.problems if p.code == "broken-record"] == [4]


@pytest.mark.parametrize(
    "document", [urlset, lambda *locs: rss(*map("<link>{}</link>".format, locs))]
)
def test_the_tail_of_an_overwritten_file_never_passes_for_pages(document):
    new, old = document(A, B), document(*pages(30))
    for cut in range(old.index(pages(30)[2]), old.index(pages(30)[4])):
        entries, report = parsed(new + old[cut:])
        assert report.has_findings
        # A tail that starts between two records looks like appended ones until its last tag.
        is_between = not re.search("<(/?)(?:url|item)>", old[cut:])[1]
        assert locs(entries) == [A, B] or is_between


def test_a_document_after_an_old_tail_is_read():
    entries, report = parsed(urlset(A) + f"x</loc></url>{url(B)}</urlset>" + urlset(C))
    assert (locs(entries), report.left_out) == ([A, C], 2)


def test_a_doubled_end_tag_of_the_root_is_only_junk():
    assert parsed(urlset(A) + "</urlset>")[1].counts == {"junk": 1}


def test_every_record_may_lack_its_end_tag():
    assert locs(parsed(urlset(*pages(3000)).replace("</url>", ""))[0]) == pages(3000)


@pytest.mark.parametrize(
    "inside", ["<url>u</url>", "<url>" + "u" * 100_000 + "</url>", "<urlset/>"], ids=len
)
def test_an_extension_may_reuse_our_element_names(inside):
    extension = f'<shop xmlns="urn:shop">{inside}</shop>'
    entries, report = parsed(urlset(url(A, extension), B))
    assert entries == [{"loc": A, "extensions": [extension]}, {"loc": B}]
    assert not report.counts


def test_repeated_and_unknown_things_are_kept():
    more = '<lastmod>2024-01-01</lastmod><lastmod>2025-01-01</lastmod><title id="1">T</title>'
    image = f'<image:image w="3"><image:loc>{B}</image:loc><image:size>9</image:size></image:image>'
    (entry,), _ = parsed(urlset(url(A, more + image).replace("<url>", '<url id="7">')))
    assert entry["extra"] == {"@id": "7", "repeated_lastmod": ["2025-01-01"]}
    assert entry["extensions"] == [f'<title {XMLNS} id="1">T</title>']
    text, report = written([entry], "xml")
    assert parsed(text)[0][0]["images"] == entry["images"]
    assert entry["images"][0]["extra"] == {"@w": "3"}
    assert (report.counts["invalid-output"], report.counts["invalid-extension"]) == (2, 1)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("<!doctype html><title>Not found</title><p>https://example.com/", "HTML page.*Not found"),
        (
            "<?xml version='1.0'?><Error><Message>Access Denied</Message></Error>",
            "error document.*Denied",
        ),
        ("<svg></svg>", "root <svg>"),
        (urlset(A) + rss(), "<rss> is here"),
        (urlset(A) + '<?xml version="1.0"?>', "ends before"),
        (urlset(A) + "<urls", "ends before"),
        (urlset(A).removesuffix("</urlset>\n"), "ends before </urlset>"),
        (urlset(A).removesuffix("</urlset>\n") + urlset(B), "ends before </urlset>"),
        (urlset("<url oops"), "no record in it is well-formed"),
        (b"PK\3\4\0\0", "zip archive"),
        (urlset(A).encode("utf-32"), "UTF-32 text, pass encoding=$"),
        ("Dear reader,\nno links here.\n", "not a sitemap"),
    ],
)
def test_is_called_what_it_is(data, message):
    with pytest.raises(convert.InputError, match=message):
        parsed(data)
