"""Finds the plan for each record, and has the dialect read the first of each kind to learn it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

from convert.errors import InputError, LeftOut
from convert.formats.markup import tree
from convert.formats.markup.dialect import Dialect
from convert.formats.markup.layouts.cutting import VALUE_MARKS, Cut, Misfit
from convert.formats.markup.layouts.parsing import Part, Setting, parse
from convert.formats.markup.layouts.plans import Fork, Group, Plan, Rows
from convert.formats.markup.namespaces import Fault
from convert.formats.markup.tracing import Hole, Term, Trace, template_of
from convert.formats.markup.tree import Node
from convert.model.shaping import as_record

_LONGEST_LAYOUT = 16 * 1024
_MOST_PLANS = 32  # For one layout.
_REMEMBERED_SIZE = 1024 * 1024  # Of the layouts, each counted once for each of its plans.
# Learning costs several times as much as reading, so past a start it has to pay for itself.
_FREE_LESSONS = 500
_RECORDS_FOR_A_LESSON = 16


class _Layout:
    def __init__(self, text: str) -> None:
        self.text = text
        self.terms = [[Term() for _ in range(text.count(mark))] for mark in VALUE_MARKS]
        self.derived: dict[tuple[object, ...], Term] = {}
        self.start: dict[object, Fork] = {}  # The one branch that needs no question.
        self.plans = 0


class Learner:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._known = defaultdict[tuple[object, ...], dict[str, _Layout]](dict)
        self._size = 0
        self._credit = _FREE_LESSONS * _RECORDS_FOR_A_LESSON

    def groups(self, cut: Cut, setting: Setting, parts: list[Part]) -> list[Group]:
        """Raises `Misfit` for the first record that has no plan."""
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
            for plan, some in self._sorted_out(layout, rows, setting, parts):
                if plan:
                    groups.append(Group(plan, some))
                else:
                    misfit = min(misfit, some.places[0])
        if misfit < len(cut.layouts):
            raise Misfit(misfit)
        self._credit += len(cut.layouts)
        return groups

    def _sorted_out(
        self, layout: _Layout, rows: Rows, setting: Setting, parts: list[Part]
    ) -> Iterator[tuple[Plan | None, Rows]]:
        waiting: list[tuple[dict[object, Fork], object, Rows]] = [(layout.start, None, rows)]
        while waiting:
            branches, answer, rows = waiting.pop()
            if answer not in branches and self._may_learn(layout):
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

    def _may_learn(self, layout: _Layout) -> bool:
        is_small = len(layout.text) <= _LONGEST_LAYOUT and layout.plans < _MOST_PLANS
        return is_small and self._credit > 0

    def _learn(self, layout: _Layout, rows: Rows, setting: Setting, parts: list[Part]) -> None:
        """Add the way that the first of the rows takes."""
        layout.plans += 1
        self._size += len(layout.text)
        self._credit -= _RECORDS_FOR_A_LESSON
        trace = Trace(layout.derived, {})
        holes = {
            mark: iter([Hole(trace, term, rows.column(term)[0]) for term in terms])
            for mark, terms in zip(VALUE_MARKS, layout.terms, strict=True)
        }
        try:
            plan = self._plan(parse(layout.text, holes, setting, parts), setting, parts)
        except (Misfit, tree.Malformed, InputError, TypeError):
            plan = None
        branches, last = layout.start, None
        for question, answer in trace.answers.items():
            branches, last = branches.setdefault(last, Fork(question)).branches, answer
            self._size += len(str(answer))
        branches[last] = Fork(plan=plan)

    def _plan(self, parsed: tuple[Node, list[Fault]], setting: Setting, parts: list[Part]) -> Plan:
        (node, faults), document = parsed, self._dialect.document
        counts = {part.key: [c.tag for c in node.children].count(part.tag) for part in parts}
        with document.overheard() as heard:
            for code, message in faults:
                document.problem(code, message, None)
            found = list(self._dialect.records_of(node, 0))
        problems = [problem for _, problem in heard.problems]
        if len(found) > 1 or LeftOut in map(type, problems):
            raise Misfit
        values, _, base = found[0] if found else ({}, 0, None)
        record = as_record(values)
        # The problems of a record and of its parts could not be put in their order.
        if problems and (setting.list_key or any(counts.values())):
            raise Misfit
        if any(len(record.pop(key, ())) != number for key, number in counts.items()):
            raise Misfit
        if key := setting.list_key:
            if list(record) != [key] or len(record[key]) != 1:
                raise Misfit
            record = {key: record[key][0]}
        return Plan(template_of(record) if found else None, template_of(base), problems)


def _by_layout(cut: Cut, known: dict[str, _Layout]) -> Iterator[tuple[_Layout, Rows]]:
    """In the order of their first records."""
    columns: dict[Term, Sequence[str]]
    if len(cut.distinct) == 1:
        layout = known[cut.layouts[0]]
        columns = {
            term: values[at :: len(terms)]
            for terms, values in zip(layout.terms, cut.values, strict=True)
            for at, term in enumerate(terms)
        }
        yield layout, Rows(range(len(cut.layouts)), columns)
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
        yield layout, Rows(places, columns)
