"""TSV has one line for each entry, so that cut, awk and Miller can work on it."""

import json
import random
import shutil
import subprocess

import pytest

from tests.support import SITE, A, B, cli, files, parsed, save, written

ENTRY = {
    "loc": A,
    "title": '"Best" 5" cups',
    "summary": f"See\r\n{B}\tor\n=1",
    "alternates": [{"hreflang": "de", "href": B}],
    "images": [{"loc": f"{SITE}/1.jpg", "caption": 'A "tall"\ncup'}, {"loc": f"{SITE}/2.jpg"}],
}
ON_ONE_LINE = ENTRY | {"summary": f"See {B} or =1"}


def through(command, text):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def test_breaks_become_spaces_and_only_a_leading_quote_is_quoted():
    text, report = written([ENTRY], "tsv", fields="loc,title,summary,alternates")
    assert text.split("\n")[1].split("\t") == [
        A,
        '"""Best"" 5"" cups"',
        f"See {B} or =1",
        f'[{{"hreflang":"de","href":"{B}"}}]',
    ]
    assert report.counts == {"control-character": 1}


@pytest.mark.parametrize("command", [["cut", "-f1"], ["awk", "-F\t", "NF == 12 { print $1 }"]])
def test_the_first_column_has_only_urls(command):
    assert through(command, written([ENTRY, {"loc": B}], "tsv")[0]) == f"loc\n{A}\n{B}\n"


def test_entries_survive_miller():
    text = through(["mlr", "--tsv", "sort", "-f", "loc"], written([ENTRY], "tsv")[0])
    assert cli("--strict", stdin=text).entries == [ON_ONE_LINE]


def test_a_flat_table_keeps_its_lines():
    text, report = written([ENTRY], "tsv", flat=True)
    assert (parsed(text)[0], report.counts) == ([ENTRY], {})


@pytest.mark.parametrize(
    "fields", [None, "loc,image_loc,title", "title,loc", "extra,loc,summary,news"]
)
def test_converting_it_again_changes_nothing(fields):
    chance = random.Random(1)

    def text():
        return "".join(chance.choices('a""\' \t\n\r\\,;|={[', k=chance.randrange(6))) + "z"

    more = {"news": {"title": "N"}}
    entries = [
        ENTRY | more | {"title": text(), "summary": text(), "extra": {"k": text()}}
        for _ in range(300)
    ]
    first = written(entries, "tsv", fields=fields)[0]
    again = cli("-t", "tsv", "--strict", *(["--fields", fields] if fields else []), stdin=first)
    assert (again.code, again.out, first.count("\n")) == (0, first, 301)


def test_a_header_is_one_line_too():
    done = cli("-t", "tsv", stdin=f'url,"Two\nlines"\n{A},x\n')
    assert done.out.split("\n")[0].endswith("\tTwo lines\textra")


def test_an_input_with_line_breaks_is_not_overwritten():
    name = save("p.tsv", f'loc\tsummary\n{A}\t"one\ntwo"\n')
    before = files()
    done = cli(name, "--sort", "loc", "-o", name)
    assert (done.code, "line breaks in its texts" in done.err, files()) == (1, True, before)
    assert cli(name, "-o", name, "--keep-going").code == 0
    assert cli(name).entries == [{"loc": A, "summary": "one two"}]


def test_the_line_breaks_of_another_input_do_not_stop_a_merge():
    name = save("p.tsv", f"loc\n{B}\n")
    assert cli(name, save("new.jsonl", json.dumps(ENTRY)), "-o", name).code == 0
