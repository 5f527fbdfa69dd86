"""A later run keeps the rules of earlier moves, and leads them to each page's last address."""

import pytest

import convert
from tests.support import SITE, cli, files, locs, save

NEW = "https://new.example"
FIRST = ("--rewrite-map", "first.csv")
NAMES = ["r.csv", "r.conf", ".htaccess", "_redirects"]


def listing(*paths):
    return save("site/s.txt", "".join(f"{SITE}{path}\n" for path in paths))


def move(*options, names=NAMES, to=("site/s.txt", "-o", "site/s.txt")):
    return cli(*to, *options, *(f"--redirects={name}" for name in names))


def table():
    lines = files()["r.csv"].decode().replace(SITE, "").splitlines()[1:]
    return dict(line.split(",") for line in lines)


@pytest.fixture
def moved():
    listing("/blog/a", "/blog/b", "/about")
    assert move("--rewrite", "/blog/=/news/").code == 0
    save("first.csv", files()["r.csv"])


@pytest.mark.usefixtures("moved")
@pytest.mark.parametrize(
    "to", [("site/s.txt", "-o", "site/s.txt"), ("site", "--out-dir", "site", "-t", "txt")]
)
@pytest.mark.parametrize(
    ("option", "end", "folder"),
    [
        ("--rewrite=/news/=/art/", "/art/", "/art/*"),
        ("--rewrite-regex=^/news/=/art/", "/art/", "/news/*"),
        (f"--rewrite={SITE}={NEW}", f"{NEW}/news/", f"{NEW}/news/*"),
    ],
)
def test_an_earlier_moves_targets_follow_a_rewrite(option, end, folder, to):
    done = move(*FIRST, option, to=to)
    assert done.code == 0, done.err
    wanted = {f"/{old}/{page}": end + page for old in ("blog", "news") for page in "ab"}
    assert table().items() >= {**wanted, "/blog/*": folder}.items()


@pytest.mark.usefixtures("moved")
def test_a_second_move_has_the_same_rules_when_it_is_run_again():
    wanted = [f"/{old}/* {SITE}/art/:splat 301" for old in ("blog", "news")]
    for code in (0, 3):
        assert move(*FIRST, "--rewrite", "/news/=/art/").code == code
        assert files()["_redirects"].decode().splitlines()[1:-1] == wanted


@pytest.mark.usefixtures("moved")
def test_only_the_targets_of_the_earlier_sheet_follow():
    second = save("second.csv", "old,new\n/about,/news/about\n")
    assert move(*FIRST, "--rewrite-map", second, "--rewrite", "/news/=/art/").code == 0
    assert table().items() >= {"/blog/a": "/art/a", "/about": "/news/about"}.items()


@pytest.mark.parametrize(
    ("rows", "option", "wanted"),
    [
        ("/blog/*,/news/*", "--rewrite=/news/=/art/", {"/blog/*": "/art/*"}),
        ("/x,/news/a#top\n/y,/news/y", "--rewrite=/news/=/art/", {"/x": "/art/a#top", "/y": "/art/y"}),
        ("/x,/news/a\n/y,/news/b\n/news/b,keep", "--rewrite=/news/=/art/", {"/y": "/news/b"}),
        (f"/x,/news/a\n/y,{NEW}/news/a", "--rewrite=/news/=/art/", {"/y": f"{NEW}/news/a"}),
        ("/x,/news/unlisted", "--rewrite=/news/=/art/", {"/x": "/news/unlisted"}),
        ("/x,/news/a\n/y,/en/news/b", "--rewrite-regex=^/=/en/", {"/y": "/en/news/b"}),
    ],
)  # fmt: skip
def test_a_target_follows_only_as_its_page_would(rows, option, wanted):
    listing("/news/a", "/news/b")
    move("--rewrite-map", save("m.csv", f"old,new\n{rows}\n"), option, names=["r.csv"])
    assert table().items() >= wanted.items()


def test_the_advice_for_a_folder_that_is_both_old_and_new_works():
    listing("/blog/a", "/news/b")
    first = save("first.csv", "old,new\n/blog/*,/news/*\n")
    done = move("--rewrite-map", first, "--rewrite", "/news/=/art/")
    assert (done.code, "give both moves in sheets" in done.err) == (1, True)
    assert move(*FIRST, "--rewrite-map", save("m.csv", "old,new\n/news/*,/art/*\n")).code == 0
    assert locs(convert.read("site/s.txt")) == [f"{SITE}/art/a", f"{SITE}/art/b"]


@pytest.mark.usefixtures("moved")
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("row", ["/news/*,/art/*", "/news*,/art*", "/about,/team", "/about,410"])
def test_sheets_may_run_in_place_every_night(row, name):
    sheets = *FIRST, "--rewrite-map", save("second.csv", f"old,new\n{row}\n")
    assert [move(*sheets, names=[name]).code for _ in range(3)] == [0, 0, 0]


@pytest.mark.usefixtures("moved")
def test_a_new_sheet_that_matches_nothing_is_still_a_doubt():
    done = move(*FIRST, "--rewrite-map", save("second.csv", "old,new\n/abuot,/team\n"))
    assert (done.code, "no-effect" in done.err) == (3, True)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("target", ["/news/b", "410"])
def test_the_advice_for_a_page_that_leaves_a_pattern_works(target, name):
    def rewrite(*options):
        to = "site/s.txt", "-o", "out.txt"
        return move("--rewrite-regex", "^/blog/=/news/", *options, names=[name], to=to)

    listing("/blog/a", "/blog/b", "/blog/c")
    assert rewrite().code == 0
    listing("/blog/a", "/blog/c")
    done = rewrite()
    assert (done.code, "each old URL with its target or 410 in a sheet" in done.err) == (1, True)
    assert rewrite("--rewrite-map", save("m.csv", f"/blog/b,{target}\n")).code == 0
    assert b"blog/b" in files()[name]


def test_a_rewrite_for_one_host_moves_no_target_on_another():
    save("site/s.txt", f"{SITE}/news/a\n{NEW}/news/a\n")
    save("first.csv", "old,new\n/blog/*,/news/*\n")
    move(*FIRST, "--rewrite", f"{SITE}/news/={SITE}/art/", names=["r.csv"])
    assert table()[f"{NEW}/blog/*"] == f"{NEW}/news/*"


@pytest.mark.usefixtures("moved")
def test_the_advice_for_a_move_back_works():
    back = *FIRST, "--rewrite", "/news/=/blog/"
    assert "moves back to its old URL, pass --allow-shrink" in move(*back).err
    assert move(*back, "--allow-shrink").code == 0
    assert files()["_redirects"].decode().splitlines()[1:-1] == [f"/news/* {SITE}/blog/:splat 301"]
