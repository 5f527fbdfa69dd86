"""The manual's examples that request pages, each run against a site made for it."""

import re
from pathlib import Path

import convert
from tests.support import save, urlset
from tests.test_docs import PAGES, _as_in_a_checkout, shell  # noqa: F401

LIVE, STAGING = re.findall(r"(?ms)^```bash\n(.*?)^```", PAGES["check.md"])
PAGE = (200, {"Content-Type": "text/html"}, "<title>Tea</title>")


def test_a_missing_page_is_recorded_removed_and_reported(server):
    tea, gone = f"{server.url}/tea", f"{server.url}/gone"
    server.routes |= {"/sitemap.xml": urlset(tea, gone), "/tea": PAGE}
    done = shell(LIVE)
    assert (done.returncode, "1 error" in done.stdout) == (3, True), done.stdout
    assert ",missing,404" in Path("pages.csv").read_text()
    assert [entry.loc for entry in convert.read("sitemap.xml")] == [tea]


def test_a_staging_site_is_checked_despite_its_robots_txt(server, monkeypatch):
    monkeypatch.setenv("STAGING", server.url)
    server.routes |= {"/robots.txt": "User-agent: *\nDisallow: /\n", "/tea": PAGE}
    save("robots.txt", "User-agent: *\nDisallow: /admin\n")
    save("sitemap.xml", urlset("https://example.com/tea"))
    done = shell(STAGING)
    assert done.returncode == 0, done.stdout
    del server.routes["/tea"]
    assert shell(STAGING).returncode == 3
