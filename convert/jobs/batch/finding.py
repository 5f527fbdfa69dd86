"""Finds the files and URLs that a batch's arguments stand for, and where each will go.

That depends only on its own argument and the options, and never on the other arguments. So it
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
from convert.formats import Format, catalogue
from convert.formats.detection import open_document
from convert.options import Input
from convert.reading.inputs import is_url
from convert.reading.settings import ReadSettings
from convert.storage.child_files import files_for
from convert.storage.local import LocalFile
from convert.storage.location import Location
from convert.storage.sources import Content, StoredSource, locate
from convert.values import urls
from convert.writing.previous import read_listing

# These may well hold URLs: a backup or an unfinished upload, such as a.xml.part, and a README.
_COPY_NAME = r"(?is)(.+)(?:~|\.(?:bak|old|orig|part|partial|filepart|crdownload|tmp|temp))"
_README = r"(?i)readme(?:\.\w+)?"


class FoundInput(NamedTuple):
    """A file or a URL to convert."""

    source: str
    # Its path below the output folder, still with its own suffixes. A file outside --root has none.
    path: PurePosixPath | None
    is_in_folder: bool = False


class InputFinder(NamedTuple):
    out_dir: Location
    root: Location | None
    reading: ReadSettings
    run_settings: RunSettings

    def inputs(self, arguments: Iterable[Input]) -> list[FoundInput]:
        """Return what the arguments stand for. A file comes once for each of its paths."""
        found: dict[tuple[str, PurePosixPath | None], FoundInput] = {}
        for each in (each for argument in arguments for each in self._expanded(argument)):
            found.setdefault((source_key(each.source), each.path), each)
        return list(found.values())

    def is_of_another_kind(self, found: FoundInput) -> bool:
        """Return whether a file is none of ours, by its name or else by its content."""
        if is_url(found.source):
            return False
        file = locate(found.source)
        if not file.can_be_read_twice():  # A pipe that merely lies in a folder may never end.
            return found.is_in_folder and isinstance(file, LocalFile) and file.is_device()
        copied = re.fullmatch(_COPY_NAME, file.name)
        if re.fullmatch(_README, file.name) or (copied and catalogue.by_suffix(copied[1])):
            return True
        if (suggested := catalogue.by_suffix(file.name)) and suggested.reader:
            return False
        named = self.reading.format
        return self._failure(file, None) == "unrecognised" and bool(self._failure(file, named))

    def _failure(self, file: Location, format: Format | None) -> str | None:
        """Return the code of the error that a file gives before its first entry, if any."""
        settings = self.reading.for_document(self.run_settings.values, is_last=True)
        try:
            with Content(StoredSource(file), self.run_settings.temp_dir) as content:
                next(open_document(content, settings, named=format).entries_or_failure(), None)
        except InputError as error:
            return error.code
        return None

    def _expanded(self, argument: Input) -> Iterator[FoundInput]:
        if argument == "-" or not isinstance(argument, str | os.PathLike):
            raise UsageError(
                "--out-dir needs inputs with names; name them, or pass -o FILE for a pipe"
            )
        source = os.fspath(argument)
        if is_url(argument):
            yield FoundInput(source, _path_of_url(source))
        elif (location := locate(source)).is_folder():
            for name in location.walk(without=self.out_dir):
                yield self._found(location / name, name)._replace(is_in_folder=True)
        else:
            yield from self._with_children(self._found(location, location.name))

    def _found(self, file: Location, usual_name: str) -> FoundInput:
        name = file.name_below(self.root) if self.root else usual_name
        return FoundInput(str(file), PurePosixPath(name) if name else None)

    def _with_children(self, named: FoundInput) -> Iterator[FoundInput]:
        """Yield a file and, if it is an index, the files that it lists in and below its folder."""
        family, seen = [named], set()
        for each in family:  # The list grows as indexes are found.
            if (key := locate(each.source).key()) not in seen:
                seen.add(key)
                yield each
                family += self._children(each)

    def _children(self, index: FoundInput) -> Iterator[FoundInput]:
        file = locate(index.source)
        if not (self.reading.follows and index.path and file.can_be_read_twice()):
            return
        try:
            listed = list(filter(self.reading.wants, read_listing(file) or ()))
        except InputError:  # Its task will meet the same failure, and report it.
            return
        for child in files_for(listed, file).values():
            name = child.name_below(file.folder)
            if name and "/." not in f"/{name}":  # A folder does not give its hidden files either.
                yield FoundInput(str(child), index.path.parent / name)


def source_key(source: str) -> str:
    """Return a text that is the same for every spelling of a file's name or a URL."""
    return urls.normal(urls.without_credentials(source)) if is_url(source) else locate(source).key()


def _path_of_url(url: str) -> PurePosixPath:
    address = re.sub(r"://[^/?#]*@", "://", url, count=1).partition("#")[0]
    # A step cannot hold a slash or start with a dot, so no URL leads out of the folder.
    steps = [re.sub(r"[^\w.=-]|^\.", "_", unquote(s)) for s in address.split("/") if s]
    # A bare site is named after its host, and goes into that host's folder like any other URL.
    return PurePosixPath(*steps[1:2], *(steps[2:] or steps[-1:]))
