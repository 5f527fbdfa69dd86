import json
import os
import pty
import re
import select
import shlex
import subprocess
from contextlib import suppress

import pytest

from convert import formats
from tests.formats import books
from tests.support import (
    COMMAND,
    SAMPLES,
    SITE,
    A,
    B,
    C,
    cli,
    files,
    pages,
    run_process,
    save,
    start,
    url,
    urlset,
    written,
)

FLAWED = urlset(*pages(50), *[url(A, "<priority>high</priority>")] * 5, url("N/A"))


def test_messages_report_and_rejects():
    done = cli(save("a.xml", FLAWED), "-o", "a.txt", "--report", "report", "--rejects", "rejects")
    assert (done.code, done.out) == (3, "")
    assert done.err.splitlines() == [
        *(
            f"a.xml:{line}: invalid-value: priority 'high' is not a number from 0 to 1"
            for line in (53, 54, 55)
        ),
        "a.xml:58: bad-url: 'N/A' is not a URL",
        "invalid-value: 5 in all",
        "this format has no field for extra (5)",
        "56 read, 55 written, 1 left out",
    ]
    report = json.loads(files()["report"])
    assert [report[key] for key in ("read", "written", "left_out", "files")] == [
        56,
        55,
        1,
        ["a.txt"],
    ]
    assert report["counts"] == {"invalid-value": 5, "bad-url": 1}
    assert json.loads(files()["rejects"]) == report["problems"][-1] | {"record": {"loc": "N/A"}}


def test_strict_fails_and_the_report_is_still_saved():
    done = cli("--strict", "-o", "a.txt", "--report", "report", stdin=FLAWED)
    assert (done.code, list(files())) == (1, ["report"])
    assert json.loads(files()["report"])["error"]["line"] == 53
    assert cli(SAMPLES / "pages.xml", "--strict", "-t", "txt").code == 0


def test_quiet_hides_the_closing_line_and_no_loss():
    assert cli("-q", stdin=A).err == ""
    assert "bad-url" in cli("-q", stdin=FLAWED).err


@pytest.mark.parametrize(
    "arguments",
    [
        "--nope", "-t yaml", "-f html", "--keep last", "--reverse", "--jobs 0", "--level 3", "--compress gzip --level 10",
        "-o a.xml.bz2", "--max-urls 0 -o a.xml", "--max-bytes big -o a.xml", "--split", "--split --no-split -o a.xml",
        "--include (", "--since someday", "--where x", "--set priority=9", "--drop loc", "--rewrite a=b", "--column url=x",
        "--base-url example.com", "--encoding hex", "--temp-dir nowhere", "--recompress --dedupe", "--limit -1",
        "--report in.txt", "-o x --rejects x", "-o x --out-dir y", "--updated x", "- -",
    ],
)  # fmt: skip
def test_wrong_usage(arguments):
    done = run_process(save("in.txt", A), *arguments.split())
    assert (done.code, done.out, done.err.count("\n")) == (2, "", 1)
    assert files() == {"in.txt": A.encode()}


def test_no_escape_code_reaches_the_terminal():
    name = save(
        "\x1b[2J.jsonl", json.dumps({"loc": "/\x1b]0;x\x07\x9b\u202e\n", "priority": "\x1b[31m"})
    )
    for arguments in ((name, "--base-url", SITE), ("check", name), (name + "\x1b",)):
        done = cli(*arguments)
        shown = done.err + done.out * (arguments[0] == "check")
        assert "\\x1b[2J.jsonl" in shown
        assert shown.replace("\n", "").isprintable()


STREAMING = [
    row.name for row in formats.registry() if row.reader and row.writer and not row.is_binary
]


@pytest.mark.parametrize(
    ("source", "target"),
    [
        *((name, "jsonl") for name in STREAMING),
        *(("txt", name) for name in STREAMING if name not in ("atom", "llms")),
    ],
)
def test_output_starts_before_input_ends(source, target):
    with start("--no-follow", "--keep-going", "-t", target) as process:
        process.stdin.write(written(pages(400), source)[0].encode()[:10_000])
        process.stdin.flush()
        seen = b""
        while b"/page/0" not in seen:
            assert select.select([process.stdout], [], [], 60)[0]
            seen += (piece := process.stdout.read1())
            assert piece
        process.kill()


@pytest.mark.parametrize("more", [[], ["check", "--all"]], ids=str)
def test_a_closed_pipe_is_silent(more):
    with start(*more, save("a.txt", "#x\n".join(pages(50_000)))) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize(("more", "is_shown"), [([], True), (["-q"], False)])
def test_a_progress_bar_shows_on_a_terminal(more, is_shown, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty()
    with start(SAMPLES / "pages.xml", "-o", "a.csv", *more, stderr=theirs):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while piece := os.read(ours, 4096):
                shown += piece
    os.close(ours)
    assert (b"100%" in shown) == is_shown


@pytest.mark.parametrize(
    ("typed", "offered"), [("--ded", "--dedupe"), ("-t ht", "html"), ("check --rob", "--robots")]
)
def test_shell_completion(typed, offered):
    variables = {"COMP_WORDS": f"sitemap-convert {typed}", "COMP_CWORD": str(len(typed.split()))}
    environment = os.environ | variables | {"_SITEMAP_CONVERT_COMPLETE": "bash_complete"}
    assert subprocess.check_output(COMMAND, env=environment, text=True) == f"plain,{offered}\n"


def test_a_plain_conversion_imports_no_library_that_it_does_not_need(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imported = {line.split()[-1] for line in run_process(SAMPLES / "pages.xml").err.splitlines()}
    assert "defusedxml" in imported
    assert not imported & {
        "feedparser",
        "ijson",
        "zstandard",
        "zlib_ng",
        "rich",
        "urllib3",
        "idna",
    }


@pytest.mark.parametrize(("closed", "code"), [(0, 1), (1, 1), (2, 0)])
def test_a_closed_standard_stream(closed, code):
    script = f'exec "$@" {closed}>&-'
    done = subprocess.run(
        ["sh", "-c", script, "sh", *COMMAND], input=A, capture_output=True, text=True
    )
    assert done.returncode == code
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("word", ["split", "merge", "validate"])
def test_a_word_that_is_taken_for_a_command_shows_how_that_is_done(word):
    for name in ("big.xml", "a.xml", "b.xml", "sitemap.xml"):
        save(name, urlset(A))
    done = cli(word, "--size", "10", "a.xml")
    assert done.code == 2
    assert cli(*re.search("`sitemap-convert (.*)`", done.err)[1].split()).code == 0
    save(word, urlset(A))
    assert cli(word).locs == [A]


@pytest.mark.parametrize("form", ["pipe", "semicolons", "named", "xlsx"])
def test_a_table_without_urls_is_told_its_headers_and_an_example_that_works(form):
    rows = [["id", "Product slug", "price"], ["1", "tea", "3"], ["2", "pot", "4"]]
    text = "".join((";" if form == "semicolons" else ",").join(row) + "\n" for row in rows)
    arguments = ["-f", "csv"] if form == "named" else []
    stdin = books.xlsx({"Sheet": rows}) if form == "xlsx" else "Products\n" + text
    done = cli(*arguments, stdin=stdin)
    assert "no column of page URLs; its headers are 'id', 'Product slug', 'price'" in done.err
    example = shlex.split(re.search("as in (.*), or", done.err)[1])
    assert cli(*arguments, *example, stdin=stdin).locs == [f"{SITE}/tea", f"{SITE}/pot"]


def test_the_help_puts_the_converter_first():
    converter, _, rest = cli("--help").out.partition("For search-engine work: site moves:")
    options = {"--dedupe", "--recompress", "--out-dir", "--strip-param", "--strict"}
    assert options <= set(converter.split())
    assert not {"--rewrite", "--probe"} & set(converter.split())
    assert {"--rewrite", "--probe"} <= set(rest.split())


@pytest.mark.parametrize("column", ["published", "lastmod"])
def test_a_date_that_where_cannot_read_is_a_doubt(column):
    rows = f"url,{column},state\n{A},31 Dez um 10,live\n{B},soon,draft\n{C},NULL,live\n"
    done = cli("--where", f"{column}>=2d", "--where", "state=live", stdin=rows)
    assert (done.code, done.locs, done.err.count("undecided-date")) == (3, [], 1)


def test_a_batch_counts_a_failed_input_once():
    save("in/a.xml", urlset(A))
    save("in/b.xml", "junk")
    assert "1 failed input" in cli("in", "--out-dir=out", "-t", "csv", "--keep-going").err
