"""What a page says about itself, and the verdict on that, without any network."""

import json
import tracemalloc

import pytest

from convert.addons.pages.facts import page_facts
from convert.addons.pages.limits import HEAD_SIZE
from convert.addons.pages.verdicts import judge

URL = "https://example.com/café/"
NOINDEX = '<meta name="robots" content="noindex">'
OTHER = '<link rel="canonical" href="/other">'
DAY = "2024-03-05"


def facts(markup, **headers):
    pairs = [(k.replace("_", "-"), v.encode().decode("latin-1")) for k, v in headers.items()]
    return page_facts(markup.encode(), URL, pairs)


def refresh(content):
    return f'<meta http-equiv="refresh" content="{content}">'


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (refresh("1800; url=/login"), "ok"),
        (refresh("5;URL='/new'"), "redirect"),
        (refresh("0; url=#top"), "ok"),
        (refresh("0; url="), "ok"),
        (refresh("0.5"), "ok"),
        (refresh("0;"), "ok"),
        (refresh("0; url=myapp://open"), "ok"),
        (f"<noscript><img src=x>{refresh('0;url=/x')}</noscript>", "ok"),
        (f"<body><noscript><div>{refresh('0;url=/x')}</div></noscript>", "ok"),
        (f"<noscript>{refresh('0;url=/x')}</noscript><script>location.replace('/x')</script>", "redirect"),
        (f"<noscript>{refresh('0;url=/x')}</noscript><script>log(location)</script>", "ok"),
        (f"<noscript><img src=x></noscript>{OTHER}", "canonical"),
        (f"<img src=x>{OTHER}", "ok"),
        (f"<head></head>{OTHER}<body>", "canonical"),
        (f"<body>{OTHER.replace('rel', 'hreflang rel')}", "ok"),
        *((OTHER.replace("rel", f"{name}=x rel"), "ok") for name in ("hreflang", "lang", "media", "type")),
        (f"{OTHER}<link rel=canonical href='{URL}'>", "ok"),
        (OTHER * 2, "canonical"),
        ("<link rel=preload href=x>" * 1000 + OTHER, "canonical"),
        ("<link rel=canonical href=''>", "ok"),
        ("<link rel=canonical href='HTTPS://Example.com:443/caf%c3%a9/#a'>", "ok"),
        ("<link rel=canonical href='/caf&eacute;/'>", "ok"),
        ("<link rel=canonical href='http://[x'>", "ok"),
        (f"<body><p>a < b<div title='>'>{NOINDEX}", "noindex"),
        (f"<body><svg><title/></svg>{NOINDEX}", "noindex"),
        ("<META CONTENT=NoIndex NAME=ROBOTS>", "noindex"),
        (NOINDEX.replace("name", "property"), "ok"),
        (NOINDEX.replace("robots", "googlebot-news"), "ok"),
        *((f"<body><{name}>{NOINDEX}</{name}>", "ok") for name in ("script", "textarea", "template", "noscript")),
        (f"<script><!--\nwrite('<script></script>{NOINDEX}')\n--></script>", "ok"),
        (f"<body><!--[if IE]>{NOINDEX}<![endif]-->", "ok"),
        (f"<body><p><iframe srcdoc='{NOINDEX}'></iframe><a title='{NOINDEX}'>", "ok"),
    ],
)  # fmt: skip
def test_the_verdict_on_markup(markup, expected):
    assert judge(facts(markup), URL).name == expected


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        *((f"{bot}: nofollow, noindex", "ok") for bot in ("MJ12bot", "ia_archiver", "360Spider", "Foo/1.0", "Some Bot")),
        ("MJ12bot: nofollow, googlebot: noindex", "noindex"),
        ("max-snippet:-1, max-image-preview: none", "ok"),
        ("max-snippet: 20, noindex", "noindex"),
        ("noindex;nofollow", "noindex"),
        ("unavailable_after: 25 Jun 2010 15:00:00 PST", "noindex"),
        ("unavailable_after: Friday, 25-Jun-10 15:00:00 GMT", "noindex"),
        ("nofollow, unavailable_after: June 25, 2010, noarchive", "noindex"),
        ("googlebot: unavailable_after: 2020-09-21", "noindex"),
        ("bingbot: unavailable_after: 2020-09-21", "ok"),
        ("unavailable_after: 2399-09-21T10:00:00+02:00", "ok"),
        ("unavailable_after: none", "ok"),
    ],
)  # fmt: skip
def test_robots_rules_in_a_header_or_an_element(rules, expected):
    assert judge(facts("", X_Robots_Tag=rules), URL).name == expected
    assert judge(facts(f'<meta name=robots content="{rules}">'), URL).name == expected


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"Link": f'<{URL}>; rel="canonical"'}, "ok"),
        ({"Link": '</other>; rel="canonical"; hreflang="de"'}, "ok"),
        ({"Link": '</other>; title="; rel=canonical"; rel=next'}, "ok"),
        ({"Link": "</other>; REL=canonical"}, "canonical"),
        ({"Refresh": f"0; url={URL}"}, "ok"),
        ({"Refresh": "900; url=/login"}, "ok"),
        ({"Refresh": "0; url=/new"}, "redirect"),
    ],
)
def test_the_verdict_on_headers(headers, expected):
    assert judge(facts("", **headers), URL).name == expected


def test_texts_and_language_links():
    found = facts(
        "<base href=/x/><meta name=description content=None><meta property=og:description content=D>"
        "<link rel=alternate hreflang=de href='de?a=1&copy=2&amp;b'>"
        "<link rel=alternate hreflang=de type=application/rss+xml href=feed>"
        "<svg><title>Icon</title></svg><title>A <b> &amp; B</title>"
    )
    assert (found.title, found.summary) == ("A <b> & B", "D")
    assert found.alternates == (("de", "https://example.com/x/de?a=1&copy=2&b"),)


def linked(value):
    return f'<body><p><script type="application/ld+json">{json.dumps(value)}</script>'


def item(kind, day=DAY, **more):
    return {"@type": kind, "dateModified": day, **more}


def scope(kind, inside):
    return f'<div itemscope itemtype="https://schema.org/{kind}"><div></div>{inside}</div>'


TIME = f'<time itemprop="dateModified" datetime="{DAY}"></time>'


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (linked(item("BlogPosting")), DAY),
        (linked({"@graph": [item("WebSite", "2025-01-01"), item(["WebPage"], url="/café/index.html")]}), DAY),
        (linked(item("Article", mainEntityOfPage={"@id": URL}, image=item("ImageObject", "2025-01-01"))), DAY),
        (linked(item("Article", url="/other")), None),
        (linked(item("Article", url="/\ud800")), None),
        (linked([item("Article"), item("Article", "2025-01-01")]), None),
        (linked({"@type": "Blog", "blogPost": [item("BlogPosting")]}), None),
        (linked({"@type": "Article", "datePublished": DAY}), DAY),
        (linked(item("Article", "0001-01-01T00:00:00Z")), None),
        (linked(item("Article", "1970-01-01T00:00:00Z")), None),
        (linked(item("Article"))[:-12], None),
        (f'<meta property="article:modified_time" content="{DAY}T10:00:00+0200">', f"{DAY}T10:00:00+02:00"),
        (f'<meta property="og:updated_time" content="{DAY}">', DAY),
        (f'<meta name="DCTERMS.modified" content="{DAY}">', DAY),
        (f'<meta property="article:published_time" content="{DAY}">', DAY),
        (f'<meta itemprop="dateModified" content="{DAY}">', DAY),
        (scope("BlogPosting", scope("Person", "") + TIME), DAY),
        (scope("BlogPosting", "<b itemprop=dateModified>5 March 2024</b>"), DAY),
        (scope("BlogPosting", scope("Comment", TIME)), None),
    ],
)  # fmt: skip
def test_only_the_pages_own_date_of_change_counts(markup, expected):
    assert facts(markup).modified == expected


@pytest.mark.parametrize("piece", ["<div>", "<b id={}><p>", "<a b='", "<!--", "<", "<svg><table>"])
def test_unclosed_tags_take_little_memory(piece):
    markup = NOINDEX + "".join(piece.format(number) for number in range(200_000)) + NOINDEX
    tracemalloc.start()
    try:
        assert judge(facts(markup), URL).name == "noindex"
        assert tracemalloc.get_traced_memory()[1] < 16 * HEAD_SIZE
    finally:
        tracemalloc.stop()
