"""The guards that keep a run from replacing a good file of redirects with a worse one."""

import re
import zlib
from collections.abc import Iterator
from itertools import groupby

from convert.context import Context
from convert.errors import LossError, OutputError, quoted
from convert.storage.location import Location, Staged
from convert.storage.spill import Sorter

LAST_LINE = b"# End of the redirects, whose checksum is %08x.\n"
# A line that redirects or says 410, in any form that any release has written.
_is_rule = re.compile(
    rb"""(?x)
    \ +"[^"]*"\ "(?:\S+\ )?(?:30[12][ :-]|410|https?:)  # nginx
    | RewriteRule\ .*\ \[(?:R=|G,)                      # Apache
    | "?(?:/|(?i:https?)://)(?!.*\ 200$)                # CSV and _redirects
    """
).match


def refuse_other_rules(location: Location) -> None:
    """Refuse a file that is not all ours. A site's .htaccess holds much that is written by hand."""
    if location.size() and not _is_all_ours(location):
        message = "it has rules that we did not write; write to another file, or remove it"
        raise OutputError(message, source=str(location), code="other-output")


def guard_rules(file: Staged, context: Context, *, is_migrated: bool) -> None:
    """Compare the finished file with the one that it would replace.

    `is_migrated` says that the input seems to have its new URLs already, as in the second run of
    an in-place migration. Such a run no longer knows the old URLs or their host.
    """
    location, draft, publication = file.location, file.draft(), context.publication
    before, after = (sum(1 for _ in _rules(each)) for each in (location, draft))
    hint = "the input seems to have its new URLs already"
    if before and not after:
        message = (
            f"it holds redirects, and this run has none{f' ({hint})' if is_migrated else ''}; "
            "leave out --redirects, or remove the file"
        )
        raise LossError(message, source=str(location), code="shrunk")
    is_guarded = before and is_migrated and not publication.settings.allows_shrinking
    if is_guarded and (lost := _first_lost_rule(location, draft, context)):
        message = (
            f"this run would drop or change the rule {quoted(lost, 200)} ({hint}); "
            "run it on the old sitemap, or if the change is meant, pass --allow-shrink"
        )
        raise LossError(message, source=str(location), code="shrunk")
    publication.guard_size(location, before, after, noun="rules")


def _first_lost_rule(old: Location, new: Location, context: Context) -> str | None:
    """Return the last line of a rule that only the old file has."""
    with Sorter(context.temp_dir) as sorter:
        for location, mark in ((new, b"\0n"), (old, b"\0o")):
            for rule in _rules(location):
                sorter.append(rule + mark)
        for rule, copies in groupby(sorter, lambda item: item[:-2]):
            if next(copies).endswith(b"o"):
                return str(rule.splitlines()[-1].strip(), errors="replace")
    return None


def _rules(location: Location) -> Iterator[bytes]:
    """Yield the text of each rule in a file. For Apache, that includes its conditions."""
    conditions: list[bytes] = []
    for line in _lines(location):
        if line.startswith(b"RewriteCond"):
            conditions.append(line)
            continue
        if _is_rule(line):
            yield b"\n".join([*conditions, line])
        conditions.clear()


def _lines(location: Location) -> Iterator[bytes]:
    rest = b""
    for piece in location.pieces() if location.is_file() else ():
        *lines, rest = (rest + piece.replace(b"\r", b"")).split(b"\n")
        yield from lines
    yield rest


def _is_all_ours(location: Location) -> bool:
    checksum, end, size = 0, b"", len(LAST_LINE % 0)
    for piece in location.pieces():
        text = end + piece.replace(b"\r", b"")  # git may have changed the line ends.
        checksum, end = zlib.crc32(text[:-size], checksum), text[-size:]
    return end == LAST_LINE % checksum
