"""Every stage goes by the URL that will be published. test_stream_laws.py combines these cases."""

import pytest

from tests.support import SITE, A, cli, files

SPELLINGS = [
    "https://https://example.com/a",
    f"{SITE}/{SITE}/a",
    "https://user:secret@example.com/a",
    "https:/example.com/a",
    f"https://user:secret@example.com/{SITE}/{SITE}/a",
    "https://example.com\\a",
]


def listed(urls, *options):
    return cli("-f", "txt", "-t", "txt", *options, stdin="\n".join(urls))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_url_that_needs_mending_is_its_mended_form(spelling):
    both = [A, spelling]
    done = listed(both, "--dedupe")
    assert done.out == f"{A}\n"
    assert "mixed-hosts" not in listed(both).err
    assert listed(both, "--exclude", f"^{A}$").out == ""
    assert listed(both, "--where", f"loc={A}").out == f"{A}\n" * 2
    listed(both, "--split-by", "host", "-o", "s.txt")
    assert set(files()) == {"s-example.com-00001.txt", ".s.txt.files"}


@pytest.mark.parametrize("pattern", ["café", "caf%C3%A9"])
@pytest.mark.parametrize("name", ["café", "caf%C3%A9"])
def test_a_pattern_matches_with_or_without_escapes(name, pattern):
    both = [A, f"{SITE}/{name}"]
    assert listed(both, "--exclude", pattern).out == f"{A}\n"
    assert listed(both, "--where", f"loc!~{pattern}").out == f"{A}\n"


def test_a_stored_table_keeps_the_spelling_that_it_had():
    assert cli("-f", "txt", "--include", A, stdin=SPELLINGS[0]).locs == SPELLINGS[:1]


@pytest.mark.parametrize("word", ["undefined", "null", "None"])
def test_a_path_behind_an_unset_address_is_no_page(word):
    done = listed([A, f"{word}/b"], "--base-url", SITE)
    assert (done.code, done.out) == (3, f"{A}\n")


@pytest.mark.parametrize("url", ["https://EXAMPLE.com/a", f"{SITE}:443/a", f"{SITE}/x/../a"])
def test_a_pattern_matches_every_spelling_that_dedupe_would(url):
    assert listed([url, SITE + "/b"], "--exclude", f"^{A}").out == f"{SITE}/b\n"


def test_an_escaped_question_mark_starts_no_query():
    assert listed([f"{A}%3F", f"{A}?b"], "--exclude", r"\?").out == f"{A}%3F\n"
