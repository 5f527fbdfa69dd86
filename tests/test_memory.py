"""A small version of the memory benchmark."""

import subprocess
import sys
from pathlib import Path

import pytest

import convert
from benchmarks.workloads import SITE, write_xml
from convert import formats

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

# A child's ru_maxrss starts at its parent's, which here is all of pytest.
MEASURED = """
import atexit, re
from convert.cli import main

atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
main()
"""
SIZES = (25_000, 150_000)
ROWS = [row for row in formats.registry() if row.writer]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sizes")
    for size in SIZES:
        write_xml(folder / f"{size}.xml", "duplicates", size)
    return [folder / f"{size}.xml" for size in SIZES]


def megabytes(*arguments):
    command = [sys.executable, "-c", MEASURED, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode in (0, 3), done.stderr
    return int(done.stdout.split()[-1]) / 1000


def assert_flat(figures, most=80):
    small, large = figures
    assert large < min(most, 1.2 * small)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_every_writer_and_reader(row, inputs):
    outputs = [Path(path.stem) for path in inputs]
    # pyarrow loads pandas wherever it is installed, as it is here, and that alone takes 45 MB.
    most = 200 if row.is_binary else 80
    assert_flat(
        (
            megabytes(path, "-t", row.name, "-o", path.stem, "--no-split", "--keep-going")
            for path in inputs
        ),
        most,
    )
    if row.reader and row.flat != "always":  # A workbook is read in memory.
        assert_flat((megabytes(path, "--no-follow", "-o", "again") for path in outputs), most)


@pytest.mark.parametrize(
    "arguments",
    [
        "{} --dedupe -o a",
        "{} --sort loc -o a",
        "diff {0} {0}",
        "stats {} --json",
        "{} --split-by hash:99 -o a",
    ],
)
def test_what_spills(arguments, inputs):
    assert_flat(
        (megabytes(*(word.format(path) for word in arguments.split())) for path in inputs), 128
    )


def test_one_url_any_number_of_times():
    for size in SIZES:
        convert.write(({"loc": SITE, "title": "x" * 200} for _ in range(size)), f"{size}.jsonl")
    assert_flat((megabytes(f"{size}.jsonl", "--dedupe", "-o", "a") for size in SIZES), 128)
