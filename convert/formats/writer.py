"""What a writer provides: a header, one record for each entry, and a footer."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from convert.model.entry import Entry
from convert.options import WriteOptions
from convert.report import Report
from convert.values import urls


class Job(Struct):
    """What a writer is given."""

    report: Report
    options: WriteOptions
    # What --fields picked, else the format's fields, then `columns`, then `extra`.
    fields: tuple[str, ...] = ()
    # The keys of `extra` that get a place of their own.
    columns: tuple[str, ...] = ()
    # Input columns that were read as a field, such as Address as loc.
    aliases: dict[str, str] = {}
    # Only for a format that `needs_newest`.
    newest: str | None = None


class Page(Struct):
    """One output file. `last` and `has_next` are final when the footer is asked for."""

    number: int
    first: Entry | None
    # The file name of page N; 0 is the file that lists them.
    name_of: Callable[[int], str]
    last: Entry | None = None
    has_next: bool = False


class Writer:
    # What a footer may add to the length that it has at the start of its page.
    footer_slack = 0

    def __init__(self, job: Job) -> None:
        self.job = job

    def header(self, page: Page) -> str:
        return ""

    def record(self, entry: Entry) -> str:
        """May raise `UnusableUrl`, which leaves the entry out."""
        raise NotImplementedError

    def footer(self, page: Page) -> str:
        return ""

    def records(self, entries: Sequence[Entry]) -> list[bytes]:
        """One for each entry, empty for one that was left out. Override it for speed."""
        found = []
        for entry in entries:
            try:
                found.append(self.record(entry).encode())
            except urls.UnusableUrl as error:
                self.leave_out(error.code, str(error), entry)
                found.append(b"")
        return found

    def block(self, entries: Sequence[Entry]) -> bytes | None:
        """All their records at once, where that is quicker and there is nothing to report."""
        return None

    def opening(self, entry: Entry, record: bytes) -> bytes:
        """`record` as it must be when it is the first of its file."""
        return record

    def url(self, entry: Entry) -> str:
        """The page's URL as a sitemap or a feed may hold it."""
        url = urls.publishable(entry.loc)
        if url != entry.loc:
            self.problem("url-encoded", f"written as {url}", entry)
        return url

    def problem(self, code: str, message: str, entry: Entry) -> None:
        self.job.report.add(code, message, entry.file, entry.line)

    def leave_out(self, code: str, message: str, entry: Entry) -> None:
        self.job.report.leave_out(code, message, entry.file, entry.line, entry.to_dict())
