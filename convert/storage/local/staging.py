"""Changes local files by renaming, and keeps what was replaced so that it can be restored."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import IO

from convert.storage.local.locking import new_hidden_path, real_path, remove_quietly
from convert.storage.location import Change, Location, Staged
from convert.storage.targets import writing_to


class StagedFile(Staged):
    """A hidden file that will replace its destination. The first write creates it."""

    def __init__(self, location: Location, owner: Path) -> None:
        self.location = location
        self._owner = owner
        self._hidden = new_hidden_path(self._real.parent, owner)
        self._backup: Path | None = None
        self._file: IO[bytes] | None = None
        self._is_applied = False

    @property
    def _real(self) -> Path:
        return real_path(Path(self.location.text))

    def write(self, data: bytes) -> None:
        with writing_to(self.location):
            if self._file is None:
                self._file = open(self._hidden, "xb")  # noqa: SIM115
                self._take_permissions()
            self._file.write(data)

    def close(self) -> None:
        if self._file is None:
            self.write(b"")
        if self._file and not self._file.closed:
            with writing_to(self.location), self._file:
                self._file.flush()
                os.fsync(self._file.fileno())

    def redirect(self, location: Location) -> None:
        self.close()
        self.location = location
        with writing_to(location):
            if self._hidden.parent != self._real.parent:  # Perhaps on another file system.
                self._copy_to(new_hidden_path(self._real.parent, self._owner))
            self._take_permissions()

    def draft(self) -> Location:
        self.close()
        return type(self.location)(str(self._hidden))

    def apply(self) -> None:
        with writing_to(self.location):
            if self._real.exists():
                self._backup = new_hidden_path(self._real.parent, self._owner)
                try:
                    os.link(self._real, self._backup)
                except OSError:  # Some file systems have no hard links.
                    import shutil

                    shutil.copy2(self._real, self._backup)
            self._is_applied = True
            os.replace(self._hidden, self._real)

    def undo(self) -> None:
        if self._is_applied and not self._hidden.exists():
            with suppress(OSError):
                if self._backup:
                    os.replace(self._backup, self._real)
                else:
                    self._real.unlink()

    def clean_up(self) -> None:
        if self._file:
            with suppress(OSError):
                self._file.close()
        remove_quietly(self._hidden)
        remove_quietly(self._backup)

    def _copy_to(self, path: Path) -> None:
        import shutil

        old, self._hidden, self._file = self._hidden, path, None
        try:
            with old.open("rb") as file:
                shutil.copyfileobj(file, self)
            self.close()
        finally:
            remove_quietly(old)

    def _take_permissions(self) -> None:
        """Copy the mode and owner of the old file or, for a new shard, of its output."""
        path = self._real
        if path.is_dir():
            raise IsADirectoryError("is a folder")
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError("is read-only")
        if model := next((each for each in (path, self._owner) if each.is_file()), None):
            wanted = model.stat()
            # Only root may give a file away, and Windows has no owners of this kind.
            for user, group in ((-1, wanted.st_gid), (wanted.st_uid, -1)):
                with suppress(OSError, AttributeError):
                    os.chown(self._hidden, user, group)
            if self._hidden.stat().st_mode != wanted.st_mode:
                self._hidden.chmod(stat.S_IMODE(wanted.st_mode))


class Removal(Change):
    def __init__(self, location: Location, owner: Path) -> None:
        self.location = location
        self._path = Path(location.text)
        self._backup = new_hidden_path(self._path.parent, owner)

    def apply(self) -> None:
        with writing_to(self.location):
            os.replace(self._path, self._backup)

    def undo(self) -> None:
        with suppress(OSError):
            os.replace(self._backup, self._path)

    def clean_up(self) -> None:
        remove_quietly(self._backup)
