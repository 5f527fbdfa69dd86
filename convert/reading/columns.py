"""--column and --sheet must mean something to at least one of the inputs."""

from convert.errors import UsageError, quoted
from convert.formats.document import SHEET
from convert.reading.events import Visit


class ChosenColumns:
    def __init__(self, chosen: dict[str, str], sheet: str | None) -> None:
        self._unfound = chosen | ({} if sheet is None else {SHEET: sheet})
        self._has_records = False

    def opened(self, visit: Visit) -> None:
        """Fail before the first entry, where it is clear by then."""
        is_final = visit.route.is_last and not (visit.route.parent or visit.is_followed)
        if self._unfound and is_final and not visit.format.takes_columns:
            raise self._refusal(f"; {visit.format.name} has no columns to choose from")

    def seen(self, visit: Visit) -> None:
        has_records = visit.summary.entries or visit.document.has_sought_columns
        self._has_records |= bool(has_records and not visit.is_followed)
        for field in visit.document.found_columns:
            self._unfound.pop(field, None)

    def finish(self) -> None:
        if self._unfound and self._has_records:
            raise self._refusal("")

    def _refusal(self, why: str) -> UsageError:
        field, name = next(iter(self._unfound.items()))
        option = "--sheet" if field == SHEET else "--column"
        return UsageError(f"{option} names {quoted(name)}, which no input has{why}")
