"""Chooses the store by a name's scheme."""

import os
import re

from convert.errors import UsageError
from convert.options import FilePath, Output
from convert.storage.buckets import StoredObject
from convert.storage.buckets.clouds import CLOUDS
from convert.storage.local import LocalFile
from convert.storage.location import Location

STORES: dict[str, type[Location]] = {"": LocalFile, **dict.fromkeys(CLOUDS, StoredObject)}

# One letter is a drive.
_SCHEME = r"([a-zA-Z][a-zA-Z0-9+.-]+)://"


def locate(given: FilePath) -> Location:
    text = os.fspath(given)
    found = re.match(_SCHEME, text)
    scheme = found[1].lower() if found else ""
    if scheme not in STORES:
        known = ", ".join(f"{name}://" for name in STORES if name)
        raise UsageError(f"there is no store for {scheme}://; name a local file, or one at {known}")
    return STORES[scheme].named(text)


def locate_output(output: Output | None) -> Location | None:
    """None for what cannot be staged: pipes, devices and open files."""
    if output == "-" or not isinstance(output, str | os.PathLike):
        return None
    location = locate(output)
    return None if isinstance(location, LocalFile) and location.is_device() else location
