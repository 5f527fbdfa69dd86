import pytest
from lxml import etree

import convert
from tests.support import SITE, A, B, C, cli, files, locs, pages, parsed, written

VIDEO = {"thumbnail_loc": B, "title": "T", "description": "D", "content_loc": C}
NEWS = {"name": "N", "language": "en", "publication_date": "2024-03-05", "title": "T"}


def through_xml(entry):
    text, report = written([{"loc": A, **entry}], "xml")
    return parsed(text)[0][0], report.counts


def test_a_thousand_images_survive_every_lossless_format():
    images = [
        {"loc": f"{SITE}/{n}.jpg", "caption": "A long caption. " * 20 + "!"} for n in range(1000)
    ]
    convert.write([{"loc": A, "images": images}], "a.xml")
    for source, target in (("a.xml", "b.jsonl"), ("b.jsonl", "c.csv"), ("c.csv", "d.xml")):
        assert cli(source, "-o", target, "--strict").code == 0
    assert next(convert.read("d.xml")).to_dict()["images"] == images
    assert files()["d.xml"] == files()["a.xml"]


@pytest.mark.parametrize(
    ("entry", "expected", "code"),
    [
        ({"lastmod": "2024-03"}, {"lastmod": "2024-03-01"}, "date-adjusted"),
        ({"lastmod": "2024-03-05T10:20:30"}, {"lastmod": "2024-03-05"}, "date-adjusted"),
        ({"loc": "http://a.co"}, {"loc": "http://a.co/"}, "url-encoded"),
        ({"loc": "https://faß.de/a b"}, {"loc": "https://xn--fa-hia.de/a%20b"}, "url-encoded"),
        ({"images": [f"{SITE}/é"]}, {"images": [{"loc": f"{SITE}/%C3%A9"}]}, "url-encoded"),
        ({"news": NEWS | {"language": "en-US"}}, {"news": NEWS}, "extension-repaired"),
        ({"news": NEWS | {"title": "T\x1b"}}, {"news": NEWS}, "control-character"),
        (
            {"videos": [VIDEO | {"live": "true"}]},
            {"videos": [VIDEO | {"live": "yes"}]},
            "extension-repaired",
        ),
        (
            {"alternates": [{"hreflang": "en_US", "href": B}]},
            {"alternates": [{"hreflang": "en-US", "href": B}]},
            "extension-repaired",
        ),
    ],
)
def test_sure_repairs(entry, expected, code):
    assert through_xml(entry) == ({"loc": A, **expected}, {code: 1})


@pytest.mark.parametrize(
    "entry",
    [
        {"videos": [{key: value for key, value in VIDEO.items() if key != "thumbnail_loc"}]},
        {"videos": [VIDEO | {"duration": "1:30"}]},
        {"videos": [VIDEO | {"tags": list(map(str, range(33)))}]},
        {"news": NEWS | {"publication_date": "soon"}},
        {"images": [{"loc": page} for page in pages(1001)]},
    ],
)
def test_invalid_extension_content_is_carried_over_and_reported(entry):
    assert through_xml(entry) == ({"loc": A, **entry}, {"invalid-output": 1})


def test_what_only_the_schema_minds_is_no_finding():
    entry = {"videos": [VIDEO | {"title": "x" * 101}]}
    assert through_xml(entry) == ({"loc": A, **entry}, {"invalid-extension": 1})


@pytest.mark.parametrize("to", ["xml", "rss", "txt"])
def test_publishing_a_url_that_is_escaped_already_is_a_finding(to):
    wrong = f"{A}?x=1&amp;y=2"
    _, report = written([A, {"loc": wrong, "images": [wrong]}], to)
    assert report.counts["invalid-output"] == (2 if to == "xml" else 1)


@pytest.mark.parametrize(
    "extension",
    [
        "<a>",
        "<a/><b/>",
        '<a xmlns="urn:{}"/>',
        '<a xmlns="urn:x"><b:c xmlns:b="urn:²"/></a>',
        f"</url><url><loc>{B}</loc>",
        f"<loc>{B}</loc>",
        '<!DOCTYPE a [<!ENTITY e "x">]><a/>',
    ],
)
def test_an_extension_cannot_break_out_of_its_entry(extension):
    assert through_xml({"extensions": [extension]}) == ({"loc": A}, {"broken-extension": 1})


def test_a_tiny_priority_has_no_exponent():
    assert "<priority>0.00001</priority>" in written([{"loc": A, "priority": 1e-5}], "xml")[0]


@pytest.mark.parametrize("to", ["xml", "txt", "rss", "atom"])
def test_a_url_past_the_protocols_length_is_left_out(to):
    longest = SITE + "/" + "a" * (2047 - len(SITE) - 1)
    text, report = written([longest, longest + "a", SITE + "/" + "é" * 400], to)
    assert locs(parsed(text)[0]) == [longest]
    assert (report.left_out, report.counts["url-length"]) == (2, 2)


def test_the_stylesheet_stays_an_attribute():
    text, _ = written([A], "xml", stylesheet='/s.xsl?a="&b?>')
    instruction = etree.fromstring(text.encode()).getprevious()
    assert instruction.text == 'type="text/xsl" href="/s.xsl?a=&quot;&amp;b?&gt;"'
