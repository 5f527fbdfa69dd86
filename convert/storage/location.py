"""The interface of a store, such as the local disk or a bucket.

A `Location` can be read and listed. It is written through `Change` objects, which a `Publication`
applies together or undoes.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Generator, Hashable, Iterator
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import IO, Self

from convert.errors import InputError
from convert.storage.chunks import are_equal


class Change(ABC):
    """One step of a publication. Nothing visible changes before `apply`."""

    location: "Location"

    def prepare(self) -> None:  # noqa: B027
        """Save what `undo` will need, while nothing has changed yet."""

    @abstractmethod
    def apply(self) -> None: ...

    @abstractmethod
    def undo(self) -> None:
        """Bring back what was there, also after an `apply` that was cut short."""

    @abstractmethod
    def clean_up(self) -> None:
        """Remove what was kept for `apply` and `undo`. It does not fail."""


class Staged(Change):
    """A new file that is written out of sight, and that `apply` puts in place."""

    @abstractmethod
    def write(self, data: bytes) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def redirect(self, location: "Location") -> None:
        """Close the file, and make `location` its destination instead."""

    @abstractmethod
    def draft(self) -> "Location":
        """Close the file, and return where its bytes can be read before it is published."""

    def changes_nothing(self) -> bool:
        return self.draft().has_the_bytes_of(self.location)


class Location(ABC):
    """A file or a folder, which need not exist, by the name that the user gave it."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text

    @property
    def name(self) -> str:
        return self.text.rpartition("/")[2]

    @property
    def folder(self) -> Self:
        return type(self)(self.text.rpartition("/")[0])

    def __truediv__(self, name: str) -> Self:
        return type(self)(f"{self.text.rstrip('/')}/{name}")

    def public(self) -> Path | str:
        """Return the location in the form that the API gives to its callers."""
        return self.text

    def key(self) -> str:
        """Return a string that is the same for every spelling of this location."""
        return self.text

    def identity(self) -> Hashable | None:
        """Return a value that all names of one file share, or None if there is no such file."""
        return self.key() if self.is_file() else None

    def target(self) -> Self:
        """Return the file that a symbolic link leads to, or else this location itself."""
        return self

    def file_below(self, name: str) -> Self | None:
        """Return the file at an untrusted relative `name`, if it lies inside this folder."""
        found = self / name
        return found if ".." not in name.split("/") and found.is_file() else None

    def name_below(self, folder: "Location") -> str | None:
        """Return this file's relative name inside a folder, or None if it does not lie there."""
        name = self.key().removeprefix(folder.key() + "/")
        return None if re.search(r"^/|//|\\|^.:|(?:^|/)\.\./", name) else name

    def can_be_read_twice(self) -> bool:
        return self.is_file()

    def has_the_bytes_of(self, other: "Location") -> bool:
        if not other.is_file() or self.size() != other.size():
            return False
        try:
            with closing(self.pieces()) as ours, closing(other.pieces()) as theirs:
                return are_equal(ours, theirs)
        except InputError:  # A file that cannot be read may still be replaced.
            return False

    def names(self) -> list[str]:
        """Return the names of the visible files that lie directly in this folder."""
        return [name for name in self.walk(without=self) if "/" not in name]

    def own_name(self) -> str:
        """Return the name of a folder, also where the user wrote it as "." or ".."."""
        return self.name

    def folders_above(self) -> Iterator[Self]:
        """Yield the folders that hold this one, the nearest first."""
        folder = self
        while "/" in folder.text.partition("://")[2]:
            folder = folder.folder
            yield folder

    def open_seekable(self) -> IO[bytes] | None:
        """Open the file for random access, or return None if it can only be read in order."""
        return None

    @abstractmethod
    def is_file(self) -> bool: ...

    @abstractmethod
    def is_folder(self) -> bool: ...

    @abstractmethod
    def size(self) -> int:
        """Return the size in bytes, or zero if it is unknown."""

    @abstractmethod
    def pieces(self) -> Generator[bytes]: ...

    @abstractmethod
    def walk(self, without: "Location") -> Iterator[str]:
        """Yield the relative names of the visible files below this folder, in a fixed order."""

    @abstractmethod
    def locked(self) -> AbstractContextManager[None]:
        """Wait for other runs that publish here, and clear away what a killed one left."""

    @abstractmethod
    def scratch(self) -> AbstractContextManager[Self]:
        """Make a temporary hidden folder in this one, which remote workers can reach too."""

    @abstractmethod
    def stage(self, owner: Self, temp_dir: Path | None) -> Staged:
        """Begin this file. `owner` is the locked location that it belongs to, or itself."""

    @abstractmethod
    def removal(self, owner: Self, temp_dir: Path | None) -> Change: ...
