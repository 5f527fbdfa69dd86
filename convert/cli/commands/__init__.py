"""The commands. Each is a module with a `COMMAND`, whose action returns the exit code."""

from importlib import import_module

from convert.addons import ADDONS
from convert.cli.command import Command

# The module for each command name. Only the command that runs is imported, for a quick start.
MODULES = {
    "": f"{__name__}.convert",
    **{name: f"{__name__}.{name}" for name in ("diff", "index", "stats")},
    **{name: module for addon in ADDONS for name, module in addon.commands.items()},
}


def command_named(name: str) -> Command:
    command: Command = import_module(MODULES[name]).COMMAND
    return command
