"""Uploads and deletes objects for a publication.

A bucket has no renaming, so each old object is downloaded first, and put back if the run fails.
"""

import logging
import os
import posixpath
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from convert.errors import ConvertError
from convert.storage.buckets.clouds import Headers, UnreachableError
from convert.storage.chunks import are_equal
from convert.storage.decompression import GZIP_MAGIC, ZSTD_MAGIC
from convert.storage.local import LocalFile
from convert.storage.local.locking import remove_quietly
from convert.storage.location import Change, Location, Staged
from convert.storage.spill import TEMP_DIR_NAME
from convert.storage.targets import writing_to
from convert.values.text import printable

if TYPE_CHECKING:
    from convert.storage.buckets import StoredObject


class _TemporaryCopy:
    """A temporary file with a name, since a run may have more of them than it can keep open."""

    def __init__(self, temp_dir: Path | None) -> None:
        import tempfile

        self.path = Path(temp_dir or tempfile.gettempdir(), f"sitemap-{os.urandom(12).hex()}.tmp")
        self._file: IO[bytes] | None = None

    def write(self, data: bytes) -> None:
        with writing_to(TEMP_DIR_NAME):
            if self._file is None:
                self.path.touch(0o600, exist_ok=False)
                self._file = self.path.open("wb")
            self._file.write(data)

    def close(self) -> None:
        if self._file is None:
            self.write(b"")
        with writing_to(TEMP_DIR_NAME):
            cast("IO[bytes]", self._file).close()

    def remove(self) -> None:
        with suppress(OSError):
            if self._file:
                self._file.close()
        remove_quietly(self.path)


class _Undoable(Change):
    """A change that first copies the old object: its bytes as they are stored, and its headers."""

    location: "StoredObject"

    def __init__(
        self, location: "StoredObject", owner: "StoredObject", temp_dir: Path | None
    ) -> None:
        self.location = location
        self._owner = owner
        self._backup = _TemporaryCopy(temp_dir)
        self._old_headers: Headers | None = None  # Set if there is a backup.
        self._is_begun = False

    def prepare(self) -> None:
        if self._old_headers is None and self.location.is_file():
            version = self.location.version()
            for piece in self.location.stored_pieces(version):
                self._backup.write(piece)
            self._backup.close()
            self._old_headers = version.headers

    def undo(self) -> None:
        if not self._is_begun:
            return
        # Once the cloud is out of reach, each further file would wait through the same retries.
        if not self._owner.is_unreachable:
            try:
                self._put_back()
                return
            except ConvertError as error:
                self._owner.is_unreachable = isinstance(error, UnreachableError)
        message = "%s: may have changed, and could not be put back; run again"
        logging.getLogger("convert").warning(message, printable(str(self.location)))

    def _put_back(self) -> None:
        if self._old_headers is None:
            if self.location.is_file():
                self.location.delete()
        elif not self._is_as_before():
            self.location.put(self._backup.path, self._old_headers)

    def _is_as_before(self) -> bool:
        """Return whether the object still equals its backup, as it does after a refused upload."""
        if not self.location.is_file():
            return False
        now, backup = self.location.version(), LocalFile(str(self._backup.path))
        if (now.size, now.headers) != (backup.size(), self._old_headers):
            return False
        with closing(backup.pieces()) as pieces:
            return are_equal(pieces, self.location.stored_pieces(now))

    def clean_up(self) -> None:
        self._backup.remove()


class Upload(_Undoable, Staged):
    def __init__(
        self, location: "StoredObject", owner: "StoredObject", temp_dir: Path | None
    ) -> None:
        super().__init__(location, owner, temp_dir)
        self._copy = _TemporaryCopy(temp_dir)

    def write(self, data: bytes) -> None:
        self._copy.write(data)

    def close(self) -> None:
        self._copy.close()

    def redirect(self, location: Location) -> None:
        self.close()
        self.location = cast("StoredObject", location)

    def draft(self) -> Location:
        self.close()
        return LocalFile(str(self._copy.path))

    def changes_nothing(self) -> bool:
        self.prepare()
        draft, backup = self.draft(), LocalFile(str(self._backup.path))
        return self._old_headers == self._headers() and draft.has_the_bytes_of(backup)

    def apply(self) -> None:
        self._is_begun = True
        self.location.put(self._copy.path, self._headers())

    def clean_up(self) -> None:
        super().clean_up()
        self._copy.remove()

    def _headers(self) -> Headers:
        """Return the new object's headers. An old Content-Encoding would be false of its bytes."""
        with self._copy.path.open("rb") as file:
            kind = _content_type(self.location.name, file.read(8))
        old = self._old_headers
        return Headers(kind, cache_control=old.cache_control if old else None)


class Deletion(_Undoable):
    def apply(self) -> None:
        self._is_begun = True
        self.location.delete()


# Compression is a Content-Type and never a Content-Encoding, since engines unpack it themselves.
_BY_START = {GZIP_MAGIC: "application/gzip", ZSTD_MAGIC: "application/zstd"}
_BY_SUFFIX = {
    ".atom": "application/atom+xml",
    ".csv": "text/csv; charset=utf-8",
    ".htm": "text/html; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".json": "application/json",
    ".jsonl": "application/x-ndjson",
    ".ndjson": "application/x-ndjson",
    ".parquet": "application/vnd.apache.parquet",
    ".rss": "application/rss+xml",
    ".tsv": "text/tab-separated-values; charset=utf-8",
    ".txt": "text/plain; charset=utf-8",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".xml": "application/xml",
}


def _content_type(name: str, start: bytes) -> str:
    """Return the type that a file is served as. Python's own table depends on the machine."""
    packed = next((kind for magic, kind in _BY_START.items() if start.startswith(magic)), None)
    otherwise = "application/xml" if start.startswith(b"<?xml") else "application/octet-stream"
    return packed or _BY_SUFFIX.get(posixpath.splitext(name)[1].lower(), otherwise)
