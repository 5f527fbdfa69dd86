"""Windows' documented rules, imposed on the real command."""

import os
import subprocess
import sys

import pytest

import convert
from tests.support import SITE, A, B, Done, files, index, locs, pages, save, urlset

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

AS_ON_WINDOWS = r"""
import errno, fcntl, os, sys, types
import click, subprocess  # Before there is an msvcrt to mislead them.

def is_open(path):
    links = (f"/proc/self/fd/{n}" for n in os.listdir("/proc/self/fd"))
    return os.path.realpath(path) in map(os.path.realpath, links)

def impose(event, arguments):
    paths = arguments[:2] if event == "os.rename" else arguments[:1] if event == "os.remove" else ()
    if any(map(is_open, paths)):
        raise PermissionError(errno.EACCES, "it is being used by another process")

def without_inode(stat):
    def changed(path, **more):
        if isinstance(path, str) and ("\\\\" in path or "//" in path):
            print("reached a network share:", path, file=sys.stderr)
        if isinstance(path, str) and "?" in path:
            raise OSError(errno.EINVAL, "the file name is incorrect")
        found = stat(path, **more)
        return os.stat_result((found[0], 0, *found[2:]))
    return changed

def locking(descriptor, mode, length):
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise PermissionError(errno.EACCES, "Permission denied") from None

from convert.cli import command, main
sys.addaudithook(impose)
os.stat, os.fstat = without_inode(os.stat), without_inode(os.fstat)
del os.chown
sys.modules.update(fcntl=None, msvcrt=types.SimpleNamespace(locking=locking, LK_NBLCK=2))
command.EXPANDS_PATTERNS = True
if os.environ.get("CLOSED_PIPE"):
    def write(data):
        raise OSError(errno.EINVAL, "Invalid argument")
    sys.stdout = types.SimpleNamespace(write=write, flush=lambda: None, isatty=lambda: False)
main()
"""


def on_windows(*arguments, **variables):
    command = [sys.executable, "-c", AS_ON_WINDOWS, *map(str, arguments)]
    return Done(
        subprocess.run(command, capture_output=True, env=os.environ | variables, timeout=120)
    )


def test_no_open_file_is_renamed_or_removed():
    output = ("-o", "out/s.xml.gz", "--base-url", SITE, "--report", "out/r", "--rejects", "out/j")
    assert on_windows(save("a.txt", "\n".join(pages(9000))), *output, "--max-urls", 1000).code == 0
    assert locs(convert.read("out/s.xml.gz")) == pages(9000)
    assert on_windows("out/s.xml.gz", *output, "--max-urls", 2, "--limit", 3).code == 0
    assert on_windows("out/s.xml.gz", "missing.xml", *output, "--max-urls", 1).code == 1
    assert on_windows("out/s.xml.gz", "--recompress", "-o", "out/s.xml.gz").code == 0
    assert list(files("out")) == ["j", "r", "s-00001.xml.gz", "s-00002.xml.gz", "s.xml.gz"]
    assert locs(convert.read("out/s.xml.gz")) == pages(3)


def test_files_are_told_apart_without_inode_numbers():
    save("i.xml", index(f"{SITE}/a.xml", f"{SITE}/b.xml"))
    save("a.xml", urlset(A))
    save("b.xml", urlset(*pages(20), "<url/>"))
    assert on_windows("a.xml", "i.xml", "-o", save("other.xml", "")).code == 3
    assert locs(convert.read("other.xml")) == [A, *pages(20)]
    assert "overwrite the input" in on_windows("./b.xml", "-o", "b.xml").err
    assert on_windows("a.xml", "b.xml", "--out-dir", ".", "-t", "xml", "--keep-going").code == 3


def test_a_closed_pipe_is_silent():
    done = on_windows(save("a.txt", A), CLOSED_PIPE="1")
    assert (done.code, done.err) == (141, "")


@pytest.mark.parametrize(
    "path", [r"\\host\share\a.xml", "%5C%5Chost%5Cshare%5Ca.xml", "%2F%2Fhost%2Fshare%2Fa.xml"]
)
def test_a_childs_url_never_reaches_a_network_share(path):
    done = on_windows(save("i.xml", index(f"{SITE}/{path}")))
    assert "missing-child" in done.err
    assert "network share" not in done.err


@pytest.mark.parametrize("name", ["map.php@p=2", "map.php%3Fp=2", "map.php_p=2"])
def test_a_child_with_a_query_is_found_under_a_name_that_can_exist(name):
    save(name, urlset(A))
    assert on_windows(save("i.xml", index(f"{SITE}/map.php?p=2"))).locs == [A]


def test_patterns_are_expanded_in_inputs_alone():
    save("b.xml", urlset(B + "?a.xml=1&amp;c=2"))
    save("a.xml", urlset(A))
    assert on_windows("*.xml", "--strip-param", "*").locs == [A, B]
    assert "*.rss: unreadable" in on_windows("*.rss").err
