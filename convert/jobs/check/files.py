"""The rules for one file: its size, its encoding, and where its URLs may point."""

from msgspec import Struct

from convert import limits
from convert.formats.opening import OpenInput
from convert.model.entry import Entry
from convert.reading.following import Visit
from convert.report import Report
from convert.values import urls


class Engine(Struct, frozen=True):
    name: str
    crawler: str
    most_bytes: int = limits.FILE_BYTES
    longest_url: int = limits.URL_LENGTH
    unread_formats: tuple[str, ...] = ()
    other_text_encodings: tuple[str, ...] = ()


ENGINES = {
    "google": Engine("Google", "Googlebot"),
    "baidu": Engine(
        "Baidu",
        "Baiduspider",
        10 * limits.MIB - 1,
        256,
        ("index", "rss", "atom"),
        ("gbk", "gb18030"),
    ),
}


class FileRules:
    def __init__(self, report: Report, engine: Engine, base_url: str | None) -> None:
        self._report = report
        self._engine = engine
        self._base_url = urls.folder(base_url, "--base-url")
        self._opened: OpenInput | None = None
        self._scope: str | None = None
        self._host: str | None = None
        self._news = 0

    def add(self, visit: Visit, opened: OpenInput, batch: list[Entry]) -> None:
        self._enter(visit, opened)
        if opened.format.name == "robots":  # It may name sitemaps on any host.
            return
        for entry in batch:
            self._news += entry.news is not None
            host = urls.host(entry.loc)
            self._host = self._host or host
            if host != self._host:
                code = "foreign-child" if opened.format.is_index else "foreign-host"
                self._report.add(code, f"{host} is not {self._host}", entry.file, entry.line)
            elif self._scope and not urls.normal(entry.loc).startswith(self._scope):
                message = f"{entry.loc} is not below {self._scope}, where this file is served"
                self._report.add("out-of-scope", message, entry.file, entry.line)

    def _enter(self, visit: Visit, opened: OpenInput) -> None:
        if opened is self._opened:
            return
        self._opened, self._news = opened, 0
        address = opened.source.url or (visit.listed.loc if visit.listed else self._base_url)
        # robots.txt vouches for what it names, wherever that is served.
        is_vouched = any(step.format_name == "robots" for step in visit.ancestry[:-1])
        self._scope = self._host = None
        if address and not is_vouched:
            path = urls.normal(urls.without_credentials(address)).partition("?")[0]
            self._scope, self._host = path[: path.rfind("/") + 1], urls.host(address)

    def finish(self, visit: Visit, opened: OpenInput) -> None:
        self._enter(visit, opened)
        engine, row, decoder = self._engine, opened.format, opened.decoder
        entries = opened.row.entries

        def say(code: str, message: str) -> None:
            self._report.add(code, message, opened.source.name)

        encodings = ("utf-8", *(engine.other_text_encodings if row.name == "txt" else ()))
        if decoder.encoding not in encodings:
            say("not-utf8", f"the encoding is {decoder.encoding}, and must be UTF-8")
        if not entries:
            say("no-entries", "the file has no entries")
        if row.name == "index" and visit.parent and visit.parent.format_name == "index":
            say("nested-index", f"an index, listed in the index {visit.parent.source.name}")
        if row.name in engine.unread_formats:
            say("engine-limit", f"{engine.name} does not read {row.name} files")
        if not row.is_published:
            return
        if entries > limits.FILE_ENTRIES:
            say("too-many-entries", f"{entries:,} entries; the most is {limits.FILE_ENTRIES:,}")
        if decoder.size > engine.most_bytes:
            say(
                "too-large",
                f"{decoder.size:,} bytes uncompressed; the most is {engine.most_bytes:,}",
            )
        if self._news > limits.FILE_NEWS:
            say("too-many-news", f"{self._news:,} news entries; the most is {limits.FILE_NEWS:,}")
