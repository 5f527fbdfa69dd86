"""Finds the files and URLs that a batch's arguments stand for, and the place of each.

A place depends only on its own argument and the options, and never on the other arguments. So it
makes no difference how the inputs are divided among several calls.
"""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from convert.context import RunSettings
from convert.errors import InputError, UsageError
from convert.formats import catalogue
from convert.formats.detection import open_document
from convert.formats.document import DocumentSettings
from convert.options import Input
from convert.reading.inputs import is_url
from convert.reading.settings import ReadSettings
from convert.storage.child_files import files_for
from convert.storage.location import Location
from convert.storage.sources import Content, StoredSource, locate
from convert.writing.previous import read_listing


class Placed(NamedTuple):
    """A file or a URL to convert."""

    source: str
    # Its path below the output folder, still with its own suffixes. A file outside --root has none.
    place: PurePosixPath | None


class InputFinder(NamedTuple):
    out_dir: Location
    root: Location | None
    reading: ReadSettings
    run_settings: RunSettings

    def inputs(self, arguments: Iterable[Input]) -> list[Placed]:
        """Return what the arguments stand for. A file that is named twice comes once."""
        found: dict[tuple[str, PurePosixPath | None], Placed] = {}
        for each in (each for argument in arguments for each in self._expanded(argument)):
            key = each.source if is_url(each.source) else locate(each.source).key()
            found.setdefault((key, each.place), each)
        return list(found.values())

    def is_something_else(self, source: str) -> bool:
        """Return whether a file is in none of our formats, by both its name and its content."""
        suggested = catalogue.by_suffix(source)
        if is_url(source) or (suggested and suggested.reader):
            return False
        if not (file := locate(source)).can_be_read_twice():
            return False
        reading, run = self.reading, self.run_settings
        settings = DocumentSettings(run.values, reading.encoding, reading.chosen_columns)
        try:
            with Content(StoredSource(file), run.temp_dir) as content:
                next(open_document(content, settings, named=reading.format).pieces(), None)
        except InputError as error:
            return error.code == "unrecognised"
        return False

    def _expanded(self, argument: Input) -> Iterator[Placed]:
        if argument == "-" or not isinstance(argument, str | os.PathLike):
            raise UsageError(
                "--out-dir needs inputs with names; name them, or pass -o FILE for a pipe"
            )
        source = os.fspath(argument)
        if is_url(argument):
            yield Placed(source, _place_of_url(source))
        elif (location := locate(source)).is_folder():
            for name in location.walk(without=self.out_dir):
                yield self._placed(location / name, name)
        else:
            yield from self._with_children(self._placed(location, location.name))

    def _placed(self, file: Location, usual_name: str) -> Placed:
        name = file.name_below(self.root) if self.root else usual_name
        return Placed(str(file), PurePosixPath(name) if name else None)

    def _with_children(self, named: Placed) -> Iterator[Placed]:
        """Yield a file and, if it is an index, the files that it lists in and below its folder."""
        family, seen = [named], set()
        for each in family:  # The list grows as indexes are found.
            if (key := locate(each.source).key()) not in seen:
                seen.add(key)
                yield each
                family += self._children(each)

    def _children(self, index: Placed) -> Iterator[Placed]:
        file = locate(index.source)
        if not (self.reading.follows and index.place and file.can_be_read_twice()):
            return
        try:
            listed = list(filter(self.reading.wants, read_listing(file) or ()))
        except InputError:  # Its task will meet the same failure, and report it.
            return
        for child in files_for(listed, file).values():
            if name := child.name_below(file.folder):
                yield Placed(str(child), index.place.parent / name)


def _place_of_url(url: str) -> PurePosixPath:
    address = re.sub(r"://[^/?#]*@", "://", url, count=1).partition("#")[0]
    # A step cannot hold a slash or start with a dot, so no URL leads out of the folder.
    steps = [re.sub(r"[^\w.=-]|^\.", "_", unquote(s)) for s in address.split("/") if s]
    # A bare site is named after its host, and goes into that host's folder like any other URL.
    return PurePosixPath(*steps[1:2], *(steps[2:] or steps[-1:]))
