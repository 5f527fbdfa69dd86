"""Runs on one output take turns, by a hidden file that is there only while one of them is.

The system releases the lock when its holder dies. So a file that we could lock, and did not make,
tells of a killed run.
"""

import errno
import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import get_ident

from convert.storage.targets import writing_to
from convert.values.text import printable

_TOKEN_BYTES = 6


def real_path(path: Path) -> Path:
    """Writing through a link must not replace it."""
    return Path(os.path.realpath(path))


def _lock_path(owner: Path) -> Path:
    return real_path(owner).with_name(_prefix(owner) + "lock")


def new_hidden_path(folder: Path, owner: Path) -> Path:
    return folder / f"{_prefix(owner)}{os.urandom(_TOKEN_BYTES).hex()}.tmp"


def _hidden_paths(owner: Path) -> list[Path]:
    """List the hidden files. Shards lie beside a link, and not beside what it points to."""
    is_ours = re.compile(rf"{re.escape(_prefix(owner))}[0-9a-f]{{{2 * _TOKEN_BYTES}}}\.tmp")
    folders = {real_path(owner).parent, real_path(owner.parent)}
    return [path for folder in folders for path in folder.iterdir() if is_ours.fullmatch(path.name)]


def _prefix(owner: Path) -> str:
    # Cut, so that the longest name that a system takes still leaves room.
    return f".{real_path(owner).name[:50]}."


_POLL_SECONDS = 0.05
_MOST_MISSES = 100
_BUSY = (errno.EACCES, errno.EAGAIN)
# A thread that waited for itself, as behind a stream that it has not closed, would wait for ever.
_held: set[tuple[int, int, Path]] = set()


@contextmanager
def locked(owner: Path) -> Iterator[None]:
    lock = _lock_path(owner)
    if (holder := (os.getpid(), get_ident(), lock)) in _held:
        yield
        return
    with ExitStack() as folders, _tidy_after_signal(lock, owner), ExitStack() as stack:
        with writing_to(owner):
            _acquire(lock, owner, stack, folders)
        _held.add(holder)
        stack.callback(_held.remove, holder)
        yield


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder, under a lock of its own so that it is swept if the run is killed."""
    import shutil

    with locked(owner := parent / "batch"):
        folder = new_hidden_path(real_path(parent), owner)
        try:
            with writing_to(parent):
                folder.mkdir()
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _tidy_after_signal(lock: Path, owner: Path) -> Iterator[None]:
    """It may come before we know of a hidden file, or while we are removing them."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        with suppress(OSError):
            descriptor, _ = _open(lock)
            if (is_locked := _try(descriptor)) is False or not _is_still_there(lock, descriptor):
                os.close(descriptor)
            else:
                if is_locked:
                    _sweep(owner)
                _release(lock, descriptor)
        raise


def _acquire(lock: Path, owner: Path, stack: ExitStack, folders: ExitStack) -> None:
    has_waited, misses = False, 0
    while True:
        with ExitStack() as attempt:
            try:
                _make_folders(lock.parent, folders)
                descriptor, is_new = _open(lock)
            except FileNotFoundError:  # The run before us took the file or its folder away.
                if (misses := misses + 1) > _MOST_MISSES:
                    raise
                continue
            attempt.callback(os.close, descriptor)
            while (is_locked := _try(descriptor)) is False:
                if not has_waited:
                    _say_waiting(owner)
                has_waited = True
                time.sleep(_POLL_SECONDS)
            if _is_still_there(lock, descriptor):
                attempt.pop_all()
                stack.callback(_release, lock, descriptor)
                if is_locked and not is_new:
                    _sweep(owner)
                return


def _make_folders(folder: Path, stack: ExitStack) -> None:
    for each in (*reversed(folder.parents), folder):
        if not each.exists():
            each.mkdir(exist_ok=True)
            stack.callback(_remove_if_empty, each)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _open(lock: Path) -> tuple[int, bool]:
    try:
        return os.open(lock, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666), True
    except FileExistsError:  # It may be another user's.
        return os.open(lock, os.O_RDWR if os.access(lock, os.W_OK) else os.O_RDONLY), False


def _try(descriptor: int) -> bool | None:
    """Whether we now hold the lock; None where the file system has no locks."""
    try:
        _lock_or_raise(descriptor)
    except OSError as error:
        return False if error.errno in _BUSY else None
    return True


def _lock_or_raise(descriptor: int) -> None:
    try:
        import fcntl
    except ImportError:
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)  # type: ignore[attr-defined]
    else:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _is_still_there(lock: Path, descriptor: int) -> bool:
    try:
        return os.path.samestat(os.stat(lock), os.fstat(descriptor))
    except FileNotFoundError:
        return False


def _release(lock: Path, descriptor: int) -> None:
    """The name goes while we hold the lock, or else the next run might lock a file without one.

    Windows refuses that. There it may go afterwards, since it cannot once the next run has it open.
    """
    try:
        with suppress(OSError):
            lock.unlink()
            return
    finally:
        os.close(descriptor)
    with suppress(OSError):
        lock.unlink()


def _sweep(owner: Path) -> None:
    import shutil

    for path in _hidden_paths(owner):
        with suppress(OSError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def _say_waiting(owner: Path) -> None:
    # Through logging, because it must be heard now, also from a worker of a batch.
    import logging

    logging.getLogger("convert").warning(
        "%s: waiting for another run that writes it", printable(str(owner))
    )
