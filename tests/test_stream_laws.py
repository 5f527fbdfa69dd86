"""The laws for streams hold over untidy URLs and random combinations of options.

Most faults are two features that disagree, so each test compares two ways to the same result.
"""

import csv
import io
import json
import random
import re
from pathlib import Path
from urllib.parse import unquote

import pandas
import pytest

import convert
from tests.support import SITE, cli, files, save

pytestmark = pytest.mark.parametrize("chance", range(40), indirect=True)

STARTS = [
    *[f"{SITE}/"] * 4,
    "HTTPS://Example.com:443/",
    "https://user:secret@example.com/",
    "https://https://example.com/",
    f"{SITE}/{SITE}/",
    "https:/example.com/",
    f"https://user:secret@example.com/{SITE}/",
    "https://bücher.example/",
    "https://xn--bcher-kva.example/",
]
FOLDERS = ["", "blog/", "private/", "private\\", "%70rivate/", "café/", "caf%C3%A9/", "caf%c3%a9/"]
NAMES = ["a", "b", "a b", "a%20b", "100%", "a|b", "a?x=1&y=2", "a?utm_source=z", "a#top", "x/../a"]
VALUES = {
    "lastmod": ["2024-03-05", "2024-03", "2024-03-31T23:30:00-05:00", "2023-01-01T10:00:00Z"],
    "priority": [0.0, 0.3, 1.0],
    "changefreq": ["daily", "never"],
    "title": ["Tea", "=1+1", 'He said "hi", twice', "two\nlines", "a\tb", "<b> & é", '"Quoted"'],
    "colour": ["red", "green"],
}
PATTERNS = ["café", "caf%C3%A9", "^https://example.com/private/", "a%20b", "a b$", "xn--", "/a$"]
STAGES = [
    ["--dedupe"],
    ["--sort", "loc"],
    ["--strip-param", "utm_*"],
    ["--include", "/[a-z]"],
    ["--where", "loc!~blog"],
    ["--until", "2024-03-20"],
    ["--limit", 25],
    ["--exclude-from", "unwanted.jsonl"],
    ["--apply", "delta.jsonl"],
    ["--join", "table.jsonl"],
]
SUFFIXES = ["xml", "txt", "rss", "atom", "csv", "tsv", "json", "jsonl", "xlsx", "parquet"]


@pytest.fixture
def chance(request):
    """Return a source of random numbers, after saving the files that the options name."""
    chance = random.Random(request.param)
    save_rows("in.jsonl", some_rows(chance, 40))
    save_rows("unwanted.jsonl", some_rows(chance, 10))
    statuses = ["removed", "changed", None]
    save_rows(
        "delta.jsonl", [r | {"status": chance.choice(statuses)} for r in some_rows(chance, 9)]
    )
    save_rows("table.jsonl", some_rows(chance, 60))
    return chance


def some_rows(chance, count):
    def row():
        loc = "".join(map(chance.choice, (STARTS, FOLDERS, NAMES)))
        return {"loc": loc} | {
            k: chance.choice(v) for k, v in VALUES.items() if chance.random() < 0.6
        }

    return [row() for _ in range(count)]


def save_rows(name, rows):
    return save(name, "".join(json.dumps(row) + "\n" for row in rows))


def some_options(chance):
    return [word for option in chance.sample(STAGES, chance.randint(0, 4)) for word in option]


def run(*arguments, stdin=b""):
    done = cli(*arguments, "--ignore", "no-effect", stdin=stdin)
    assert done.code == 0, done.err
    return done


def published(*arguments):
    return run(*arguments, "-t", "txt").out.splitlines()


def test_converting_our_own_output_again_changes_nothing(chance):
    suffix = chance.choice(SUFFIXES)
    first, second = f"first.{suffix}", f"second.{suffix}"
    run("in.jsonl", *some_options(chance), "-o", first, "--updated", "2024-01-01")
    run(first, "-o", second, "--updated", "2024-01-01", "--strict")
    assert Path(first).read_bytes() == Path(second).read_bytes(), suffix


def test_check_finds_no_duplicate_after_dedupe_and_nothing_to_repair(chance):
    output = chance.choice(["out.xml", "out.txt"])
    run("in.jsonl", *some_options(chance), "--dedupe", "-o", output)
    about_the_site = {"foreign-host", "fragment", "same-lastmod"}
    assert {finding.code for finding in convert.check(output)} <= about_the_site


def test_a_split_key_is_the_same_before_and_after_writing(chance):
    key = chance.choice(
        ["host", "section", "month", "year", "hash:3", "regex:com/(caf.|pr)", "loc"]
    )
    options = some_options(chance)
    run("in.jsonl", *options, "-o", "whole.xml")
    run("in.jsonl", *options, "--split-by", key, "-o", "before/s.txt")
    run("whole.xml", "--split-by", key, "-o", "after/s.txt")
    assert files("before") == files("after")


@pytest.mark.parametrize("option", ["--join", "--apply", "--exclude-from"])
def test_a_table_matches_the_same_pages_before_and_after_writing(chance, option):
    run("in.jsonl", "-o", "in.xml")
    before, after = (
        run(name, option, "table.jsonl", "-t", "xml") for name in ("in.jsonl", "in.xml")
    )
    assert before.out == after.out


def test_a_diff_is_the_same_before_and_after_writing(chance):
    def statuses(old, new):
        found = convert.diff(old, new, only=["added", "removed"])
        return [(e.status, *published("-f", "txt", save("one", e.loc))) for e in found]

    run("in.jsonl", "-o", "in.xml")
    assert not statuses("in.jsonl", "in.xml")
    assert statuses("in.jsonl", "table.jsonl") == statuses("in.xml", "table.jsonl")


def test_no_published_url_matches_an_exclude(chance):
    pattern = chance.choice(PATTERNS)
    urls = published("in.jsonl", *some_options(chance), "--exclude", pattern)
    assert not [url for url in urls if re.search(pattern, url) or re.search(pattern, unquote(url))]


def test_the_shards_together_are_the_unsplit_output(chance):
    name, options = f"s.{chance.choice(SUFFIXES)}", [*some_options(chance), "--base-url", SITE]
    options += ["--updated", "2024-01-01"]
    splitting = chance.choice([["--max-urls", 7], ["--split-by", "section"]])
    run("in.jsonl", *options, "-o", name)
    run("in.jsonl", *options, *splitting, "-o", f"parts/{name}")
    whole, parts = run(name).entries, run(*sorted(Path("parts").glob("s-*"))).entries
    if "--split-by" in splitting:
        whole, parts = (sorted(each, key=json.dumps) for each in (whole, parts))
    assert whole == parts


def test_applying_a_diff_to_the_old_input_gives_the_new_one(chance):
    suffix = chance.choice(["jsonl", "csv", "xml"])
    old, new = f"old.{suffix}", f"new.{suffix}"
    run("in.jsonl", "-o", old)
    run("table.jsonl", *some_options(chance), "-o", new)
    delta = "delta." + chance.choice(["jsonl", "json", "csv", "xlsx", "parquet"])
    assert cli("diff", old, new, "-o", delta).code == 3
    run(old, "--apply", delta, "-o", f"once.{suffix}")
    assert cli("diff", f"once.{suffix}", new).out == ""
    run(f"once.{suffix}", "--apply", delta, "-o", f"twice.{suffix}")
    assert Path(f"once.{suffix}").read_bytes() == Path(f"twice.{suffix}").read_bytes()


def test_the_same_rows_give_the_same_entries_from_any_source(chance):
    rows, text = some_rows(chance, 20), io.StringIO()
    writer = csv.DictWriter(text, ["loc", *VALUES])
    writer.writeheader()
    writer.writerows(rows)
    options = some_options(chance)
    expected = run(save_rows("rows.jsonl", rows), *options).entries
    for name, data in (("rows.csv", text.getvalue()), ("rows.json", json.dumps(rows))):
        assert run(save(name, data), *options).entries == expected
        assert run(*options, stdin=data).entries == expected
    for given in (rows, pandas.DataFrame(rows)):
        convert.write(given, "given.jsonl", report=convert.Report())
        assert run("given.jsonl", *options).entries == expected


def test_applying_a_file_twice_changes_nothing_more(chance):
    options = ["--apply", "delta.jsonl", *chance.choice([[], ["--strip-param", "utm_*"]])]
    once = run("in.jsonl", *options, "-t", "xml").out
    assert run(*options, "-t", "xml", stdin=once).out == once
