"""Finds the pages of one feed that share an id, since a feed reader shows only one of them.

The ids are sorted on disk and compared at the end, so that memory does not grow with the feed.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from convert.advice import advise
from convert.errors import Problem, quoted
from convert.model.entry import Entry
from convert.storage.spill import Sorter


class WrittenIds:
    def __init__(self, temp_dir: Path | None) -> None:
        self._stack = ExitStack()
        self._sorter = self._stack.enter_context(Sorter(temp_dir))
        self._places = count(10**12)  # Numbers of one length sort as text.

    def add(self, items: list[tuple[Entry, str]]) -> None:
        """Note some entries, each with the id that it was written with."""
        rows = (
            f"{text}\0{place}\0{entry.loc!r}\0{entry.file or ''}\0{entry.line or 0}"
            for (entry, text), place in zip(items, self._places, strict=False)
        )
        self._sorter.extend([row.encode(errors="surrogatepass") for row in rows])

    def clashes(self) -> Iterator[Problem]:
        """Yield a problem for each item whose id an earlier item with another URL has."""
        last_id = first_url = None
        for row in self._sorter:
            text, _, url, file, line = row.decode(errors="surrogatepass").rsplit("\0", 4)
            if text != last_id:
                last_id, first_url = text, url
            elif url != first_url:
                message = f"another page has the id {quoted(text)}, so feed readers will show one"
                advice = advise("to use the URLs as ids, pass {}", drop="guid,id")
                yield Problem("invalid-output", message, file or None, int(line) or None, advice)

    def close(self) -> None:
        self._stack.close()
