import csv
import io
import json

import pytest

import convert
from tests.support import SAMPLES, SITE, A, B, C, cli, files, locs, parsed, save, written

EXPECTED = [
    {"loc": A, "lastmod": "2024-03-25", "priority": 0.8},
    {"loc": B, "lastmod": "2024-03-26", "priority": 0.5},
]
ROWS = f"{A},2024-03-25,0.8\n{B},2024-03-26,0.5\n"
CLEAN = "loc,lastmod,priority\n" + ROWS
TWINS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(";0.", ";0,"),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "bars": CLEAN.replace(",", "|"),
    "BOM, CRLF and quotes": '\ufeff"' + CLEAN.replace(",", '","').replace("\n", '"\r\n"')[:-1],
    "CR": CLEAN.replace("\n", "\r"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title rows": '"Internal - All"\n\n' + CLEAN,
    "export details": f"Site,{SITE}/\nExported,2024-04-01\nPage,1\n,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n \n"),
    "comments": "# export\n" + CLEAN + "# end\n",
    "header spelling": " Page URL ,LAST_MODIFIED,Priority\n" + ROWS,
    "translated header": "Adresse,lastmod,priority\n" + ROWS,
    "no header": ROWS,
    "trailing separators": "loc,lastmod,priority\n" + ROWS.replace("\n", ",\n"),
    "spaces after separators": CLEAN.replace(",", ", "),
    "two exports joined": CLEAN.replace("0.8\n", "0.8\nloc,lastmod,priority\n"),
    "dotted dates": CLEAN.replace("2024-03-25", "25.03.2024").replace("2024-03-26", "3/26/24"),
}


@pytest.mark.parametrize("name", [None, "a.csv"])
@pytest.mark.parametrize("data", TWINS.values(), ids=TWINS)
def test_gives_what_its_clean_twin_gives(data, name):
    entries, report = parsed(data, name)
    assert (entries, report.has_findings) == (EXPECTED, 0)


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (f"{A},1\n{B};x\n", None),
        (f"{A},1\n{B};x\n", "a.csv"),
        (f"URL\n{A},1\n{B};x\n", None),
        (f"Adresse\n{A},1\n{B};x\n", "a.csv"),
        (f'"{A},1"\n"{B};x"\n', "a.csv"),
        (f"# mine\n\n {A},1 \r\n{B};x", "a.txt"),
    ],
)
def test_a_list_keeps_the_separators_in_its_urls(data, name):
    assert parsed(data, name)[0] == [{"loc": f"{A},1"}, {"loc": f"{B};x"}]


EXPORTS = {
    "Screaming Frog": (
        f'"Address","Title 1","Last Modified","Redirect URL","Crawl Timestamp"\n"{A}","T","Mon, 08 Dec 2025 18:47:02 GMT","{B}","2026-01-01 10:00:00"',
        {"lastmod": "2025-12-08T18:47:02+00:00", "title": "T", "extra": {"Redirect URL": B, "Crawl Timestamp": "2026-01-01 10:00:00"}},
    ),
    "Search Console pages": (f"Top pages,Clicks\n{A},3", {"extra": {"Clicks": "3"}}),
    "Search Console indexing": (f"URL,Last crawled\n{A},2026-04-01", {"extra": {"Last crawled": "2026-04-01"}}),
    "Ahrefs backlinks": (f"Referring page URL\tTarget URL\n{B}\t{A}", {"extra": {"Referring page URL": B}}),
    "Ahrefs audit": (f"PR,URL,First found at\n9,{A},{B}", {"extra": {"PR": "9", "First found at": B}}),
    "a count of images": (f"URL,Images\n{A},3", {"extra": {"Images": "3"}}),
    "a Page that is a number": (f"Page,Link\n1,{A}", {"extra": {"Page": "1"}}),
    "advertools": (
        f',loc,image,image_loc,video_title,video_tag,publication_name,news_title,download_date\n0,{A},"\n ",{B},V,x,N,T,2026-01-01',
        {"images": [{"loc": B}], "videos": [{"title": "V", "tags": ["x"]}], "news": {"name": "N", "title": "T"},
         "extra": {"column 1": "0", "download_date": "2026-01-01"}},
    ),
}  # fmt: skip


@pytest.mark.parametrize(("data", "expected"), EXPORTS.values(), ids=EXPORTS)
def test_exports_work_as_they_are(data, expected):
    assert parsed(data)[0] == [{"loc": A, **expected}]


def test_two_url_columns_need_a_choice():
    data = f"Von,Nach,Stand\n{A},{B},2024-03-05\n"
    with pytest.raises(
        convert.InputError, match="'Von', 'Nach' all hold URLs; pass column='loc=NAME'"
    ):
        parsed(data)
    with pytest.raises(convert.UsageError, match="the columns are 'Von', 'Nach', 'Stand'"):
        parsed(data, column={"loc": "Ziel"})
    entries, _ = parsed(data, column=["loc=nach", "lastmod=3"])
    assert entries == [{"loc": B, "lastmod": "2024-03-05", "extra": {"Von": A}}]


@pytest.mark.parametrize("broken", [f"{B},x,T", f'{B},x,"T', f'{B}","T'])
def test_a_broken_row_costs_only_itself(broken):
    entries, report = parsed(f'loc,title\n{A},"two\nlines"\n{broken}\n{C},plain\n{C},"T, 2"\n')
    assert [entry["title"] for entry in entries] == ["two\nlines", "plain", "T, 2"]
    assert [(p.code, p.line) for p in report.problems] == [("broken-record", 4)]


def test_a_table_that_ends_inside_quotes_is_cut_off():
    with pytest.raises(convert.CutOffError, match=":3: "):
        parsed(f'loc,title\n{A},T\n"{B}/hal')


def test_a_totals_row_does_not_become_a_relative_url():
    entries, report = parsed(f"URL,Clicks\n{A},1\n/b,2\nTotal,3\n", base_url=SITE)
    assert (locs(entries), report.has_findings) == ([A, B], 0)


@pytest.mark.parametrize("text", ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "'=kept", "'plain"])
def test_formulas_are_guarded_and_restored(text):
    data = f"loc,title,=head\n{A},T,v\n"
    entry = next(convert.read(io.StringIO(data)))
    output, _ = written(
        convert.rewrite(convert.read(io.StringIO(data)), set={"title": text}), "csv"
    )
    cells = [cell for row in csv.reader(io.StringIO(output)) for cell in row]
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    assert parsed(output)[0] == [entry.to_dict() | {"title": text}]


def test_the_first_tables_columns_stay_columns_and_the_rest_go_to_extra():
    first, second = (
        save("1.csv", f"URL,Own\n{A},\n{B},-5\n"),
        save("2.csv", f"URL,Own,Late\n{C},y,z\n"),
    )
    rows = list(csv.DictReader(io.StringIO(cli(first, second, "-t", "csv").out)))
    assert [(row["Own"], row["extra"]) for row in rows] == [
        ("", ""),
        ("-5", ""),
        ("y", '{"Late":"z"}'),
    ]


@pytest.mark.parametrize("stage", [[], ["--dedupe"], ["--sort", "loc"]], ids=str)
@pytest.mark.parametrize("more", [[], ["--fields", "loc,status code"]], ids=str)
def test_the_first_tables_columns_are_kept_wherever_it_stands(stage, more):
    done = cli(
        SAMPLES / "pages.xml",
        SAMPLES / "blog.rss",
        SAMPLES / "crawl.csv",
        "-t",
        "csv",
        *stage,
        *more,
    )
    rows = list(csv.DictReader(io.StringIO(done.out)))
    assert sum(row["Status Code"] == "200" for row in rows) == 4
    assert not any("Status Code" in row.get("extra", "") for row in rows)


def test_reading_leaves_the_programs_own_csv_module_alone():
    before = csv.field_size_limit()
    assert len(parsed(f'loc,title\n{A},"{"x" * 200_000}"\n')[0][0]["title"]) == 200_000
    assert csv.field_size_limit() == before == 131_072


@pytest.mark.parametrize(
    "text", ["loc,changefreq\n{0},daily\n{0},{1}\n", '{{"loc":"{0}","changefreq":"{1}"}}\n']
)
def test_a_wrong_changefreq_among_plain_values_is_not_passed_on(text):
    assert parsed(text.format(A, "Daily"))[0][-1] == {"loc": A, "changefreq": "daily"}
    assert parsed(text.format(A, "often"))[0][-1] == {
        "loc": A,
        "extra": {"invalid_changefreq": "often"},
    }


def test_fields_picks_and_orders():
    arguments = (SAMPLES / "crawl.csv", "--limit", 1, "--fields", "status code,Address,source")
    assert (
        cli(*arguments, "-t", "tsv").out
        == f"Status Code\tAddress\tsource\n200\t{SITE}/\t{arguments[0]}\n"
    )
    assert cli(*arguments).entries == [
        {"extra": {"Status Code": "200"}, "loc": f"{SITE}/", "source": str(arguments[0])}
    ]
    assert (
        "unknown-field: --fields names 'lastmdo'"
        in cli(SAMPLES / "pages.xml", "--fields", "loc,lastmdo").err
    )
    assert "lastmod" not in cli(SAMPLES / "pages.xml", "--fields", "loc,priority", "-t", "xml").out


def test_a_title_with_a_comma_does_not_make_a_list_a_table():
    entries, report = parsed(f"Our pages, March\n{A}\n{B},x\n{C}\n")
    assert (locs(entries), report.left_out) == ([A, f"{B},x", C], 1)


def test_a_line_break_in_a_url_is_reported_and_cannot_start_a_line():
    entries, report = parsed(f'loc,title\n"{A}\nx",T')
    assert report.counts == {"control-character": 1}
    assert written(entries, "txt")[0] == f"{A}%0Ax\n"


def test_a_stray_nul_does_not_make_a_table_binary():
    assert locs(parsed(f"loc,title\n{A},T\0\n")[0]) == [A]


def test_quotes_that_pair_up_may_be_sloppy():
    entries, _ = parsed(f'loc,title\n"{A},1" , "a ""b""" \n{B},"Best" teas\n')
    assert entries == [{"loc": f"{A},1", "title": 'a "b"'}, {"loc": B, "title": '"Best" teas'}]


def test_a_row_that_starts_with_a_hash_is_data():
    entries, report = parsed(f"id,url\n#1,{A}\n#2,b/\n#3,\n# the end\n", base_url=SITE)
    assert (locs(entries), report.left_out) == ([A, B + "/"], 1)


def test_a_cut_last_row_gives_no_half_url():
    entries, report = parsed(f"loc,title\n{A},T\n{B}/hal")
    assert (locs(entries), report.left_out) == ([A], 1)
    assert locs(parsed(f"loc,title\n{A}\n{B}")[0]) == [A, B]


@pytest.mark.parametrize("data", ["example.com/a\n", f"{A}\nN/A\nNone\n-\n"])
def test_a_list_is_told_without_its_name(data):
    assert locs(parsed(data, base_url=SITE)[0]) == [A]


@pytest.mark.parametrize("first", [",none", "N/A,none"])
def test_a_first_row_without_a_url_is_not_taken_for_the_header(first):
    entries, report = parsed(f"Adresse,Titel\n{first}\n{A},T\n")
    assert (entries, report.left_out) == ([{"loc": A, "extra": {"Titel": "T"}}], 1)


@pytest.mark.parametrize("lines", [[f"{A}/Paris, France"], [f'{A}?q="x"', f"{B},1"]])
def test_a_text_file_is_not_cut_at_commas(lines):
    assert locs(parsed("\n".join(lines), "a.txt")[0]) == lines


def test_a_url_makes_a_row_a_detail_unless_it_stands_among_field_names():
    assert parsed(f"Site,{SITE}/\n{ROWS}")[0] == EXPECTED
    assert parsed(f"loc,lastmod,title,{B}\n{A},,,x\n")[0] == [{"loc": A, "extra": {B: "x"}}]


@pytest.mark.parametrize("mark", ",\t")
@pytest.mark.parametrize("between", [0, 1, 500])
def test_two_stray_quotes_do_not_swallow_the_rows_between_them(mark, between):
    titles = ['"Best of tea', *["Cups"] * between, 'Nail 5"', "Pots"]
    rows = "".join(f"{title}{mark}{A}{mark}x\n" for title in titles)
    entries, report = parsed(f"title{mark}url{mark}own\n{rows}")
    assert ([entry["title"] for entry in entries], report.counts) == (titles, {"structure": 1})


def test_a_cell_may_list_urls_on_lines_of_their_own():
    entry = {"loc": A, "summary": f"See\n{B}, and\n{C}"}
    assert parsed(written([entry], "csv")[0])[0] == [entry]


def test_tsv_never_quotes_a_url():
    entries = [{"loc": f'{A},1;2|3?q="x"', "title": "a, b"}, {"loc": f"{B}\tx"}]
    text, report = written(entries, "tsv", fields="loc,title")
    assert text == f'loc\ttitle\n{A},1;2|3?q="x"\ta, b\n{B}%09x\t\n'
    assert (parsed(text)[0][0], report.counts["url-encoded"]) == (entries[0], 1)


@pytest.mark.parametrize("named", [None, "csv"])
@pytest.mark.parametrize(("columns", "length"), [(3, 30_000), (5000, 30), (3, 2_000_000)])
def test_a_header_of_any_length(columns, length, named):
    names = [f"{n} ".ljust(length, "x") for n in range(columns)]
    data = ",".join([*names, "URL"]) + "\n" + f"{'v,' * columns}{A}\n" * 3
    assert parsed(data, from_=named)[0] == [{"loc": A, "extra": dict.fromkeys(names, "v")}] * 3


@pytest.mark.parametrize("before", [0, 1, 70, 5000])
@pytest.mark.parametrize(
    ("shows", "read"), [("03/25/2024", "2024-03-05"), ("25/03/2024 10:00", "2024-05-03")]
)
def test_one_date_settles_the_order_of_its_column(shows, read, before):
    days = [*["03/05/2024"] * before, shows, "03/05/2024"]
    entries, report = parsed("url,lastmod\n" + "".join(f"{A},{day}\n" for day in days))
    assert [entry["lastmod"] for entry in entries].count(read) == before + 1
    assert not report.has_findings


def test_a_date_that_contradicts_its_column_is_a_finding():
    days = [*["03/25/2024", "03/05/2024"] * 50, "25/03/2024", "03/05/2024"]
    entries, report = parsed("url,lastmod\n" + "".join(f"{A},{day}\n" for day in days))
    assert [p.line for p in report.problems if p.code == "ambiguous-date"] == [102, 103]
    assert "lastmod" not in entries[-1]


@pytest.mark.parametrize("last", ["Total,,7", ",Grand total,7", "Summe:,,7"])
def test_a_row_of_totals_is_no_lost_entry(last):
    entries, report = parsed(f"url,name,n\n{A},x,3\n{last}\n")
    assert (locs(entries), report.has_findings) == ([A], 0)


@pytest.mark.parametrize("name", [None, "a.txt"])
@pytest.mark.parametrize(
    "data",
    [
        f"{A}|x\n{B}|y\n",
        f"url|t\n{A}|x\n{B}|y\n(2 rows)\n",
        f" url | t\n-----+---\n {A} | x\n {B} | y\n(2 rows)\n",
    ],
)
def test_what_a_database_client_prints(data, name):
    entries, report = parsed(data, name)
    assert (locs(entries), report.has_findings) == ([A, B], 0)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (f"{A} # moved", {"loc": A}),
        (f"{A}#top  #old", {"loc": f"{A}#top"}),
        (f"{A} 2024-01-02", {"loc": A, "lastmod": "2024-01-02"}),
        (f"{A}  2024-01-02 10:20:30+01:00 daily 0.5", {"loc": A, "lastmod": "2024-01-02T10:20:30+01:00", "changefreq": "daily", "priority": 0.5}),
        (f"{A} report 2024", {"loc": f"{A} report 2024"}),
    ],
)  # fmt: skip
def test_what_follows_a_url_in_a_list(line, expected):
    assert parsed(f"{B}\n{line}\n", "a.txt")[0][1] == expected


@pytest.mark.parametrize("column", ["images", "image_loc"])
@pytest.mark.parametrize("mark", [", ", "|", ";", " ", "\n"])
def test_several_images_in_one_cell(column, mark):
    (entry,), _ = parsed(f'url,{column}\n{A},"{B}?w=1,2{mark}{C}?from={A}"\n')
    assert entry["images"] == [{"loc": f"{B}?w=1,2"}, {"loc": f"{C}?from={A}"}]


@pytest.mark.parametrize(
    "to_text",
    [
        lambda slugs: "slug\n" + "\n".join(slugs),
        lambda slugs: json.dumps([{"slug": s} for s in slugs]),
    ],
)
def test_a_named_column_of_slugs_lies_under_the_base(to_text):
    slugs = ["about", "asp.net/intro", "none", "total", "c:d", "404"]
    entries, _ = parsed(to_text([*slugs, "/a"]), column="loc=slug", base_url=f"{SITE}/blog/")
    assert locs(entries) == [*(f"{SITE}/blog/{slug}" for slug in slugs), A]


def test_link_is_the_page_beside_a_guid():
    assert locs(parsed(f"guid,link\n{B},{A}\n")[0]) == [A]
    assert locs(parsed(json.dumps([{"guid": B, "link": A}, {"x": C, "y": C}]))[0]) == [A, C]


@pytest.mark.parametrize(
    "name", ["pages.xml", "pages.txt", "blog.rss", "pages.jsonl", "shop/sitemap_index.xml"]
)
def test_a_column_that_no_input_has_is_refused(name):
    done = cli(SAMPLES / name, "--column", "title=Indexability", "-o", "a.csv")
    assert (done.code, files()) == (2, {})
    assert cli(SAMPLES / "crawl.csv", SAMPLES / name, "--column", "title=Indexability").code == 0


def test_the_formula_guard_is_counted_and_can_be_turned_off():
    entries = [{"loc": A, "title": "=1", "summary": "- list"}, {"loc": B, "title": "-5"}]
    assert written(entries, "csv")[1].counts == {"formula-guard": 2}
    text, report = written(entries, "csv", fields="loc,title", no_guard=True)
    assert (text, report.counts) == (f"loc,title\n{A},=1\n{B},-5\n", {})
