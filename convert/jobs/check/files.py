"""The rules for one file: its size, its encoding and its kind."""

from collections.abc import Iterator

from convert import limits
from convert.errors import Problem, SchemaProblem
from convert.jobs.check.engines import Engine
from convert.model.entry import Entry, count_with
from convert.reading.events import Visit


class FileRules:
    def __init__(self, visit: Visit, engine: Engine) -> None:
        self._visit = visit
        self._engine = engine
        self._news = 0

    def add(self, entries: list[Entry]) -> None:
        self._news += count_with("news", entries)

    def last_faults(self) -> Iterator[Problem]:
        for code, message in self._whole_file_faults():
            yield Problem(code, message, self._visit.source.name)
        if not self._visit.summary.entries:
            kind = SchemaProblem if self._visit.document.summary().may_be_empty else Problem
            yield kind("no-entries", "the file has no entries", self._visit.source.name)

    def _whole_file_faults(self) -> Iterator[tuple[str, str]]:
        visit, engine = self._visit, self._engine
        kind, parent = visit.format.published_as, visit.route.parent
        entries, size = visit.summary.entries, visit.summary.bytes or 0
        encoding = visit.document.decoder.encoding
        if encoding not in ("utf-8", *(engine.other_list_encodings if kind == "list" else ())):
            yield "not-utf8", f"the encoding is {encoding}, and must be UTF-8"
        if kind == "index" and parent and parent.format.published_as == "index":
            yield "nested-index", f"an index, listed in the index {parent.source.name}"
        if kind in engine.unread_kinds:
            yield "engine-limit", f"{engine.name} does not read {visit.format.name} files"
        if not visit.format.is_for_engines:
            return
        if entries > limits.FILE_ENTRIES:
            yield "too-many-entries", f"{entries:,} entries; the most is {limits.FILE_ENTRIES:,}"
        if size > engine.most_bytes:
            yield "too-large", f"{size:,} bytes uncompressed; the most is {engine.most_bytes:,}"
        if self._news > limits.FILE_NEWS:
            yield "too-many-news", f"{self._news:,} news entries; the most is {limits.FILE_NEWS:,}"
