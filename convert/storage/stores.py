"""Chooses the store by a name's scheme."""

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
# One letter is a drive.
_SCHEME = r"([a-zA-Z][a-zA-Z0-9+.-]+)://"


def locate(given: FilePath) -> Location:
    text = os.fspath(given)
    found = re.match(_SCHEME, text)
    scheme = found[1].lower() if found else ""
    if scheme not in STORES:
        known = ", ".join(f"{name}://" for name in STORES if name)
        raise UsageError(f"there is no store for {scheme}://; name a local file, or one at {known}")
    return STORES[scheme](text)


def locate_output(output: Output | None) -> Location | None:
    """None for what cannot be staged: pipes, devices and open files."""
    if output == "-" or not isinstance(output, str | os.PathLike):
        return None
    location = locate(output)
    return None if isinstance(location, LocalFile) and location.is_device() else location
