"""The store of local files. `staging` changes them, and `locking` keeps runs apart."""

import os
import re
from collections.abc import Generator, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Self

from convert.errors import InputError
from convert.storage.chunks import read_pieces
from convert.storage.local.locking import locked, new_hidden_path, real_path
from convert.storage.local.staging import Removal, StagedFile
from convert.storage.location import Change, Location, Staged
from convert.storage.targets import writing_to

_MOST_LINKS = 40


class LocalFile(Location):
    @property
    def name(self) -> str:
        return os.path.basename(self.text)

    @property
    def folder(self) -> Self:
        return type(self)(os.path.dirname(self.text))

    def __truediv__(self, name: str) -> Self:
        return type(self)(str(Path(self.text, name)))

    def public(self) -> Path:
        return Path(self.text)

    def key(self) -> str:
        return os.path.normcase(os.path.realpath(self.text))

    def identity(self) -> Hashable | None:
        try:
            # Some file systems give every file the number 0.
            return inode(self.text) or self.key()
        except (OSError, ValueError):
            return None

    def target(self) -> Self:
        if not os.path.islink(self.text):
            return self
        path = os.path.realpath(self.text)
        return type(self)(path if os.path.isabs(self.text) else os.path.relpath(path))

    def file_below(self, name: str) -> Self | None:
        # On Windows, merely asking about \\host\share would connect to it and sign in.
        if re.search(r"[\\\0]|^(?:/|.:)", name):
            return None
        found = type(self)(os.path.normpath(os.path.join(self.text, name)))
        is_inside = found.is_file() and found.key().startswith(os.path.join(self.key(), ""))
        return found if is_inside else None

    def name_below(self, folder: Location) -> str | None:
        # The same folder may have been named once through a symbolic link, and once without.
        for resolved in (os.path.abspath, os.path.realpath):
            path, top = Path(resolved(self.folder.text), self.name), resolved(folder.text)
            if isinstance(folder, LocalFile) and path.is_relative_to(top):
                return path.relative_to(top).as_posix()
        return None

    def is_file(self) -> bool:
        return os.path.isfile(self.text)

    def is_folder(self) -> bool:
        return os.path.isdir(self.text) or not self.name

    def is_descriptor(self) -> bool:
        """Return whether the name stands for a file that this process has open."""
        path = self.text
        for _ in range(_MOST_LINKS):  # `realpath` would go on to the file that is open.
            path = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
            if path.startswith(("/dev/std", "/dev/fd/", "/proc/")):
                return True
            if not os.path.islink(path):
                break
            path = os.path.join(os.path.dirname(path), os.readlink(path))
        return False

    def is_device(self) -> bool:
        is_special = os.path.exists(self.text) and not (self.is_file() or self.is_folder())
        return self.is_descriptor() or is_special

    def size(self) -> int:
        return os.path.getsize(self.text) if self.is_file() else 0

    def can_be_read_twice(self) -> bool:
        return self.is_file() and not self.is_device()

    def open_seekable(self) -> IO[bytes] | None:
        return open(self.text, "rb") if self.can_be_read_twice() else None

    def pieces(self) -> Generator[bytes]:
        if os.path.isdir(self.text):
            raise InputError("is a folder; name its files, or pass --out-dir")
        try:
            with open(self.text, "rb", buffering=0) as file:
                yield from read_pieces(file)
        except OSError as error:
            hint = "; a site needs its https://" if self.text.startswith("www.") else ""
            raise InputError(f"{error.strerror}{hint}") from None

    def walk(self, without: Location) -> Iterator[str]:
        for folder, folders, files in os.walk(self.text, onerror=_refuse_folder):
            folders[:] = sorted(
                name
                for name in folders
                if not name.startswith(".")
                and LocalFile(os.path.join(folder, name)).key() != without.key()
            )
            # A linked folder is not walked. Listed as a file it fails, and so is not lost unseen.
            links = [name for name in folders if Path(folder, name).is_symlink()]
            for name in sorted(name for name in files + links if not name.startswith(".")):
                yield Path(folder, name).relative_to(self.text).as_posix()

    def names(self) -> list[str]:
        with os.scandir(self.text or os.curdir) as found:
            return sorted(each.name for each in found if each.is_file() and each.name[0] != ".")

    def own_name(self) -> str:
        return os.path.basename(os.path.abspath(self.text))

    def folders_above(self) -> Iterator[Self]:
        for folder in Path(os.path.abspath(self.text)).parents:
            yield type(self)(str(folder) if os.path.isabs(self.text) else os.path.relpath(folder))

    def locked(self) -> AbstractContextManager[None]:
        return locked(Path(self.text))

    @contextmanager
    def scratch(self) -> Iterator[Self]:
        """Make a hidden folder. It has its own lock, so a later run removes it if this one dies."""
        import shutil

        parent = Path(self.text)
        with locked(owner := parent / "batch"):
            folder = new_hidden_path(real_path(parent), owner)
            try:
                with writing_to(parent):
                    folder.mkdir()
                yield type(self)(str(folder))
            finally:
                shutil.rmtree(folder, ignore_errors=True)

    def stage(self, owner: Self, temp_dir: Path | None) -> Staged:
        return StagedFile(self, Path(owner.text))

    def removal(self, owner: Self, temp_dir: Path | None) -> Change:
        return Removal(self, Path(owner.text))


def inode(file: str | int) -> tuple[int, int] | None:
    status = os.stat(file)
    return (status.st_dev, status.st_ino) if status.st_ino else None


def _refuse_folder(error: OSError) -> None:
    raise InputError(error.strerror or str(error), source=error.filename)
