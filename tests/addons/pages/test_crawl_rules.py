import pytest

from convert.addons.pages.crawl_rules import CrawlRules
from tests.support import SITE


def allows(text, path="/a", crawler="Googlebot"):
    return CrawlRules(text).allow(SITE + path, crawler)


@pytest.mark.parametrize(
    ("agent", "crawler", "applies"),
    [
        ("GOOGLEBOT", "Googlebot", True),
        ("Googlebot/2.1", "Googlebot", True),
        ("Googlebot*", "Googlebot", True),
        ("* and the rest", "Googlebot", True),
        ("Go!Zilla", "Googlebot", False),
        ("Google", "Googlebot", False),
        ("Googlebot-Image", "Googlebot", False),
        ("*bot", "Googlebot", False),
        ("", "Googlebot", False),
        ("Site", "sitemap-convert", False),
        ("sitemap-convert", "sitemap-convert/1.0 (+https://example.com)", True),
        ("Foobot", "Mozilla/5.0 (compatible; Foobot/1.0)", True),
        ("MJ12bot", "MJ12bot", True),
        ("008", "360Spider", False),
    ],
)
def test_a_group_applies_if_its_name_is_the_crawlers(agent, crawler, applies):
    assert allows(f"User-agent: {agent}\nDisallow: /", crawler=crawler) != applies


@pytest.mark.parametrize(
    ("rules", "blocked", "allowed"),
    [
        ("Disalow: /a\nDissallow: /b\nDisallowed /c", "/a /b /c", "/d"),
        (
            "Disallow: /a%3Ab\nDisallow: /c,d\nDisallow: /*%2b",
            "/a%3ab /c,d /x%2B",
            "/a:b /c%2Cd /+",
        ),
        ("Disallow: /é\nDisallow: /%7Ea", "/%C3%A9 /é /~a /%7ea", "/e"),
        ("Disallow: /a$\nDisallow: /b$c", "/a /a#top /b$c", "/a/ /a?x /b"),
        ("Disallow: /*.pdf$\nDisallow: /x*x$", "/a.pdf /a.pdf.pdf /xx", "/a.pdf?x /x"),
        ("Disallow: /*?\nDisallow: /a/../b", "/? ?x /a?", "/a /b"),
        ("Disallow: /a\nAllow: /a\nDisallow: /a/b", "/a/b", "/a /a/c"),
        ("Disallow: /\nAllow: /a/index.htm # why", "/ /a/b", "/a/ /a/index.html /robots.txt"),
        ("Disallow:\nDisallow: a\nDisallow /b and /c", "", "/ /a /b"),
        ("Disallow: /a\nUser-agent: x\nDisallow: /b\nUser-agent: *\nDisallow: /c", "/a /c", "/b"),
        ("Disallow: /\nUser-agent: Googlebot", "", "/a"),
        (f"Disallow: /{'*a' * 50}b", "", "/" + "a" * 2000),
    ],
    ids=range(12),
)
def test_which_paths_the_rules_block(rules, blocked, allowed):
    paths = [*blocked.split(), *allowed.split()]
    assert [
        path for path in paths if not allows(f"User-agent: *\n{rules}", path)
    ] == blocked.split()


def test_a_delay_is_for_the_names_right_above_it():
    rules = CrawlRules(
        "User-agent: a\nUser-agent: b\nCrawl-delay: 2.5\nUser-agent: c\nCrawl-delay: 9\n"
        "User-agent: d\nCrawl-delay: soon\nDisallow: /x\nUser-agent: *\nAllow: /\nCrawl-delay: 1"
    )
    assert [rules.delay(name) for name in ("a", "b", "c", "d", "abc")] == [2.5, 2.5, 9, 0, 1]


def test_a_bare_percent_sign_and_a_space_stay_as_they_are():
    assert [allows("User-agent: *\nDisallow: /*%", path) for path in ("/é", "/a")] == [False, True]
    assert allows("User-agent: *\nDisallow: /my page", "/my%20page")
