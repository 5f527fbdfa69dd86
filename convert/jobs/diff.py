"""Runs the `diff` command: reads the two sides, and hands them to the stage that compares them."""

from functools import partial
from typing import Annotated, Any, TypedDict, Unpack

from convert import stages
from convert.context import RunSettings
from convert.options import Input, Option, Strings, comma_list, declared, one_of, refuse_unknown
from convert.reading import stream_of
from convert.reading.inputs import refuse_stdin_twice
from convert.reading.settings import ReadOptions, ReadSettings
from convert.report import Report
from convert.stages.caller_entries import Entries, as_stream, is_file
from convert.stages.comparing import STATUSES, compare
from convert.stages.selecting import Period, PeriodOptions
from convert.stages.stage import InDiff
from convert.stages.stream import EntryStream, Step


class StatusOptions(TypedDict, total=False):
    only: Annotated[
        Strings, Option(f"Write only {', '.join(STATUSES)}.", "STATUS", is_repeatable=True)
    ]


class DiffOptions(StatusOptions, ReadOptions, stages.DiffStageOptions):
    pass


def diff_options() -> list[type]:
    return [DiffOptions, *(stage.options for stage in stages.in_diff(*InDiff))]


def diff(
    old: Input | Entries,
    new: Input | Entries,
    *,
    report: Report | None = None,
    **options: Unpack[DiffOptions],
) -> EntryStream:
    """Return the entries that were added, removed or changed, each with its `status`.

    Filters apply to both sides, and then `old` alone is rewritten. `since` and `until` choose among
    the results, since a changed page may be in the period on one side only.
    """
    refuse_unknown(options, *diff_options())
    refuse_stdin_twice([old, new])
    wanted = frozenset(one_of(name, STATUSES, "--only") for name in comma_list(options.get("only")))
    reading, common = ReadSettings.parse(options), RunSettings.parse(options, report)
    period = Period.parse(options, common.values)
    for_sides = {**options, **dict.fromkeys(declared(PeriodOptions))}

    both = [
        stage.for_two_sides(step) if stage.for_two_sides else step
        for stage in stages.in_diff(InDiff.BOTH)
        if (step := stage.parse(for_sides, common.values))
    ]

    def side(data: Any, steps: list[Step]) -> EntryStream:
        stream = stream_of([data], reading, common) if is_file(data) else as_stream(data, common)
        return stages.staged(stream, steps, common)

    for_old = stages.parse_steps(stages.in_diff(InDiff.OLD), options, common.values)
    before = side(old, both + for_old)
    after = side(new, both)
    run_settings = common.inheriting(after.run_settings.inheriting(before.run_settings))
    produce = partial(compare, before, after, wanted or frozenset(STATUSES), period)
    steps = stages.parse_steps(stages.in_diff(InDiff.RESULT), options, common.values)
    return stages.staged(
        EntryStream(produce, run_settings, before, after, is_diff=True), steps, run_settings
    )
