"""The hidden files that a run keeps beside its output: a lock, and temporary files.

Runs on one output take turns through the lock file, which exists only during a run. The system
releases a lock when its holder dies, so a lock file that we can lock but did not create was left by
a killed run, and that run's temporary files can be removed.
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
    """Resolve symbolic links, since writing through a link must not replace the link."""
    return Path(os.path.realpath(path))


def new_hidden_path(folder: Path, owner: Path) -> Path:
    return folder / f"{_prefix(owner)}{os.urandom(_TOKEN_BYTES).hex()}.tmp"


def remove_quietly(path: Path | None) -> None:
    if path:
        with suppress(OSError):
            path.unlink()


def _prefix(owner: Path) -> str:
    # The name is cut, so that the hidden name stays within the system's limit.
    return f".{real_path(owner).name[:50]}."


_POLL_SECONDS = 0.05
_MAX_MISSES = 100
_BUSY = (errno.EACCES, errno.EAGAIN)
# A thread that waited for itself, as behind a stream that it has not closed, would wait for ever.
_locks_held: set[tuple[int, int, Path]] = set()


@contextmanager
def locked(owner: Path) -> Iterator[None]:
    """Hold the lock on the output `owner`, after waiting for any other run that holds it."""
    lock = real_path(owner).with_name(_prefix(owner) + "lock")
    if (holder := (os.getpid(), get_ident(), lock)) in _locks_held:
        yield
        return
    with ExitStack() as folders, _tidy_after_signal(lock, owner), ExitStack() as stack:
        with writing_to(owner):
            _acquire(lock, owner, stack, folders)
        _locks_held.add(holder)
        stack.callback(_locks_held.remove, holder)
        yield


@contextmanager
def _tidy_after_signal(lock: Path, owner: Path) -> Iterator[None]:
    """Clean up after a signal, which may come just as a hidden file is made or removed."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        with suppress(OSError):
            descriptor, _ = _open_lock(lock)
            is_locked = _try_lock(descriptor)
            if is_locked is False or not _is_still_there(lock, descriptor):
                os.close(descriptor)
            else:
                if is_locked:
                    _remove_leftovers(owner)
                _release(lock, descriptor)
        raise


def _acquire(lock: Path, owner: Path, stack: ExitStack, folders: ExitStack) -> None:
    has_waited = False
    misses = 0
    while True:
        with ExitStack() as attempt:
            try:
                for folder in reversed(lock.parents):
                    if not folder.exists():
                        folder.mkdir(exist_ok=True)
                        folders.callback(_remove_if_empty, folder)
                descriptor, is_new = _open_lock(lock)
            except FileNotFoundError:  # The run before us took the file or its folder away.
                misses += 1
                if misses > _MAX_MISSES:
                    raise
                continue
            attempt.callback(os.close, descriptor)
            while (is_locked := _try_lock(descriptor)) is False:
                if not has_waited:
                    _say_waiting(owner)
                has_waited = True
                time.sleep(_POLL_SECONDS)
            if _is_still_there(lock, descriptor):
                attempt.pop_all()
                stack.callback(_release, lock, descriptor)
                if is_locked and not is_new:
                    _remove_leftovers(owner)
                return


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _open_lock(lock: Path) -> tuple[int, bool]:
    """Open the lock file, and return its descriptor and whether we created it."""
    try:
        return os.open(lock, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666), True
    except FileExistsError:  # It may be another user's.
        return os.open(lock, os.O_RDWR if os.access(lock, os.W_OK) else os.O_RDONLY), False


def _try_lock(descriptor: int) -> bool | None:
    """Return whether we now hold the lock, or None if the file system has no locks."""
    try:
        try:
            import fcntl
        except ImportError:
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)  # type: ignore[attr-defined]
        else:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return False if error.errno in _BUSY else None
    return True


def _is_still_there(lock: Path, descriptor: int) -> bool:
    try:
        return os.path.samestat(os.stat(lock), os.fstat(descriptor))
    except FileNotFoundError:
        return False


def _release(lock: Path, descriptor: int) -> None:
    """Remove the lock file and then unlock it, so that the next run cannot lock a removed file.

    Windows refuses to remove an open file. There it is removed after closing, which is safe because
    the removal fails if the next run has opened it.
    """
    try:
        with suppress(OSError):
            lock.unlink()
            return
    finally:
        os.close(descriptor)
    remove_quietly(lock)


def _say_waiting(owner: Path) -> None:
    # This uses logging because the user must see it now, even from a batch's worker.
    import logging

    message = "%s: waiting for another run that writes it"
    logging.getLogger("convert").warning(message, printable(str(owner)))


def _remove_leftovers(owner: Path) -> None:
    """Remove an output's temporary files. Shards may lie beside a link or its target."""
    import shutil

    is_ours = re.compile(rf"{re.escape(_prefix(owner))}[0-9a-f]{{{2 * _TOKEN_BYTES}}}\.tmp")
    folders = {real_path(owner).parent, real_path(owner.parent)}
    paths = [path for each in folders for path in each.iterdir() if is_ours.fullmatch(path.name)]
    for path in paths:
        with suppress(OSError):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
