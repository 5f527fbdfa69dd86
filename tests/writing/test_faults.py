"""What is on disk after a run that did not end well."""

import gzip
import itertools
import json
import os
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import convert
from tests.support import (
    SAMPLES,
    SITE,
    A,
    B,
    cli,
    files,
    locs,
    pages,
    parsed,
    run_process,
    save,
    start,
    urlset,
    wait_until,
)

PUBLISH = ("-o", "out/sitemap.xml", "--max-urls", 1000, "--base-url", SITE)
MANY = "".join(f"{page}/new\n" for page in pages(20_000))


@pytest.fixture
def earlier():
    convert.write(pages(3), "out/sitemap.xml", max_urls=1, base_url=SITE)
    return files("out")


@pytest.mark.parametrize(
    "more", [(), ("--dedupe", "--temp-dir", "out"), ("--compress", "gzip")], ids=str
)
def test_a_full_disk(earlier, more):
    done = run_process(*PUBLISH, *more, stdin=MANY, limits={resource.RLIMIT_FSIZE: 2000})
    assert (done.code, files("out")) == (1, earlier)
    assert done.err.count("\n") == 1
    assert "write-failed: File too large" in done.err


def test_a_full_disk_behind_unbuffered_standard_output(monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    with open("out.txt", "wb") as output:
        assert (
            run_process(
                SAMPLES / "pages.xml", stdout=output, limits={resource.RLIMIT_FSIZE: 400}
            ).code
            == 1
        )


def test_a_broken_last_input(earlier):
    inputs = save("a.txt", MANY), save("b.xml", urlset(A, B)[:-20])
    done = cli(*inputs, *PUBLISH, "--redirects", "out/r.csv", "--rewrite", f"{A}={B}")
    assert (done.code, files("out")) == (1, earlier)
    assert done.err.startswith("b.xml:4: cut-off: the document ends inside this <url>; to go on")


def test_a_rename_that_fails_half_way_is_undone(earlier, monkeypatch):
    replace = os.replace

    def failing(old, new):
        if Path(new).name == "sitemap.xml":
            raise PermissionError(13, "Permission denied")
        replace(old, new)

    monkeypatch.setattr(os, "replace", failing)
    with pytest.raises(convert.OutputError, match="Permission denied"):
        convert.write([A] * 5, "out/sitemap.xml", max_urls=1, base_url=SITE)
    assert files("out") == earlier


def test_every_file_is_synced_and_whole_before_any_is_renamed(monkeypatch):
    events, fsync, replace = [], os.fsync, os.replace

    def syncing(descriptor):
        fsync(descriptor)
        events.append(("synced", (status := os.fstat(descriptor)).st_ino, status.st_size))

    def renaming(old, new):
        events.append(("renamed", os.stat(old).st_ino, os.stat(old).st_size))
        replace(old, new)

    monkeypatch.setattr(os, "fsync", syncing)
    monkeypatch.setattr(os, "replace", renaming)
    convert.write(pages(2), "s.xml", max_urls=1, base_url=SITE)
    published = [os.stat(name) for name in ("s-00001.xml", "s-00002.xml", "s.xml")]
    assert [event for event in events if event[1] in {s.st_ino for s in published}] == [
        (what, s.st_ino, s.st_size) for what in ("synced", "renamed") for s in published
    ]


def test_a_failed_run_reports_nothing_as_written(earlier):
    done = cli(save("a.txt", MANY), "missing.xml", *PUBLISH, "--report", "r.json")
    report = json.loads(files()["r.json"])
    assert (done.code, report["read"], report["written"], report["files"]) == (1, 20_000, 0, [])


@pytest.mark.parametrize("option", ["--report", "--rejects"])
@pytest.mark.parametrize("place", ["/dev/full", "a.txt/r", "out"])
def test_a_side_file_that_cannot_be_written_leaves_the_old_files(earlier, option, place):
    done = cli(save("a.txt", MANY + "N/A\n"), *PUBLISH, option, place)
    assert (done.code, files("out")) == (1, earlier)
    assert f"{place}: write-failed" in done.err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal(earlier, number):
    os.mkdir("temp")
    table = save("map.csv", f"{A},{B}\n")
    with start(*PUBLISH, "--rewrite-map", table, "--temp-dir", "temp") as process:
        process.stdin.write(MANY.encode())
        process.stdin.flush()
        wait_until(lambda: len(os.listdir("out")) > len(earlier) + 5)
        process.send_signal(number)
        assert process.wait(60) == 128 + number
        assert process.stderr.read() == b""
    assert (files("out"), os.listdir("temp")) == (earlier, [])


# Runs the command, and signals it just before its Nth change to a folder.
KILLER = """
import os, sys
from convert.cli import main

number, left = int(sys.argv.pop(1)), int(sys.argv.pop(1))

def count(event, arguments):
    global left
    if event in ("os.rename", "os.remove", "os.link") or (event == "open" and "out/" in str(arguments[0])):
        left -= 1
        if left == -1:
            os.kill(os.getpid(), number)

sys.addaudithook(count)
main()
"""


@pytest.mark.parametrize("shards", [2, 4])
def test_sigkill_at_any_step(shards):
    new = [f"{page}/new" for page in pages(shards)]
    arguments = [
        save("a.txt", "\n".join(new)),
        "-o",
        "out/sitemap.xml",
        "--max-urls",
        "1",
        "--base-url",
        SITE,
    ]
    for step in range(100):
        convert.write(pages(3), "out/sitemap.xml", max_urls=1, base_url=SITE)
        code = subprocess.run(
            [sys.executable, "-c", KILLER, "9", str(step), *arguments], capture_output=True
        ).returncode
        for visible in Path("out").glob("[!.]*"):
            assert len(list(convert.read(visible))) in (1, 3, shards)
        if code != -signal.SIGKILL:
            break
    assert (code, locs(convert.read("out/sitemap.xml"))) == (0, new)
    assert step > 10
    assert not list(Path("out").glob(".*"))


def test_sigterm_at_any_step_gives_the_old_files_and_failure_or_the_new_and_success(earlier):
    arguments = [save("a.txt", A), "-o", "out/sitemap.xml", "--report", "out/r.json"]
    codes = []
    for step in range(30):
        convert.write(pages(3), "out/sitemap.xml", max_urls=1, base_url=SITE)
        Path("out/r.json").unlink(missing_ok=True)
        command = [sys.executable, "-c", KILLER, "15", str(step), *arguments]
        codes.append(subprocess.run(command, capture_output=True).returncode)
        if codes[-1]:
            found = files("out")
            assert b'"exit_code": 0' not in found.pop("r.json", b"")
            assert found == earlier
        else:
            assert list(files("out")) == ["r.json", "sitemap.xml"]
    assert set(codes) == {143, 0}


@pytest.mark.parametrize("is_after", [False, True])
@pytest.mark.parametrize("call", ["open", "link", "replace", "unlink"])
def test_ctrl_c_at_any_call_leaves_one_whole_output_and_nothing_hidden(call, is_after, monkeypatch):
    real = getattr(os, call)

    def interrupted(*arguments, **more):
        if next(calls_left):
            return real(*arguments, **more)
        if is_after:
            with suppress(OSError):
                real(*arguments, **more)
        raise KeyboardInterrupt

    for step in itertools.count():
        convert.write(pages(3), "out/s.xml", max_urls=1, base_url=SITE)
        calls_left = itertools.count(step, -1)
        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(os, call, interrupted)
            convert.write([A, B], "out/s.xml", max_urls=1, base_url=SITE)
            break
        assert locs(convert.read("out/s.xml")) in (pages(3), [A, B])
        assert not list(Path("out").glob(".*"))
    assert step > 0


@pytest.mark.parametrize("to", ["xml", "json"])
def test_on_a_pipe_a_failed_run_leaves_the_output_visibly_cut(to):
    arguments = (save("a.txt", MANY * 2), "missing.xml", "-t", to)
    with pytest.raises(convert.CutOffError):
        parsed(cli(*arguments).raw)
    with pytest.raises(EOFError):
        gzip.decompress(cli(*arguments, "--compress", "gzip").raw)
