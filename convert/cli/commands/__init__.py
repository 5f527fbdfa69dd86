"""The commands. Each is a module with a `COMMAND`, whose action returns the exit code."""

from importlib import import_module

from convert.addons import ADDONS
from convert.cli.command import Command

ADDON_COMMANDS = {name: module for addon in ADDONS for name, module in addon.commands.items()}
# The module for each command name. Only the command that runs is imported, for a quick start.
MODULES = {
    "": f"{__name__}.convert",
    **{name: f"{__name__}.{name}" for name in ("diff", "index", "stats")},
    **ADDON_COMMANDS,
}
# People look for commands with these names. Each has the arguments that do its job.
HINTS = {
    "split": "big.xml --max-urls 10000 --base-url https://example.com/ -o sitemap.xml",
    "merge": "a.xml b.xml --dedupe -o sitemap.xml",
    **{word: arguments for addon in ADDONS for word, arguments in addon.hints.items()},
}


def command_named(name: str) -> Command:
    command: Command = import_module(MODULES[name]).COMMAND
    return command
