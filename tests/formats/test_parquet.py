import io
import subprocess
import sys
from datetime import UTC, date, datetime
from pathlib import Path

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import convert
from tests.support import SAMPLES, SITE, A, B, cli, encoded, locs, pages, parsed, save

RICH = SAMPLES / "news-and-video.xml"


def test_parts_are_lists_and_structs():
    convert.run(RICH, output="a.parquet")
    videos = [v for entry in convert.read(RICH) for v in entry.videos]
    query = "select v.title, v.duration from (select unnest(videos) as v from 'a.parquet')"
    assert duckdb.sql(query).fetchall() == [(v.title, v.duration) for v in videos] != []


def test_invalid_numbers_and_unknown_keys_come_back():
    video = {
        "duration": "long",
        "rating": "good",
        "tvshow": {"season_number": "II"},
        "extra": {"duration": [1]},
    }
    entries = [{"loc": A, "videos": [video], "extra": {"n": 2**70}}]
    assert parsed(encoded(entries, "parquet")[0])[0] == entries


def test_a_tables_own_columns_stay_columns():
    convert.run(SAMPLES / "crawl.csv", output="a.parquet")
    assert polars.read_parquet("a.parquet")["Status Code"].to_list() == ["200"] * 4 + ["301"]
    assert list(convert.read("a.parquet")) == list(convert.read(SAMPLES / "crawl.csv"))


def test_row_groups_are_small_and_do_not_depend_on_the_pieces():
    save("a.txt", "\n".join(pages(130_000)))
    data, _ = encoded(convert.read("a.txt"), "parquet")
    assert data == encoded(pages(130_000), "parquet")[0]
    assert pq.ParquetFile(io.BytesIO(data)).metadata.num_row_groups == 3


def test_another_programs_file_maps_by_column():
    frame = polars.DataFrame(
        {
            "Address": [A, None, B],
            "Last Modified": polars.Series(
                [datetime(2024, 3, 5, 10, tzinfo=UTC), None, None],
                dtype=polars.Datetime("ns", "UTC"),
            ),
            "priority": polars.Series([0.8, None, float("nan")], dtype=polars.Float32),
            "Status": [200.0, 404.0, None],
            "seen": [date(2024, 3, 6), None, None],
            "ok": [True, None, None],
            "images": [[B], None, []],
            "meta": [{"name": "T"}, None, {"name": None}],
        }
    )
    frame.write_parquet("a.parquet")
    done = cli("a.parquet", "--column", "title=meta.name", "--drop", "meta")
    extra = {"Status": "200", "seen": "2024-03-06", "ok": "true"}
    assert done.entries == [
        {"loc": A, "lastmod": "2024-03-05T10:00:00+00:00", "priority": 0.8, "title": "T", "images": [{"loc": B}], "extra": extra},
        {"loc": B},
    ]  # fmt: skip
    assert (done.code, done.err.split()[:2]) == (3, ["a.parquet:2:", "missing-url:"])


def test_a_failed_run_leaves_a_pipe_cut():
    done = cli(
        SAMPLES / "pages.xml", save("cut.xml", "<urlset><url>"), "-t", "parquet", "--fields", "loc"
    )
    assert (done.code, done.raw) == (1, b"PAR1")


def test_a_stream_goes_straight_into_polars_and_duckdb():
    frame = polars.DataFrame(convert.read(RICH))
    assert frame["loc"].to_list() == locs(convert.read(RICH))
    assert frame.schema == polars.DataFrame(convert.read(SAMPLES / "crawl.csv")).schema
    assert frame.schema == polars.DataFrame(convert.limit(convert.read(RICH), 0)).schema
    entries = convert.read(SAMPLES / "shop/sitemap_index.xml")  # noqa: F841
    assert duckdb.sql("select count(*), count(distinct source) from entries").fetchall() == [
        (18, 3)
    ]
    with pytest.raises((duckdb.Error, convert.UsageError), match="used up"):
        duckdb.sql("select count(*) from entries").fetchall()


def test_a_stream_gives_what_is_left_of_it_and_its_failure():
    entries = convert.read(save("a.txt", f"{A}\n{B}\n"))
    next(entries)
    assert pa.table(entries)["loc"].to_pylist() == [B]
    with pytest.raises(Exception, match="bad-url"):
        polars.DataFrame(convert.read(save("b.txt", f"{A}\nN/A\n")))


def test_a_diff_keeps_its_status():
    changes = convert.sort(convert.diff([A], [f"{SITE}/b"]))
    assert polars.DataFrame(changes).select("status", "loc").rows() == [
        ("removed", A),
        ("added", B),
    ]


@pytest.mark.parametrize("arguments", [["a.parquet"], ["a.txt", "-o", "b.parquet"]])
def test_without_the_extra_the_message_says_how_to_install_it(arguments):
    convert.run(save("a.txt", A), output="a.parquet")
    program = "import sys; sys.modules['pyarrow'] = None; from convert.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 2
    assert done.stderr.endswith("needs pyarrow; run: pip install 'sitemap-convert[parquet]'\n")


MOMENT = 1_709_632_800_123_456_789
AS_TEXT = "2024-03-05T10:00:00.123456"
NANOSECONDS = pa.timestamp("ns")


@pytest.mark.parametrize(
    ("column", "text"),
    [
        (pa.array([MOMENT], NANOSECONDS), AS_TEXT),
        (pa.array([90 * 10**9 + 1], pa.duration("ns")), "90"),
        (pa.array([3600 * 10**9 + 1], pa.time64("ns")), "01:00:00"),
        (pa.array([[MOMENT]], pa.list_(NANOSECONDS)), f'["{AS_TEXT}"]'),
        (pa.array([[MOMENT]], pa.list_(NANOSECONDS, 1)), f'["{AS_TEXT}"]'),
        (pa.array([[{"at": MOMENT}]], pa.large_list(pa.struct([("at", NANOSECONDS)]))), f'[{{"at":"{AS_TEXT}"}}]'),
        (pa.array([[("at", MOMENT)]], pa.map_(pa.string(), NANOSECONDS)), f'{{"at":"{AS_TEXT}"}}'),
        (pa.array([[10**9 + 1]], pa.list_(pa.duration("ns"))), "[1.0]"),
        (pa.array([MOMENT], NANOSECONDS).dictionary_encode(), AS_TEXT),
        (pa.array([3_000_000], pa.date32()), "10183-09-21"),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)  # fmt: skip
def test_a_time_that_python_cannot_hold_does_not_fail_the_file(column, text):
    table = pa.table({"loc": [A], "own": column})
    pq.write_table(table, "a.parquet")
    for given in ("a.parquet", table):
        assert [entry.extra for entry in convert.read(given)] == [{"own": text}]


@pytest.mark.parametrize(
    ("table", "lost"),
    [
        (pa.table({"loc": [A], "views": [5]}), "views"),
        (pa.table({"loc": [A], "is.draft": [True]}), "is.draft"),
        (pa.table({"loc": [A], "lastmod": [datetime(2024, 3, 5, tzinfo=UTC)]}), "lastmod"),
        (pa.table({"loc": [A], "tags": [["tea"]]}), "tags"),
        (pa.table({"loc": [A]}, metadata={"owner": "shop"}), "metadata"),
    ],
)
def test_overwriting_does_not_lose_types_or_metadata(table, lost):
    pq.write_table(table, "a.parquet")
    before = Path("a.parquet").read_bytes()
    with pytest.raises(convert.LossError, match=f"would lose '{lost}"):
        convert.run("a.parquet", output="a.parquet", dedupe=True)
    assert Path("a.parquet").read_bytes() == before
    assert convert.run("a.parquet", output="a.parquet", drop=lost).written == 1


@pytest.mark.parametrize("is_saved_again", [False, True])
def test_our_own_file_can_be_overwritten(is_saved_again):
    convert.run(SAMPLES / "crawl.csv", RICH, output="a.parquet")
    entries = list(convert.read("a.parquet"))
    if is_saved_again:
        polars.read_parquet("a.parquet").write_parquet("a.parquet")
    convert.run("a.parquet", output="a.parquet")
    assert list(convert.read("a.parquet")) == entries
