import gzip
from pathlib import Path
from xml.etree import ElementTree

import feedparser
import pytest

import convert
from convert.storage.chunks import Chunks
from convert.storage.decoding import Decoder
from tests.support import SITE, A, B, C, cli, files, locs, pages, parsed, rss, save, written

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
        (rss(f"<link>{A}</link><description>a <b>b</b> &amp; c</description>"), {"summary": "a <b>b</b> &amp; c", "extra": {"summary_type": "html"}}),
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
    entries, report = parsed(atom(f'{decoys}<link href="{A}"/>', "<id>urn:x:1</id>"))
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
    assert entries == [{"loc": A, "summary": "x<br>" * 500, "extra": {"summary_type": "html"}}]


ATOM = 'xmlns:a="http://www.w3.org/2005/Atom"'
RSS1 = 'xmlns:r="http://purl.org/rss/1.0/"'


def in_channel(text):
    return rss(f"<link>{A}</link>").replace("</channel>", text + "</channel>")


@pytest.mark.parametrize(
    ("feed", "codes"),
    [
        (in_channel(f"<r:item {RSS1}><r:link>{B}</r:link></r:item>"), []),
        (in_channel(f"<r:item><r:link>{B}</r:link></r:item>").replace("<channel>", f"<channel {RSS1}>"), []),
        (in_channel(f'<a:entry {ATOM}><a:link href="{B}"/></a:entry>'), ["structure"]),
        (atom(f'<link href="{A}"/>').replace("</feed>", f"<item><link>{B}</link></item></feed>"), ["structure"]),
    ],
)  # fmt: skip
def test_items_are_found_by_namespace(feed, codes):
    entries, report = parsed(feed)
    assert (locs(entries), list(report.counts)) == ([A, B], codes)


@pytest.mark.parametrize(
    "other", [f'<x:item xmlns:x="urn:x"><link>{B}</link></x:item>', f"<url><loc>{B}</loc></url>"]
)
def test_what_only_looks_like_an_item_is_reported(other):
    entries, report = parsed(in_channel(other))
    assert (locs(entries), report.counts) == ([A], {"stray-element": 1})


@pytest.mark.parametrize(
    ("feed", "expected"),
    [
        (rss(f'<a:link {ATOM} href="{B}"/><guid>{A}</guid>'), {"loc": A}),
        (rss(f'<a:link {ATOM} rel="self" href="{B}"/><a:link {ATOM} href="{A}"/>'), {"loc": A}),
        (atom(f"<id>{A}</id>"), {"loc": A}),
        (rss(f"<link>{A}</link><pubDate>2020-01-01</pubDate><a:updated {ATOM}>2024-03-05</a:updated>"), {"lastmod": "2024-03-05"}),
        (rss(f"<link>{A}</link><title><![CDATA[It&#8217;s &amp; <b> &copyx;]]></title>"), {"title": "It’s & <b> &copyx;"}),
        (atom(f'<link href="{A}"/><title>&amp;amp;</title>'), {"title": "&amp;"}),
    ],
)  # fmt: skip
def test_the_order_of_links_and_dates_and_what_a_title_is(feed, expected):
    assert parsed(feed)[0][0].items() >= expected.items()


def test_column_picks_an_element():
    feed = rss(f"<link>{B}</link><guid>{A}</guid><dc:creator>Me</dc:creator><title>T</title>")
    (entry,), _ = parsed(feed, column={"loc": "guid", "title": "dc:creator"})
    assert entry == {"loc": A, "title": "Me", "extra": {"link": B, "title": "T"}}


def post(name, kind="post", status="publish", more=""):
    wp = f"<wp:post_type><![CDATA[{kind}]]></wp:post_type><wp:status>{status}</wp:status>"
    return f"<link>{SITE}/{name}</link><pubDate>2018-01-01</pubDate>{wp}{more}"


@pytest.mark.parametrize(
    "namespace", ["http://wordpress.org/export/1.2/", "https://wordpress.org/export/1.1/"]
)
def test_only_what_is_public_comes_out_of_a_wordpress_export(namespace):
    changed = "<wp:post_modified_gmt>{}</wp:post_modified_gmt><wp:post_password/>".format
    comment = (
        "<wp:comment><wp:comment_author_email>x@example.com</wp:comment_author_email></wp:comment>"
    )
    hidden = [
        *(
            post("x", status=status)
            for status in ("draft", "private", "trash", "future", "pending")
        ),
        *(post("x", kind) for kind in ("nav_menu_item", "attachment", "wp_template", "shop_order")),
        post("x", more="<wp:post_password>p</wp:post_password>"),
        post("?post_type=own&#038;p=7", "own"),
    ]
    public = (
        post("a", more=changed("2025-06-01 10:00:00") + comment),
        post("b", "product", more=changed("0000-00-00 00:00:00")),
    )
    done = cli(stdin=rss(*hidden, *public).replace("<rss", f'<rss xmlns:wp="{namespace}"'))
    assert [(e["loc"], e["lastmod"]) for e in done.entries] == [
        (A, "2025-06-01T10:00:00Z"),
        (B, "2018-01-01"),
    ]
    assert (done.code, done.err.splitlines()[-1]) == (
        0,
        "13 read, 2 written, 0 left out, 11 filtered",
    )
    assert "x@example.com" not in done.out


def test_drafts_settings_and_comments_stay_in_a_blogger_export():
    def kind(name):
        return f'<link href="{B}"/><category term="http://schemas.google.com/blogger/2008/kind#{name}"/>'

    draft = '<app:control xmlns:app="{}"><app:draft>yes</app:draft></app:control>'.format
    takeout = "<b:type>{}</b:type><b:status>{}</b:status><b:filename>/a</b:filename>".format
    hidden = [kind("comment"), kind("settings"), kind("post") + draft("http://purl.org/atom/app#"),
              f'<link href="{B}"/>' + draft("http://www.w3.org/2007/app"),
              takeout("POST", "DRAFT"), takeout("COMMENT", "LIVE")]  # fmt: skip
    feed = atom(*hidden, kind("page"), takeout("POST", "LIVE"))
    entries, report = parsed(
        feed.replace("<feed", '<feed xmlns:b="http://schemas.google.com/blogger/2018"'),
        base_url=SITE,
    )
    assert (locs(entries), report.filtered, report.has_findings) == ([B, A], 6, 0)


@pytest.mark.parametrize("way", ["rss", "atom rss", "jsonl atom csv rss"])
@pytest.mark.parametrize("guid", ["17", "tag:example.com,2024:1", f"{SITE}/?p=1&x", "a b%20"])
def test_an_id_survives_from_feed_to_feed(guid, way):
    text = rss(f'<link>{A}</link><guid isPermaLink="false">{guid.replace("&", "&amp;")}</guid>')
    for to in way.split():
        text, report = written(parsed(text)[0], to, updated="2024")
        assert not report.unheld
    assert parsed(text)[0][0]["extra"] == {"guid": {"isPermaLink": "false", "text": guid}}


def test_a_tables_id_is_no_guid():
    assert f"<guid>{A}</guid>" in written([{"loc": A, "id": "7"}], "rss")[0]


@pytest.mark.parametrize("way", ["rss", "atom", "rss atom", "csv atom jsonl rss"])
@pytest.mark.parametrize(
    ("kind", "shown"), [("text", "&lt;b&gt;1&lt;/b&gt; &amp;amp; 2"), ("html", "<b>1</b> &amp; 2")]
)
def test_a_summary_stays_text_or_stays_html(kind, shown, way):
    text = atom(f'<link href="{A}"/><summary type="{kind}">&lt;b>1&lt;/b> &amp;amp; 2</summary>')
    for to in (*way.split(), "rss"):
        text, _ = written(parsed(text)[0], to, updated="2024")
    assert ElementTree.fromstring(text).findtext(".//item/description") == shown


def test_media_rss_keeps_what_has_no_field_and_borrows_from_the_item():
    item = f"""<title>T</title><link>{A}</link><description><![CDATA[<p>One</p>two &amp; {"x" * 3000}]]></description>
    <media:content {MEDIA} url="{B}.mp4" medium="video" width="640"><media:rating>adult</media:rating>
    <media:thumbnail url="{B}.jpg" time="5"/><media:thumbnail url="{C}.jpg"/></media:content>"""
    (entry,), _ = parsed(rss(item))
    video, kept = entry["videos"][0], entry["extra"]["media:content"]
    assert (video["title"], video["description"][:11], kept["width"]) == ("T", "One two & x", "640")
    assert (
        kept["text"]
        == f'<media:rating>adult</media:rating><media:thumbnail time="5"/><media:thumbnail url="{C}.jpg"/>'
    )
    text, report = written([entry], "xml")
    assert report.counts == {"extension-repaired": 1}
    assert len(parsed(text)[0][0]["videos"][0]["description"]) == 2048


def test_a_saved_page_says_that_there_are_more():
    link = f'<a:link {ATOM} rel="next" href="{B}"/>'
    json_feed = f'{{"items":[{{"url":"{A}"}}],"next_url":"{B}"}}'
    for page in (in_channel(link), json_feed):
        assert "more-pages" in parsed(page)[1].counts


def on_site(site, *links, more=""):
    items = "".join(f"<item><link>{link}</link></item>" for link in links)
    return f"<rss><channel><link>{site}</link>{more}{items}</channel></rss>"


@pytest.mark.parametrize("count", [1, 40])
@pytest.mark.parametrize(
    ("feed_site", "link", "more", "expected"),
    [
        (SITE, "a", "", A),
        (f"{SITE}/blog/", "a", "", f"{SITE}/blog/a"),
        (f"{SITE}/blog", "/a", "", A),
        (f"{SITE}/blog", "a", "", None),
        ("/", "/a", f"<image><link>{SITE}</link></image>", None),
        ("https://other.example/", "/a", f'<a:link {ATOM} rel="self" href="{SITE}/feed"/>', A),
    ],
)
def test_the_site_of_a_feed_is_the_last_base(feed_site, link, more, expected, count):
    entries, report = parsed(on_site(feed_site, *[link] * count, more=more))
    assert locs(entries) == ([expected] * count if expected else [])
    assert report.counts == {"resolved-url" if expected else "relative-url": count}


def test_the_site_of_an_atom_feed_is_a_base_but_not_for_an_unknown_xml_base():
    feed = atom('<link href="a"/>', '<link xml:base="x/" href="b"/>')
    assert locs(parsed(feed.replace("<entry>", f'<link href="{SITE}"/><entry>', 1))[0]) == [A]


def test_each_feed_in_a_file_has_its_own_base():
    own = f'<a:link {ATOM} rel="self" href="{SITE}/feed"/>'
    feeds = on_site(SITE, *["/a"] * 20, more=own) + on_site("https://b.example", *["/a"] * 20)
    entries, _ = parsed(feeds + on_site("", "/a"))
    assert locs(entries) == [A] * 20 + ["https://b.example/a"] * 20


def test_a_site_that_is_named_late_applies_to_the_items_after_it():
    items = "<item><link>/a</link></item>" * 20
    entries, report = parsed(f"<rss><channel>{items}<link>{SITE}</link>{items}</channel></rss>")
    assert (locs(entries), report.left_out) == ([A] * 20, 20)


@pytest.mark.parametrize("to", ["rss", "atom"])
def test_pages_that_share_an_id_are_reported(to):
    ids = [(A, "x"), (B, "y"), (A, "x"), (C, "x")]
    feed = rss(*(f'<link>{loc}</link><guid isPermaLink="false">{id}</guid>' for loc, id in ids))
    done = cli("-t", to, stdin=feed)
    assert (done.code, done.err.count("another page has the id")) == (3, 1)
    assert "--drop guid,id" in done.err
    done = cli("-t", to, "--drop", "guid,id", stdin=feed)
    assert (done.code, f">{C}</" in done.out) == (0, True)
    assert cli("-t", to, "-o", "feed", "--max-urls", "3", stdin=feed).code == 0


def listing(count=3):
    rows = "".join(f"{page},T,2024-03-05T10:00:00Z\n" for page in pages(count))
    save("in.csv", f"loc,title,lastmod\n{rows}")
    return "in.csv"


def content(name):
    data = Path(name).read_bytes()
    return gzip.decompress(data) if name.endswith(".gz") else data


def self_link(name):
    feed = feedparser.parse(content(name))
    assert not feed.bozo
    return next((link.href for link in feed.feed.links if link.rel == "self"), None)


@pytest.mark.parametrize(
    ("arguments", "root"),
    [
        ("rss.xml", "rss"),
        ("ATOM.XML", "feed"),
        ("rss.xml.gz", "rss"),
        ("rss.xml -t xml", "urlset"),
        ("rss.xml -t atom", "feed"),
        ("a.rss", "rss"),
        ("tea-rss.xml", "urlset"),
    ],
)
def test_the_usual_names_of_feeds_choose_the_format(arguments, root):
    assert cli(listing(), "-o", *arguments.split()).code == 0
    name = arguments.split()[0]
    assert ElementTree.fromstring(content(name)).tag.rpartition("}")[2] == root
    assert locs(cli(name).entries) == pages(3)


def test_a_feed_replaces_a_split_sitemap_of_its_name():
    cli(listing(), "-o", "rss.xml", "-t", "xml", "--max-urls", "2", "--base-url", SITE)
    assert cli(listing(), "-o", "rss.xml").code == 0
    assert sorted(files()) == ["in.csv", "rss.xml"]


@pytest.mark.parametrize("to", ["rss", "atom"])
@pytest.mark.parametrize(
    ("arguments", "name", "expected"),
    [
        ("-o www/f.xml", "www/f.xml", None),
        (f"-o www/f.xml --base-url {SITE}", "www/f.xml", "/f.xml"),
        (f"-o www/é&.xml --base-url {SITE}", "www/é&.xml", "/%C3%A9%26.xml"),
        (f"-o www/f.xml.gz --base-url {SITE}", "www/f.xml.gz", None),
        (f"-o www/de/f.xml --base-url {SITE}", "www/de/f.xml", None),
        (f"-o www/de/f.xml --base-url {SITE}/de/", "www/de/f.xml", "/de/f.xml"),
        (f"-o www/de/f.xml --files-url {SITE}/é/", "www/de/f.xml", "/%C3%A9/f.xml"),
        (f"-o www/f.xml --base-url {SITE} --max-urls 2", "www/f-00002.xml", "/f-00002.xml"),
    ],
)
def test_a_feed_links_to_itself_only_where_its_address_is_known(arguments, name, expected, to):
    save("www/robots.txt", "")
    save("www/de/a.html", "")
    assert cli(listing(), "-t", to, *arguments.split()).code == 0
    assert self_link(name) == (expected and SITE + expected)


def test_a_feed_on_a_pipe_has_no_address():
    assert "self" not in cli(listing(), "-t", "rss", "--base-url", SITE).out


def test_the_feeds_of_a_batch_link_to_their_own_folders():
    save("lists/de/a.txt", A)
    assert cli("lists", "--out-dir", "www", "-t", "rss", "--base-url", SITE).code == 0
    assert self_link("www/de/a.rss") == f"{SITE}/de/a.rss"


@pytest.mark.parametrize("name", ["rss.xml", "atom.xml"])
def test_our_own_feed_is_overwritten_unchanged_and_never_loses_its_link(name):
    options = "-o", name, "--base-url", SITE
    cli(listing(), *options)
    before = content(name)
    assert (cli(name, *options, "--strict").code, content(name)) == (0, before)
    for other in ((), ("--files-url", f"{SITE}/x/")):
        done = cli(name, "-o", name, *other)
        assert (done.code, content(name)) == (1, before)
        assert "would lose 'channel." in done.err
    assert cli(name, *options, "--max-urls", "2").code == 0


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        *((text, 200) for text in ("PT3M20S", "pt200s", "P0DT0H3M20.000S", "00:03:20")),
        ("PT1H", 3600),
        ("1:02:03", 3723),
        *((text, text) for text in ("P1M", "PT", "PT1.5S", "1:30", "0:03:75", "1:2:3:4", "3m")),
    ],
)
def test_a_duration_with_one_meaning_becomes_seconds(text, seconds):
    video = f'<media:content {MEDIA} url="{B}.mp4" medium="video" duration="{text}"/>'
    entries, report = parsed(rss(*[f"<link>{A}</link>{video}"] * 20))
    assert {entry["videos"][0]["duration"] for entry in entries} == {seconds}
    assert report.counts == ({} if seconds == text else {"respelled": 20})


@pytest.mark.parametrize(
    ("encoding", "data", "text"),
    [("euc-jp", b"\xad\xa1\xa1\xc1", "①\uff5e"), ("gb2312", b"\x80\x81\x30\x81\x38", "€\x88")],
)
@pytest.mark.parametrize("size", [1, 3, 4096])
def test_a_legacy_encoding_means_what_it_means_to_a_browser(encoding, data, text, size):
    whole = b'<?xml version="1.0" encoding="%s"?><title>%s</title>' % (encoding.encode(), data * 9)
    pieces = Chunks((whole[at : at + size] for at in range(0, len(whole), size)), b"")
    assert f">{text * 9}<" in "".join(Decoder(None, None, may_guess=True).decode(pieces))


def test_a_title_that_is_chosen_for_news_is_read_as_a_title():
    item = f"<link>{A}</link><title><![CDATA[It&#8217;s A &amp; B]]></title>"
    entries = convert.read(save("a.rss", rss(*[item] * 20)), column={"news_title": "title"})
    assert {entry.news.title for entry in entries} == {"It\u2019s A & B"}
