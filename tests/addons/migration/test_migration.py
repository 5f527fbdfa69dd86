"""The manual's recipe for a site move, with nginx and with Apache as the old site."""

import csv
import re

import pytest

from tests import daemons
from tests.formats import books
from tests.support import files, save, urlset
from tests.test_docs import PAGES, _as_in_a_checkout, shell  # noqa: F401

RECIPE = PAGES["recipes.md"].partition("## Site move")[2].partition("\n## ")[0]


@pytest.mark.parametrize(
    ("rules", "old_site"), [("redirects.conf", daemons.nginx), (".htaccess", daemons.apache)]
)
def test_from_the_old_sitemap_to_the_proof(server, monkeypatch, rules, old_site):
    before, staging, after = re.findall(r"(?ms)^```bash\n(.*?)^```", RECIPE)
    old, new = f"http://127.0.0.1:{(port := daemons.free_port())}", server.url
    monkeypatch.setenv("OLD", old)
    monkeypatch.setenv("NEW", new)
    save(
        "old.xml",
        urlset(*(old + path for path in ("/", "/about.php?x=1", "/th%C3%A9", "/sale", "/jobs"))),
    )
    rows = [
        ["Notes", "New URL", "Old URL"],
        ["", "/team", "/about.php?x=1"],
        ["ended", "gone", "/sale"],
        ["in print", "/thé", "/flyer"],
    ]
    save("moves.xlsx", books.xlsx({"Read me": [["From the client"]], "Redirects": rows}))
    live = ["/", "/team", "/th%C3%A9"]
    server.routes |= dict.fromkeys(live, "<title>T</title>") | {
        "/sitemap.xml": urlset(*(new + path for path in live))
    }

    assert shell(before.replace("redirects.conf", rules)).returncode == 0
    assert re.findall("<loc>(.*?)<", files()["sitemap.xml"].decode()) == [
        new + path for path in (*live, "/jobs")
    ]
    assert shell(staging).returncode == 3
    with open("homeless.csv", newline="") as table:
        assert list(csv.reader(table))[1:] == [["removed", f"{old}/jobs", f"{new}/jobs"]]
    with old_site(rules, port):
        answers = {
            "/jobs?utm_source=newsletter": (301, f"{new}/jobs?utm_source=newsletter"),
            "/flyer?utm_source=print": (301, f"{new}/th%C3%A9?utm_source=print"),
            "/about.php?x=1": (301, f"{new}/team"),
            "/sale?utm_source=newsletter": (410, None),
            "/files/price%20list.pdf?v=2": (301, f"{new}/files/price%20list.pdf?v=2"),
        }
        assert {path: daemons.ask(port, old + path) for path in answers} == answers
        assert daemons.ask(port, "http://shop.example.com/jobs") == (200, None)

        done = shell(after)
        assert (done.returncode, re.findall(r"error (\S+): \S+/(\w+):", done.stdout)) == (
            3,
            [("page-missing", "jobs"), ("wrong-redirect", "jobs")],
        )
        server.routes["/jobs"] = "<title>Jobs</title>"
        assert shell(after).stdout == "0 errors, 0 warnings in 4 entries, 1 file, 7 redirects\n"
