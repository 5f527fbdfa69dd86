"""The package as a script meets it: its warnings, its words, its types and its files."""

import ast
import bz2
import gzip
import inspect
import io
import lzma
import re
import subprocess
import sys
import tempfile
import warnings
import zipfile
from functools import partial
from typing import get_args

import pytest

import convert
from convert.addons.check.job import CheckOptions
from convert.advice import in_keywords
from convert.jobs.run import run_options
from convert.options import declared
from convert.writing.settings import WriteOptions
from tests.support import PROJECT, SITE, A, B, cli, files, locs, pages, rss, save, urlset

NO_MATCH = {"https://old.example": "https://new.example"}
FUNCTIONS = [name for name in convert.__all__ if inspect.isfunction(getattr(convert, name))]


@pytest.mark.parametrize(
    "call",
    [
        lambda **more: convert.write(convert.rewrite([A], rewrite=NO_MATCH), "out.xml", **more),
        lambda **more: list(convert.rewrite([A], rewrite=NO_MATCH, **more)),
        lambda **more: list(convert.encode(convert.rewrite([A], rewrite=NO_MATCH), **more)),
        lambda **more: convert.run("a.txt", output="out.xml", rewrite=NO_MATCH, **more),
        lambda **more: convert.batch("a.txt", out_dir="out", rewrite=NO_MATCH, **more),
        lambda **more: list(convert.diff("a.txt", [B], rewrite=NO_MATCH, **more)),
    ],
)
def test_a_doubt_warns_at_the_callers_line_unless_someone_else_hears_it(call):
    save("a.txt", A)
    with pytest.warns(convert.ConvertWarning, match="no-effect") as caught:
        call()
    assert [(w.filename, w.lineno, w.message.code) for w in caught] == [
        (__file__, call.__code__.co_firstlineno, "no-effect")
    ]
    with warnings.catch_warnings(action="error"):
        call(report=convert.Report())
        call(ignore="no-effect")


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_code_warns_once(jobs, capfd):
    rows = [{"loc": url, "videos": [{"content_loc": B}]} for url in pages(2000)]
    for name in "ab":
        convert.write(rows, f"in/{name}.jsonl")
    with pytest.warns(convert.ConvertWarning) as caught:
        convert.batch("in", out_dir="out", to="xml", jobs=jobs)
    assert ([w.message.code for w in caught], capfd.readouterr().err) == (["invalid-output"], "")


def test_a_warning_that_is_an_error_publishes_nothing():
    with warnings.catch_warnings(action="error"), pytest.raises(convert.ConvertWarning):
        convert.write(convert.rewrite([A], rewrite=NO_MATCH), "out.xml")
    assert files() == {}


def test_stats_warns_of_what_it_cannot_count():
    with pytest.warns(convert.ConvertWarning, match="bad-url"):
        assert convert.stats(save("a.txt", f"{A}\nN/A")).left_out == 1


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (f"url,lastmod\n{A},03/05/2024\n", {}),
        (f"url\n{A}\nN/A\n", {"keep_going": True}),
        (f"url,lastmod\n{A},soon\n", {"since": "2024"}),
        (f"url\n{A}\n", {"sort": "priority"}),
        (f"url,video_content_loc\n{A},{B}\n", {"to": "xml"}),
        (f"url,image_title\n{A},Tea\n", {"to": "xml"}),
    ],
)
def test_what_makes_the_command_exit_3_reaches_a_script(text, options):
    flags = [
        f"--{name.replace('_', '-')}={value}".removesuffix("=True")
        for name, value in options.items()
    ]
    assert cli(save("a.csv", text), *flags).code == 3
    with (
        warnings.catch_warnings(action="error"),
        pytest.raises((convert.LossError, convert.ConvertWarning)),
    ):
        convert.run("a.csv", output=io.BytesIO(), **options)


@pytest.mark.parametrize(
    ("opened", "name", "start"),
    [
        (partial(open, mode="wb"), "s.xml", b"<?xml"),
        (partial(open, mode="w", encoding="utf-8"), "s.csv", b"loc,"),
        (partial(open, mode="wb"), "s.xml.gz", b"<?xml"),
        (partial(gzip.open, mode="wb"), "s.xml.gz", b"<?xml"),
        (partial(gzip.open, mode="wt"), "s.txt.gz", b"https:"),
        (partial(tempfile.NamedTemporaryFile, "wb", -1, None, None, dir=".", delete=False), ".xml.gz", b"<?xml"),
        (partial(open, mode="wb"), "pages", b'{"loc"'),
    ],
)  # fmt: skip
def test_an_open_files_name_chooses_the_format(opened, name, start):
    with opened(name) as file:
        convert.write([A], file)
    (data,) = files().values()
    assert (gzip.decompress(data) if name.endswith(".gz") else data).startswith(start)


@pytest.mark.parametrize("mode", ["wb", "wt"])
@pytest.mark.parametrize(("module", "name"), [(bz2, "s.xml.bz2"), (lzma, "s.xml.xz")])
def test_the_name_of_a_file_that_compresses_by_itself_chooses_the_format(module, name, mode):
    with module.open(name, mode) as file:
        convert.write([A], file)
    assert module.decompress(files()[name]).startswith(b"<?xml")


def test_the_name_of_a_member_of_a_zip_chooses_the_format():
    with zipfile.ZipFile("all.zip", "w") as archive:
        with archive.open("maps/s.xml", "w") as file:
            convert.write([A], file)
        assert archive.read("maps/s.xml").startswith(b"<?xml")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: convert.write([A], max_urls=0), "max_urls= takes a number above zero"),
        (lambda: convert.read("a", from_="nope"), "from_= takes one of"),
        (lambda: convert.write([A], "a.pdf"), "the formats for to= are"),
        (lambda: convert.run("a", reverse=True), "reverse= needs sort="),
        (lambda: convert.read("a", ignore="cut-off"), "see keep_going=True"),
        (lambda: convert.batch("-", out_dir="out"), "out_dir= needs inputs with names"),
        (lambda: list(convert.read("samples", column={"--x": "y"})), "and '--x' is not a field"),
        (
            lambda: convert.write([{"loc": A, "lastmod": "03/05/2024"}], "a.xml"),
            "pass date_order='dmy' or date_order='mdy'",
        ),
    ],
)
def test_errors_name_keywords(call, words):
    with pytest.raises(convert.ConvertError, match=re.escape(words)):
        call()


def test_no_message_in_the_source_keeps_a_flag_in_python():
    texts = [
        node.value
        for path in PROJECT.glob("convert/**/*.py")
        if "cli" not in path.parts and path.name not in ("command.py", "advice.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and "\n" not in node.value
        if re.search(r"(?:^|[ (])--[a-z]{2}", node.value)
    ]
    assert len(texts) > 100
    assert [
        t for t in texts if re.search(r"(?:^|[ (])--[a-z]", in_keywords(t)) and "`" not in t
    ] == []


@pytest.mark.parametrize(
    "text", [f"{SITE}/a--b -x", "the title 'sale --limit 3' is odd", "run `sitemap-convert a -o b`"]
)
def test_the_users_own_text_is_not_respelled(text):
    assert in_keywords(text) == text


@pytest.mark.parametrize("name", FUNCTIONS)
def test_help_lists_the_options_and_no_other_is_taken(name):
    function = getattr(convert, name)
    assert re.search(r"(?m)^ +(ignore|dry_run)=", function.__doc__)
    assert not re.search(r" --[a-z]", function.__doc__)
    with pytest.raises(TypeError, match=rf"{name}\(\) got an unexpected keyword argument 'nope'"):
        function(nope=1)


def test_help_has_the_commands_texts():
    listed = dict(re.findall(r"(?m)^ {8}(\w+)=.*?: (.*)", convert.write.__doc__))
    assert listed.keys() == declared(WriteOptions).keys()
    assert listed["max_urls"] in " ".join(cli("--help").out.split())


def test_each_options_type_has_its_choices():
    hints = {
        n: h for group in (*run_options(), CheckOptions) for n, h in group.__annotations__.items()
    }
    chosen = {
        name: option.choices
        for name, option in declared(*run_options(), CheckOptions).items()
        if option.choices
    }
    assert len(chosen) > 5
    assert {name: get_args(get_args(hints[name].__origin__)[0]) for name in chosen} == chosen


def test_type_checkers_know_choices_and_dates(monkeypatch):
    pytest.importorskip("mypy")
    script = """import datetime, convert
entry = convert.Entry("https://example.com/", lastmod=datetime.date.today())
entry.lastmod = datetime.datetime.now()
entry.news = convert.News(publication_date=datetime.date.today())
text: str | None = entry.lastmod
convert.write(convert.dedupe([entry], keep="newest"), compress="gzip", title=convert.__version__)
convert.dedupe([entry], keep="newst")
convert.run("a.xml", dedupe=True, keep="newst")
entry.lastmod = 5
"""
    monkeypatch.setenv("MYPYPATH", str(PROJECT))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent"]
    found = subprocess.run([*command, save("script.py", script)], capture_output=True, text=True)
    assert re.findall(r"script.py:(\d+): error", found.stdout) == ["7", "8", "9"], found.stdout


def test_the_version_is_the_changelogs():
    assert f"# Changelog\n\n## {convert.__version__}\n" in (PROJECT / "CHANGELOG.md").read_text(
        "utf-8"
    )
    assert cli("--version").out == f"sitemap-convert {convert.__version__}\n"


def own(stream):
    yield from stream


def test_a_text_file_in_another_encoding_still_gets_utf8():
    with open("s.xml", "w", encoding="cp1252") as file:
        convert.write([{"loc": A, "images": [{"loc": B, "title": "café"}]}], file)
    assert ">café<" in files()["s.xml"].decode()


@pytest.mark.parametrize("options", [{"dry_run": True}, {}], ids=str)
def test_redirects_are_published_with_the_output_through_the_callers_code(options):
    convert.write(pages(200), "s.xml")
    before = files()

    def publish(**more):
        moved = convert.rewrite([A], rewrite={A: B}, redirects="r.csv")
        return convert.write(own(moved), "s.xml", **more)

    with pytest.raises(convert.LossError, match="shrunk"):
        publish(**options)
    assert files() == before
    planned = publish(allow_shrink=True, **options).report.planned
    assert list(files()) == (["s.xml"] if options else ["r.csv", "s.xml"])
    assert sorted(change.file for change in planned) == (["r.csv", "s.xml"] if options else [])


def test_the_guards_know_the_inputs_through_the_callers_code():
    feed = save("blog.rss", rss(f"<link>{A}</link>"))
    with pytest.raises(convert.LossError, match="overwrites-input"):
        convert.write(own(convert.read(feed)), feed)
    with pytest.raises(convert.OutputError, match="no-entries"):
        convert.write(own(convert.read(feed, save("empty.xml", urlset()))), "s.xml")


def test_a_stream_that_was_written_does_not_look_empty_to_a_loop():
    convert.write(stream := convert.read(save("a.txt", A)), "b.txt")
    with pytest.raises(convert.UsageError, match="used up"):
        convert.write(own(stream), "c.csv")
    assert (locs(again := convert.read("a.txt")), locs(again)) == ([A], [])
