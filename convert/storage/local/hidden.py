"""The names of the hidden files that a run keeps beside its output."""

import os
import re
from pathlib import Path

_TOKEN_BYTES = 6


def real(path: Path) -> Path:
    """Writing through a link must not replace it."""
    return Path(os.path.realpath(path))


def lock_of(owner: Path) -> Path:
    return real(owner).with_name(_prefix(owner) + "lock")


def new_in(folder: Path, owner: Path) -> Path:
    return folder / f"{_prefix(owner)}{os.urandom(_TOKEN_BYTES).hex()}.tmp"


def all_of(owner: Path) -> list[Path]:
    """What `new_in` has given. Shards lie beside a link, and not beside what it points to."""
    is_ours = re.compile(rf"{re.escape(_prefix(owner))}[0-9a-f]{{{2 * _TOKEN_BYTES}}}\.tmp")
    folders = {real(owner).parent, real(owner.parent)}
    return [path for folder in folders for path in folder.iterdir() if is_ours.fullmatch(path.name)]


def _prefix(owner: Path) -> str:
    # Cut, so that the longest name that a system takes still leaves room.
    return f".{real(owner).name[:50]}."
