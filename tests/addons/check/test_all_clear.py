"""Faults for which `check` must not give the all-clear, and what it calls them."""

import pytest

import convert
from convert.addons.check.advice import advice_for
from tests.support import SITE, A, B, index, save, url, urlset


def codes(*inputs, **options):
    return [each.code for each in convert.check(*inputs, ignore="hreflang-no-default", **options)]


def image(loc):
    return f"<image:image><image:loc>{loc}</image:loc></image:image>"


def links(**hrefs):
    return "".join(
        f'<xhtml:link rel="alternate" hreflang="{code.replace("_", "-")}" href="{href}"/>'
        for code, href in hrefs.items()
    )


@pytest.mark.parametrize(
    ("rules", "blocked"),
    [
        ("Disallow: /*.xml$", ["/index.xml", "/maps/a.xml"]),
        ("Disallow: /maps/", ["/maps/a.xml"]),
        ("Disallow: /img/", ["/img/a.png"]),
        ("Allow: /\nUser-agent: Googlebot-Image\nDisallow: /", ["/img/a.png"]),
        ("Disallow: /img/\nUser-agent: Googlebot-Image\nAllow: /", []),
    ],
)
@pytest.mark.parametrize("is_live", [False, True])
def test_robots_txt_may_block_a_sitemap_or_an_image(server, rules, blocked, is_live):
    site = server.url
    server.routes |= {
        "/robots.txt": f"User-agent: *\n{rules}\nSitemap: {site}/index.xml",
        "/index.xml": index(f"{site}/maps/a.xml"),
        "/maps/a.xml": urlset(url(f"{site}/maps.html", image(f"{site}/img/a.png"))),
        "/maps.html": "page",
    }
    start = f"{site}/index.xml" if is_live else site
    found = list(convert.check(start, live=is_live, ignore="out-of-scope"))
    assert [each.code for each in found] == ["blocked-by-robots"] * len(blocked)
    assert all(site + path in each.message for path, each in zip(blocked, found, strict=True))


def test_a_local_sitemap_may_be_blocked_at_its_base_url():
    robots = save("robots.txt", "User-agent: *\nDisallow: /map")
    assert codes(save("map.xml", urlset(A)), robots=robots, base_url=SITE) == ["blocked-by-robots"]


def test_robots_txt_does_not_vouch_for_http_pages_of_an_https_site():
    save("sitemap.xml", urlset(A, B.replace("https", "http")))
    [found] = convert.check(save("robots.txt", f"Sitemap: {SITE}/sitemap.xml"))
    assert (found.code, found.severity, found.loc) == (
        "out-of-scope",
        "error",
        "http://example.com/b",
    )


def test_a_server_error_and_a_loop_are_called_that(server):
    moves = {"/self": "/self", "/a": "/b", "/b": "/a", "/moved": "/fine"}
    server.routes |= {old: (302, {"Location": new}, "") for old, new in moves.items()}
    server.routes |= {
        "/broken": (500, {}, ""),
        "/moved": (301, {"Location": "/fine"}, ""),
        "/fine": "",
    }
    pages = [server.url + path for path in ("/broken", "/self", "/a", "/moved")]
    found = codes(save("a.txt", "\n".join(pages)), live=True, base_url=server.url, rate=0)
    assert found == ["server-error", "redirect-loop", "redirect-loop", "page-redirect"]
    assert not any("--rate" in text for code in found for text in advice_for(code))


def test_a_file_of_relative_urls_is_not_also_empty():
    assert codes(save("a.xml", urlset(url("/a"), url("/b")))) == ["relative-url"] * 2


def test_two_pages_may_not_give_a_page_different_languages():
    swapped = urlset(url(A, links(en=A, de=B)), url(B, links(en=B, de=A)))
    assert codes(save("a.xml", swapped)) == ["hreflang-conflict"] * 2
    several = urlset(url(A, links(en=A, en_GB=A, de=B)), url(B, links(en_GB=A, de=B, x_default=A)))
    assert codes(save("a.xml", several)) == []


def test_a_news_article_may_not_be_dated_in_the_future():
    publication = "<news:name>N</news:name><news:language>en</news:language>"
    news = (
        f"<news:news><news:publication>{publication}</news:publication>"
        "<news:publication_date>2101-03-05</news:publication_date><news:title>T</news:title></news:news>"
    )
    assert codes(save("a.xml", urlset(url(A, news)))) == ["future-lastmod"]
