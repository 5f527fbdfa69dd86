"""Reads the lists of inputs that --inputs-from names."""

import re
from typing import Any

from convert.advice import advise, flag
from convert.cli.command import files_read
from convert.errors import InputError, UsageError
from convert.options import side_files, strings
from convert.storage.decoding import Decoder
from convert.storage.sources import Content, locate_output, source_of
from convert.values import urls


def listed_inputs(name: str, options: dict[str, Any], groups: list[type]) -> tuple[str, ...]:
    """Return the inputs in the list called `name`, without its blank lines and comments."""
    source = source_of(name)
    for option in side_files("written", *groups):
        outputs = filter(None, map(locate_output, strings(options.get(option))))
        if source.identity() and source.identity() in (each.identity() for each in outputs):
            raise UsageError(f"{flag(option)} would overwrite the list of inputs, {source.name}")
    decoder = Decoder(None, None, may_guess=False)
    with Content(source) as content:
        text = "".join(decoder.decode(content.bytes))
        if decoder.damaged_line or "\0" in text:
            message = "the list of inputs is not UTF-8 text; save it as UTF-8"
            raise InputError(message, line=decoder.damaged_line)
        lines = (line.strip().lstrip("\ufeff") for line in re.split(r"[\r\n]", text))
        # A comment may follow a URL. After a file's name, it could be a part of that name.
        inputs = tuple(
            re.split(r"\s#", line)[0].rstrip() if urls.is_web(line) else line
            for line in lines
            if line and not line.startswith("#")
        )
        if not (inputs or options["allow_empty"]):
            advice = advise("write one on each line, or pass {}", allow_empty=True)
            raise InputError("the list names no inputs", advice, code="no-entries")
    if name == "-" and "-" in (*inputs, *options.get("inputs", ()), *files_read(options, groups)):
        raise UsageError("standard input can be read only once")
    return inputs
