"""The inputs that a command line names."""

import os
import sys
from io import BufferedReader
from typing import cast

import click

from convert.cli.options import PATH
from convert.errors import UsageError

INPUTS = [click.Argument(["inputs"], nargs=-1, type=PATH, metavar="[INPUT]...")]
# The shells of Windows pass a pattern on as it was typed.
EXPANDS_PATTERNS = os.name == "nt"


def named_or_stdin(inputs: tuple[str, ...]) -> list[str]:
    if not inputs and sys.stdin.isatty():
        raise UsageError("name an input, or pipe one in; see --help")
    return [name for given in inputs or "-" for name in _expanded(given)]


def has_piped_input() -> bool:
    """Return whether standard input has data. A terminal is never waited on, but a pipe is."""
    if not sys.stdin or sys.stdin.isatty():
        return False
    return bool(cast("BufferedReader", sys.stdin.buffer).peek(1))


def _expanded(given: str) -> list[str]:
    """Only inputs, since an option's value may be a pattern of another kind."""
    if not EXPANDS_PATTERNS or "://" in given or os.path.exists(given):
        return [given]
    from glob import glob

    return sorted(glob(os.path.expanduser(given), recursive=True)) or [given]
