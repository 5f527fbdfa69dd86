"""Runs the `stats` command. Sorting the URLs on disk keeps the counts exact in bounded memory."""

import heapq
from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any, Unpack

import msgspec
from msgspec.structs import replace

from convert import limits
from convert.api import public
from convert.context import RunSettings
from convert.model.entry import FIELDS, Entry, count_with
from convert.options import Input, flattened
from convert.reading import stream_of
from convert.reading.settings import ReadOptions, ReadSettings
from convert.report import Report
from convert.stages.stage import CollectedEntries
from convert.storage.spill import Sorter
from convert.values import urls
from convert.values.sections import section_path

TOP = 10
_PARTS = ("alternates", "images", "videos", "news", "extensions")


class FileStats(msgspec.Struct):
    source: str
    format: str | None
    entries: int
    bytes: int
    entries_share: float  # The share of the protocol's limit that the file uses.
    bytes_share: float


class Stats(msgspec.Struct):
    entries: int
    duplicates: int
    left_out: int
    files: list[FileStats]
    host_count: int
    hosts: dict[str, int]  # The number of entries on each of the largest hosts.
    section_count: int
    sections: dict[str, int]
    fields: dict[str, int]  # How many entries have each field.
    extensions: dict[str, int]  # How many images, videos and so on there are in all.
    lastmod_by_month: dict[str, int]

    def to_dict(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))


@public(ReadOptions)
def stats(
    *inputs: Input | Iterable[Input], report: Report | None = None, **options: Unpack[ReadOptions]
) -> Stats:
    """Count entries, duplicates, hosts, sections, fields and dates."""
    if report is None:  # Nobody would see that an input has failed.
        options["keep_going"] = False
    # What is left out is one of the counts, so it does not raise.
    run_settings = replace(RunSettings.parse(options, report), is_watched=True)
    report = run_settings.report
    left_out, inputs_before = report.left_out, len(report.inputs)
    fields, extensions, months = Counter[str](), Counter[str](), Counter[str]()
    with (
        run_settings.started() as context,
        stream_of(flattened(inputs), ReadSettings.parse(options), run_settings) as stream,
        Sorter(context.temp_dir) as by_url,
    ):
        for entries in CollectedEntries(stream.open(context)):
            locs = urls.identities([entry.loc for entry in entries])
            by_url.extend([_sort_key(url, run_settings.values.base_url) for url in locs])
            # A date that is only a year counts as its January.
            months.update((entry.lastmod + "-01")[:7] for entry in entries if entry.lastmod)
            _count_fields(entries, fields, extensions)
        hosts, sections, distinct = _count_urls(by_url)
    files = [
        FileStats(
            each.source,
            each.format,
            each.entries,
            each.bytes or 0,
            round(each.entries / limits.FILE_ENTRIES, 6),
            round((each.bytes or 0) / limits.FILE_BYTES, 6),
        )
        for each in report.inputs[inputs_before:]
    ]
    return Stats(
        entries=fields["loc"],
        duplicates=fields["loc"] - distinct,
        left_out=report.left_out - left_out,
        files=files,
        host_count=hosts.count,
        hosts=hosts.largest(),
        section_count=sections.count,
        sections=sections.largest(),
        fields={name: fields[name] for name in FIELDS[1:]},
        extensions={name: extensions[name] for name in _PARTS},
        lastmod_by_month=dict(sorted(months.items())),
    )


def _count_fields(entries: list[Entry], fields: Counter[str], extensions: Counter[str]) -> None:
    for name in FIELDS:
        count = count_with(name, entries)
        fields[name] += count
        if name == "news":
            extensions[name] += count
        elif name in _PARTS:
            extensions[name] += sum(map(len, map(attrgetter(name), entries)))


def _sort_key(url: str, base_url: str | None) -> bytes:
    return f"{urls.host(url)}\0{section_path(url, base_url)}\0{url}".encode()


def _count_urls(by_url: Sorter) -> tuple["_Top", "_Top", int]:
    """Return the hosts, the sections and the number of distinct URLs."""
    hosts, sections = _Top(), _Top()
    distinct = 0
    items = (item.split(b"\0") for item in by_url)
    for host, in_host in groupby(items, itemgetter(0)):
        total = 0
        for section, in_section in groupby(in_host, itemgetter(1)):
            count, previous = 0, None
            for *_, url in in_section:
                count += 1
                if url != previous:
                    distinct += 1
                previous = url
            sections.add((host + section).decode(), count)
            total += count
        hosts.add(host.decode(), total)
    return hosts, sections, distinct


class _Top:
    """Counts distinct names, and keeps the `TOP` largest. In a tie, the earlier name wins."""

    def __init__(self) -> None:
        self.count = 0
        self._heap: list[tuple[int, int, str]] = []

    def add(self, name: str, size: int) -> None:
        self.count += 1
        push = heapq.heappush if len(self._heap) < TOP else heapq.heappushpop
        push(self._heap, (size, -self.count, name))

    def largest(self) -> dict[str, int]:
        return {name: size for size, _, name in sorted(self._heap, reverse=True)}
