import pytest

from tests.support import SITE, A, B, C, locs, parsed, rss, written

MEDIA = 'xmlns:media="http://search.yahoo.com/mrss/"'


def atom(*entries, namespace="http://www.w3.org/2005/Atom"):
    return (
        f'<feed xmlns="{namespace}">' + "".join(f"<entry>{e}</entry>" for e in entries) + "</feed>"
    )


RDF = f"""<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/"
xmlns:dc="http://purl.org/dc/elements/1.1/"><channel rdf:about="{C}"><link>{C}</link></channel>
<item rdf:about="{A}"><dc:date>2024-03-05</dc:date></item></rdf:RDF>"""


@pytest.mark.parametrize(
    ("feed", "expected"),
    [
        (RDF, {"lastmod": "2024-03-05"}),
        (rss(f"<guid>{A}</guid><pubDate>5 Mar 24 10:20 EST</pubDate>"), {"lastmod": "2024-03-05T10:20:00-05:00"}),
        (rss(f"<link>{A}</link><guid>{A}</guid><category>x</category><category>y</category>"), {"extra": {"category": ["x", "y"]}}),
        (rss(f'<link>{B}</link><f:origLink xmlns:f="http://rssnamespace.org/feedburner/ext/1.0">{A}</f:origLink>'), {"extra": {"link": B}}),
        (rss(f"<link>{A}</link><description>a <b>b</b> &amp; c</description>"), {"summary": "a <b>b</b> &amp; c"}),
        (rss(f"<link>{A}</link><channel>4</channel>"), {"extra": {"channel": "4"}}),
        (atom(f'<link href="{A}"/><modified>2024-03-05T10:20:30Z</modified>', namespace="http://purl.org/atom/ns#"), {"lastmod": "2024-03-05T10:20:30Z"}),
        (atom(f'<link href="{A}"/><title type="html">&lt;i>T&lt;/i> &amp;amp; J</title>'), {"title": "T & J"}),
        (atom(f'<link xml:base="{SITE}/x/" href="../a"/>'), {}),
    ],
)  # fmt: skip
def test_dialects(feed, expected):
    entries, report = parsed(feed)
    assert entries == [{"loc": A, **expected}]
    assert not report.counts


def test_decoy_links_are_not_the_page():
    decoys = f'<source><link href="{B}"/></source><link rel="edit" href="{B}"/><link type="application/pdf" href="{C}"/>'
    entries, report = parsed(atom(f'{decoys}<link href="{A}"/>', f"<id>{B}</id>"))
    assert locs(entries) == [A]
    assert report.counts == {"missing-url": 1}


def test_base_url_comes_before_the_self_link():
    feed = atom('<link href="a"/>').replace(
        "<entry>", f'<link rel="self" href="{SITE}/feed"/><entry>'
    )
    assert locs(parsed(feed)[0]) == [A]
    assert locs(parsed(feed, base_url="https://other.example")[0]) == ["https://other.example/a"]


def test_media_rss_becomes_videos():
    item = f"""<link>{A}</link><media:title {MEDIA}>Outer</media:title><media:group {MEDIA}>
    <media:content url="{B}.mp4" type="video/mp4" duration="90"><media:title>Inner</media:title></media:content>
    <media:thumbnail url="{B}.jpg"/><media:description>D</media:description><media:keywords>x, y</media:keywords>
    <media:restriction type="country" relationship="allow">de fr</media:restriction>
    <media:price type="rent" price="1.99" currency="EUR"/><media:price type="subscription"/></media:group>"""
    assert parsed(rss(item))[0][0]["videos"] == [
        {
            "thumbnail_loc": f"{B}.jpg",
            "title": "Inner",
            "description": "D",
            "content_loc": f"{B}.mp4",
            "duration": 90,
            "tags": ["x", "y"],
            "restriction": "DE FR",
            "restriction_relationship": "allow",
            "prices": [{"value": "1.99", "currency": "EUR", "type": "rent"}],
            "requires_subscription": "yes",
        }
    ]


def test_raw_html_is_rescued_and_the_link_stays_exact():
    raw = "<description><p>One<br>two <img src=x.png></description>"
    item = f"<title>T</title>{raw}<link>{B}?x=1&copy=2&amp;b;c</link><pubDate>Tue, 05 Mar 2024 10:20:30 +0530</pubDate>"
    entries, report = parsed(rss(f"<link>{A}</link>", item, f"<link>{C}</link>"))
    assert locs(entries) == [A, f"{B}?x=1&copy=2&b;c", C]
    assert (entries[1]["title"], entries[1]["lastmod"]) == ("T", "2024-03-05T10:20:30+05:30")
    assert entries[1]["summary"] == '<p>One<br>two <img src="x.png">'
    assert report.counts == {"rescued-item": 1}


@pytest.mark.parametrize(
    "item",
    [
        f"<link>{B}/hal<title>T</title>",
        f"<link>{B}/hal<br>f</link>",
        f"<link>{B}/hal<b>f</b></link>",
    ],
)
def test_half_a_link_is_never_rescued(item):
    entries, report = parsed(rss(f"<link>{A}</link>", item, f"<link>{C}</link>"))
    assert (locs(entries), report.left_out) == ([A, C], 1)


def test_an_unclosed_cdata_section_does_not_swallow_the_next_item():
    feed = rss(
        f"<link>{A}</link><title><![CDATA[One</title>",
        f"<link>{B}</link><title><![CDATA[Two]]></title>",
    )
    assert parsed(feed)[0] == [{"loc": A, "title": "One"}, {"loc": B, "title": "Two"}]


def test_a_post_may_quote_a_feed():
    quote = "<item></item><title><![CDATA[x]]&gt;</title>"
    entries, report = parsed(rss(f"<link>{A}</link><description><![CDATA[{quote}]]></description>"))
    assert (entries[0]["summary"], report.counts) == (quote, {})


def test_atom_takes_its_date_from_the_option_else_the_newest_entry():
    entries = [
        A,
        {"loc": B, "lastmod": "2024-03-05T23:00:00-05:00"},
        {"loc": C, "lastmod": "2024-03-06"},
    ]
    assert parsed(written(entries, "atom")[0])[0][0]["lastmod"] == "2024-03-05T23:00:00-05:00"
    text, _ = written(entries, "atom", updated="2020-01-02", title="Tea & <more>")
    assert parsed(text)[0][0]["lastmod"] == "2020-01-02T00:00:00Z"
    assert "<title>Tea &amp; &lt;more&gt;</title>" in text


def test_many_unclosed_tags_are_not_taken_for_deep_nesting():
    entries, _ = parsed(rss(f"<link>{A}</link><description>{'x<br>' * 500}</description>"))
    assert entries == [{"loc": A, "summary": "x<br>" * 500}]
