"""--redirects: the pages whose URL changed, as CSV or as a server's rules."""

import os
import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from convert.errors import OutputError, UsageError
from convert.formats.delimited.cells import csv_row
from convert.formats.format import Later
from convert.options import FilePath, name_of, one_of
from convert.report import Writable
from convert.stages.context import Context
from convert.stages.rewriting.moving import Move
from convert.stages.rewriting.options import REDIRECT_FORMS, RedirectOptions
from convert.storage.claims import Role
from convert.storage.location import Location, Staged
from convert.values import urls

if TYPE_CHECKING:
    from convert.stages.rewriting.redirects.rules import Rules

TITLE = "# Redirects by sitemap-convert."  # The start of each file of rules.
_LAST_LINE = b"# End of the redirects, whose checksum is %08x.\n"
# Each with how the names of its files end.
_SERVERS = {
    "nginx": (".conf", Later(f"{__name__}.nginx", "Nginx")),
    "apache": (".htaccess", Later(f"{__name__}.apache", "Apache")),
    "netlify": ("_redirects", Later(f"{__name__}.netlify", "Netlify")),
}


class RedirectsTo(NamedTuple):
    output: FilePath | Writable
    form: str

    @classmethod
    def parse(cls, options: RedirectOptions) -> "tuple[RedirectsTo, ...]":
        given, form = options.get("redirects") or (), options.get("redirects_as")
        outputs = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
        if form and not outputs:
            raise UsageError("--redirects-as needs --redirects")
        form = form and one_of(form, REDIRECT_FORMS, "--redirects-as")
        return tuple(cls(output, form or _form_by_name(name_of(output))) for output in outputs)


def _form_by_name(name: str) -> str:
    if name.lower().endswith((".xlsx", ".xls", ".ods", ".json", ".jsonl", ".gz", ".zst")):
        raise UsageError(f"--redirects cannot be such a file as {name}; see --redirects-as")
    return next((form for form, (end, _) in _SERVERS.items() if name.lower().endswith(end)), "csv")


class Redirects:
    def __init__(self, to: RedirectsTo, context: Context) -> None:
        file = to.output
        if isinstance(file, str | os.PathLike):
            file = context.publication.open(file, "--redirects", Role.COMPANION)
        self._file = file
        self._rules: Rules | None = None
        if to.form in _SERVERS:
            _refuse_other_rules(file)
            self._rules = _SERVERS[to.form][1](name_of(to.output), context)
        self._width = 2

    def begin(self, *, has_temporary: bool) -> None:
        """A table needs the statuses only then."""
        self._width += has_temporary
        if not self._rules:
            self._file.write(csv_row(*("from", "to", "status")[: self._width]))

    def add_prefixes(self, prefixes: Sequence[object]) -> None:
        """Take the prefixes that move as a whole. Call this before any `add`."""
        self._prefixes = prefixes

    def add(self, moves: list[Move], *, is_listed: bool = True) -> None:
        """Pages that stay where they are count too: no rule may lead away from them."""
        if self._rules:
            self._rules.add(moves)
            return
        changed = (
            (*map(urls.without_credentials, move[:2]), str(move.status))
            for move in moves
            if move.old != move.new
        )
        rows = (
            csv_row(*cells[: self._width])
            for cells in changed
            if urls.normal(cells[0]) != urls.normal(cells[1])
        )
        self._file.write(b"".join(rows))

    def finish(self) -> None:
        if self._rules:
            checksum = 0
            for text in self._rules.texts():
                self._file.write(text)
                checksum = zlib.crc32(text, checksum)
            self._file.write(_LAST_LINE % checksum)


def _refuse_other_rules(file: Writable) -> None:
    """A site's .htaccess or nginx.conf holds much that nobody could write again."""
    if isinstance(file, Staged) and file.location.size() and not _is_all_ours(file.location):
        message = "it has rules that we did not write; write to another file, or remove it"
        raise OutputError(message, source=str(file.location), code="other-output")


def _is_all_ours(location: Location) -> bool:
    checksum, end, size = 0, b"", len(_LAST_LINE % 0)
    for piece in location.pieces():
        text = end + piece.replace(b"\r", b"")  # git may have changed the line ends.
        checksum, end = zlib.crc32(text[:-size], checksum), text[-size:]
    return end == _LAST_LINE % checksum
