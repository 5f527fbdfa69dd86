import gzip
import io
import shutil
import subprocess
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pytest

import convert
from convert import limits
from tests.formats import books
from tests.formats.books import Link
from tests.support import (
    SAMPLES,
    SITE,
    A,
    B,
    C,
    cli,
    encoded,
    files,
    locs,
    pages,
    parsed,
    run_process,
    save,
)

every_kind = pytest.mark.parametrize("make", books.MAKERS.values(), ids=books.MAKERS)
typed_kinds = pytest.mark.parametrize("make", [books.xlsx, books.xls, books.ods])
linked_kinds = pytest.mark.parametrize("make", [books.xlsx, books.ods])
SHEET = "xl/worksheets/sheet1.xml"

CRAWL = [
    [],
    ["Internal - HTML"],
    ["Address", "Content", "Status Code", "Status", "Title 1"],
    [A, "text/html", 200, "OK", "Thé"],
    [B, "text/html", 301, "Moved", 2024],
]
COUNTS = ["Clicks", "Impressions", "CTR", "Position"]
SEARCH_CONSOLE = {
    "Queries": [["Top queries", *COUNTS], ["tea", 9, 26, 0.3462, 1.5], ["www.example.com", 1, 2, 0.5, 1], ["cup", 0, 1, 0, 9]],
    "Pages": [["Top pages", *COUNTS], [A, 9, 26, 0.3462, 1.5], [B, 0, 1, 0, 9]],
    "Countries": [["Country", *COUNTS], ["France", 9, 26, 0.3462, 1.5]],
    "Search appearance": [["Search Appearance", *COUNTS]],
    "Filters": [["Filter", "Value"], ["Search type", "Web"], ["Date", "Last 3 months"], ["Page", f"{SITE}/"]],
}  # fmt: skip


def opened(data):
    return openpyxl.load_workbook(io.BytesIO(data))


@every_kind
def test_a_crawlers_export_reads_as_its_csv_does(make):
    entries, report = parsed(make({"Internal - HTML - 1": CRAWL}))
    assert entries == parsed(books.as_csv(CRAWL))[0]
    assert (entries[0]["extra"]["Status Code"], entries[1]["title"]) == ("200", "2024")
    assert set(report.counts) == {"skipped-text"}


def test_a_wrong_dimension_costs_no_row():
    data = books.patched(books.xlsx({"S": CRAWL}), SHEET, lambda xml: xml.replace(b"A2:E5", b"A1"))
    assert locs(parsed(data)[0]) == [A, B]


@every_kind
def test_search_console_gives_its_pages(make):
    entries, report = parsed(make(SEARCH_CONSOLE), strict=True)
    assert entries[0] == {
        "loc": A,
        "extra": dict(zip(COUNTS, ["9", "26", "0.3462", "1.5"], strict=True)),
    }
    assert (locs(entries), report.counts) == ([A, B], {})


@every_kind
def test_translated_names_do_not_matter(make):
    sheets = SEARCH_CONSOLE | {"Pages": [["Die häufigsten Seiten", "Klicks"], [A, 1]]}
    assert locs(parsed(make(sheets))[0]) == [A]


@every_kind
def test_several_sheets_with_urls_are_listed(make):
    data = make({"Old": [["URL"], [A]], "Notes": [["tea"]], "New": [["URL"], [B]]})
    with pytest.raises(
        convert.InputError, match=r"'Old.*', 'New.*' all have URLs; pass sheet='NAME'"
    ):
        parsed(data)
    assert locs(parsed(data, sheet="new")[0]) == [B]
    with pytest.raises(convert.InputError, match=r"'Neu', and the sheets are 'Old.*'Notes.*'New"):
        parsed(data, sheet="Neu")


@every_kind
def test_a_chosen_column_picks_the_sheet(make):
    data = make({"Links": [["URL"], [A]], "Products": [["id", "slug"], [1, "b"]]})
    assert locs(parsed(data, column={"loc": SITE + "/{slug}"})[0]) == [B]


def test_a_hidden_sheet_is_read_by_name_alone():
    data = books.xlsx({"New": [["URL"], [B]], "Old": [["URL"], [A]]}, hidden=["Old"])
    assert locs(parsed(data)[0] + parsed(data, sheet="Old")[0]) == [B, A]
    with pytest.raises(convert.InputError, match=r"'Old' \(hidden\)"):
        parsed(books.xlsx({"Notes": [["tea"]], "Old": [["URL"], [A]]}, hidden=["Old"]))


def test_sheet_must_mean_something():
    with pytest.raises(convert.UsageError, match="sheet= names 'A', which no input has"):
        parsed(f"URL\n{A}\n", sheet="A")


@every_kind
def test_from_a_file_a_pipe_a_url_or_gzip(make, server):
    data = server.routes["/a"] = make({"S": CRAWL})
    for source in (save("a", data), "-", server.url + "/a", save("b", gzip.compress(data))):
        assert cli(source, stdin=data).locs == [A, B]


@every_kind
def test_problems_name_sheet_and_row(make):
    done = cli(save("book", make({"Tea": [[], ["URL", "n"], [A, 1], [], ["#N/A", 2], [B, 3]]})))
    assert (done.code, done.locs) == (3, [A, B])
    assert done.err.replace(".csv", "").startswith("book[Tea]:5: bad-url: '#N/A' is not a URL")


@typed_kinds
def test_date_cells_are_dates(make):
    rows = [["URL", "Last Modified"], [A, date(2024, 3, 5)], [B, datetime(1999, 5, 3, 10, 20, 30)]]
    entries, _ = parsed(make({"S": rows}), strict=True)
    assert [entry["lastmod"] for entry in entries] == ["2024-03-05", "1999-05-03T10:20:30"]


@linked_kinds
@pytest.mark.parametrize("header", ["Page", "Name", "Title"])
def test_a_link_gives_its_target_and_keeps_its_text(make, header):
    rows = [[header, "n"], [Link("Home", A + "#top"), 1], [Link("Über uns", B), 2]]
    entries, _ = parsed(make({"S": rows}), base_url="https://other.example/", strict=True)
    assert locs(entries) == [A + "#top", B]
    assert entries[1].get("title", entries[1]["extra"].get(f"{header} text")) == "Über uns"


@linked_kinds
def test_links_change_no_url_that_shows_and_no_other_column(make):
    rows = [
        [Link("Our report", SITE)],
        ["URL", "Title", "Owner"],
        [Link(A, C), Link("Tea", C), Link("Ann", C)],
        [Link("/b", B), "Cup", "Bo"],
    ]
    entries, report = parsed(make({"S": rows}))
    assert [(e["loc"], e["title"], e["extra"]["Owner"]) for e in entries] == [
        (A, "Tea", "Ann"),
        (B, "Cup", "Bo"),
    ]
    assert (entries[0]["extra"]["Title link"], report.left_out) == (C, 0)


def formulas():
    rows = [["URL", "slug"], [f'=HYPERLINK("{A}","Say ""tea""")', "a"], [f'=HYPERLINK("{B}")', "b"]]
    return books.xlsx(
        {"S": [*rows, [f'=HYPERLINK("{SITE}/"&B4,"Open")', "c"], [f'="{SITE}/"&"d"']]}
    )


def test_formulas_that_were_never_computed():
    entries, report = parsed(formulas(), base_url=SITE)
    assert (locs(entries), entries[0]["extra"]["URL text"]) == ([A, B], 'Say "tea"')
    assert [(p.code, p.line) for p in report.problems[1:]] == [("bad-url", 4), ("bad-url", 5)]
    assert all("open the workbook and save it" in p.message for p in report.problems)


def test_a_cells_attributes_may_stand_in_any_order():
    data = books.patched(formulas(), SHEET, lambda xml: xml.replace(b"<c r=", b'<c s="0" r='))
    assert locs(parsed(data, base_url=SITE)[0]) == [A, B]


def through_libreoffice(name, to):
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    profile = f"-env:UserInstallation={Path('profile').absolute().as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", to, "--outdir", "saved", name]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    return Path("saved", Path(name).stem + "." + to).read_bytes()


@pytest.mark.parametrize("to", ["xlsx", "ods"])
def test_a_computed_link_says_why_it_is_left_out(to):
    entries, report = parsed(through_libreoffice(save("a.xlsx", formulas()), to), base_url=SITE)
    assert locs(entries) == [A, B, f"{SITE}/d"]
    assert "'Open' is not a URL; its link is computed by" in report.problems[0].message


def test_a_label_in_xls_is_no_relative_url():
    entries, report = parsed(books.xls({"S": [["URL"], [Link("Home", A)]]}), base_url=SITE)
    assert (entries, report.left_out) == ([], 1)
    assert "save it as xlsx" in report.problems[0].message


def test_a_zip_is_read_as_its_csv_would_be():
    table = f"URL;Titel\r\n{A};Thé crème\r\n".encode("utf-16")
    data = books.zipped({"x/a.csv": table, "__MACOSX/x/._a.csv": b"\0\5", "x/read me.txt": B})
    assert parsed(data)[0] == parsed(table)[0] == parsed(data, sheet="a")[0] != []


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (books.zipped({"sitemap.xml": "<urlset/>"}), "a zip archive without CSV files"),
        (books.zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "a Word document"),
        (books.zipped({"mimetype": "x", "META-INF/manifest.xml": ""}), "OpenDocument file"),
        (b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n<rdf:RDF>\n" + A.encode(), "a PDF document"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a PNG image"),
        (b"SQLite format 3\0" + A.encode(), "an SQLite database"),
        (f'<opml><body><outline text="é" xmlUrl="{A}"/></body></opml>'.encode("latin-1"), "OPML"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_called_what_they_are(data, message):
    done = cli(stdin=data)
    assert (done.code, done.out, done.err.count("\n")) == (1, "", 1)
    assert message in done.err


def test_a_workbook_is_not_read_as_text():
    with pytest.raises(convert.InputError, match="this is xlsx, not text"):
        parsed(books.xlsx({"S": CRAWL}), from_="csv")


def test_a_stray_cell_far_out_is_refused_before_room_is_made():
    book = opened(books.xlsx({"S": CRAWL}))
    book.active["CA1000000"] = "x"
    book.save("far.xlsx")
    with pytest.raises(convert.LimitError, match="20,000,000 cells"):
        list(convert.read("far.xlsx"))


def test_repeats_count_towards_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "SHEET_BYTES", 1_000_000)
    rows = [["URL", "n"], [A, "x" * 30_000]]
    repeated = b'<table:table-row table:number-rows-repeated="50">'
    for data in (
        books.patched(books.ods({"S": rows}), "content.xml", lambda x: x.replace(b"<table:table-row>", repeated)),
        books.xlsx({"S": rows * 50}),
    ):  # fmt: skip
        with pytest.raises(convert.LimitError, match="save it as CSV"):
            parsed(data)


def test_overwriting_a_workbook_must_not_lose_its_other_sheets():
    save("a.xlsx", books.xlsx({"S": [["URL"], [A], [A]], "Notes": [["tea"]]}))
    with pytest.raises(convert.LossError, match=r"'formatting', 'sheets\.Notes'"):
        convert.run("a.xlsx", output="a.xlsx", dedupe=True)
    convert.run("a.xlsx", output="a.xlsx", drop="formatting,sheets")
    assert convert.run("a.xlsx", output="a.xlsx", dedupe=True).written == 1


def test_a_written_sheet_is_ready_for_a_client():
    sheet = opened(encoded(convert.read(SAMPLES / "crawl.csv"), "xlsx")[0]).active
    assert (sheet.title, sheet.freeze_panes, sheet.auto_filter.ref) == ("Pages", "A2", "A1:G6")
    assert [cell.value for cell in sheet[1]][:5] == [
        "loc",
        "lastmod",
        "title",
        "Content Type",
        "Status Code",
    ]
    assert (sheet["E2"].value, sheet["A2"].hyperlink.target) == (200, f"{SITE}/")
    assert sheet.column_dimensions["A"].width > 30 > sheet.column_dimensions["B"].width


def test_text_stays_text():
    texts = [
        "=1+1",
        "007",
        "1e5",
        "2024",
        "TRUE",
        "'a",
        "{=A1}",
        "mailto:a@b.example",
        "a_x000D_\1",
        "<r>a</r>",
    ]
    entries = [{"loc": A, "title": text, "extra": {"code": text}} for text in texts]
    data, report = encoded(entries, "xlsx")
    assert {cell.data_type for row in opened(data).active for cell in row} == {"s"}
    assert (parsed(data)[0], report.counts) == (entries, {})


def test_libreoffice_opens_it_and_loses_nothing():
    convert.run(SAMPLES / "news-and-video.xml", SAMPLES / "crawl.csv", output="a.xlsx")
    assert parsed(through_libreoffice("a.xlsx", "xlsx"))[0] == parsed(files()["a.xlsx"])[0]


def test_rows_past_excels_limit_continue_on_another_sheet(monkeypatch):
    monkeypatch.setattr(limits, "SHEET_ROWS", 4)
    data, _ = encoded(pages(8), "xlsx")
    assert {sheet.title: sheet.max_row for sheet in opened(data)} == {
        "Pages": 4,
        "Pages continued 2": 4,
        "Pages continued 3": 3,
    }
    entries = list(convert.read(save("a.xlsx", data)))
    assert locs(entries) == pages(8)
    assert (entries[-1].source, entries[-1].line) == ("a.xlsx[Pages continued 3]", 3)


def test_no_url_is_dropped_at_excels_limits_on_links():
    many = [*pages(66_000), f"{SITE}/{'a' * 3000}"]
    assert locs(parsed(encoded(many, "xlsx")[0])[0]) == many
    assert locs(parsed(encoded(many[-1:], "xlsx")[0])[0]) == many[-1:]


def test_a_cell_past_excels_limit_fails_and_leaves_nothing():
    Path("temp").mkdir()
    convert.write([{"loc": A, "summary": "a" * 32_767}], io.BytesIO(), to="xlsx")
    with pytest.raises(
        convert.OutputError, match=r":2: overflow: a value of 'summary' is longer than the 32,767"
    ):
        convert.write([B, {"loc": A, "summary": "🍵" * 16_384}], "a.xlsx", temp_dir="temp")
    assert (files(), list(Path("temp").iterdir())) == ({}, [])


def test_the_same_bytes_in_any_zone(monkeypatch):
    outputs = set()
    for zone in ("UTC", "Pacific/Kiritimati"):
        monkeypatch.setenv("TZ", zone)
        outputs.add(run_process(SAMPLES / "pages.xml", "-t", "xlsx").raw)
    assert [data[:2] for data in outputs] == [b"PK"]
