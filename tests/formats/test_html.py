from pathlib import Path

from lxml import etree, html

import convert
from tests.support import SITE, A, files, written


def outline(text):
    """Each link's text, behind the labels of the items that it is nested in."""
    main = etree.fromstring(text[text.index("<main>") : text.index("</main>") + 7])
    return [
        " > ".join(item[0].text for item in reversed(list(link.iterancestors("li"))))
        for link in main.iter("a")
    ]


def test_links_are_nested_by_path_and_named():
    entries = [f"{SITE}/tea-pots/iron.html", {"loc": f"{SITE}/tea/green", "title": "Sencha"}, f"{SITE}/tea/",
               f"{SITE}/", f"{SITE}/tea/caf%C3%A9_au_lait?size=2"]  # fmt: skip
    assert outline(written(entries, "html")[0]) == [
        "example.com",
        "example.com > Tea",
        "example.com > Tea > Café au lait (size=2)",
        "example.com > Tea > Sencha",
        "example.com > Tea pots > Iron",
    ]


def test_all_text_is_escaped_and_nothing_is_loaded():
    attack = '"><script>alert(1)</script>'
    text, _ = written(
        [{"loc": f"{SITE}/%3Cscript%3E/{attack}", "title": attack}], "html", title=attack
    )
    page = html.fromstring(text)
    assert not page.xpath("//script | //link | //*[@src]")
    assert page.findtext(".//title") == page.findtext(".//a") == attack


def test_a_large_site_gets_linked_pages():
    urls = [f"{SITE}/a/b/c/d/e/f/{n % 7}/{n}" for n in range(10_001)]
    result = convert.write(urls, "map.html")
    names = ["map-00001.html", "map-00002.html", "map-00003.html"]
    assert [path.name for path in result.files] == [*names, "map.html"]
    assert html.parse("map.html").xpath("//a/@href") == names
    assert html.parse(names[1]).xpath("//nav/a/@href") == [names[0], "map.html", names[2]]
    assert [len(outline(Path(name).read_text("utf-8"))) for name in names] == [5000, 5000, 1]
    assert {link for name in names for link in html.parse(name).xpath("//main//a/@href")} == set(
        urls
    )
    convert.write([A], "map.html", allow_shrink=True)
    assert list(files()) == ["map.html"]
