"""A monitor can tell from the exit code and the report what a run did."""

import json
import os
import signal
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import convert
from tests.support import (
    SITE,
    A,
    B,
    cli,
    files,
    index,
    install,
    pages,
    run_process,
    save,
    start,
    urlset,
    wait_until,
)

FRAGILE = """
from convert.formats import Format

def read(document):
    for first, lines in document.lines():
        numbered = enumerate(lines, first)
        yield document.entries(({"loc": line.split()[1]}, n, None) for n, line in numbered)

FRAGILE = Format(name="fragile", sniffer=lambda head: head.text.startswith("=>"), reader=read)
"""


def report():
    return json.loads(Path("r.json").read_text())


def rows(*keys):
    return [tuple(row[key] for key in keys) for row in report()["inputs"]]


def test_a_total_outage_exits_1():
    save("in/i.xml", index(f"{SITE}/a.xml"))
    save("in/a.xml", "oops")
    done = cli("in", "--out-dir=out", "--report=r.json")
    assert (done.code, report()["exit_code"], report()["error"]["code"]) == (1, 1, "no-entries")
    assert rows("source", "code") == [("in/a.xml", "unrecognised"), ("in/i.xml", None)]
    with pytest.raises(convert.InputError, match="no input could be converted"):
        convert.batch("in", out_dir="out", report=convert.Report())


def test_each_row_has_its_pages_and_the_code_of_its_failure(server):
    children = {"/0.xml": urlset(*pages(7)), "/1.xml": urlset(A, B)}
    server.routes = children | {
        "/whole.xml": index(*(server.url + path for path in children)),
        "/part.xml": index(f"{server.url}/1.xml", f"{server.url}/gone.xml"),
    }
    inputs = [server.url + path for path in ("/whole.xml", "/part.xml", "/gone.xml")]
    assert cli(*inputs, "--out-dir=out", "--keep-going", "--report=r.json").code == 3
    assert rows("written", "code") == [(9, None), (2, "fetch-failed"), (0, "fetch-failed")]
    assert server.paths.count("/whole.xml") == 1


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["a.txt"], 0),
        (["a.txt", "missing.txt", "--out-dir=out"], 3),
        (["diff", "a.txt", "b.txt"], 3),
        (["stats", "missing.txt"], 1),
        (["empty", "--out-dir=out"], 1),
        (["--inputs-from=missing.txt", "--out-dir=out"], 1),
        (["a.txt", "--column=loc=gone"], 2),
        (["a.txt", "--temp-dir=gone"], 2),
        (["a.txt", "--out-dir=out", "--rejects=/dev/full", "b.txt"], 3),
    ],
    ids=str,
)
def test_last_nights_report_never_stays(arguments, code):
    os.mkdir("empty")
    save("b.txt", "\n".join([*pages(20), "N/A"]))
    cli(save("a.txt", A), "--report=r.json")
    save("r.json", Path("r.json").read_text().replace(report()["started"], "2020-01-01T00:00:00Z"))
    assert cli(*arguments, "--report=r.json").code == report()["exit_code"] == code
    assert datetime.now(UTC) - datetime.fromisoformat(report()["started"]) < timedelta(hours=1)
    assert report()["seconds"] >= 0
    assert report()["error"] or code in (0, 3)


def test_a_name_that_is_not_utf8_does_not_cost_the_report():
    save(os.fsdecode(b"in/caf\xe9.xml"), urlset(A))
    assert run_process("in", "--out-dir=out", "--report=r.json").code == 0
    assert rows("source", "written") == [("in/caf\ufffd.xml", 1)]


def test_a_side_file_that_is_refused_after_the_outputs_is_no_total_failure():
    names = [save(f"in/{n}.txt", f"{SITE}/old/{n}") for n in "ab"]
    options = "--out-dir=out", "--rewrite-regex=/old/=/new/", "--redirects=r.csv", "--report=r.json"
    assert cli(*names, *options).code == 0
    assert cli(names[0], *options).code == report()["exit_code"] == 3


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("jobs", [1, 4])
def test_after_a_signal_at_any_moment_the_report_has_every_output(jobs, send):
    for number in range(1500):
        save(f"in/{number}.txt", A)
    arguments = "in", "--out-dir=out", f"--jobs={jobs}", "--report=r.json"
    with start(*arguments, start_new_session=True) as process:
        wait_until(lambda: len(list(Path("out").glob("*.jsonl"))) > 20)
        send(process.pid, signal.SIGTERM)
        assert process.wait(60) == 143
    assert sorted(report()["files"]) == [f"out/{name}" for name in files("out")]


def test_an_early_failure_replaces_no_other_file_with_the_report():
    before = files() | {save("a.txt", A): A.encode()}
    assert (cli("a.txt", "--inputs-from=missing", "--report=a.txt").code, files()) == (1, before)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_signal_leaves_a_report_of_the_outputs_that_are_done(number, jobs):
    os.mkfifo("slow.txt")
    # The second worker comes to the last pipe only after it has finished the file before it.
    os.mkfifo("last.txt")
    inputs = save("a.txt", A), "slow.txt", save("b.txt", B), "last.txt"
    with (
        start(*inputs, "--out-dir=out", f"--jobs={jobs}", "--report=r.json") as process,
        open("slow.txt", "w"),
        open("last.txt" if jobs == 2 else os.devnull, "w"),
    ):
        wait_until(Path("out/a.jsonl").exists)
        process.send_signal(number)
        assert process.wait(60) == report()["exit_code"] == 128 + number
    assert report()["error"]["code"] == "stopped"
    assert report()["files"] == [f"out/{name}" for name in files("out")]
    assert len(report()["files"]) == jobs


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_exception_in_a_plugin_fails_one_input_and_names_the_plugin(jobs, monkeypatch):
    install("fragile", FRAGILE, "FRAGILE", monkeypatch)
    save("in/a", f"=> {A}\n=>\n")
    save("in/b", f"=> {B}\n")
    done = run_process("in", "--out-dir=out", "--report=r.json", f"--jobs={jobs}")
    assert (done.code, rows("written", "code")) == (3, [(0, "plugin-failed"), (1, None)])
    assert "the plugin fragile:FRAGILE raised 'IndexError: list index" in done.err


def test_a_failure_among_other_inputs_mentions_keep_going():
    names = save("a.xml", urlset(A)), save("b.xml", "oops")
    save("i.xml", index(f"{SITE}/a.xml", f"{SITE}/b.xml"))
    for arguments, count in [(names, 1), (["i.xml"], 1), (["i.xml", "a.xml"], 1), (["b.xml"], 0)]:
        assert cli(*arguments).err.count("--keep-going") == count
    assert "--keep-going" not in cli("index", "i.xml", "--base-url", SITE).err
    with pytest.raises(convert.InputError, match=r"others, pass keep_going=True$"):
        list(convert.read(names))


def test_the_report_and_the_rejects_may_lie_in_the_drop_folder():
    save("in/a.txt", "\n".join([*pages(20), "N/A"]))
    for _ in range(2):
        done = cli("in", "--out-dir=out", "--report=in/r.json", "--rejects=in/x.jsonl")
        assert (done.code, list(files("out"))) == (3, ["a.jsonl"])
