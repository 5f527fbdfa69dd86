"""What a search engine would object to.

Most findings are the readers' problems and the XML writer's, turned into errors. The rules that
concern no conversion are in `files`, `pages` and `across`.
"""

from collections.abc import Generator, Iterable
from datetime import UTC, datetime
from typing import Unpack

from convert.formats import Job
from convert.formats.opening import OpenInput
from convert.formats.sitemap.writer import UrlsetWriter
from convert.jobs.check.across import AcrossFiles
from convert.jobs.check.files import ENGINES, FileRules
from convert.jobs.check.findings import Finding, finding_for
from convert.jobs.check.pages import PageRules
from convert.model.entry import Entry
from convert.options import Input, ReadOptions, flattened, one_of, refuse_unknown
from convert.problems import Problem
from convert.reading.following import Traversal, Visit, is_url
from convert.report import Report
from convert.storage.sources import check_exists
from convert.storage.spill import Sorter

__all__ = ["Finding", "check"]


def check(
    *inputs: Input | Iterable[Input],
    robots: Input | None = None,
    engine: str | None = None,
    now: datetime | None = None,
    report: Report | None = None,
    **options: Unpack[ReadOptions],
) -> Generator[Finding]:
    """Every finding, lazily. `report` gets the counts of entries and files."""
    refuse_unknown(options, ReadOptions)
    given = flattened(inputs)
    for source in given:
        if not is_url(source):
            check_exists(source)
    report = report or Report()
    rules = ENGINES[one_of(engine or "google", ENGINES, "--engine")]
    pages = PageRules(report, rules, robots, (now or datetime.now(UTC)).timestamp())
    files = FileRules(report, rules, options.get("base_url"))
    # A file that breaks off is a finding, not the end of the check.
    return _Checker(
        report, {**options, "keep_going": True, "strict": False}, pages, files
    ).findings(given)


class _Checker(Traversal):
    pedantic = True

    def __init__(
        self, report: Report, options: ReadOptions, pages: PageRules, files: FileRules
    ) -> None:
        super().__init__(report, options)
        self._pages = pages
        self._files = files
        self._writer = UrlsetWriter(Job(report, {}))
        self._sorter = Sorter(options.get("temp_dir"))
        self._across = AcrossFiles(report, self._sorter)
        self._waiting: list[Problem] = []
        report.on_problem = self._waiting.append

    def saw(self, visit: Visit, opened: OpenInput, batch: list[Entry]) -> None:
        self._writer.records(batch)
        self._files.add(visit, opened, batch)
        if not opened.format.is_index:
            self._pages.add(batch)
            self._across.add(batch)

    def finished(self, visit: Visit, opened: OpenInput) -> None:
        self._files.finish(visit, opened)

    def findings(self, inputs: list[Input]) -> Generator[Finding]:
        with self._sorter:
            for _ in self.batches(inputs):
                yield from self._drained()
            self._pages.finish()
            for _ in self._across.steps():
                yield from self._drained()
        yield from self._drained()

    def _drained(self) -> list[Finding]:
        order = {source: at for at, source in enumerate(p.source for p in reversed(self._waiting))}
        problems = sorted(self._waiting, key=lambda p: (-order[p.source], p.line or 0))
        self._waiting.clear()
        return list(filter(None, map(finding_for, problems)))
