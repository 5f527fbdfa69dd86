"""The fast path for XML, which decides a record's structure once for all records like it.

The scanner offers `Layouts.take` a stretch, which is the text of consecutive records:

    <url><loc>https://a.example/</loc><priority>0.8</priority></url>
    <url><loc>https://b.example/?x&amp;y</loc><priority>0.5</priority></url>

1. `cutting` splits the stretch into layouts (markup with a mark, here _, for each value) and
   unescaped values. These two records have the same layout:

       <url><loc>_</loc><priority>_</priority>
       ["https://a.example/", "0.8", "https://b.example/?x&y", "0.5"]

2. `learning` names the layout's two marks with terms, say T0 and T1, and gives each a column:

       T0 = ["https://a.example/", "https://b.example/?x&y"]    T1 = ["0.8", "0.5"]

3. The layout is new, so `learning` parses it into a tree whose values are holes: stand-ins from
   `markup.tracing` that watch what is done with them. The format's ordinary reader, here
   `sitemap.reader`, reads that tree as the first record. Its result is the plan:

       {"loc": T0, "priority": T1}

   If the reader asked about a value, as it does about a link's `rel`, the plan holds only for
   records with the same answer. Another answer leads to another plan, learned in the same way.

4. `LayoutRows` fills in the plan with whole columns, so the reader never sees the second record:

       {"loc": ["https://a.example/", "https://b.example/?x&y"], "priority": ["0.8", "0.5"]}

5. This module adds line numbers and problems, and returns `RecordColumns`. The values are still
   text, which `model.building` turns into entries.

What would make too many layouts is read apart from the records: repeated parts such as images, and
the fields that `optional` cuts out.

A step raises `Misfit` if a record is malformed or has no plan. `mending` then repairs what it can,
such as a bare &, and the steps are tried again. If a record still does not fit, `take` returns the
records before it, and the scanner parses that record alone.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import accumulate, chain, compress, pairwise, repeat
from operator import add
from typing import Any, NamedTuple

from msgspec.structs import replace

from convert.errors import Problem
from convert.formats.markup.dialect import Dialect
from convert.formats.markup.layouts import cutting, optional
from convert.formats.markup.layouts.cutting import Cut, Misfit, Sections
from convert.formats.markup.layouts.learning import Group, Learner, ListPart, Setting, merged
from convert.formats.markup.layouts.mending import Mended, Mender
from convert.formats.markup.tree import Node
from convert.formats.markup.window import Window
from convert.model import names
from convert.model.records import RecordColumns, as_record, columns_of

# No record in a stretch this short can exceed a limit, so the fast path need not check limits.
_LONGEST_STRETCH = 256 * 1024
# After repeated failures, up to this many records go straight to the scanner.
_LONGEST_PAUSE = 64
# With more layouts than this in a stretch, it pays to cut out the optional fields.
_FEW_LAYOUTS = 24


class _Taken(NamedTuple):
    records: RecordColumns  # These include the records that a plan filters out.
    groups: list[Group]
    last_line: int


class Layouts:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._learner = Learner(dialect)
        # The reach shrinks on a misfit and doubles on success, so that failing stays cheap.
        self._reach = _LONGEST_STRETCH
        self._failures = self._pause = 0
        self._is_varied = False  # Some stretch has had more than a few layouts.

    def take(self, window: Window, tag: str, parent: Node) -> RecordColumns | None:
        """Read the records at the window's position, up to the first that does not fit."""
        if self._pause:
            self._pause -= 1
            return None
        end, text, at = f"</{tag}>", window.text, window.at
        stop = text.rfind(end, at, at + self._reach)
        if stop < 0:
            stop = text.find(end, at, at + _LONGEST_STRETCH)
        stretch = text[at : stop + len(end)] if stop >= 0 else ""
        setting = Setting(tag, parent.scope, self._dialect.document.base, self._dialect.site)
        mender = Mender(self._dialect, tag)
        while stretch:
            try:
                taken = self._read_or_mend(stretch, setting, window.line, mender)
            except Misfit as misfit:
                records = stretch.count(end)
                count = min(misfit.fitting(records), records - 1)
                stretch = stretch[: len(stretch) - len(stretch.split(end, count)[-1])]
                self._reach = len(stretch)
                continue
            window.at, window.line = at + len(stretch), taken.last_line
            self._reach = min(2 * max(self._reach, len(stretch)), _LONGEST_STRETCH)
            self._failures = 0
            return _without_filtered(taken.records, taken.groups)
        self._pause = min(self._failures // 4, _LONGEST_PAUSE)
        self._failures += 1
        return None

    def _read_or_mend(self, stretch: str, setting: Setting, line: int, mender: Mender) -> _Taken:
        """Read the stretch as it is, or else with its malformed records mended."""
        try:
            return self._read(stretch, setting, line)
        except Misfit as misfit:
            failure, tried = misfit.place, 0
        records = stretch.split(setting.end)[:-1]
        # Most faults are in references, so only the records with an & are checked at first.
        for sign in "&<":
            if failure is not None and failure < len(records) and not mender.one(records, failure):
                break  # The record that does not fit is well-formed, so mending cannot help.
            if len(mended := mender.mend(records, sign)) > tried:
                try:
                    return self._read_mended(records, mended, setting, line)
                except Misfit as misfit:
                    failure, tried = misfit.place, len(mended)
        raise Misfit(failure)

    def _read_mended(
        self, records: list[str], mended: dict[int, Mended], setting: Setting, line: int
    ) -> _Taken:
        """Read the records with the mended ones in their places, and report the repairs."""
        texts = [mended[at].text if at in mended else text for at, text in enumerate(records)]
        taken = self._read(setting.end.join([*texts, ""]), setting, line)
        lines, source = taken.records.lines, self._dialect.document.source
        if len(lines) != len(records):  # An end tag was inside a comment or a CDATA section.
            raise Misfit
        repairs = [
            (at, Problem(code, message, source, lines[at]))
            for at, record in mended.items()
            for code, message, *_ in record.faults
        ]
        # Like the scanner, say nothing of an undeclared prefix in a record that had to be rescued.
        taken.records.problems = repairs + [
            (at, problem)
            for at, problem in taken.records.problems
            if not (problem.code == "namespace" and at in mended and mended[at].is_rescued)
        ]
        return taken

    def _read(self, stretch: str, setting: Setting, first_line: int) -> _Taken:
        """Return the records and the line on which they end, or raise `Misfit`."""
        text, sections = cutting.without_sections(stretch, setting.end)
        # Give the first record the same leading space as the second, so they can share a layout.
        gap = re.compile(r"[ \t\n]*").match(text, text.find(setting.end) + len(setting.end))
        assert gap
        text, line = gap[0] + text, first_line - gap[0].count("\n")
        if cut := cutting.uniform(text, setting.end, sections):
            with suppress(Misfit):
                return self._columns(text, cut, setting, line, {})
        for read_apart in (self._with_parts_apart, self._with_optional_apart):
            try:
                if taken := read_apart(text, sections, setting, line):
                    return taken
            except Misfit as misfit:
                if misfit.fitting(text.count(setting.end)):
                    raise
        cut = cutting.cut(text, setting.end, sections)
        if len(cut.distinct) > _FEW_LAYOUTS and not self._is_varied:
            self._is_varied = True
            return self._read(stretch, setting, first_line)
        return self._columns(text, cut, setting, line, {})

    def _with_parts_apart(
        self, text: str, sections: Sections, setting: Setting, line: int
    ) -> _Taken | None:
        """Read repeated parts as records of their own, so that their number adds no layouts."""
        possible = self._dialect.lists(setting.scope)
        if not (lists := {tag: key for tag, key in possible.items() if f"<{tag}" in text}):
            return None
        outer, items = text, {}
        for mark, (tag, key) in zip(cutting.PART_MARKS, lists.items(), strict=False):
            outer, found = cutting.parts_of(outer, tag, mark)
            if found:
                part = ListPart(mark, tag, key, cutting.as_xml(found[0], sections))
                of_list = setting._replace(list_key=key)
                items[part] = self._items(found, sections, of_list, outer, mark)
        cut = cutting.cut(outer, setting.end, sections)
        return self._columns(text, cut, setting, line, items, is_whole=not items)

    def _with_optional_apart(
        self, text: str, sections: Sections, setting: Setting, line: int
    ) -> _Taken | None:
        """Read the fields that only go to `extra` apart, if the records vary enough to repay it."""
        prefixes = self._is_varied and self._dialect.extra_prefixes(setting.tag, setting.scope)
        if not prefixes:
            return None
        outer, runs = optional.cut_out(text, setting.end, prefixes)
        cut = cutting.cut(outer, setting.end, sections)
        taken = self._columns(text, cut, setting, line, {}, is_whole=False)
        columns = taken.records.columns
        extras = columns.get("extra", [None] * len(runs))
        columns["extra"] = optional.put_back(extras, runs, sections)
        return taken

    def _columns(
        self,
        text: str,
        cut: Cut,
        setting: Setting,
        line: int,
        items: dict[ListPart, Sequence[Any]],
        *,
        is_whole: bool = True,
    ) -> _Taken:
        """Apply the plans to `cut`. `is_whole` says that it was made from all of `text`."""
        groups = self._learner.groups(cut, setting, list(items))
        count = len(cut.layouts)
        columns = merged(groups, count, lambda plan: plan.record or {})
        if any(map(names.part_of, columns)):
            rows = zip(*columns.values(), strict=True)
            records = [as_record(dict(zip(columns, row, strict=True))) for row in rows]
            columns = dict(columns_of(records, dict.fromkeys(chain.from_iterable(records))))
        for part, found in items.items():
            starts = accumulate(map(str.count, cut.layouts, repeat(part.mark)), initial=0)
            columns[part.key] = [found[start:stop] for start, stop in pairwise(starts)]
        lines, last = _lines(text, setting.end, cut, line, is_whole=is_whole)
        bases = merged(groups, count, lambda plan: {"": plan.base} if plan.base else {})
        problems = [
            (at, replace(problem, line=lines[at]))
            for plan, rows in groups
            for problem in plan.problems
            for at in rows.places
        ]
        return _Taken(RecordColumns(columns, lines, bases.get("", ()), problems), groups, last)

    def _items(
        self, parts: list[str], sections: Sections, setting: Setting, outer: str, mark: str
    ) -> Sequence[Any]:
        try:
            cut = cutting.cut(setting.end.join([*parts, ""]), setting.end, sections)
            if len(cut.layouts) != len(parts):
                raise Misfit(0)
            groups = self._learner.groups(cut, setting, [])
        except Misfit as misfit:
            before = outer.split(mark, misfit.fitting(len(parts)) + 1)[:-1]
            raise Misfit("".join(before).count(setting.end)) from None
        return merged(groups, len(parts), lambda plan: plan.record or {})[setting.list_key]


def _lines(
    text: str, end: str, cut: Cut, line: int, *, is_whole: bool
) -> tuple[Sequence[int], int]:
    """Return the line on which each record starts, and the line on which the last ends."""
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


def _without_filtered(result: RecordColumns, groups: list[Group]) -> RecordColumns:
    if all(plan.record is not None for plan, _ in groups):
        return result
    kept = merged(groups, len(result.lines), lambda plan: {"": plan.record is not None})[""]
    before = list(accumulate(kept, initial=0))
    return RecordColumns(
        {key: list(compress(column, kept)) for key, column in result.columns.items()},
        list(compress(result.lines, kept)),
        list(compress(result.bases, kept)),
        [
            (before[at], problem)
            for at, problem in sorted(result.problems, key=lambda pair: pair[0])
        ],
    )
