import pytest

import convert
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
