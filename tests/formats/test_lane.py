"""The fast lane and the general path give identical entries, lines and reports."""

import io
import resource
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import convert
from convert.formats.sitemap.lane import Lane
from tests.support import SHARED, SITE, A, B, C, cli, needs_shared, pages, save, url, urlset


def outcome(data):
    report = convert.Report()
    stream = convert.read(io.BytesIO(data), report=report, keep_going=True, no_follow=True)
    return [(entry.to_dict(), entry.line, entry.source) for entry in stream], report.to_dict()


def compare(data):
    """Return how many entries took the lane."""
    data = data.encode() if isinstance(data, str) else data
    taken, run = [], Lane.take

    def counting(lane, window):
        taken.extend(entries := run(lane, window))
        return entries

    with mock.patch.object(Lane, "take", counting):
        fast = outcome(data)
    with mock.patch.object(Lane, "take", return_value=[]):
        assert fast == outcome(data)
    return len(taken)


def mostly(usual, odd):
    return st.sampled_from(usual * (8 * len(odd) // len(usual) + 1) + odd)


URLS = mostly(
    [
        A,
        SITE,
        f"{A}?x=1&amp;y=2",
        f"{SITE}/茶",
        f"{SITE}:8080/a#b",
        f"{A}?hreflang=",
        f"{A}?a&#038;b",
    ],
    [
        "",
        "/a",
        f"{A}&b",
        f"{A} b",
        f"{A}\xa0",
        f"{A}\ufffd",
        f"{A}]]>",
        "HTTP://A.B/",
        f"{A}&amp;amp;",
        "http://:/",
    ],
)
TEXTS = mostly(
    ["Cup", "Thé &amp; café", "it&#8217;s", "a\nb", "a]b", "&#160;x", "\u3000x"],
    ["", " ", "a<b/>", "a & b", "&#11;", "\x0b", "]]>", "&nbsp;", "a>b", "]"],
)
VALUES = {
    "loc": URLS,
    "lastmod": mostly(
        ["2024-03-05", "2024-12-31T23:59:59.5+05:30", "2024-03-05T10:20:30Z"],
        ["2023-02-29", "2024-02-29", "2024-04-31", "2024-03-05 10:20", "0001-01-01", "2024", ""],
    ),
    "changefreq": mostly(["daily", "never"], ["Daily", "often", ""]),
    "priority": mostly(["0", "0.0", "0.85", "1", "1.00"], ["1.1", "0,5", ".5", "1e-1", ""]),
}


@st.composite
def documents(draw):
    gap = draw(st.sampled_from(["", " ", "\n  ", "\r\n\t"]))
    wrap = draw(mostly(["{}"], ["<![CDATA[{}]]>", " {}\n", "\n<![CDATA[{}]]> "]))

    def element(tag, values):
        shape = draw(mostly([wrap], ["{}", "<![CDATA[{}]]>"]))
        return f"<{tag}>{shape.format(draw(values))}</{tag}>"

    def child(name):
        if name == "link":
            rel = draw(
                mostly(['rel="alternate"'], ['rel="amphtml"', "", 'rel="alternate" media="x"'])
            )
            attributes = draw(st.permutations([rel, 'hreflang="de"', f'href="{draw(URLS)}"']))
            return f"<xhtml:link {' '.join(attributes)}/>"
        if name == "image":
            names = draw(
                mostly(
                    [["loc"], ["loc", "title"], ["caption", "loc"]], [[], ["loc", "loc"], ["title"]]
                )
            )
            inside = (element(f"image:{n}", URLS if n == "loc" else TEXTS) for n in names)
            return f"<image:image>{gap}{gap.join(inside)}{gap}</image:image>"
        return element(name, VALUES[name])

    order = draw(st.permutations([*VALUES, "link", "image"]))
    records = []
    for _ in range(draw(st.integers(1, 6))):
        counts = {"loc": mostly([1], [0, 2]), "link": st.integers(0, 2), "image": st.integers(0, 2)}
        names = [n for n in order for _ in range(draw(counts.get(n, mostly([0, 1], [2]))))]
        after = draw(mostly([gap], ["<!-- c\n -->", "<!-- a -- b -->", "junk", f"<!--{url(C)}-->"]))
        records.append(f"<url>{gap}{gap.join(map(child, names))}{gap}</url>{after}")
    return urlset(*records)


def test_on_generated_documents():
    taken = []

    @settings(max_examples=4 * settings().max_examples)
    @given(documents())
    def compare_one(document):
        taken.append(compare(document))

    compare_one()
    assert sum(map(bool, taken)) > len(taken) / 3


LINK = f'<xhtml:link href="{B}" hreflang="de" rel="alternate" />'
RICH = urlset(*[url(f"{SITE}/茶?a&amp;b", f"<priority>1</priority><lastmod>2024-03-05</lastmod>{LINK * 2}"
    f"<image:image><image:title>Thé</image:title><image:loc>{C}</image:loc></image:image>")] * 50)  # fmt: skip
LAYOUTS = {
    "any order, non-ASCII": RICH,
    "compact": RICH.replace("\n", ""),
    "indented with CRLF": RICH.replace("><", ">\r\n  <"),
    "comments": RICH.replace("</url>", "</url> <!-- one --> <!-- two -->"),
    "CDATA titles": RICH.replace("Thé", "<![CDATA[Thé & <b>more</b>]]>"),
    "padded values": RICH.replace("<loc>", "<loc>\n ").replace("</lastmod>", " </lastmod>"),
    "other prefixes": RICH.replace("image:", "im:").replace("xmlns:image", "xmlns:im"),
    "prefixed core": urlset(*pages(50))
    .replace("<", "<s:")
    .replace("<s:/", "</s:")
    .replace("<s:?", "<?")
    .replace("xmlns=", "xmlns:s="),
    "fields come and go": urlset(
        *[url(A, "<priority>1</priority>"), url(B, "<changefreq>never</changefreq>")] * 25
    ),
}


@pytest.mark.parametrize("document", LAYOUTS.values(), ids=LAYOUTS)
def test_real_layouts_take_the_lane(document):
    assert compare(document) == 50


def test_only_the_odd_records_leave_the_lane():
    records = [
        url(page, "<lastmod>May 2024</lastmod>" * (n % 100 == 7))
        for n, page in enumerate(pages(5000))
    ]
    assert compare(urlset(*records)) == 4950


IMAGE = f"<image:image><image:loc>{C}?a&amp;é</image:loc><image:title>T</image:title></image:image>"
WIDE = {
    "60 links": ("alternates", LINK, 60, 200),
    "40 images": ("images", f"<image:image><image:loc>{C}</image:loc></image:image>", 40, 200),
    "1,000 images": ("images", IMAGE, 1000, 6),
    "1,000 padded images": ("images", IMAGE.replace("</image:loc", " </image:loc"), 1000, 6),
    "1,000 images in CDATA": ("images", IMAGE.replace(">T<", "><![CDATA[T]]><"), 1000, 6),
}


@pytest.mark.parametrize("last", ["", "<unknown/>"], ids=["regular", "odd at the end"])
@pytest.mark.parametrize(("field", "part", "width", "count"), WIDE.values(), ids=WIDE)
def test_wide_pages_across_several_windows(field, part, width, count, last):
    first, *others = pages(count)
    data = urlset(url(first, part * width), *(url(page, part * width + last) for page in others))
    done = cli(save("a.xml", data), limits={resource.RLIMIT_CPU: 30})
    assert [len(entry[field]) for entry in done.entries] == [width] * count
    assert compare(data) >= 1


@needs_shared
def test_on_the_shared_files():
    paths = [path for name in ("cases", "public") for path in (SHARED / name).rglob("*.xml*")]
    assert sum(compare(path.read_bytes()) for path in paths) > 500
