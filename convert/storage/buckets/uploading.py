"""Objects change one by one. What they replace is downloaded, so that it can be put back."""

import os
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from convert.errors import ConvertError
from convert.storage.buckets.content_types import content_type
from convert.storage.local import LocalFile
from convert.storage.location import Change, Location, Staged
from convert.storage.spill import TEMP_DIR_NAME
from convert.storage.targets import writing_to
from convert.values.text import printable

if TYPE_CHECKING:
    from convert.storage.buckets import StoredObject


class _Copy:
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
        with suppress(OSError):
            self.path.unlink()


class _Undoable(Change):
    location: "StoredObject"

    def __init__(self, location: "StoredObject", temp_dir: Path | None) -> None:
        self.location = location
        self._backup = _Copy(temp_dir)
        self._old_type: str | None = None  # Set if there is a backup.
        self._is_begun = False

    def prepare(self) -> None:
        if self._old_type is None and self.location.is_file():
            for piece in self.location.pieces():
                self._backup.write(piece)
            self._backup.close()
            self._old_type = self.location.content_type or content_type(self.location.name, b"")

    def undo(self) -> None:
        try:
            if self._is_begun and self._old_type:
                if not LocalFile(str(self._backup.path)).has_the_bytes_of(self.location):
                    self.location.put(self._backup.path, self._old_type)
            elif self._is_begun and self.location.is_file():
                self.location.delete()
        except ConvertError:
            import logging

            message = "%s: may have changed, and could not be put back; run again"
            logging.getLogger("convert").warning(message, printable(str(self.location)))

    def clean_up(self) -> None:
        self._backup.remove()


class Upload(_Undoable, Staged):
    def __init__(self, location: "StoredObject", temp_dir: Path | None) -> None:
        super().__init__(location, temp_dir)
        self._copy = _Copy(temp_dir)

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
        return self._old_type == self._content_type() and draft.has_the_bytes_of(backup)

    def apply(self) -> None:
        self._is_begun = True
        self.location.put(self._copy.path, self._content_type())

    def clean_up(self) -> None:
        super().clean_up()
        self._copy.remove()

    def _content_type(self) -> str:
        with self._copy.path.open("rb") as file:
            return content_type(self.location.name, file.read(8))


class Deletion(_Undoable):
    def apply(self) -> None:
        self._is_begun = True
        self.location.delete()
