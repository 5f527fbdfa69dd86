"""Which files a batch converts, and what their outputs are called."""

import gzip
import os
import random
import re
import shlex
import shutil
from pathlib import Path

import pytest

import convert
from tests.support import SITE, A, B, C, cli, files, index, locs, pages, rss, save, urlset

OTHER_FILES = {
    "README.md": f"# Drop folder\n\n- [Wiki]({SITE}/wiki)\n",
    "u.txt.part": f"{A}\n{SITE}/pa",
    "b.xml~": urlset(B),
    "a.xml.md5": "d41d8cd98f00b204e9800998ecf8427e  a.xml\n",
    "_SUCCESS": "",
    "a": "not a sitemap\n",
    "index.html": "<!doctype html><html><body>Hello</body></html>",
    "logo.png": b"\x89PNG\r\n\x1a\n\0\0",
    "style.xsl": '<?xml version="1.0"?><xsl:stylesheet xmlns:xsl="http://www.w3.org/1999/XSL/Transform"/>',
}


def texts(folder):
    return {name: data.decode().strip() for name, data in files(folder).items()}


def test_a_name_depends_on_its_own_input_and_the_root():
    for name, page in {"a/s": A, "b/de/t": B}.items():
        save(f"in/{name}.xml", urlset(page))
    for inputs, options, expected in [
        (["in/a/s.xml", "in/b"], [], {"s.txt": A, "de/t.txt": B}),
        (["in/a/s.xml", "in/b"], ["--root=in"], {"a/s.txt": A, "b/de/t.txt": B}),
        (["./in/b/../a/s.xml", "in/a"], [f"--root={os.getcwd()}/"], {"in/a/s.txt": A}),
    ]:
        shutil.rmtree("out", ignore_errors=True)
        assert cli(*inputs, *options, "--out-dir=out", "-t", "txt").code == 0
        assert texts("out") == expected


def test_the_root_may_be_named_through_a_link():
    os.symlink(Path(save("in/a/s.xml", urlset(A))).parent.parent, "link")
    convert.batch("in/a/s.xml", out_dir="out", root="link", to="txt")
    assert texts("out") == {"a/s.txt": A}


def test_a_file_outside_the_root_fails_alone():
    done = cli(save("in/a.txt", A), save("inner/b.txt", B), "--root=in", "--out-dir=out")
    assert (done.code, list(files("out"))) == (3, ["a.jsonl"])
    assert "inner/b.txt: outside-root: it does not lie below in" in done.err
    assert cli("in/a.txt", "--root=in").code == 2


@pytest.mark.parametrize("more", [[], ["--jobs=2"]], ids=str)
def test_a_clash_fails_only_its_files_and_shows_the_root_to_pass(more):
    names = [save(f"my drop/{n}.xml", urlset(A)) for n in ("a/s", "a/t", "b/de/s")]
    done = cli(*names, "--out-dir=out", *more)
    assert (done.code, list(files("out")), done.err.count("name-clash")) == (3, ["t.jsonl"], 2)
    advised = shlex.split(re.search(r"--root .*", done.err)[0])
    assert cli(*names, "--out-dir=new", *advised).code == 0
    assert list(files("new")) == ["a/s.jsonl", "a/t.jsonl", "b/de/s.jsonl"]


@pytest.mark.parametrize("rival", ["s.xml.gz", "S.txt"])
def test_a_clash_in_one_folder_is_not_blamed_on_the_root(rival):
    for name in ("s.xml", rival, "t.xml"):
        save(f"in/{name}", urlset(A))
    done = cli("in", "--out-dir=out")
    assert (done.code, list(files("out")), "--root" in done.err) == (3, ["t.jsonl"], False)


def test_a_child_that_is_also_named_does_not_get_two_outputs():
    names = save("in/i.xml", index(f"{SITE}/de/b.xml")), save("in/de/b.xml", urlset(B))
    done = cli(*names, "--out-dir=out")
    assert (done.code, files("out"), "pass --root in" in done.err) == (1, {}, True)


@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        ["--recompress", "--compress=gzip"],
        ["-t", "csv"],
        ["-t", "jsonl", "--with-source"],
        ["-t", "csv", "--fields=loc,title", "--include=example"],
        ["-t", "rss", "--title=T", f"--base-url={SITE}"],
        ["-t", "xlsx"],
        ["-t", "parquet"],
        ["-t", "xml", "--compress=zstd", "--max-urls=2", f"--base-url={SITE}"],
        ["-t", "txt", "--max-urls=2"],
    ],
    ids=str,
)
def test_a_folder_can_be_converted_in_place_twice(options, is_named):
    save("in/a.xml", urlset(*pages(5)))
    save("in/README.md", OTHER_FILES["README.md"])

    def night():
        done = cli(
            *(sorted(Path().glob("in/[!.]*")) if is_named else ["in"]), "--out-dir=in", *options
        )
        assert done.code == 0, done.err
        return files("in")

    first = night()
    assert night() == first
    save("in/a.xml", urlset(*pages(4), C))
    assert (changed := night()).keys() == first.keys()
    assert sum(changed[name] != first[name] for name in first) == 2


@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize(
    ("theirs", "content", "options"),
    [
        ("a.csv", f"url,notes\n{A},mine\n", ["-t", "csv"]),
        ("a.xml.gz", gzip.compress(urlset(B).encode()), ["--recompress", "--compress=gzip"]),
        (
            "a.xml.gz",
            gzip.compress(urlset(B).encode()),
            ["-t", "xml", "--compress=gzip", "--dry-run"],
        ),
    ],
    ids=["table", "copy", "dry run"],
)
def test_in_place_a_file_that_we_did_not_write_is_not_replaced(theirs, content, options, is_named):
    name = save("in/a.xml", urlset(A))
    save(f"in/{theirs}", content)
    before, done = files(), cli(name if is_named else "in", "--out-dir=in", *options)
    assert (done.code, files(), "name-clash" in done.err) == (1, before, True)


def test_in_place_another_programs_copy_of_the_same_bytes_is_replaced():
    save("in/a.xml.gz", gzip.compress(Path(save("in/a.xml", urlset(A))).read_bytes()))
    assert cli("in", "--out-dir=in", "--recompress", "--compress=gzip").code == 0


def test_a_pipe_that_lies_in_a_folder_is_passed_over():
    os.mkfifo(Path(save("in/a.txt", A)).with_name("pipe.xml"))
    assert "passed over 1 file" in cli("in", "--out-dir=out").err


def test_a_copy_that_is_cut_off_does_not_replace_a_whole_one():
    arguments = (
        save("in/a.xml", urlset(*pages(50))),
        "--out-dir=out",
        "--recompress",
        "--compress=gzip",
    )
    assert cli(*arguments).code == 0
    before = files("out")
    save("in/a.xml", urlset(*pages(50))[:-300])
    assert ("cut-off" in cli(*arguments).err, files("out")) == (True, before)


@pytest.mark.parametrize(
    "options", [[], ["--allow-empty"], ["--recompress"], ["-f", "xml"]], ids=str
)
def test_other_files_are_passed_over_in_one_note(options):
    for name, content in {**OTHER_FILES, "a.xml": urlset(A), "export": urlset(B)}.items():
        save(f"in/{name}", content)
    for _ in range(2):
        done = cli("in", "--out-dir=out", *options)
        assert (done.code, len(files("out")), done.err.count("other-files")) == (0, 2, 1)
        assert f"passed over {len(OTHER_FILES)} files" in done.err


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.xml", "oops"),
        ("b.csv.gz", ""),
        ("b", urlset(B)[:-20]),
        ("b.gz", gzip.compress(b"x" * 99, mtime=0)[:-9]),
    ],
)
def test_a_broken_file_of_ours_is_not_passed_over(name, content):
    save("in/a.xml", urlset(A))
    save(f"in/{name}", content)
    done = cli("in", "--out-dir=out")
    assert (done.code, "other-files" in done.err) == (3, False)


def test_a_file_that_was_converted_before_is_not_passed_over():
    save("in/a.xml", urlset(A))
    assert cli(save("in/export", urlset(B)), "--out-dir=out").code == 0
    save("in/export", "Service unavailable")
    assert "in/export:1: unrecognised" in cli("in", "--out-dir=out").err


@pytest.mark.parametrize("to", ["xml", "csv"])
def test_an_index_does_not_pass_over_its_child(to):
    save("in/i.xml", index(f"{SITE}/a.xml", f"{SITE}/map.php"))
    save("in/a.xml", urlset(A))
    save("in/map.php", "Service unavailable")
    done = cli("in", "--out-dir=out", "-t", to)
    assert (done.code, "map.php" in done.err.splitlines()[1]) == (3, True)


@pytest.mark.parametrize("inputs", [["in"], ["in/_SUCCESS"], ["--inputs-from=list"]], ids=str)
def test_nothing_to_convert_is_a_success_only_with_allow_empty(inputs):
    save("in/_SUCCESS", "")
    save("list", "# Nothing has changed.\n")
    done = cli(*inputs, "--out-dir=out", stdin=A)
    assert (done.code, "--allow-empty" in done.err) == (1, True)
    assert (cli(*inputs, "--out-dir=out", "--allow-empty", stdin=A).code, files("out")) == (0, {})


@pytest.mark.parametrize("command", [[], ["-t", "csv"], ["stats"], ["check"]], ids=str)
def test_an_empty_list_never_stands_for_standard_input(command):
    done = cli(*command, "--inputs-from", save("list", ""), "--allow-empty", stdin=A)
    assert (done.code, "example.com" in done.out) == (0, False)


def drop_folder(chance):
    """Fill the folder `in` with sitemaps, feeds, indexes and other things, and return their names."""
    for site in chance.sample(["", "x/", "b/", "b/de/", "c d/"], chance.randint(1, 4)):
        own = site.replace("/", "").replace(" ", "")
        children = []
        for number in range(chance.randint(1, 3)):
            stem = chance.choice(
                [f"{own}part{number}", f"sub/{own}part{number}", f"{own}map-0000{number + 1}"]
            )
            text = urlset(*(f"{SITE}/{own}/{number}/{n}" for n in range(chance.randint(1, 5))))
            name, data = chance.choice(
                [(".xml", text), (".xml.gz", gzip.compress(text.encode(), mtime=0))]
            )
            save(f"in/{site}{stem}{name}", data if chance.random() < 0.9 else data[:-20])
            children.append(f"{SITE}/{stem}{name}")
        if chance.random() < 0.7:
            save(f"in/{site}{own}map.xml", index(*children))
        save(
            f"in/{site}feed.rss",
            rss(
                f"<title>T</title><link>{SITE}/{own}</link><pubDate>Tue, 05 Mar 2024 10:00:00 GMT</pubDate>"
            ),
        )
        other = chance.choice(list(OTHER_FILES))
        save(f"in/{site}{other}", OTHER_FILES[other])
    return [f"in/{name}" for name in files("in")]


FORMS = [
    ["-t", "csv"], ["-t", "jsonl", "--with-source"], ["-t", "xml"], ["-t", "txt", "--dedupe"],
    ["-t", "xml", "--compress=gzip"], ["-t", "xml", "--no-follow", "--compress=zstd"],
    ["--recompress", "--compress=zstd"], ["-t", "csv", "--max-urls=2"], ["-t", "csv", "--no-follow"],
    ["-t", "xml", "--max-urls=3", f"--base-url={SITE}"], ["-t", "csv", "--children=[12]"],
]  # fmt: skip


@pytest.mark.parametrize("seed", range(60))
def test_any_division_of_the_inputs_gives_the_files_of_one_call(seed, server):
    chance = random.Random(seed)
    inputs, options = drop_folder(chance), list(FORMS[seed % len(FORMS)])
    if has_root := chance.random() < 0.7:
        options.append("--root=in")
    else:  # Without a root, two files of one name, or a child that is named too, are a clash.
        inputs = [name for name in inputs if "sub/" not in name and "feed" not in name]
    server.routes = {"/i.xml": index(f"{server.url}/c.xml"), "/c.xml": urlset(C)}
    fetched = [server.url + path for path in server.routes if chance.random() < 0.5]
    done = cli(*(["in"] if has_root else inputs), *fetched, "--out-dir=whole", *options)
    assert "name-clash" not in done.err
    inputs += fetched
    chance.shuffle(inputs)
    while inputs:
        size = chance.randint(1, 4)
        assert cli(*inputs[:size], "--out-dir=parts", *options).code != 2
        inputs = inputs[size:]
    assert files("parts") == files("whole") != {}


def test_a_named_index_brings_its_children_and_lists_their_new_names():
    save("in/a.xml", urlset(A))
    save("in/de/b.xml", urlset(B))
    save("in/de/inner.xml", index(f"{SITE}/de/b.xml"))
    name = save("in/i.xml", index(f"{SITE}/a.xml", f"{SITE}/de/inner.xml"))
    convert.batch(name, out_dir="out", to="xml", compress="gzip")
    assert list(files("out")) == ["a.xml.gz", "de/b.xml.gz", "de/inner.xml.gz", "i.xml.gz"]
    assert locs(convert.read("out/i.xml.gz")) == [A, B]
