"""Output, report and outcome do not depend on the pieces of input, nor on who reads them."""

import gzip
import io
import pickle
import random
from collections import Counter
from itertools import chain, cycle
from pathlib import Path
from tempfile import mkdtemp

import pytest
from hypothesis import given, settings, strategies as st

import convert
from convert.formats import catalogue
from convert.jobs import cores
from convert.jobs.workers import Worker, WorkerLost
from tests.support import SITE, Drip, cli, encoded, files, index, save

MOVED = "https://moved.example"
# Each flaw replaces a harmless piece of text, so that it can be put into any format.
FLAWS = [
    (b"https://example.com/", [b"N/A", b"/", b"https://other.example/", b"https://example.com/a b/", f"{SITE}/é".encode(), f"{SITE}/{'x' * 2100}".encode()]),
    (b"2024-03-05", [b"2024-03", b"03/05/2024", b"soon", b"2024-03-05 10:20"]),
    (b"daily", [b"Daily", b"often"]),
    (b"Tea", [b"T\x0bea", b"T & <", b"Th\xe9", "Thé".encode(), b'"T', b"T\\ud800"]),
]  # fmt: skip
OPTIONS = {
    "limit": st.integers(0, 400),
    "include": st.sampled_from(["[0-4]$", "7"]),
    "where": st.just("changefreq=daily"),
    "rewrite": st.just(f"{SITE}={MOVED}"),
    "set": st.just("Team=web"),
    "dedupe": st.booleans(),
    "sort": st.just("lastmod"),
    "max_urls": st.integers(20, 200),
    "max_bytes": st.integers(5000, 20_000),
    "fields": st.just("loc,lastmod,own"),
    "strict": st.sampled_from([False, False, True]),
    "keep_going": st.booleans(),
}


class Bursts(io.RawIOBase):
    """A file that gives 150 pieces of one size, then a large piece, and so on.

    Tiny pieces thus reach every part of a large document, without the cost of reading all of it so.
    """

    def __init__(self, data, size):
        self._data = io.BytesIO(data)
        self._sizes = cycle([size] * 150 + [9000])

    def read(self, size=-1):
        return self._data.read(next(self._sizes))


@st.composite
def inputs(draw):
    chance = random.Random(draw(st.integers(0, 10**6)))
    entries = (
        {"loc": f"{SITE}/{chance.randrange(900)}", "lastmod": "2024-03-05", "changefreq": "daily",
         "title": "Tea", "own": "x", "images": [{"loc": f"{SITE}/i", "title": "Tea"}] * (n % 9 == 0)}
        for n in range(chance.choice([3, 300, 600]))
    )  # fmt: skip
    data = encoded(entries, draw(st.sampled_from(["xml", "txt", "csv", "jsonl", "json", "rss"])))[0]
    for _ in range(chance.choice([0, 1, 5, 40])):
        old, choices = chance.choice(FLAWS)
        if (at := data.find(old, chance.randrange(len(data)))) > 0:
            data = data[:at] + chance.choice(choices) + data[at + len(old) :]
    data = chance.choice([data, data, data.replace(b">\n<", b"><"), gzip.compress(data) + b"junk"])
    return data[: chance.choice([None, None, None, len(data) * 2 // 3])]


def outcome(sources, size, to, options):
    folder = Path(mkdtemp(dir="."))
    report = convert.Report(rejects=io.BytesIO())
    is_split = options.keys() & {"max_urls", "max_bytes"}
    output = folder / "out" if is_split else io.BytesIO()
    streams = [Bursts(data, size) for data in sources]
    try:
        convert.run(streams, output=output, to=to, report=report, base_url=SITE,
                    redirects=folder / "moved.csv", updated="2024", **options)  # fmt: skip
    except convert.ConvertError as error:
        report.error = error.problem
    summary = repr(report.to_dict()).replace(folder.name, "")
    return report, (
        summary,
        report.rejects.getvalue(),
        files(folder),
        is_split or output.getvalue(),
    )


def test_a_conversion():
    seen = Counter()

    @settings(max_examples=2 * settings().max_examples)
    @given(
        st.lists(inputs(), min_size=1, max_size=2),
        st.sampled_from([7, 61, 1000, 9000]),
        st.sampled_from(catalogue.names("writer")),
        st.fixed_dictionaries({}, optional=OPTIONS),
    )
    def compare(sources, size, to, options):
        report, whole = outcome(sources, 1 << 20, to, options)
        assert outcome(sources, size, to, options)[1] == whole
        seen.update(
            failed=bool(report.error), lossy=bool(report.has_findings), clean=not report.error
        )
        seen.update(limited=report.written == options.get("limit"), split=len(report.files) > 1)

    compare()
    assert min(seen.values()) >= 10, seen


class InstantWorker:
    """Works in this process, since starting one for each example would be slow. It may die."""

    is_lost = False

    def __init__(self, chance):
        self._results, self._life = iter(()), chance.choice([0, 1, 2, 3, 999, 999, 999])

    def give(self, order, ahead):
        self._results = chain(self._results, pickle.loads(pickle.dumps(order))())

    def take(self):
        self._life -= 1
        if self._life < 0:
            self.is_lost = True
            raise WorkerLost
        return pickle.loads(pickle.dumps(next(self._results)))

    def close(self):
        self._results = iter(())


JOBS_OPTIONS = [
    "--keep-going", "--keep-going", "--keep-going", "--strict", "--rejects=out/rejects", "--with-source",
    "--include=[0-4]$", "--where=changefreq=daily", "--since=2024-03-05", "--fields=loc,lastmod,title",
    "--ignore=invalid-value", "--fail-on=mended-url", f"--base-url={SITE}", "--compress=gzip",
    "--children=[0-24-9]", "--allow-empty", "--dry-run", "--timezone=Asia/Tokyo",
    "--limit=700", "--dedupe", "--max-urls=500", "--fields=loc,own", "--where=own=x", "--flat",
    "--column=title=own", "--sort=lastmod", "--encoding=latin-1", "--from=csv", "--no-follow",
]  # fmt: skip


def command_outcome(arguments):
    """Return all that a user sees of a command that writes to a pipe, or over out/pages."""
    for old in Path("out").glob("*"):
        old.unlink()
    save("out/pages", "")
    done = cli(*arguments, "--report=out/report")
    return done.code, done.raw, done.err, files("out")


def test_several_jobs_give_the_result_of_one(monkeypatch):
    seen, parts, unpack = Counter(), [], cores.unpack_lines
    monkeypatch.setattr(cores, "unpack_lines", lambda data: parts.append(data) or unpack(data))
    monkeypatch.setattr(cores, "_WORTH_STARTING", 0)
    monkeypatch.setattr("convert.jobs.run.may_use_workers", lambda inputs: True)
    monkeypatch.setattr(cores, "_PIECES_AT_ONCE", 1)
    monkeypatch.setattr("convert.reading.upcoming._SMALLEST_FOR_WORKER", 0)
    monkeypatch.setattr("convert.storage.chunks.CHUNK_SIZE", 9000)

    @settings(max_examples=2 * settings().max_examples)
    @given(st.lists(inputs(), min_size=1, max_size=3), st.integers(0, 10**6))
    def compare(sources, seed):
        chance = random.Random(seed)
        monkeypatch.setattr(Worker, "start", lambda: InstantWorker(chance))
        monkeypatch.setattr(cores, "_BUSY_FRACTION", chance.choice([0, 100]))
        names = [save(f"in/{n}", chance.choice(sources)) for n in range(6)]
        listed = [f"{SITE}/{chance.choice([n, n, n, n, n, 0, 'absent'])}" for n in range(1, 5)]
        names.append(save("in/index.xml", index(*listed)))
        arguments = chance.choice([names[:6], names[6:], chance.choices(names, k=5), names[:1]])
        arguments += chance.sample(JOBS_OPTIONS, chance.randrange(4))
        arguments += ["-t", chance.choice(["jsonl", "json", "csv", "tsv", "xml", "rss", "txt"])]
        arguments += chance.choice([[], ["-o", "out/pages"]])
        parts.clear()
        code, *_ = alone = command_outcome([*arguments, "--jobs=1"])
        assert not parts
        assert command_outcome([*arguments, f"--jobs={chance.choice([2, 3])}"]) == alone
        seen[code] += bool(parts)

    compare()
    assert min(seen[0], seen[1], seen[3]) >= 3, seen


@given(inputs(), st.sampled_from([7, 1000]))
def test_check(data, size):
    assert list(convert.check(Bursts(data, size))) == list(convert.check(io.BytesIO(data)))


@pytest.mark.parametrize("size", [1, 50, 1 << 20])
@pytest.mark.parametrize("to", ["xml", "txt", "csv", "jsonl", "json", "rss"])
def test_nothing_past_the_limit_counts(to, size):
    entries = [f"{SITE}/{n}" for n in ("skip", 1, 2, "skip", "bad", *range(3, 3000))]
    data = encoded(entries, to)[0].replace(f"{SITE}/bad".encode(), b"N/A")
    stages = {"exclude": "skip", "rewrite": {SITE: MOVED}, "redirects": "r.csv", "limit": 2}
    report = convert.run(Drip(data, size), output="a.txt", strict=True, **stages).report
    rows = [f"{SITE}/{end},{MOVED}/{end}" for end in "12*"]
    assert files()["r.csv"].decode().split() == ["from,to", *rows]
    assert (report.read, report.filtered, report.written, report.counts) == (3, 1, 2, {})
