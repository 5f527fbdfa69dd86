"""The rules for one file: its size, its encoding, and where its URLs may point."""

from collections.abc import Iterator

from convert import limits
from convert.errors import Problem
from convert.jobs.check.engines import Engine
from convert.model.entry import Entry, count_with
from convert.reading.events import Visit
from convert.values import urls


class FileRules:
    def __init__(self, visit: Visit, engine: Engine, base_url: str | None) -> None:
        self._visit = visit
        self._engine = engine
        self._news = 0
        self._scope: str | None = None
        self._host: str | None = None
        route = visit.route
        address = visit.source.url or (route.listed.loc if route.listed else base_url)
        # robots.txt vouches for what it names, wherever that is served.
        if address and not any(above.format.vouches for above in route.ancestors):
            path = urls.normal(urls.without_credentials(address)).partition("?")[0]
            self._scope, self._host = path[: path.rfind("/") + 1], urls.host(address)

    def faults(self, entries: list[Entry]) -> Iterator[tuple[Entry, Problem]]:
        self._news += count_with("news", entries)
        if self._visit.format.vouches:  # It may name sitemaps on any host.
            return
        for entry in entries:
            host = urls.host(entry.loc)
            self._host = self._host or host
            if host != self._host:
                code = "foreign-child" if self._visit.format.is_index else "foreign-host"
                yield entry, entry.problem(code, f"{host} is not {self._host}")
            elif self._scope and not urls.normal(entry.loc).startswith(self._scope):
                message = f"{entry.loc} is not below {self._scope}, where this file is served"
                yield entry, entry.problem("out-of-scope", message)

    def last_faults(self) -> Iterator[Problem]:
        for code, message in self._whole_file_faults():
            yield Problem(code, message, self._visit.source.name)

    def _whole_file_faults(self) -> Iterator[tuple[str, str]]:
        visit, engine = self._visit, self._engine
        kind, parent = visit.format.published_as, visit.route.parent
        entries, size = visit.summary.entries, visit.summary.bytes or 0
        encoding = visit.document.decoder.encoding
        if encoding not in ("utf-8", *(engine.other_list_encodings if kind == "list" else ())):
            yield "not-utf8", f"the encoding is {encoding}, and must be UTF-8"
        if not entries:
            yield "no-entries", "the file has no entries"
        if kind == "index" and parent and parent.format.published_as == "index":
            yield "nested-index", f"an index, listed in the index {parent.source.name}"
        if kind in engine.unread_kinds:
            yield "engine-limit", f"{engine.name} does not read {visit.format.name} files"
        if not kind:
            return
        if entries > limits.FILE_ENTRIES:
            yield "too-many-entries", f"{entries:,} entries; the most is {limits.FILE_ENTRIES:,}"
        if size > engine.most_bytes:
            yield "too-large", f"{size:,} bytes uncompressed; the most is {engine.most_bytes:,}"
        if self._news > limits.FILE_NEWS:
            yield "too-many-news", f"{self._news:,} news entries; the most is {limits.FILE_NEWS:,}"
