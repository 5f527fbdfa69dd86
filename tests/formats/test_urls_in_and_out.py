"""URLs that generators get wrong are mended, and what was stored comes back as it was."""

import json

import pytest

from tests.support import SITE, A, B, cli, locs, parsed, rss, run_process, url, urlset, written

WRONG = {
    f"{A}?x=1&amp;y=2&amp;amp;z[]=3": f"{A}?x=1&y=2&z[]=3",
    f"{A}?x=1&#038;y=2": f"{A}?x=1&y=2",
    f"{SITE}{A}": A,
    f"{SITE}/{A}": A,
    f"http://www.example.com{A}": A,
}


@pytest.mark.parametrize(("wrong", "meant"), WRONG.items())
def test_mended_in_markup_and_kept_in_what_may_be_stored(wrong, meant):
    escaped = wrong.replace("&", "&amp;")
    for data in (
        urlset(B, escaped),
        urlset(B, url(f"<![CDATA[{wrong}]]>")),
        rss(f"<link>{B}</link>", f"<link>{escaped}</link>"),
    ):
        entries, report = parsed(data)
        assert (locs(entries), report.counts) == ([B, meant], {"mended-url": 1})
    for data in (json.dumps({"loc": wrong}), f"loc,title\n{wrong},\n", wrong):
        entries, report = parsed(data, strict=True)
        assert (locs(entries), list(report.counts)) == (
            [wrong],
            ["double-escaped"] * ("&" in wrong),
        )


@pytest.mark.parametrize(
    "right", [f"{A}?q=a&amp;b", f"{SITE}/https://other.example/", f"{SITE}/web/{A}", f"{A}?u={B}"]
)
def test_what_only_looks_so_is_left(right):
    assert locs(parsed(urlset(right.replace("&", "&amp;")), strict=True)[0]) == [right]
    assert written([right], "txt", strict=True)[0] == right + "\n"


@pytest.mark.parametrize("to", ["xml", "index", "txt", "rss", "atom", "html"])
@pytest.mark.parametrize(
    "wrong",
    ["https://user:secret@example.com/a/b", f"{SITE}/a\\b", f"{SITE}/{A}/b", f"{SITE}{A}/b"],
)
def test_what_is_published_is_what_a_browser_would_ask_for(wrong, to):
    entry = {"loc": wrong, "images": [wrong], "alternates": {"de": wrong}}
    done = cli(
        "-t",
        to,
        "--keep-going",
        "--updated",
        "2024",
        stdin=json.dumps({"loc": B}) + "\n" + json.dumps(entry),
    )
    assert (f"{A}/b" in done.out, "mended-url" in done.err) == (True, True)
    assert wrong not in done.out
    assert "secret" not in done.out + done.err


def test_a_password_reaches_no_finding_and_no_redirect():
    given = "https://user:secret@example.com/a#x\n" * 2
    assert "secret" not in run_process("check", stdin=given).out
    assert (
        "secret"
        not in run_process(
            "-t", "txt", "--rewrite", f"{SITE}={B}", "--redirects", "/dev/stdout", stdin=given
        ).out
    )


@pytest.mark.parametrize(
    ("priority", "spelled"),
    [
        (1e-30, "0.0"),
        (1.2345678901234567e-05, "0.00001234567890123"),
        (0.1 + 0.2, "0.30000000000000004"),
    ],
)
def test_a_written_priority_has_no_more_digits_than_a_validator_must_take(priority, spelled):
    assert (
        f"<priority>{spelled}</priority>" in written([{"loc": A, "priority": priority}], "xml")[0]
    )
