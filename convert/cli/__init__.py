"""The command line. It is a thin layer over the API, and the only code that prints.

This is the path of `sitemap-convert pages.xml --dedupe -o public/sitemap.xml`:

1. `main` picks a module in `cli/commands/`. With no command name, that is `convert.py`.
2. `jobs/run.py` parses the options into a `Conversion`, and `cli/reporting.py` starts the run. Each
   later step gets its `Context` (`context.py`), and tells its problems to a `Reporter`.
3. `reading/` opens each input through `storage/`, and follows indexes. A reader in `formats/` finds
   the records, and `model/` checks their values and turns them into batches of entries.
4. `stages/` filters, rewrites, dedupes and sorts the batches. Steps 3 and 4 only build a lazy
   `EntryStream` (`stages/stream.py`), so nothing is read until the next step asks.
5. `writing/output.py` pulls the batches through an encoder from `formats/` into temporary files.
   `writing/guards.py` then refuses an outcome that would lose what is published already.
6. `cli/reporting.py` commits the `Publication` (`storage/publishing.py`), which puts all the new
   files in place or none of them. The command prints its closing line and returns the exit code.
"""

import os
import sys
from contextlib import suppress
from typing import NoReturn

import click

from convert.cli.command import PROGRAM
from convert.cli.commands import HINTS, MODULES, command_named
from convert.cli.outcome import FAILED, PIPE_CLOSED, WRONG_USAGE
from convert.cli.reporting import say
from convert.errors import UsageError, as_failure
from convert.jobs import tune_interpreter
from convert.jobs.signals import Stopped, ignore_signals, stop_on_signals


def main() -> NoReturn:
    """Set up the process, run the command in `sys.argv`, and exit."""
    stop_on_signals()
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # It was closed. Reading gets nothing, and writing fails.
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDONLY), mode))
    tune_interpreter()
    try:
        sys.exit(_exit_code(sys.argv[1:]))
    except Stopped:
        ignore_signals()
        raise


def _exit_code(arguments: list[str]) -> int:
    """Run a command line and return its exit code. An error is printed as one line."""
    # While completing, the shell passes the command line in a variable.
    words = arguments or os.environ.get("COMP_WORDS", "").split()[1:]
    name = words[0] if words and words[0] in MODULES else ""
    command = command_named(name)
    if not arguments and "_SITEMAP_CONVERT_COMPLETE" in os.environ:
        command.main(prog_name=PROGRAM)
    title = f"{PROGRAM} {name}".strip()
    try:
        if words and words[0] in HINTS and not os.path.exists(words[0]):
            how = f"{PROGRAM} {HINTS[words[0]]}"
            raise UsageError(f"there is no command {words[0]}; that job is done as in `{how}`")
        rest = arguments[1:] if name else arguments
        with command.make_context(title, rest) as context:
            return int(command.invoke(context))
    except click.exceptions.Exit as done:
        return done.exit_code
    except (click.UsageError, UsageError) as error:
        reason = error.message if isinstance(error, UsageError) else error.format_message()
        say(f"{title}: usage: {reason}")
        return WRONG_USAGE
    except BrokenPipeError:
        return PIPE_CLOSED
    except Exception as error:
        if not (failure := as_failure(error)):
            raise
        say(str(error) if failure is error else f"{PROGRAM}: {failure}")
        return FAILED
    finally:
        _abandon_unwritable_output()


def _abandon_unwritable_output() -> None:
    """Discard output that cannot be flushed, or Python would retry on exit and complain."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
