"""The stages between reading and writing. Each takes batches of entries and yields batches.

A `Stage` declares its options, and parses them into a `Step`, which is the function that does the
work. `chain_steps` puts the steps onto an `EntryStream`.
"""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, TypedDict

from convert.context import RunSettings
from convert.model.settings import ValueSettings
from convert.options import Input, Option
from convert.stages import deduping, probing, rewriting, selecting, sorting
from convert.stages.rewriting.options import RewriteOptions
from convert.stages.stage import InDiff, Stage
from convert.stages.stream import EntryStream, Step


class JoinOptions(TypedDict, total=False):
    join: Annotated[
        Input | Sequence[Input] | None,
        Option("Give each entry this file's values for its URL.", "FILE", is_repeatable=True),
    ]


def _parse_join(options: Any, _: ValueSettings) -> Step | None:
    """Return the step for --join, whose files `jobs/join.py` has already turned into streams."""
    if not options.get("join"):
        return None
    from convert.stages.joining import Join

    return Join(options["join"])


JOIN = Stage("Join", JoinOptions, _parse_join)

# The stages run in this order. The commands and `run` take their options from this table.
STAGES: list[Stage] = [
    JOIN,  # It is first, so that the others see its values and no rewrite changes what it matches.
    selecting.STAGE,
    rewriting.STAGE,
    deduping.STAGE,
    sorting.SORT,
    probing.STAGE,
    sorting.LIMIT,
]


# These two classes repeat the table for type checkers, which cannot read it.
class DiffStageOptions(
    selecting.SelectOptions, RewriteOptions, sorting.SortOptions, sorting.LimitOptions
):
    pass


class StageOptions(DiffStageOptions, JoinOptions, deduping.DedupeOptions, probing.ProbeOptions):
    pass


def in_diff(*places: InDiff) -> list[Stage]:
    """Return the stages that `diff` applies at any of these places."""
    return [stage for stage in STAGES if stage.in_diff in places]


def parse_steps(stages: Iterable[Stage], options: object, values: ValueSettings) -> list[Step]:
    """Return a step for each of the stages that the options ask for, in the order of the run."""
    steps: list[Step] = []
    for stage in stages:
        if step := stage.parse(options, values):
            steps = selecting.after_columns([*steps, step], stage.adds)
    return steps


def chain_steps(
    stream: EntryStream, steps: Iterable[Step], run_settings: RunSettings
) -> EntryStream:
    for step in steps:
        stream = stream.through(step, run_settings)
    return stream
