"""Checks that each --column, and --sheet, means something to at least one of the inputs."""

from collections.abc import Sequence

from convert.errors import UsageError, quoted
from convert.formats.chosen import Choice
from convert.reading.events import Visit


class ChosenColumns:
    """The --column and --sheet options that no input has used so far."""

    def __init__(self, chosen: Sequence[Choice], sheet: str | None) -> None:
        self._given = chosen
        self._unused = list(chosen)
        self._unused_sheet = sheet
        self._has_records = False

    def opened(self, visit: Visit) -> None:
        """Tell the last input what it must use, so that a misspelt name fails before any output."""
        if visit.route.is_last and not (visit.route.parent or visit.is_followed):
            visit.document.choices.required = list(self._unused)
            if not visit.format.takes_columns:
                self._refuse_unused(f"; {visit.format.name} has no columns to choose from")

    def seen(self, visit: Visit) -> None:
        """Take note of what an input has used so far."""
        learned = visit.document.summary()
        has_records = visit.summary.entries or learned.has_sought_columns
        self._has_records |= bool(has_records and not visit.is_followed)
        self._unused = [choice for choice in self._unused if choice not in learned.used_choices]
        if learned.has_chosen_sheet:
            self._unused_sheet = None

    def finish(self) -> None:
        if self._has_records:
            self._refuse_unused("")

    def _refuse_unused(self, why: str) -> None:
        for field, name in self._unused:
            if (first := dict(reversed(self._given))[field]) != name:
                why = why or f", or only beside {quoted(first)}, which comes first"
            raise UsageError(f"--column names {quoted(name)}, which no input has{why}")
        if (sheet := self._unused_sheet) is not None:
            raise UsageError(f"--sheet names {quoted(sheet)}, which no input has{why}")
