"""Makes one lot of a stretch of records, whatever layouts they have."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import accumulate, compress, pairwise, repeat
from operator import add
from typing import Any

from convert.formats.markup.dialect import Dialect
from convert.formats.markup.layouts import cutting
from convert.formats.markup.layouts.cutting import Cut, Misfit
from convert.formats.markup.layouts.learning import Learner
from convert.formats.markup.layouts.parsing import Part, Setting
from convert.formats.markup.layouts.plans import Group, merged
from convert.model.batching import Placed
from convert.model.records import RecordColumns


class Assembler:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._learner = Learner(dialect)

    def read(self, stretch: str, setting: Setting, line: int) -> tuple[RecordColumns, int]:
        """With the line that the stretch ends on. Raises `Misfit` unless all its records fit."""
        text = cutting.without_sections(stretch, setting.end)
        # With the space that the others have in front of them, the first has their layout.
        gap = re.compile(r"[ \t\n]*").match(text, text.find(setting.end) + len(setting.end))
        assert gap
        text, line = gap[0] + text, line - gap[0].count("\n")
        if cut := cutting.uniform(text, setting.end):
            with suppress(Misfit):
                return self._lot(text, cut, setting, line, {})
        lists = self._dialect.lists(setting.scope)
        if lists := {tag: key for tag, key in lists.items() if f"<{tag}" in text}:
            try:
                return self._lot_with_parts(text, setting, line, lists)
            except Misfit as misfit:
                if misfit.fitting(text.count(setting.end)):
                    raise
        return self._lot(text, cutting.cut(text, setting.end), setting, line, {})

    def _lot_with_parts(
        self, text: str, setting: Setting, line: int, lists: dict[str, str]
    ) -> tuple[RecordColumns, int]:
        """Parts that repeat are read as records of their own, or layouts would be countless."""
        outer, items = text, {}
        for mark, (tag, key) in zip(cutting.PART_MARKS, lists.items(), strict=False):
            outer, found = cutting.parts_of(outer, tag, mark)
            if found:
                part = Part(mark, tag, key, cutting.as_xml(found[0]))
                items[part] = self._items(found, setting._replace(list_key=key), outer, mark)
        return self._lot(text, cutting.cut(outer, setting.end), setting, line, items)

    def _lot(
        self, text: str, cut: Cut, setting: Setting, line: int, items: dict[Part, Sequence[Any]]
    ) -> tuple[RecordColumns, int]:
        groups = self._learner.groups(cut, setting, list(items))
        count = len(cut.layouts)
        columns = merged(groups, count, lambda plan: plan.record or {})
        for part, found in items.items():
            starts = accumulate(map(str.count, cut.layouts, repeat(part.mark)), initial=0)
            columns[part.key] = [found[start:stop] for start, stop in pairwise(starts)]
        lines, last = _lines(text, setting.end, cut, line, is_whole=not items)
        bases = merged(groups, count, lambda plan: {"": plan.base} if plan.base else {})
        lot = RecordColumns(columns, lines, bases.get("", ()), _problems(groups, lines))
        return _without_filtered(lot, groups), last

    def _items(self, parts: list[str], setting: Setting, outer: str, mark: str) -> Sequence[Any]:
        try:
            cut = cutting.cut(setting.end.join([*parts, ""]), setting.end)
            if len(cut.layouts) != len(parts):
                raise Misfit(0)
            groups = self._learner.groups(cut, setting, [])
        except Misfit as misfit:
            before = outer.split(mark, misfit.fitting(len(parts)) + 1)[:-1]
            raise Misfit("".join(before).count(setting.end)) from None
        return merged(groups, len(parts), lambda plan: plan.record or {})[setting.list_key]


def _problems(groups: list[Group], lines: Sequence[int]) -> Placed:
    return [
        (at, type(problem)(problem.code, problem.message, problem.source, lines[at]))
        for plan, rows in groups
        for problem in plan.problems
        for at in rows.places
    ]


def _lines(
    text: str, end: str, cut: Cut, line: int, *, is_whole: bool
) -> tuple[Sequence[int], int]:
    """The line that each record starts on, and the one that the last ends on."""
    leads = {layout: layout.count("\n", 0, layout.find("<")) for layout in cut.distinct}
    counts: Iterable[int]
    if is_whole and not cut.has_line_ends:
        own = {layout: layout.count("\n") for layout in cut.distinct}
        if len(own) == 1 and (step := own[cut.layouts[0]]):
            first, last = line + leads[cut.layouts[0]], line + step * len(cut.layouts)
            return range(first, first + last - line, step), last
        counts = map(own.__getitem__, cut.layouts)
    else:
        counts = map(str.count, text.split(end), repeat("\n"))
    starts = list(accumulate(counts, initial=line))
    return list(map(add, starts, map(leads.__getitem__, cut.layouts))), starts[-1]


def _without_filtered(lot: RecordColumns, groups: list[Group]) -> RecordColumns:
    if all(plan.record is not None for plan, _ in groups):
        return lot
    kept = merged(groups, len(lot.lines), lambda plan: {"": plan.record is not None})[""]
    before = list(accumulate(kept, initial=0))
    return RecordColumns(
        {key: list(compress(column, kept)) for key, column in lot.columns.items()},
        list(compress(lot.lines, kept)),
        list(compress(lot.bases, kept)),
        [(before[at], problem) for at, problem in sorted(lot.problems, key=lambda pair: pair[0])],
    )
