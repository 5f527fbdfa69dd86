"""Turns a name into a `Location`. Its scheme, such as s3://, chooses the class from `STORES`."""

import os
import re
from collections.abc import Callable

from convert.errors import UsageError
from convert.options import FilePath, Output
from convert.storage.local import LocalFile
from convert.storage.location import Location


def _in_a_bucket(text: str) -> Location:
    from convert.storage.buckets import StoredObject

    return StoredObject.named(text)


STORES: dict[str, Callable[[str], Location]] = {
    "": LocalFile,
    **dict.fromkeys(("s3", "gs", "az"), _in_a_bucket),
}
# A scheme has at least two letters, since a single letter is a Windows drive.
_SCHEME = r"([a-zA-Z][a-zA-Z0-9+.-]+)://"


def locate(name: FilePath) -> Location:
    text = os.fspath(name)
    found = re.match(_SCHEME, text)
    scheme = found[1].lower() if found else ""
    if scheme not in STORES:
        known = ", ".join(f"{each}://" for each in STORES if each)
        raise UsageError(f"there is no store for {scheme}://; name a local file, or one at {known}")
    return STORES[scheme](text)


def locate_output(output: Output | None) -> Location | None:
    """Return an output's location, or None for a pipe, a device or an open file."""
    if output == "-" or not isinstance(output, str | os.PathLike):
        return None
    location = locate(output)
    return None if isinstance(location, LocalFile) and location.is_device() else location
