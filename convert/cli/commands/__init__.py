"""The commands. Each is a module with a `COMMAND`, whose action returns the exit code."""

from importlib import import_module

from convert.cli.command import Command

# The module for each command name. Only the command that runs is imported, for a quick start.
MODULES = {
    "": "convert",
    "check": "check",
    "diff": "diff",
    "index": "index",
    "stats": "stats",
    "submit": "submit",
}


def command_named(name: str) -> Command:
    command: Command = import_module(f"{__name__}.{MODULES[name]}").COMMAND
    return command
