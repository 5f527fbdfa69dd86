"""Defines what an add-on may declare: rows for the tables that the converter has anyway."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from convert.account import TALLIES, Tally
from convert.errors import COMMAND_CODES, EFFECTS, Effect
from convert.reading.inputs import INPUT_KINDS, InputKind
from convert.stages import STAGES
from convert.stages.stage import Stage


class NewStage(NamedTuple):
    stage: Stage
    before: Stage  # It runs right before this one.


class Addon(Struct, frozen=True, kw_only=True):
    """An add-on's declarations. Every run loads them, so they only name the code that works."""

    stages: Sequence[NewStage] = ()
    # The name of each command, with the module that has its `COMMAND`.
    commands: Mapping[str, str] = {}
    # Words that people take for the name of a command, each with the arguments that do that job.
    hints: Mapping[str, str] = {}
    # Each module that defines names of the Python API, with those names.
    api: Mapping[str, str] = {}
    # Its problem codes, as words, by their effect.
    codes: Mapping[Effect, str] = {}
    # The codes that only one of its commands gives, each with that command.
    command_codes: Mapping[str, str] = {}
    tallies: Sequence[Tally] = ()
    input_kinds: Sequence[InputKind] = ()

    def add_rows(self) -> None:
        """Add the rows to their tables. `convert` and `cli` fetch the others."""
        for stage, later in self.stages:
            STAGES.insert(STAGES.index(later), stage)
        for effect, codes in self.codes.items():
            EFFECTS.update(dict.fromkeys(codes.split(), effect))
        COMMAND_CODES.update(self.command_codes)
        TALLIES.extend(self.tallies)
        INPUT_KINDS.extend(self.input_kinds)
