"""Finds the plan for each record, learning new plans from the format's own reader.

`Learner` is the entry point. To learn a plan, it parses a layout into a tree with holes, which
also confirms that the layout was cut in the right places, and has the dialect read that tree.
`merged` then applies the plans to their records, a column at a time.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate, compress, repeat
from typing import Any, NamedTuple, Self

from msgspec import Struct

from convert.errors import InputError, LeftOut, Problem
from convert.formats.markup import tree
from convert.formats.markup.dialect import Dialect
from convert.formats.markup.layouts.cutting import EMPTY_COMMENT, VALUE_MARKS, Cut, Misfit
from convert.formats.markup.namespaces import Fault, Scope
from convert.formats.markup.sniffing import CONTAINERS
from convert.formats.markup.tracing import Hole, Term, Trace, template_of
from convert.formats.markup.tree import Node
from convert.model import names
from convert.model.records import PartColumns, as_record


class LayoutPlan(Struct, frozen=True):
    record: dict[str, Any] | None  # Its values are terms. None means that it is filtered out.
    base: Term | str | None
    problems: list[Problem]


class Fork(Struct):
    """A node in a layout's decision tree: a question about a value, or a leaf with a plan."""

    question: Term | None = None
    branches: dict[object, "Fork"] = {}
    plan: LayoutPlan | None = None  # A leaf without a plan leaves its records to the scanner.


class LayoutRows(Struct):
    """The values of records that share a layout, as one column for each term."""

    places: Sequence[int]  # These are the records' indexes in their stretch.
    columns: dict[Term, Sequence[Any]]

    def column(self, template: Any) -> Sequence[Any]:
        """Return `template` for each record, with that record's values in place of its terms."""
        if type(template) is Term:
            return self.columns.get(template) or self._computed(template)
        if type(template) is dict and template:
            found: list[dict[str, Any]] = [{} for _ in self.places]
            for key, item in template.items():
                for each, value in zip(found, self.column(item), strict=True):
                    each[key] = value
            return found
        if type(template) is list and template:
            return list(map(list, zip(*map(self.column, template), strict=True)))
        return [template] * len(self.places)

    def whole_column(self, template: Any) -> Sequence[Any]:
        """Do what `column` does, but keep a list of parts as columns, which spares their dicts."""
        if not (type(template) is list and _are_alike(template)):
            return self.column(template)
        parts = [{key: self.column(item) for key, item in part.items()} for part in template]
        return PartColumns(parts, len(self.places))

    def _computed(self, term: Term) -> Sequence[Any]:
        arguments = [
            (self.columns.get(each) or self._computed(each)) if type(each) is Term else repeat(each)
            for each in term.arguments
        ]
        try:
            column = self.columns[term] = list(map(term.function, *arguments))
        except ValueError:
            raise Misfit from None
        return column

    def where(self, mask: Sequence[bool]) -> Self:
        columns = self.columns.items()
        return type(self)(
            list(compress(self.places, mask)),
            {term: list(compress(column, mask)) for term, column in columns},
        )


def _are_alike(parts: list[Any]) -> bool:
    """Return whether the parts are dicts with values for the same keys, in the same order."""
    if set(map(type, parts)) != {dict} or len(set(map(tuple, parts))) > 1:
        return False
    return not any(None in part.values() for part in parts)


Group = tuple[LayoutPlan, LayoutRows]


def merged(
    groups: list[Group], count: int, templates: Callable[[LayoutPlan], Mapping[str, object]]
) -> dict[str, Sequence[Any]]:
    """Return a column for each key of the plans' templates, in the order of the records."""
    if len(groups) == 1:
        plan, rows = groups[0]
        return {key: rows.whole_column(template) for key, template in templates(plan).items()}
    columns: dict[str, Any] = {}
    for plan, rows in groups:
        for key, template in templates(plan).items():
            column = columns.get(key) or columns.setdefault(key, [None] * count)
            for at, value in zip(rows.places, rows.column(template), strict=True):
                column[at] = value
    return columns


_MARK = f"([{''.join(VALUE_MARKS)}])"
_SECTION = f"(?!{EMPTY_COMMENT})<[!?]"
_STAND_IN = "\ue000{}\ue000"


class Setting(NamedTuple):
    """Everything that a plan depends on, besides the layout and the parts cut out of it."""

    tag: str
    scope: Scope
    base: str | None
    site: str | None
    list_key: str = ""  # When reading list parts, this names the list that they belong to.

    @property
    def end(self) -> str:
        return f"</{self.tag}>"


class ListPart(NamedTuple):
    """A repeatable element, such as <image:image>, that was cut out of the records."""

    mark: str
    tag: str
    key: str
    example: str


def parse(
    layout: str, holes: dict[str, Iterator[Hole]], setting: Setting, parts: list[ListPart]
) -> tuple[Node, list[Fault]]:
    """Return the layout as a tree with holes for its values, and the parser's faults."""
    if re.search(_SECTION, layout) or any(f"<{part.tag}" in layout for part in parts):
        raise Misfit
    pieces, stand_ins = re.split(_MARK, layout), _StandIns()
    pieces[1::2] = [stand_ins.add(next(holes[mark])) for mark in pieces[1::2]]
    start = f"<{setting.tag}>" if setting.list_key else ""
    text = start + "".join(pieces) + setting.end
    for part in parts:
        text = text.replace(f"<{part.mark}>", part.example)
    node, faults = tree.parse(text, setting.scope, stand_ins.element)
    _check_frame(node, setting, [(part.tag, layout.count(part.mark)) for part in parts])
    stand_ins.fill(node)
    return node, faults


def _check_frame(node: Node, setting: Setting, parts: list[tuple[str, int]]) -> None:
    """Raise `Misfit` unless the scanner would see this same record, with the parts as children."""
    _, *inner = node.walk()
    if any(each.name in CONTAINERS or each.tag.lower() == node.tag.lower() for each in inner):
        raise Misfit
    has_parts = any(number for _, number in parts)
    if node.scope is not setting.scope and (has_parts or ":" in node.tag):
        raise Misfit
    tags = [child.tag for child in node.children]
    if any(tags.count(tag) != number for tag, number in parts):
        raise Misfit


class _StandIns(Struct):
    """Texts that take the holes' places while a layout is parsed."""

    _holes: dict[str, Hole] = {}
    _found: list[str] = []

    def add(self, hole: Hole) -> str:
        self._holes[text := _STAND_IN.format(len(self._holes))] = hole
        return text

    def element(
        self, tag: str, attributes: dict[str, str], outer: Scope, faults: list[Fault]
    ) -> Node:
        for name, text in attributes.items():
            value = self._hole_for(text)
            attributes[name] = str(value) if name.partition(":")[0] == "xmlns" else value
        return tree.element(tag, attributes, outer, faults)

    def fill(self, node: Node) -> None:
        """Put the holes into the tree. Each stand-in must occur once, as a whole value."""
        for each in list(node.walk()):
            each.content = list(map(self._hole_for, each.content))
        if sorted(self._found) != sorted(self._holes):
            raise Misfit

    def _hole_for(self, text: Any) -> Any:
        if not (isinstance(text, str) and text in self._holes):
            return text
        self._found.append(text)
        return self._holes[text]


_LONGEST_LAYOUT = 16 * 1024
_MOST_PLANS = 32  # For one layout.
_REMEMBERED_SIZE = 1024 * 1024  # In characters. A layout counts again for each of its plans.
# Learning a plan costs several ordinary reads, so later plans must be earned by records read.
_FREE_PLANS = 500
_RECORDS_PER_PLAN = 16


class _Layout:
    def __init__(self, text: str) -> None:
        self.text = text
        self.terms = [[Term() for _ in range(text.count(mark))] for mark in VALUE_MARKS]
        self.derived: dict[tuple[object, ...], Term] = {}
        self.start: dict[object, Fork] = {}  # The decision tree's root is under the key None.
        self.plans = 0


class Learner:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._known = defaultdict[tuple[object, ...], dict[str, _Layout]](dict)
        self._size = 0
        self._credit = _FREE_PLANS * _RECORDS_PER_PLAN

    def groups(self, cut: Cut, setting: Setting, parts: list[ListPart]) -> list[Group]:
        """Group the records by plan. Raise `Misfit` for the first record that has none."""
        if self._size > _REMEMBERED_SIZE:
            self._known.clear()
            self._size = 0
        known = self._known[setting, *((part.mark, part.tag) for part in parts)]
        for text in cut.distinct:
            if text not in known:
                known[text] = _Layout(text)
                self._size += len(text)
        groups: list[Group] = []
        misfit = len(cut.layouts)
        for layout, rows in _by_layout(cut, known):
            if rows.places[0] > misfit:
                break
            for plan, some in self._split_by_plan(layout, rows, setting, parts):
                if plan:
                    groups.append((plan, some))
                else:
                    misfit = min(misfit, some.places[0])
        if misfit < len(cut.layouts):
            raise Misfit(misfit)
        self._credit += len(cut.layouts)
        return groups

    def _split_by_plan(
        self, layout: _Layout, rows: LayoutRows, setting: Setting, parts: list[ListPart]
    ) -> Iterator[tuple[LayoutPlan | None, LayoutRows]]:
        """Split the rows by their answers to the layout's questions, until each has a plan."""
        waiting: list[tuple[dict[object, Fork], object, LayoutRows]] = [(layout.start, None, rows)]
        while waiting:
            branches, answer, rows = waiting.pop()
            is_small = len(layout.text) <= _LONGEST_LAYOUT and layout.plans < _MOST_PLANS
            if answer not in branches and is_small and self._credit > 0:
                self._learn(layout, rows, setting, parts)
            fork = branches.get(answer)
            if not fork or not fork.question:
                yield fork.plan if fork else None, rows
                continue
            answers = rows.column(fork.question)
            if answers.count(answers[0]) == len(answers):
                waiting.append((fork.branches, answers[0], rows))
            elif len(distinct := dict.fromkeys(answers)) > _MOST_PLANS:
                yield None, rows
            else:
                for answer in distinct:
                    some = rows.where([each == answer for each in answers])
                    waiting.append((fork.branches, answer, some))

    def _learn(
        self, layout: _Layout, rows: LayoutRows, setting: Setting, parts: list[ListPart]
    ) -> None:
        """Trace the reader on the first row, and store its questions and the resulting plan."""
        layout.plans += 1
        self._size += len(layout.text)
        self._credit -= _RECORDS_PER_PLAN
        trace = Trace(layout.derived, {})
        holes = {
            mark: iter([Hole(trace, term, rows.column(term)[0]) for term in terms])
            for mark, terms in zip(VALUE_MARKS, layout.terms, strict=True)
        }
        try:
            plan = self._plan(*parse(layout.text, holes, setting, parts), setting, parts)
        except (Misfit, tree.Malformed, InputError):
            plan = None
        branches, last = layout.start, None
        for question, answer in trace.answers.items():
            branches, last = branches.setdefault(last, Fork(question)).branches, answer
            self._size += len(str(answer))
        branches[last] = Fork(plan=plan)

    def _plan(
        self, node: Node, faults: list[Fault], setting: Setting, parts: list[ListPart]
    ) -> LayoutPlan:
        counts = {part.key: [c.tag for c in node.children].count(part.tag) for part in parts}
        with self._dialect.document.overheard() as captured:
            self._dialect.report(faults, None)
            found = list(self._dialect.records_of(node, 0))
        problems = [problem for _, problem in captured.problems]
        if len(found) > 1 or LeftOut in map(type, problems):
            raise Misfit
        values, _, base = found[0] if found else ({}, 0, None)
        # Gathering columns such as image_loc into parts looks at their values, so that comes later.
        record = dict(values) if any(map(names.part_of, values)) else as_record(values)
        # Parts are read apart from their record, so their problems would come out of order.
        if problems and (setting.list_key or any(counts.values())):
            raise Misfit
        if any(len(record.pop(key, ())) != number for key, number in counts.items()):
            raise Misfit
        if key := setting.list_key:
            if list(record) != [key] or len(record[key]) != 1:
                raise Misfit
            record = {key: record[key][0]}
        return LayoutPlan(template_of(record) if found else None, template_of(base), problems)


def _by_layout(cut: Cut, known: dict[str, _Layout]) -> Iterator[tuple[_Layout, LayoutRows]]:
    """Yield each layout with its records' values, in order of first appearance."""
    columns: dict[Term, Sequence[str]]
    if len(cut.distinct) == 1:
        layout = known[cut.layouts[0]]
        columns = {
            term: values[at :: len(terms)]
            for terms, values in zip(layout.terms, cut.values, strict=True)
            for at, term in enumerate(terms)
        }
        yield layout, LayoutRows(range(len(cut.layouts)), columns)
        return
    found = defaultdict[_Layout, list[int]](list)
    for at, layout in enumerate(layouts := list(map(known.__getitem__, cut.layouts))):
        found[layout].append(at)
    starts = [
        list(accumulate([len(layout.terms[kind]) for layout in layouts], initial=0))
        if values
        else []
        for kind, values in enumerate(cut.values)
    ]
    for layout, places in found.items():
        columns = {}
        for terms, values, start in zip(layout.terms, cut.values, starts, strict=True):
            if terms:
                rows = [values[start[at] : start[at + 1]] for at in places]
                columns.update(zip(terms, zip(*rows, strict=True), strict=True))
        yield layout, LayoutRows(places, columns)
