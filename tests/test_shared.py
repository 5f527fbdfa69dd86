"""Real files and the official schemas, where ../shared has them."""

import copy
import io
import json
import random
from collections import Counter

import pytest
from lxml import etree

import convert
from convert.formats import catalogue
from tests.support import SHARED, assert_valid, encoded, files, needs_shared, parsed, schema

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
        text, report = encoded(entries, to)
        assert report.written == len(entries)
        if to != "html":
            assert len(parsed(text, no_follow=True)[0]) == len(entries)
        # Baidu's extension has no schema.
        is_invalid = {"invalid-extension", "invalid-output"} & report.counts.keys()
        if to == "xml" and not is_invalid and "baidu" not in name:
            assert_valid(text)


@pytest.mark.parametrize("path", sorted(SHARED.glob("[cp]*/**/*.xml")), ids=lambda path: path.name)
def test_check_agrees_with_the_schemas(path):
    findings = list(convert.check(path, no_follow=True))
    errors = [f for f in findings if f.severity == "error"]
    try:
        document = etree.parse(path)
    except etree.XMLSyntaxError:
        assert errors
        return
    if etree.QName(document.getroot()).localname in ("rss", "feed"):
        return
    if schema().validate(document):
        assert not {"schema", "namespace", "bad-markup", "junk"} & {f.code for f in findings}
    else:
        assert findings


def damaged(root, chance):
    element = chance.choice(list(root.iter("*"))[1:])
    parent, value = (
        element.getparent(),
        chance.choice(["", " ", "x", "-1", "yes ", "2024", "a b", "%", "x" * 3000]),
    )
    chance.choice(
        [
            lambda: parent.remove(element),
            lambda: element.addnext(copy.deepcopy(element)),
            lambda: parent.insert(chance.randrange(len(parent)), element),
            lambda: chance.choice(list(root.iter("*"))).append(copy.deepcopy(element)),
            lambda: element.set(chance.choice([*element.attrib, "type", "lang"]), value),
            lambda: element.attrib.clear(),
            lambda: setattr(element, chance.choice(["text", "tail"]), value),
        ]
    )()
    return root


def test_whatever_fails_the_schemas_gets_an_error_or_a_warning():
    def findings(root):
        return Counter((f.code, f.message) for f in convert.check(io.BytesIO(etree.tostring(root))))

    sound, chance = etree.parse(SHARED / "cases/every-field.xml").getroot(), random.Random(1)
    changed = (damaged(copy.deepcopy(sound), chance) for _ in range(1000))
    invalid, usual = [root for root in changed if not schema().validate(root)], findings(sound)
    assert len(invalid) > 400
    assert [etree.tostring(root) for root in invalid if not findings(root) - usual] == []
