"""Output files appear whole and together, or not at all."""

import codecs
import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import IO, Any, Self

from convert.errors import OutputError
from convert.options import Output
from convert.values.text import without_surrogates


@contextmanager
def writing_to(name: object) -> Iterator[None]:
    """Name the file in a failed write. A closed pipe is no failure of ours, and passes."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        source = without_surrogates(str(name))
        raise OutputError(error.strerror or str(error), source=source) from None


def file_path(output: Output | None) -> Path | None:
    """The path of an output that can be staged. Pipes, devices and open files cannot."""
    if output == "-" or not isinstance(output, str | os.PathLike):
        return None
    if os.path.isdir(output) or os.fspath(output).endswith(os.sep):
        raise OutputError("is a folder; name a file, or pass --out-dir", source=str(output))
    descriptor = os.path.abspath(output).startswith(("/dev/std", "/dev/fd/", "/proc/"))
    special = os.path.exists(output) and not os.path.isfile(output)
    return None if descriptor or special else Path(output)


class Target:
    """An open output. Writes go through at once, so that the next program sees them."""

    def __init__(self, name: object, file: IO[Any], *, ours: bool) -> None:
        self.name = name
        self._file = file
        self._ours = ours
        is_text = isinstance(file, io.TextIOBase)
        self._decoder = codecs.getincrementaldecoder("utf-8")() if is_text else None

    def write(self, data: bytes) -> None:
        with writing_to(self.name):
            try:
                rest = self._decoder.decode(data) if self._decoder else data
                # An unbuffered file, as stdout is under `python -u`, may take only a part.
                while rest and (count := self._file.write(rest)) != len(rest):
                    if count is None and not isinstance(self._file, io.RawIOBase):
                        break
                    rest = rest[count or 0 :]
            except UnicodeError:
                raise OSError("open the output in binary mode") from None
            self._file.flush()

    def close(self) -> None:
        if self._ours:
            with writing_to(self.name):
                self._file.close()


class StagedFile(Target):
    """A hidden file that becomes `path`, which may still change, when all is published."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.hidden = _hidden_beside(path)

    def open(self) -> None:
        super().__init__(self.path, open(self.hidden, "xb"), ours=True)  # noqa: SIM115
        self._as_new = self.hidden.stat()
        self._take_permissions()

    def close(self) -> None:
        if not self._file.closed:
            with writing_to(self.path):
                os.fsync(self._file.fileno())
        super().close()

    def discard(self) -> None:
        with suppress(OSError, AttributeError):
            self._file.close()
        with suppress(OSError):
            self.hidden.unlink()

    def move(self, path: Path) -> None:
        """Become `path` instead."""
        hidden = _hidden_beside(path)
        with writing_to(path):
            _move(self.hidden, hidden)
            self.name, self.path, self.hidden = path, path, hidden
            self._take_permissions()

    def _take_permissions(self) -> None:
        """A plain write would keep the mode and the owner of an existing file."""
        if self.path.is_dir():
            raise IsADirectoryError("is a folder")
        if self.path.exists() and not os.access(self.path, os.W_OK):
            raise PermissionError("is read-only")
        wanted = self.path.stat() if self.path.exists() else self._as_new
        with suppress(OSError, AttributeError):  # Only root may give a file away.
            os.chown(self.hidden, wanted.st_uid, wanted.st_gid)
        if self.hidden.stat().st_mode != wanted.st_mode:
            self.hidden.chmod(stat.S_IMODE(wanted.st_mode))


def _hidden_beside(path: Path) -> Path:
    # Beside what a link points to: writing through a link must not replace it.
    real = Path(os.path.realpath(path))
    return real.with_name(f".{real.name[:50]}.{os.urandom(6).hex()}.tmp")


def _move(old: Path, new: Path) -> None:
    import shutil

    shutil.move(old, new)


class Publication:
    """Stages files and, if its block ends well, renames them in the order they were staged."""

    def __init__(self) -> None:
        self._staged: list[StagedFile] = []
        self._direct: list[Target] = []
        self._new_folders: list[Path] = []

    def open(self, output: Output | None) -> Target:
        """Stage `output` if it is a file; else write to it directly."""
        if path := file_path(output):
            return self.stage(path)
        if output is None or output == "-":
            sys.stdout.flush()
            target = Target("<stdout>", getattr(sys.stdout, "buffer", sys.stdout), ours=False)
        elif isinstance(output, str | os.PathLike):
            with writing_to(output):
                target = Target(output, open(output, "ab"), ours=True)  # noqa: SIM115
        else:
            target = Target(getattr(output, "name", "<stream>"), output, ours=False)
        self._direct.append(target)
        return target

    def stage(self, path: Path) -> StagedFile:
        staged = StagedFile(path)
        self._staged.append(staged)  # First, so that an interruption cannot leave it behind.
        with writing_to(path):
            for folder in reversed(staged.hidden.parents):
                if not folder.exists():
                    self._new_folders.append(folder)
                    folder.mkdir(exist_ok=True)
            staged.open()
        return staged

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        try:
            if error is None:
                for target in (*self._direct, *self._staged):
                    target.close()
                self._rename_all()
        finally:
            for target in self._direct:
                with suppress(OutputError, BrokenPipeError):
                    target.close()
            for staged in self._staged:
                staged.discard()
            for folder in reversed(self._new_folders):
                with suppress(OSError):  # Not empty: something was published there.
                    folder.rmdir()

    def _rename_all(self) -> None:
        """Keep what is replaced until the end, so that a failure half way can be undone."""
        backups: dict[Path, Path | None] = {}
        try:
            for staged in self._staged:
                real = Path(os.path.realpath(staged.path))
                with writing_to(staged.path):
                    backups[real] = backup = _hidden_beside(real) if real.exists() else None
                    if backup:
                        _link_or_copy(real, backup)
                    os.replace(staged.hidden, real)
        except BaseException:
            for staged, (real, backup) in reversed(
                list(zip(self._staged, backups.items(), strict=False))
            ):
                if not staged.hidden.exists():
                    with suppress(OSError):
                        os.replace(backup, real) if backup else real.unlink()
            raise
        finally:
            for backup in filter(None, backups.values()):
                with suppress(OSError):
                    backup.unlink()


def _link_or_copy(path: Path, backup: Path) -> None:
    try:
        os.link(path, backup)
    except OSError:
        import shutil

        shutil.copy2(path, backup)
