"""Real files and the official schemas, where ../shared has them."""

import json

import pytest
from lxml import etree

import convert
from convert.formats import catalogue
from tests.support import SHARED, assert_valid, files, needs_shared, parsed, schema, written

pytestmark = needs_shared


def rows(folder):
    path = SHARED / folder / "expected.jsonl"
    found = map(json.loads, path.read_text("utf-8").splitlines()) if path.exists() else ()
    return sorted({f"{folder}/{row['file']}" for row in found if 1 not in row["exit"]})


def outline(element):
    children = [outline(child) for child in element.iterchildren("*")]
    return element.tag, dict(element.attrib), (element.text or "").strip(), children


def test_every_field_survives_jsonl_and_csv():
    source = SHARED / "cases/every-field.xml"
    for one, other in ((source, "a.jsonl"), ("a.jsonl", "a.csv"), ("a.csv", "a.xml")):
        convert.run(one, output=other, strict=True)
    assert outline(etree.parse("a.xml").getroot()) == outline(etree.parse(source).getroot())
    assert_valid(files()["a.xml"])


@pytest.mark.parametrize("name", rows("public"))
def test_real_input_can_be_written_in_every_format(name):
    entries = list(convert.read(SHARED / name, no_follow=True, report=convert.Report()))
    for to in catalogue.names("writer"):
        text, report = written(entries, to)
        assert report.written == len(entries)
        if to != "html":
            assert len(parsed(text, no_follow=True)[0]) == len(entries)
        # Baidu's extension has no schema.
        if to == "xml" and "invalid-extension" not in report.counts and "baidu" not in name:
            assert_valid(text)


@pytest.mark.parametrize("path", sorted(SHARED.glob("[cp]*/**/*.xml")), ids=lambda path: path.name)
def test_check_agrees_with_the_schemas(path):
    errors = [f for f in convert.check(path, no_follow=True) if f.severity == "error"]
    try:
        document = etree.parse(path)
    except etree.XMLSyntaxError:
        assert errors
        return
    if etree.QName(document.getroot()).localname in ("rss", "feed") or "baidu" in path.name:
        return
    if schema().validate(document):
        assert not {"schema", "namespace", "bad-markup", "junk"} & {f.code for f in errors}
    else:
        assert errors
