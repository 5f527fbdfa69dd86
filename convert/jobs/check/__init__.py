"""What a search engine would object to.

Most findings are the readers' problems and the XML writer's, turned into errors. The rules that
concern no conversion are in `files`, `pages` and `across`.
"""

import io
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from typing import Annotated, TypedDict, Unpack

from msgspec.structs import replace

from convert.errors import Problem
from convert.formats import Setup, Shard, Writer, catalogue
from convert.jobs.check.across import AcrossFiles
from convert.jobs.check.engines import ENGINES, Engine
from convert.jobs.check.files import FileRules
from convert.jobs.check.findings import Finding, finding_for
from convert.jobs.check.pages import PageRules
from convert.model.entry import Entry
from convert.options import Input, Option, flattened, one_of, refuse_unknown
from convert.reading.arguments import is_url
from convert.reading.events import Closed, Found, Opened
from convert.reading.following import follow
from convert.reading.settings import ReadOptions, ReadSettings
from convert.report import Report
from convert.stages.context import Context, Shared
from convert.storage.sources import check_exists, source_of
from convert.storage.spill import Sorter

__all__ = ["Finding", "check"]


class EngineOptions(TypedDict, total=False):
    robots: Annotated[Input | None, Option("Flag the URLs that this robots.txt blocks.", "FILE")]
    engine: Annotated[
        str | None, Option("Whose limits apply. Default: google.", choices=tuple(ENGINES))
    ]


class CheckOptions(EngineOptions, ReadOptions):
    pass


def check(
    *inputs: Input | Iterable[Input],
    now: datetime | None = None,
    report: Report | None = None,
    **options: Unpack[CheckOptions],
) -> Generator[Finding]:
    """Every finding, lazily. `report` gets the counts of entries and files."""
    refuse_unknown(options, CheckOptions)
    given = flattened(inputs)
    for source in (source_of(each) for each in given if not is_url(each)):
        check_exists(source)
    engine = ENGINES[one_of(options.get("engine") or "google", ENGINES, "--engine")]
    pages = PageRules(engine, options.get("robots"), (now or datetime.now(UTC)).timestamp())
    # A file that breaks off is a finding, not the end of the check.
    reading = replace(ReadSettings.parse(options), keeps_going=True, is_pedantic=True)
    shared = replace(Shared.parse(options, report or Report()), is_strict=False)
    return _findings(given, reading, shared, engine, pages)


def _findings(
    inputs: Sequence[Input], reading: ReadSettings, shared: Shared, engine: Engine, pages: PageRules
) -> Generator[Finding]:
    heard: list[Problem] = []
    with shared.started() as context:
        context = replace(context, reporter=replace(context.reporter, listener=heard.append))
        with closing(_problems(inputs, reading, engine, pages, context)) as problems:
            for problem in problems:
                if problem:
                    context.reporter.tell(problem)
                yield from filter(None, map(finding_for, heard))
                heard.clear()


def _problems(
    inputs: Sequence[Input],
    reading: ReadSettings,
    engine: Engine,
    pages: PageRules,
    context: Context,
) -> Generator[Problem | None]:
    """What the rules find. None is a pause, in which to pass on what the readers have told."""
    assert catalogue.SITEMAP.writer
    writer = catalogue.SITEMAP.writer(io.BytesIO(), Shard(), Setup(context.reporter))
    assert isinstance(writer, Writer)
    with Sorter(context.temp_dir) as sorter, closing(follow(inputs, reading, context)) as events:
        across = AcrossFiles(sorter)
        for event in events:
            yield None
            match event:
                case Opened(visit):
                    file = FileRules(visit, engine, context.values.base_url)
                case Found(visit, batch):
                    faults = [*writer.objections(batch.entries), *file.faults(batch.entries)]
                    if not visit.is_followed:
                        batch.settle(None)
                    if not visit.format.is_index:
                        faults += pages.faults(batch.entries)
                        across.add(batch.entries)
                    yield from _in_order(faults, batch.entries)
                case Closed():
                    yield from file.last_faults()
        yield from pages.last_faults()
        yield from across.faults()
        yield None


def _in_order(faults: list[tuple[Entry, Problem]], entries: list[Entry]) -> Iterator[Problem]:
    places = {id(entry): at for at, entry in enumerate(entries)} if faults else {}
    return (problem for _, problem in sorted(faults, key=lambda fault: places[id(fault[0])]))
