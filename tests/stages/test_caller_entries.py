"""What a script gives is read as a table's rows are."""

import csv
import io
import json
import re
import sqlite3
from collections import namedtuple
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pydantic
import pytest
from hypothesis import given, strategies as st

import convert
from convert.formats.tables.typed import in_sized_batches
from tests.support import SAMPLES, SHARED, SITE, A, B, C, Drip, locs, pages, save, written

EVERY_FIELD = SHARED / "cases/every-field.xml"
RICH = [
    SAMPLES / "news-and-video.xml",
    SAMPLES / "languages.xlsx",
    SAMPLES / "shop/sitemap_index.xml",
]


def records(entries, **options):
    return [entry.to_dict() for entry in convert.select(entries, **options)]


def dict_reader(name):
    with open(name, encoding="utf-8-sig", newline="") as file:
        return csv.DictReader(io.StringIO(file.read(), newline=""))


def in_sqlite(name):
    database = sqlite3.connect(":memory:")
    pd.read_csv(name).to_sql("pages", database, index=False)
    database.row_factory = sqlite3.Row
    rows = database.execute("select * from pages").fetchall()
    database.close()
    return rows


def json_lines(name):
    with open(name, encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def arrow_csv(name):
    """Left to itself, pyarrow moves every time to UTC."""
    texts = dict.fromkeys(dict_reader(name).fieldnames, pa.string())
    return pyarrow.csv.read_csv(
        name,
        parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
        convert_options=pyarrow.csv.ConvertOptions(column_types=texts),
    )


OF_CSV = {
    "DictReader": dict_reader,
    "DictReader's rows": lambda name: list(dict_reader(name)),
    "pandas": pd.read_csv,
    "pandas' dicts": lambda name: pd.read_csv(name).to_dict("records"),
    "pandas' rows with NA": lambda name: (
        row for _, row in pd.read_csv(name).convert_dtypes().iterrows()
    ),
    "Polars": pl.read_csv,
    "Polars' dicts": lambda name: pl.read_csv(name).iter_rows(named=True),
    "DuckDB": lambda name: duckdb.read_csv(name, all_varchar=True, quotechar='"'),
    "pyarrow": arrow_csv,
    "sqlite3": in_sqlite,
}
OF_PARQUET = {
    "pyarrow": pq.read_table,
    "pyarrow's dicts": lambda name: pq.read_table(name).to_pylist(),
    "pandas": pd.read_parquet,
    "pandas' dicts": lambda name: pd.read_parquet(name).to_dict("records"),
    "pandas' tuples": lambda name: pd.read_parquet(name).itertuples(index=False),
    "Polars": pl.read_parquet,
    "Polars' dicts": lambda name: pl.read_parquet(name).to_dicts(),
    "DuckDB": duckdb.read_parquet,
    "DuckDB's cursor": lambda name: duckdb.connect().execute(f"from '{name}'"),
}
OF_JSONL = {
    "json": json_lines,
    "pandas' dicts": lambda name: pd.read_json(name, lines=True).to_dict("records"),
    "pandas": lambda name: pd.read_json(name, lines=True),
    "Polars": pl.read_ndjson,
}
WAYS = [
    pytest.param(name, options, load, id=f"{name} by {way}")
    for name, options, ways in [
        ("a.csv", {}, OF_CSV),
        ("flat.csv", {"flat": True}, OF_CSV),
        ("a.parquet", {}, OF_PARQUET),
        ("a.jsonl", {}, OF_JSONL),
    ]
    for way, load in ways.items()
]


@pytest.mark.parametrize(("name", "options", "load"), WAYS)
@pytest.mark.parametrize("inputs", [RICH, [EVERY_FIELD]], ids=["samples", "every field"])
def test_our_own_files_come_back_whole_through_other_libraries(inputs, name, options, load):
    if not inputs[0].exists():
        pytest.skip("needs ../shared")
    convert.run(inputs, output=name, **options)
    expected = records(convert.read(name))
    assert {"images", "videos", "alternates"} <= set().union(*expected)
    assert records(load(name)) == expected


@pytest.mark.parametrize(
    "text",
    [
        f"en,de\n{A},{B}\n",
        f"Address,Images,Last Modified\n{A},3,03/05/2024\n{B},0,25/05/2024\n",
        f"Link,Name\n{A},Tea\n,\nTotal,1\n",
        f"url,title\n{A},'=1+1\n{B}\n",
        f"url,title\n{A},Tea, green\n{B},Pot\n{C},Cup\n",
        f"url,title\n{A},Tea\nabout,Us\n",
    ],
)
def test_a_dict_reader_gives_what_the_file_gives(text):
    ours, theirs, name = convert.Report(), convert.Report(), save("a.csv", text)
    expected = records(convert.read(name, base_url=SITE, report=ours))
    assert records(dict_reader(name), base_url=SITE, report=theirs) == expected != []
    assert theirs.left_out == ours.left_out


@pytest.mark.parametrize(
    ("name", "load"),
    [("a.csv", each) for each in OF_CSV.values()] + [("a.parquet", pq.read_table)],
)
def test_text_like_a_formula_comes_back_as_it_was(name, load):
    rows = [{"loc": A, "title": "-20% on tea"}, {"loc": B, "title": "'@home'"}]
    convert.write(rows, name)
    assert records(load(name)) == rows


@dataclass(slots=True)
class Page:
    url: str
    updated_at: date


def test_rows_of_every_kind_and_urls_may_be_mixed():
    day = date(2024, 3, 5)
    mixed = [Page(A, day), np.str_(B), namedtuple("Row", "loc lastmod")(C, day), convert.Entry(A)]
    dated = {"lastmod": "2024-03-05"}
    assert records(mixed) == [{"loc": A, **dated}, {"loc": B}, {"loc": C, **dated}, {"loc": A}]


def test_a_cursor_names_its_plain_tuples_and_a_repeated_name_loses_nothing():
    database = sqlite3.connect(":memory:")
    rows = database.execute("select ? as url, 1 as id, 2 as id, null as title", [A])
    assert records(rows) == [{"loc": A, "extra": {"id": 1, "id (3)": 2}}]
    database.close()


@pytest.mark.parametrize(
    "gap", [None, float("nan"), np.float32("nan"), np.datetime64("NaT", "ns"), pd.NaT, pd.NA, Decimal("NaN")], ids=repr
)  # fmt: skip
def test_every_marker_of_a_missing_value_is_an_absent_value(gap):
    row = dict.fromkeys(("lastmod", "priority", "title", "images", "news", "extra", "own"), gap)
    assert records([{"loc": A, **row}], strict=True) == [{"loc": A}]
    assert records([{"loc": A, "images": [{"loc": B, "title": gap}]}], strict=True) == [
        {"loc": A, "images": [{"loc": B}]}
    ]


def test_numpy_values_are_read_as_pythons():
    row = {
        "loc": np.str_(A),
        "lastmod": np.datetime64("2024-03-05T10:00:00", "ns"),
        "priority": np.float32(0.8),
        "images": np.array([B, C]),
        "videos": [{"duration": np.timedelta64(90 * 10**9, "ns"), "view_count": np.int64(7)}],
        "views": np.int64(0),
        "draft": np.False_,
    }
    assert records([row], timezone="UTC") == [
        {
            "loc": A,
            "lastmod": "2024-03-05T10:00:00+00:00",
            "priority": 0.8,
            "images": [{"loc": B}, {"loc": C}],
            "videos": [{"duration": 90, "view_count": 7}],
            "extra": {"views": 0, "draft": False},
        }
    ]


def test_a_rows_own_values_keep_their_types():
    own = {"views": 5, "code": "5", "draft": False, "tags": ["a"], "meta": {"a": None}}
    assert records([{"loc": A, **own}]) == [{"loc": A, "extra": own}]


def test_an_object_does_not_become_a_title():
    report, title = convert.Report(), {"rendered": "Tea"}
    found = records([{"link": A, "title": title}], report=report)
    assert found == [{"loc": A, "extra": {"invalid_title": title}}]
    assert report.counts["invalid-value"] == 1


def test_rows_may_differ_in_their_keys():
    day = "2024-03-05"
    rows = [{"loc": url} for url in pages(600)]
    rows += [{"loc": A, "updated": day}, {"loc": B, "lastmod": day}, {"link": C, "modified": day}]
    found = records(rows)
    assert found[:600] == rows[:600]
    assert found[600:] == [{"loc": url, "lastmod": day} for url in (A, B, C)]


@pytest.mark.parametrize("before", [[], [A], [{"loc": A}]])
def test_a_row_without_a_url_is_a_loss_and_no_guess(before):
    with pytest.raises(convert.LossError) as failure:
        records([*before, {"name": "about"}], base_url=SITE)
    assert (failure.value.code, failure.value.line) == ("missing-url", len(before) + 1)


def test_rows_before_the_scripts_own_failure_come_first():
    def rows():
        yield {"loc": A}
        raise KeyError("lost the database")

    stream = convert.select(rows())
    assert next(stream).loc == A
    with pytest.raises(KeyError, match="database"):
        next(stream)


@pytest.mark.parametrize("column", [pd.Series, pl.Series, np.array, pa.array, lambda urls: pa.chunked_array([urls])])  # fmt: skip
def test_one_column_is_a_list_of_urls(column):
    assert locs(convert.select(column([A, B]))) == [A, B]


def test_a_frame_keeps_its_columns_but_not_its_row_numbers():
    frame = pd.DataFrame({"url": [A, B, C, A], "Status": [200, 404, None, 200]}).iloc[[0, 3, 2]]
    convert.write(frame, "a.csv")
    assert [(row["loc"], row["Status"], row["extra"]) for row in dict_reader("a.csv")] == [
        (A, "200", ""),
        (A, "200", ""),
        (C, "", ""),
    ]


def test_a_frame_that_arrow_refuses_says_what_to_do():
    frame = pd.DataFrame({"url": [A, B], "lastmod": [datetime(2024, 3, 5, tzinfo=UTC), "2024"]})
    with pytest.raises(convert.InputError, match="pass its rows"):
        records(frame)
    assert len(records(frame.to_dict("records"))) == 2


@pytest.mark.parametrize("holder", [iter, pl.DataFrame])
def test_read_names_the_columns_of_rows(holder):
    rows = [{"id": 7, "name": "Tea"}]
    found = convert.read(holder(rows), column={"loc": "/p/{id}", "title": "name"}, base_url=SITE)
    assert [(entry.loc, entry.title) for entry in found] == [(f"{SITE}/p/7", "Tea")]
    with pytest.raises(convert.UsageError, match="'slug'"):
        list(convert.read(holder(rows), column={"loc": "slug"}, base_url=SITE))


def test_read_and_diff_take_bytes():
    data = b"".join(convert.encode([A, B], to="xml", compress="gzip"))
    assert locs(convert.read(data)) == [A, B]
    assert locs(convert.diff(data, pd.DataFrame({"url": [A], "read": [None]}))) == [B]


@pytest.mark.parametrize("load", [dict_reader, pd.read_csv])
@pytest.mark.parametrize("text", [f"{A}\n{B}\n", f"{A},Tea\n{B},Pot\n", f"url;title\n{A};Tea\n"])
def test_a_file_that_another_library_misread_is_refused(load, text):
    with pytest.raises(convert.InputError, match=r"convert\.read"):
        records(load(save("a.csv", text)))


def test_categories_are_read_as_their_text():
    frame = pl.DataFrame({"url": [A], "changefreq": pl.Series(["daily"], dtype=pl.Categorical)})
    for each in (frame, frame.to_pandas()):
        assert records(each) == [{"loc": A, "changefreq": "daily"}]


def test_a_databases_interval_is_a_duration():
    query = f"select '{A}' as url, interval 90 second as video_duration, interval 2 month as term"
    expected = {"loc": A, "videos": [{"duration": 90}], "extra": {"term": "P2MT0S"}}
    assert records(duckdb.sql(query)) == [expected]


@pytest.mark.parametrize("holder", [list, pd.DataFrame, pl.DataFrame])
def test_a_string_is_text(holder):
    rows = [{"url": A, "title": "NULL", "own": "\\N"}]
    assert records(holder(rows)) == [{"loc": A, "title": "NULL", "extra": {"own": "\\N"}}]


@pytest.mark.parametrize("as_dict", [False, True])
def test_what_the_caller_changes_later_is_written_as_it_was_yielded(as_dict):
    expected = []

    def reused():
        entry = convert.Entry(A)
        row = {"loc": A, "images": entry.images, "extra": entry.extra}
        for number, url in enumerate(pages(1200)):
            entry.loc = row["loc"] = url
            if number % 3 == 1:
                entry.images.append(convert.Image(loc=B))
                entry.extra["tags"] = ["a"]
            elif number % 3 == 2:
                entry.images[0].loc = url
                entry.images[0].extra["x"] = number
                entry.extra["tags"].append("b")
            else:
                entry.images.clear()
                entry.extra.clear()
            expected.append(json.loads(json.dumps(entry.to_dict())))
            yield row if as_dict else entry

    assert records(reused()) == expected


def test_entries_keep_their_places_and_marks_whatever_their_neighbours():
    save("a.jsonl", json.dumps({"loc": A, "source": "elsewhere"}))
    read = list(convert.read("a.jsonl", save("b.txt", f"\n{B}")))
    found = convert.select([read[0], C, read[1], convert.Entry(A, priority=0)])
    assert [(e.source, e.file, e.line, e.priority) for e in found] == [
        ("elsewhere", "a.jsonl", 1, None),
        ("<entries>", "<entries>", 2, None),
        ("b.txt", "b.txt", 2, None),
        ("<entries>", "<entries>", 4, 0),
    ]


async def async_rows():
    yield A


class Model:
    def __str__(self):
        return A


@pytest.mark.parametrize("call", [convert.read, convert.select])
@pytest.mark.parametrize(
    ("entries", "advice"),
    [
        (lambda: [Model()], "a dict such as"),
        (lambda: [pydantic.create_model("Page", url=(str, A))()], ".model_dump()"),
        (lambda: [(A, "2024-03-05")], "give the values names"),
        (async_rows, "not an async one"),
    ],
)
def test_what_is_no_entry_is_told_what_to_pass(call, entries, advice):
    with pytest.raises(TypeError, match=re.escape(advice)):
        list(call(entries(), report=convert.Report()))


@pytest.mark.parametrize(
    "parts",
    [
        {"alternates": [{"hreflang": "de", "address": B}, {"hreflang": "en", "href": C}]},
        {"images": [{"title": "Tea", "src_url": B}, {"loc": C}]},
        {"videos": [{"title": "Tea", "thumbnail_loc": B, "src_url": B}], "images": [C]},
    ],
)
def test_a_part_that_has_lost_its_url_is_never_written(parts):
    with pytest.raises(convert.LossError, match="has no URL"):
        convert.write([{"loc": A, **parts}], "a.xml")
    text, report = written([{"loc": A, **parts}], "xml")
    assert (report.counts, "Tea" in text, '"de"' in text, C in text) == (
        {"broken-extension": 1},
        False,
        False,
        True,
    )


WORDS = st.text("aB é&<\"',;=-+0.\n\t\\茶[]{}", max_size=6) | st.sampled_from(
    ["None", "NA", "null", "true", "007", "1.0"]
)
MOMENTS = st.datetimes(datetime(1990, 1, 1), datetime(2035, 1, 1))
URLS = st.builds(f"{SITE}/{{}}".format, st.text("ab é&?=%/", max_size=5))
COLUMNS = {
    ("loc", "url", "Address"): [URLS, URLS, URLS | st.sampled_from(["/relative", "N/A", None])],
    ("lastmod", "updated_at"): [MOMENTS.map(datetime.date), MOMENTS, MOMENTS.map(lambda m: m.replace(tzinfo=UTC)), st.sampled_from(["2024-03", "5 March 2024", "soon"])],
    ("changefreq",): [st.sampled_from(["daily", "Weekly", "often"])],
    ("priority",): [st.sampled_from([0.0, 0.25, 0.8, 1.0]), st.sampled_from(["0.5", "0,5", "high"])],
    ("title", "Title 1"): [WORDS],
    ("own", "Team name"): [WORDS.map(str.strip)],
    ("images",): [st.lists(st.fixed_dictionaries({"loc": URLS, "title": WORDS}), max_size=2)],
    ("alternates",): [st.lists(st.fixed_dictionaries({"hreflang": st.sampled_from(["de", "en-GB"]), "href": URLS}), max_size=2)],
}  # fmt: skip


@st.composite
def tables(draw):
    """Rows whose columns each have one type, as a data frame needs."""
    (url_names, url_kinds), *others = COLUMNS.items()
    columns = {draw(st.sampled_from(url_names)): draw(st.sampled_from(url_kinds))}
    for names, kinds in draw(
        st.lists(st.sampled_from(others), unique_by=lambda pair: pair[0], min_size=1)
    ):
        columns[draw(st.sampled_from(names))] = st.none() | draw(st.sampled_from(kinds))
    rows = draw(st.lists(st.fixed_dictionaries(columns), min_size=1, max_size=6))
    first = rows[0] | {next(iter(columns)): A}
    return [{name: row[name] for name in columns} for row in (first, *rows)] * draw(
        st.sampled_from([1, 1, 150])
    )


@given(tables(), st.sampled_from([{}, {"base_url": SITE}, {"timezone": "Asia/Tokyo"}]))
def test_the_same_rows_give_the_same_entries_in_every_form(rows, options):
    def outcome(source, **more):
        report = convert.Report()
        return records(convert.read(source, report=report, **options, **more)), report.left_out

    def as_json(value):
        return json.dumps(value, default=lambda moment: moment.isoformat())

    def cell(value):
        return (
            value.isoformat()
            if isinstance(value, date)
            else as_json(value)
            if isinstance(value, list)
            else value
        )

    writer = csv.writer(table := io.StringIO())
    writer.writerows([rows[0], *(map(cell, row.values()) for row in rows)])
    expected = outcome(rows)
    assert expected[0]
    assert outcome(as_json(rows).encode()) == expected
    assert outcome(Drip("\n".join(map(as_json, rows)).encode(), 1000)) == expected
    assert outcome(table.getvalue().encode()) == expected
    assert outcome(pa.Table.from_pylist(rows)) == expected
    assert outcome(pd.DataFrame(rows, dtype=object)) == expected
    assert (
        outcome(
            {k: v for k, v in row.items() if v is not None or k == next(iter(row))} for row in rows
        )
        == expected
    )


@pytest.mark.parametrize("make", [dict, convert.Entry])
def test_an_object_gives_the_text_that_it_has_when_it_is_yielded(make):
    class Lazy:
        def __str__(self):
            return f"{SITE}/{language}"

    def rows():
        nonlocal language
        for language in ("en", "de"):  # noqa: B007
            yield make(loc=Lazy(), title=Lazy(), alternates=[{"hreflang": "fr", "href": Lazy()}])

    language = ""
    assert [(e.loc, e.title, e.alternates[0].href) for e in convert.select(rows())] == [
        (f"{SITE}/{code}",) * 3 for code in ("en", "de")
    ]


@pytest.mark.parametrize("key", ["loc", "url"])
@pytest.mark.parametrize("form", [list, lambda rows: json.dumps(rows).encode()])
def test_a_row_that_lacks_the_others_url_key_gives_no_other_url(key, form):
    rows, report = [{key: A}, {"title": "Draft", "author": B}], convert.Report()
    assert locs(convert.read(form(rows), report=report)) == [A]
    assert report.counts == {"missing-url": 1}


def test_a_row_with_two_columns_of_one_name_loses_neither():
    class Row(tuple):  # As SQLAlchemy's.
        _fields = ("url", "url")

        def _asdict(self):
            return dict(zip(self._fields, self, strict=True))

    assert records([Row((A, B))]) == [{"loc": A, "extra": {"url (2)": B}}]


@pytest.mark.parametrize(("item", "extra"), [(B, {"item": B}), ((Model(), "de"), {})])
def test_djangos_item_is_kept_only_if_it_is_data(item, extra):
    row = {"item": item, "location": A, "lastmod": None, "changefreq": None, "priority": ""}
    assert records([row | {"own": "x"}]) == [{"loc": A, "extra": extra | {"own": "x"}}]


def test_large_items_come_in_small_batches():
    sizes = map(len, in_sized_batches({"title": "x" * 200_000} for _ in range(50)))
    assert max(sizes) == 2
