import pytest

import convert
from tests.support import SITE, A, B, C, cli, files, locs, save

OLD, NEW = "https://old.example", "https://new.example"


@pytest.mark.parametrize(
    ("rules", "before", "after"),
    [
        (f"{OLD}={NEW}", f"{OLD}/a?u={OLD}", f"{NEW}/a?u={OLD}"),
        (f"{OLD}={NEW}", "HTTPS://Old.Example:443?x", f"{NEW}?x"),
        (f"{OLD}={NEW}", f"{OLD}.org/a", None),
        (f"{OLD}={NEW}", f"{OLD}:8080/a", None),
        (f"{OLD}/={NEW}", f"{OLD}/a", f"{NEW}/a"),
        (f"{OLD}={NEW}/", f"{OLD}/a", f"{NEW}/a"),
        (f"{OLD}/={NEW}/", OLD, f"{NEW}/"),
        (f"{OLD}/blog={NEW}/news", f"{OLD}/blogger", None),
        (f"{OLD}/thé={NEW}/tea", f"{OLD}/th%C3%A9/a", f"{NEW}/tea/a"),
        (f"{OLD}/?p=1={NEW}/one", f"{OLD}/?p=1&x=2", f"{NEW}/one?x=2"),
        (f"{OLD}/?p=1={NEW}/one", f"{OLD}/?p=12", None),
        ("/blog/=/news/", f"{OLD}/blog/a?b", f"{OLD}/news/a?b"),
        ("/blog=/news", f"{OLD}/blogger", None),
        ("/blog/=/news/", f"{OLD}/en/blog/a", None),
        ("/blog/=/", f"{OLD}/blog//evil.example", f"{OLD}//evil.example"),
        ("/thé/=/tea/", f"{OLD}/th%C3%A9/a", f"{OLD}/tea/a"),
        (f"/blog/={NEW}/?from=", f"{OLD}/blog/a", f"{NEW}/?from=a"),
        (f"{OLD}/blog/=/news/", f"{OLD}/blog/a", f"{OLD}/news/a"),
        ("/=/en/", OLD, f"{OLD}/en/"),
        ("/shop/=/shop/en/", f"{OLD}/shop/a", f"{OLD}/shop/en/a"),
        ("/shop/=/shop/en/", f"{OLD}/shop/en/a", None),
        ("/shop=/shop/en", f"{OLD}/shop/enamel", f"{OLD}/shop/en/enamel"),
        (["/blog/=/news/", f"{OLD}={NEW}"], f"{OLD}/blog/a", f"{NEW}/news/a"),
        (["/shop/=/shop/en/", f"{OLD}={NEW}"], f"{OLD}/shop/en/a", f"{NEW}/shop/en/a"),
        (["/a/=/b/", f"{OLD}/a/={OLD}/c/"], f"{OLD}/a/x", f"{OLD}/c/x"),
        ([f"{OLD}={NEW}", f"{OLD}/a={NEW}/b", f"{NEW}={OLD}"], f"{OLD}/a/x", f"{NEW}/b/x"),
    ],
)
def test_prefixes_match_at_a_boundary(rules, before, after):
    assert locs(convert.rewrite([before], rewrite=rules)) == [after or before]


@pytest.mark.parametrize(
    ("rules", "before", "after"),
    [
        (r"\.html$=", "/a.html", "/a"),
        (r"^/(\d+)/\d+/(.+)=/blog/$2", "/2024/05/tea", "/blog/tea"),
        (r"^/(\w+)$=/\1/", "/a", "/a/"),
        ("(.*)=$1/", "/a", "/a/"),
        ("$=/", "/a", "/a/"),
        ("l=L", "/all", "/aLL"),
        (r"^/\?p\=(\d+)=/post?id\=$1", "/?p=7", "/post?id=7"),
        (r"-(?=\d)=/", "/a-b-1", "/a-b/1"),
        (r"^https://old\.example/a=https://old.example/b", "/a", "/b"),
        ("^/en=", "/en", "/"),
        ([r"\.html$=", "_=-"], "/a_b.html", "/a-b"),
    ],
)
def test_a_regular_expression_changes_the_path(rules, before, after):
    assert locs(convert.rewrite([OLD + before], rewrite_regex=rules)) == [OLD + after]


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("rewrite", "blog=news", "two URLs or paths"),
        ("rewrite", "/a=//evil.example", "two URLs or paths"),
        ("rewrite", "/blog/*=/news/*", r"needs no \*"),
        ("rewrite_regex", r"\?p=(\d+)=/$1", "write any other = as"),
        ("rewrite_regex", "(=x", "no regular expression"),
        ("rewrite_regex", "a=$1", "unusable replacement"),
        ("rewrite_regex", "https://=", "which is not a URL"),
    ],
)
def test_a_rule_that_cannot_work_is_wrong_usage(option, value, message):
    with pytest.raises(convert.UsageError, match=message):
        list(convert.rewrite([A], **{option: value}))


@pytest.mark.parametrize("rule", [{"rewrite": "/a/=/b/"}, {"rewrite_regex": "^/a/=/b/"}])
def test_a_rule_for_paths_leaves_the_images_of_other_hosts(rule):
    entry = {"loc": f"{OLD}/a/", "images": [f"{OLD}/a/1.jpg", "https://cdn.example/a/1.jpg"]}
    [moved] = convert.rewrite([entry], **rule)
    assert locs(moved.images) == [f"{OLD}/b/1.jpg", "https://cdn.example/a/1.jpg"]


def test_the_moves_of_a_regular_expression_become_exact_rules():
    options = {"rewrite_regex": r"\.html$=", "rewrite": {SITE: NEW}, "redirects": "r.csv"}
    assert locs(convert.rewrite([A + ".html"], **options)) == [f"{NEW}/a"]
    assert f"{A}.html,{NEW}/a" in files()["r.csv"].decode().splitlines()


def test_every_url_field_is_rewritten_and_no_prose():
    def entry(site):
        video = dict.fromkeys(
            ("thumbnail_loc", "content_loc", "player_loc", "gallery_loc", "uploader_info"), site
        )
        return {
            "loc": site,
            "title": OLD,
            "alternates": [{"href": site}, {"href": "android-app://a/b"}],
            "images": [{"loc": site, "caption": OLD, "license": site}],
            "videos": [video | {"description": OLD, "content_segment_locs": [{"loc": site}]}],
            "extra": {"note": OLD},
        }

    assert next(convert.rewrite([entry(OLD)], rewrite={OLD: NEW})).to_dict() == entry(NEW)


@pytest.mark.parametrize(
    "table", [f"{A},{C}\n", f"Alt;Neu\r\n\r\n{A.upper()[:-1]}a;{C}\r\n", f"{A}\t{C}\n{A}\t{C}"]
)
def test_the_map_takes_whole_urls_and_comes_before_prefixes(table):
    stream = convert.rewrite([A, A + "/x"], rewrite_map=save("map", table), rewrite={SITE: NEW})
    assert locs(stream) == [f"{NEW}/c", f"{NEW}/a/x"]


def test_redirects_list_the_pages_that_changed_and_serve_as_a_map():
    given = f"{OLD}/a,b\n{A}\n{B}?utm_x=1\n"
    done = cli(
        "--rewrite", f"{OLD}={NEW}", "--strip-param", "utm_*", "--redirects", "r.csv", stdin=given
    )
    assert files()["r.csv"].decode().splitlines() == [
        "from,to",
        f'"{OLD}/a,b","{NEW}/a,b"',
        f"{B}?utm_x=1,{B}",
        f"{OLD}/*,{NEW}/*",
    ]
    assert cli("--rewrite-map", "r.csv", stdin=given).locs == done.locs == [f"{NEW}/a,b", A, B]


def test_a_link_among_the_extensions_is_rewritten():
    link = '<xhtml:link xmlns:xhtml="http://www.w3.org/1999/xhtml" rel="amphtml" href="{}/a?b&amp;c"/>'.format
    stream = convert.rewrite([{"loc": A, "extensions": [link(OLD)]}], rewrite={OLD: NEW})
    assert next(stream).extensions == [link(NEW)]


def test_a_batch_saves_the_redirects_of_strip_param():
    save("in/a.txt", f"{A}?utm_x=1\n{B}\n")
    done = cli(
        "in",
        "--out-dir=out",
        "-t",
        "txt",
        "--strip-param=utm_*",
        "--redirects=r.csv",
        "--redirects-as=csv",
    )
    assert (done.code, files()["r.csv"].decode().splitlines()) == (
        0,
        ["from,to", f"{A}?utm_x=1,{A}"],
    )
