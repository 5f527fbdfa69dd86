"""Reads llms.txt as sites write it: the first link of each list item, or of a line that is one."""

import re
from collections.abc import Iterable, Iterator

from convert.errors import quoted
from convert.formats.document import Document
from convert.formats.llms import sections
from convert.formats.llms.markdown import unescape
from convert.model.entry import Entry
from convert.model.lot import Record
from convert.values import urls
from convert.values.text import trim

_HEADING = re.compile(r"(#{1,6})(?:\s++(.*))?")
_BULLET = re.compile(r"(?:[-*+•]|[0-9]{1,9}[.)])\s++")
# No part may hold the start of another link, so that a line is looked at once.
_LINK = re.compile(
    r"(?<![!\\])\[(?P<title>(?:[^\[\]\\]++|\\.|\[[^\[\]]*+\])*+)\]\(\s*+"
    r"(?:<(?P<angled>[^<>]*+)>|(?P<loc>(?:[^()\\\"]++|\\.|\([^()]*+\))*+))\s*+(?:\"[^\"]*+\"\s*+)?\)"
)
_BARE_URL = re.compile(r"(?i)<?(https?://[^\s<>`]++)>?")
_LABELLED_PATH = re.compile(r"(?<=: )(/[^\s<>`]*+)")
_BETWEEN = " \t:*`-\N{EN DASH}\N{EM DASH}"


def read(document: Document) -> Iterator[Iterable[Entry]]:
    outline = _Outline(document)
    for first, lines in document.lines():
        yield document.entries(outline.records(enumerate(map(trim, lines), first)))


class _Outline:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._section: str | None = None
        self._is_code = False

    def records(self, lines: Iterable[tuple[int, str]]) -> Iterator[Record]:
        for number, line in lines:
            if is_fence := line.startswith(("```", "~~~")):
                self._is_code = not self._is_code
            if is_fence or self._is_code:
                self._pass_over(line, number)
            elif (heading := _HEADING.fullmatch(line)) and not _LINK.match(heading[2] or ""):
                self._enter(len(heading[1]), unescape(heading[2] or ""))
            elif record := _record(heading[2] if heading else line):
                yield from self._placed(record, number)
            elif line:
                self._pass_over(line, number)

    def _enter(self, level: int, name: str) -> None:
        if level > 1:
            self._section = name
        else:
            self._document.set_aside("heading.title", name)

    def _placed(self, record: dict[str, object], number: int) -> Iterator[Record]:
        loc = str(record["loc"])
        if loc.startswith(("#", "mailto:", "tel:")):
            self._document.filter_out("skipped-text", f"{quoted(loc)} is no page", number)
            self._document.set_aside("prose", loc)
            return
        if self._section and self._section != sections.by_url(loc):
            record["extra"] = {sections.KEY: self._section}
        yield record, number, None

    def _pass_over(self, line: str, number: int) -> None:
        self._document.set_aside("prose", line)
        if "://" in line or "](" in line:
            message = f"{quoted(line, 40)} has a link, and is no item of a list"
            self._document.problem("skipped-text", message, number)


def _record(line: str) -> dict[str, object] | None:
    bullet = _BULLET.match(line)
    text = line[bullet.end() :] if bullet else line
    if link := _LINK.search(text):
        label, after = text[: link.start()].strip(_BETWEEN), text[link.end() :]
        loc, title = link["angled"] or link["loc"] or "", link["title"]
        is_item = bullet or not label
        title = f"{label}: {title}" if label and not urls.is_web(title) else label or title
    elif link := _BARE_URL.search(text) or (_LABELLED_PATH.search(text) if bullet else None):
        before, after, loc = text[: link.start()], text[link.end() :], link[1].rstrip(":,.;*")
        if before.endswith("(") and loc.endswith(")"):
            before, loc = before[:-1], loc[:-1]
        title = before.strip(_BETWEEN)
        is_item = bullet or not before or (before.rstrip(" *").endswith(":") and not after)
    else:
        return None
    if not is_item or line.startswith(">"):
        return None
    summary = after[2:] if after.startswith(": ") else after.lstrip(_BETWEEN)
    title = title[2:-2] if title.startswith("**") and title.endswith("**") else title
    return {"loc": unescape(trim(loc)), "title": unescape(title), "summary": unescape(summary)}
