from unittest import mock

import pytest
from hypothesis import given, strategies as st

import convert
from convert.formats.llms import reader
from convert.values.urls import published
from tests.support import SITE, A, B, cli, files, locs, pages, parsed, save, written


def test_it_is_chosen_by_its_name_and_written_by_section():
    entries = [
        {"loc": f"{SITE}/blog/tea", "title": "Tea [new]", "summary": "Two\nlines, *starred*"},
        {"loc": f"{SITE}/about-us"},
        {
            "loc": f"{SITE}/blog/a_(b)",
            "title": "snake_case",
            "summary": "<p>Hot</p>",
            "extra": {"summary_type": "html"},
        },
        {"loc": A, "title": "A", "extra": {"section": "Optional"}},
    ]
    result = convert.write(entries, "public/llms.txt", title="The Kettle")
    assert files()["public/llms.txt"].decode() == (
        "# The Kettle\n\n## Blog\n\n"
        f"- [Tea \\[new\\]]({SITE}/blog/tea): Two&#10;lines, \\*starred\\*\n"
        f"- [snake_case]({SITE}/blog/a_(b)): Hot\n\n## Pages\n\n"
        f"- [About us]({SITE}/about-us)\n\n## Optional\n\n- [A]({A})\n"
    )
    assert (result.report.counts, result.report.unheld) == ({"derived-value": 1}, {})
    assert (
        cli("public/llms.txt", "-t", "llms", "--title", "The Kettle").raw
        == files()["public/llms.txt"]
    )


@pytest.mark.parametrize(
    ("line", "title", "summary"),
    [
        (f"- [T]({A}): S", "T", "S"),
        (f'* [T]({A} "hint") - S', "T", "S"),
        (f"  1. **[T](<{A}>)**: S, see [B]({B})", "T", f"S, see [B]({B})"),
        (f"[T &amp; U]({A})", "T & U", None),
        (f"### [T]({A})", "T", None),
        ("- [T](/a)", "T", None),
        (f"- T: {A}", "T", None),
        (f"- **T**: <{A}> S", "T", "S"),
        (f"- T ({A}): S", "T", "S"),
        (f"- T: [{A}]({A})", "T", None),
        ("- T: /a", "T", None),
        (f"T: {A}", "T", None),
        (A, None, None),
    ],
)
def test_items_as_sites_write_them(line, title, summary):
    [entry] = parsed(f"# Site\r\n\r\n{line}\r\n", "llms.txt", base_url=SITE)[0]
    assert (entry["loc"], entry.get("title"), entry.get("summary")) == (A, title, summary)


def test_prose_and_code_give_no_entries_and_their_links_are_named():
    text = f"# Site\n> See [B]({B}).\nAlso {B} is good.\n- no link\n```\n- [B]({B})\n```\n### Docs\n- [A]({A})\n- [Us](mailto:a@example.com)\n"
    entries, report = parsed(text)
    assert entries == [{"loc": A, "title": "A", "extra": {"section": "Docs"}}]
    assert (report.counts, report.left_out) == ({"skipped-text": 4}, 0)


def test_a_list_under_a_comment_is_still_a_list():
    assert parsed(f"# My pages\n{A}\n")[1].inputs[0].format == "txt"


def test_the_guards_hold():
    save("llms.txt", f"# Site\n> What we do.\n- [A]({A})\n")
    with pytest.raises(convert.LossError, match="'prose'"):
        convert.run("llms.txt", output="llms.txt", title="Site")
    convert.write(pages(300), "llms.txt")
    with pytest.raises(convert.LossError, match="shrunk"):
        convert.write([A], "llms.txt")


def test_sections_keep_the_order_in_which_they_begin():
    urls = [f"{SITE}/{folder}/{n}" for n in range(2) for folder in "za"]
    assert locs(parsed(written(urls, "llms")[0])[0]) == [urls[0], urls[2], urls[1], urls[3]]


def pages_in(text):
    entries, report = parsed(f"# Site\n\n{text}", "llms.txt")
    return [(e["loc"], e.get("title"), e.get("summary")) for e in entries], report


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (f"- Towns: [L]({A}), [Y]({B})", [(A, "L", None), (B, "Y", None)]),
        (f"- [L]({A}) | [Y]({B}): Shops", [(A, "L", "Shops"), (B, "Y", "Shops")]),
        (f"- EN: {A} | DE: {B}", [(A, "EN", None), (B, "DE", None)]),
        (f"[L]({A})\n[Y]({B})", [(A, "L", None), (B, "Y", None)]),
        (f"- Prices change (see {A}).", [(A, "Prices change", None)]),
        (f"- Hosted at {A}, or by you", [(A, None, f"Hosted at {A}, or by you")]),
        (f'- "{A}"', [(A, None, None)]),
        (f"- T ({A}_(drink))", [(f"{A}_(drink)", "T", None)]),
        (f"- {A}/_b_/*c*/__init__.py", [(f"{A}/_b_/*c*/__init__.py", None, None)]),
        (f"- **T** - Steel. [More]({A})", [(A, "T", "Steel.")]),
        (f"- **URL:** {A}", [(A, None, None)]),
        (f"- [Two\nlines]({A}): Long\n  notes", [(A, "Two lines", "Long notes")]),
        (f"- [T]({A} b.pdf)", [(f"{A} b.pdf", "T", None)]),
        (f"<li><a class=x href='{A}?a&amp;b'><b>T</b></a>: S</li>", [(f"{A}?a&b", "T", "S")]),
        (f"- [Vec<T>]({A}) <!-- [X]({B}) -->", [(A, "Vec<T>", None)]),
        (f"<!--\n- [X]({B})\n-->\n- [T]({A})", [(A, "T", None)]),
        (f"````\n```\n- [X]({B})\n```\n````\n- [T]({A})", [(A, "T", None)]),
        (f"| Page | About |\n|--|--|\n| [T]({A}) | S |", [(A, "T", "S")]),
        (f"- [![T]({B})]({A})\n- ![Logo]({B})", [(A, "T", None)]),
        (f"- [T]({A})\nIt lies in [0, 1)", [(A, "T", None)]),
    ],
)
def test_markdown_as_sites_write_it(text, found):
    got, report = pages_in(text)
    assert (got, report.left_out) == (found, 0)


def test_a_heading_above_a_labelled_url_is_its_title():
    entries, _ = parsed(f"# Site\n## Shop\n### K\n- Date: 2025\n- URL: {A}\n### C\nURL: {B}\n")
    assert [(e["title"], e["extra"]["section"]) for e in entries] == [("K", "Shop"), ("C", "Shop")]


@pytest.mark.parametrize(
    "text",
    [f"- [B]({B}\n- [A]({A})\n", f"- [B]({B}\nrest)\n- [A]({A})\n", f"- [A]({A}), [B]({B}\n"],
)
def test_a_link_that_is_not_closed_is_left_out(text):
    found, report = pages_in(text)
    assert ([page[0] for page in found], report.left_out) == ([A], 1)


@pytest.mark.parametrize("end", [f"- [B]({B}", "- [B](", "- [Half a ti", "<!-- old\n"])
def test_a_file_that_ends_inside_a_link_or_a_comment_is_cut_off(end):
    with pytest.raises(convert.CutOffError):
        pages_in(f"- [A]({A})\n{end}")


@pytest.mark.parametrize("start", ["", "## Tea\n\n> All about tea.\n\n"])
def test_it_is_recognised_without_a_first_level_heading(start):
    assert parsed(f"{start}[A]({A})\n")[0][0]["title"] == "A"


def test_a_line_with_too_much_markup_is_refused():
    with pytest.raises(convert.LimitError):
        pages_in(f"- [A]({A}) " + "[" * 200_000 + "\n")


TRICKY = st.lists(
    st.sampled_from([*"ab1é _*[]()<>`~\\&#;!:|-\n\t\0\x1b\x85", "&amp;", "&#10;", "<b>", B])
).map("".join)


@given(TRICKY, TRICKY, TRICKY, st.text("a_*()&;#!'", max_size=8))
def test_what_we_write_reads_back_with_and_without_the_parser(title, summary, section, path):
    entry = {"loc": A + path, "title": f"T{title}T", "summary": f"S{summary}S"}
    entry["extra"] = {"section": f"H{section}H"}
    text = written([entry], "llms")[0]
    [quick] = parsed(text)[0]
    assert quick == entry | {"loc": published(entry["loc"])}
    with mock.patch.object(reader, "_plain_item", return_value=None):
        assert parsed(text)[0] == [quick]


def test_it_is_recognised_with_old_line_ends():
    assert locs(parsed(f"# Site\r\r- [A]({A})\r")[0]) == [A]


@pytest.mark.parametrize(
    "line",
    [
        f"- Products: {SITE}/products/{{slug}}",
        f"- [Products]({SITE}/products/{{slug}})",
        f"- Search: {SITE}/search?q=<query>",
        f"- [Search]({SITE}/search?q=<query>)",
        f"Sitemap: {SITE}/sitemap.xml",
        f"- **Sitemap**: {SITE}/sitemap.xml",
        "License: https://creativecommons.org/licenses/by/4.0/",
    ],
)
def test_placeholders_and_metadata_are_no_pages(line):
    entries, report = parsed(f"# T\n\n{line}\n\n- License: {A}/<br>\n", "llms.txt")
    assert (locs(entries), report.counts) == ([f"{A}/"], {"skipped-text": 1})


def test_a_page_of_ours_with_braces_reads_back():
    convert.write([{"loc": f"{SITE}/{{a}}<b>", "title": "A"}], "llms.txt")
    assert len(parsed(files()["llms.txt"].decode(), "llms.txt")[0]) == 1


def test_a_heading_that_repeats_the_first_folder_is_not_kept():
    entries, _ = parsed(f"# T\n\n## Post\n\n- [P]({SITE}/post/)\n- [Q]({SITE}/q/)\n", "llms.txt")
    assert [entry.get("extra") for entry in entries] == [None, {"section": "Post"}]


def test_a_note_that_is_cut_inside_a_link_costs_no_page():
    done = cli("-f", "llms", stdin=f"# T\n- [A]({A}): See [kettles](/shop/ket…\n- [B]({B})\n")
    assert (done.code, done.locs) == (0, [A, B])
    done = cli("-f", "llms", stdin=f"# T\n- [A]({A}), [kettles](/shop/ket…\n- [B]({B})\n")
    assert (done.code, done.locs) == (3, [A, B])
