"""Finds and reads the one list of a split output's files: its index, or else a hidden list.

An output whose own name is its index needs nothing more. Any other split output, such as CSV or
one with --index, has the hidden list `.NAME.files`, so that its name always leads to its files.

A second hidden file, `.NAME.unlisted`, is no list of the output. It names the shards that a killed
run left, or that another index still needed, until a later run removes them.
"""

from collections.abc import Iterable
from urllib.parse import quote, unquote

from convert.report import to_json
from convert.storage.location import Location
from convert.writing.file_set import outputs_that_could_own
from convert.writing.previous import read_listing

_TITLE = "# sitemap-convert wrote these files, and removes those that a later run lacks.\n"


def hidden_list_of(output: Location) -> Location:
    return output.folder / f".{output.name}.files"


def hidden_list_text(names: Iterable[str]) -> bytes:
    return "".join([_TITLE, *(quote(n, errors="surrogateescape") + "\n" for n in names)]).encode()


def read_hidden_list(output: Location) -> list[str]:
    """Return the file names in an output's hidden list."""
    lines = _content(hidden_list_of(output)).decode(errors="replace").splitlines()
    return [file_name(line.strip()) for line in lines if not line.startswith(("#", "<"))]


def names_listed_by(output: Location) -> frozenset[str]:
    """Return the names of the files that an output's list has."""
    return frozenset((*read_hidden_list(output), *map(file_name, read_listing(output) or ())))


def file_name(url: str) -> str:
    return unquote(url.rpartition("/")[2], errors="surrogateescape")


def unlisted_file_of(output: Location) -> Location:
    return output.folder / f".{output.name}.unlisted"


def unlisted_text(files: Iterable[Location], more: Iterable[tuple[str, int]] = ()) -> bytes:
    return to_json(sorted({*((file.name, file.size()) for file in files), *more})) + b"\n"


def awaiting_removal(output: Location) -> set[str]:
    """Return the shards in an output's `.unlisted` file that still have the size that it gives.

    A name alone would go on to claim a file that someone else has made under that name since.
    """
    if not (content := _content(unlisted_file_of(output))):
        return set()
    import json  # Unlike msgspec, it reads the lone surrogates of an undecodable file name.

    try:
        shards = [(str(name), size) for name, size in json.loads(content)]
    except (ValueError, TypeError):
        return set()
    found = ((name, size, output.folder.file_below(name)) for name, size in shards)
    return {
        name
        for name, size, file in found
        if file and file.size() == size and outputs_that_could_own(name) and "/" not in name
    }


def _content(file: Location) -> bytes:
    return b"".join(file.pieces()) if file.is_file() else b""
