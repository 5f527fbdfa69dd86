"""The stages between reading and writing. Each takes batches of entries and yields batches.

A `Stage` declares its options, and parses them into a `Step`, which is the function that does the
work. `chain_steps` puts the steps onto an `EntryStream`.
"""

from collections.abc import Iterable, Mapping

from convert.context import RunSettings
from convert.lazy import LazyImport
from convert.model.settings import ValueSettings
from convert.stages.options import (
    ApplyOptions,
    DedupeOptions,
    EditOptions,
    ExcludeFromOptions,
    JoinOptions,
    LimitOptions,
    SelectOptions,
    SortOptions,
    StripOptions,
)
from convert.stages.stage import InDiff, Stage
from convert.stages.stream import EntryStream, Step


def _lazy(module: str, name: str) -> LazyImport:
    return LazyImport(f"{__name__}.{module}", name)


_FILES = "Changes from a file"
APPLY = Stage(
    _FILES,
    ApplyOptions,
    _lazy("applying", "parse_apply"),
    begin_out_dir=_lazy("applying", "refuse_out_dir"),
)
JOIN = Stage(
    _FILES, JoinOptions, _lazy("joining", "parse"), begin_out_dir=_lazy("joining", "begin_out_dir")
)
EXCLUDE_FROM = Stage(
    _FILES,
    ExcludeFromOptions,
    _lazy("applying", "parse_exclude_from"),
    begin_out_dir=_lazy("applying", "report_on_excluded"),
)
# These options' stages get a `Table` in the place of each file, which `jobs/join.py` opens.
TABLE_OPTIONS = ("apply", "join", "exclude_from")
SELECT = Stage(
    "Select",
    SelectOptions,
    _lazy("selecting", "parse"),
    InDiff.BOTH,
    for_two_sides=_lazy("selecting", "EitherSide"),
)
STRIP = Stage("Rewrite", StripOptions, _lazy("stripping", "parse"), InDiff.OLD)
EDIT = Stage("Rewrite", EditOptions, _lazy("editing", "parse"), InDiff.OLD)
DEDUPE = Stage("Dedupe", DedupeOptions, _lazy("deduping", "parse"))
SORT = Stage("Order", SortOptions, _lazy("sorting", "parse_sort"), InDiff.RESULT)
LIMIT = Stage("Order", LimitOptions, _lazy("sorting", "parse_limit"), InDiff.RESULT)

# The stages run in this order. The commands and `run` take their options from this table. The files
# come first, so that the others see their values and no rewrite changes what they match.
STAGES: list[Stage] = [APPLY, JOIN, EXCLUDE_FROM, SELECT, STRIP, EDIT, DEDUPE, SORT, LIMIT]


def option_groups() -> list[type]:
    return [stage.options for stage in STAGES]


def in_diff(*places: InDiff) -> list[Stage]:
    """Return the stages that `diff` applies at any of these places."""
    return [stage for stage in STAGES if stage.in_diff in places]


def parse_steps(
    stages: Iterable[Stage],
    options: object,
    values: ValueSettings,
    in_front: Mapping[Stage, Step] | None = None,
) -> list[Step]:
    """Return a step for each of the stages that the options ask for, in the order of the run.

    `in_front` has further steps, each of which goes right before its stage.
    """
    steps: list[Step] = []
    for stage in stages:
        step = stage.step(options, values)
        steps += filter(None, [(in_front or {}).get(stage), step])
        if step and stage.adds:
            from convert.stages.selecting import after_columns

            steps = after_columns(steps, stage.adds)
    return steps


def chain_steps(
    stream: EntryStream, steps: Iterable[Step], run_settings: RunSettings
) -> EntryStream:
    for step in steps:
        stream = stream.through(step, run_settings)
    return stream
