"""The laws of publishing hold between all layouts, whatever else happens to the folder.

- After a run, reading the output gives exactly its entries. After a refusal, nothing has changed.
- Whether a run is refused for shrinking does not depend on the layout before or after it.
- No run changes a file that another output owns, and doing what a refusal advises lets it succeed.
"""

import json
import os
import random
import re
from itertools import product
from pathlib import Path

import pytest

import convert
from convert import limits
from tests.support import SITE, cli, files, locs, save, urlset
from tests.writing.test_ownership import killed_after

GUARDED = 4
LAYOUTS = {
    "one file": [],
    "shards": ["--max-urls", 2],
    "keys": ["--split-by", "section"],
    "own index": ["--max-urls", 2, "--index"],
    "keys and own index": ["--split-by", "section", "--index"],
}


@pytest.fixture(autouse=True)
def _guard_small_files(monkeypatch):
    monkeypatch.setattr(limits, "GUARDED_ENTRIES", GUARDED)


def arguments(output, layout):
    own_index = [f"list.{output}.xml"] if "--index" in LAYOUTS[layout] else []
    return ["-o", output, "--base-url", SITE, "--report", "r.json", *LAYOUTS[layout], *own_index]


def run(urls, *options):
    """Return the command's result, and its report. That is removed, since it is no output."""
    done = cli(
        "-f", "jsonl", *options, stdin="".join(json.dumps({"loc": url}) + "\n" for url in urls)
    )
    report = json.loads(Path("r.json").read_text())
    os.remove("r.json")
    return done, report


def lasting_files():
    """Return all files but a killed run's temporary ones, which any run clears away."""
    return {name: data for name, data in files().items() if not name.endswith((".tmp", ".lock"))}


def publish(urls, output, layout):
    """Publish, following the advice of one refusal. Return the output, its files and the refusal."""
    before = lasting_files()
    done, report = run(urls, *arguments(output, layout))
    refusal = done.err if done.code == 1 else ""
    if refusal:
        assert lasting_files() == before
        advised = re.findall(r"pass (--allow-\w+)", refusal)
        if "choose another name" in refusal:
            output = f"other{len(str(before))}.{output}"
        done, report = run(urls, *arguments(output, layout), *set(advised))
    assert done.code in (0, 3), refusal + done.err
    assert sorted(read(report["files"])) == sorted(urls)
    return output, report, refusal


def read(written):
    """Return what a reader gets from an output's files. An index comes last among them."""
    has_index = written[-1].endswith(".xml") and b"<sitemapindex" in Path(written[-1]).read_bytes()
    return locs(convert.read(written[-1:] if has_index else written, allow_empty=True))


def some_urls(count, chance):
    sections = ["a", "a", "b", "a-b"]
    return [f"{SITE}/{chance.choice(sections)}/{chance.getrandbits(40)}" for _ in range(count)]


@pytest.mark.parametrize("is_link", [False, True])
@pytest.mark.parametrize("output", ["s.xml", "s.txt"])
@pytest.mark.parametrize(("first", "second"), product(LAYOUTS, repeat=2))
def test_shrinking_is_judged_alike_between_any_two_layouts(first, second, output, is_link):
    chance = random.Random(0)
    if is_link:
        os.mkdir("real")
        Path(output).symlink_to(f"real/{output}")
    publish(some_urls(12, chance), output, first)
    assert run(some_urls(6, chance), *arguments(output, second), "--dry-run")[0].code != 1
    assert "it holds 12 entries" in publish(some_urls(5, chance), output, second)[2]


class Folder:
    """What the test knows of each output, and the things that happen to the folder between runs."""

    def __init__(self, chance):
        self.chance = chance
        self.published = {}  # The files and the URLs of each output whose list is sure to be whole.
        # The outputs of which a kill or a lost list has left several versions.
        self.uncertain = set()
        self.foreign = set()

    def forget(self, output):
        self.published.pop(output, None)
        self.uncertain.add(output)

    def generator_rewrites(self, output):
        if output.endswith(".xml") and not Path(f".{output}.files").exists():
            self.forget(output)
            save(output, urlset(*(urls := some_urls(self.chance.randint(1, 9), self.chance))))
            self.published[output] = [output], urls

    def generator_adds_a_file(self, output):
        name = output.replace(".", "-00077.")
        self.foreign.add(save(name, urlset(f"{SITE}/foreign")))

    def hidden_files_are_lost(self, _):
        for path in Path().glob("**/.s*"):
            path.unlink()
            if path.suffix == ".files":
                self.forget(path.name[1:].removesuffix(".files"))

    def becomes_a_link(self, output):
        if os.path.isfile(output) and not os.path.islink(output):
            os.renames(output, f"real/{output}")
            Path(output).symlink_to(f"real/{output}")

    def run_is_killed(self, output):
        self.forget(output)
        options = [*arguments(output, self.chance.choice(list(LAYOUTS))), "--allow-shrink"]
        with killed_after(self.chance.randint(1, 4)):
            cli(*options, stdin="\n".join(some_urls(self.chance.randint(1, 9), self.chance)))
        Path("r.json").unlink(missing_ok=True)

    def outputs_are_gathered(self, _):
        inputs = [
            names[-1]
            for names, urls in self.published.values()
            if urls and names[-1].endswith(".xml") and "/" not in names[-1]
        ]
        options = ["index", *inputs, "-o", "all.xml", "--base-url", SITE]
        if inputs and (done := cli(*options)).code == 1:
            assert cli(*options, *set(re.findall(r"pass (--allow-\w+)", done.err))).code == 0, (
                done.err
            )

    def run_publishes(self, output):
        urls = some_urls(self.chance.choice([0, 1, 2, 3, 5, 8, 12]), self.chance)
        there, before = self.published.get(output), files()
        is_certain = there and output not in self.uncertain
        output, report, refusal = publish(urls, output, self.chance.choice(list(LAYOUTS)))
        if is_certain and "choose another name" not in refusal:
            count = len(there[1])
            assert (f"it holds {count} entries" in refusal) == (
                count >= GUARDED and 2 * len(urls) < count
            )
        self.published[output] = report["files"], urls
        self.uncertain.add(output)
        # Whoever reads the notes removes what is left over, and an index that has had its day.
        if self.chance.random() < 0.8:
            for name in {output, f"list.{output}.xml"} - set(report["files"]):
                Path(os.path.realpath(name)).unlink(missing_ok=True)
            self.uncertain.discard(output)
        assert self.foreign & before.keys() <= files().keys()

    def check(self):
        for names, urls in self.published.values():
            assert sorted(read(names)) == sorted(urls)


@pytest.mark.parametrize("seed", range(100))
def test_no_sequence_of_runs_breaks_a_law(seed):
    folder = Folder(chance := random.Random(seed))
    events = [folder.run_publishes] * 10 + [
        folder.generator_rewrites,
        folder.generator_adds_a_file,
        folder.hidden_files_are_lost,
        folder.becomes_a_link,
        folder.run_is_killed,
        folder.outputs_are_gathered,
    ]
    for _ in range(40):
        chance.choice(events)(
            chance.choice(["s.xml", "s.xml", "s-a.xml", "s-a-b.xml", "s.txt", "s-a.txt"])
        )
        folder.check()
    assert folder.published or folder.uncertain
