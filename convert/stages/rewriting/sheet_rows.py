"""What one row of a redirect sheet decides. A cell that we do not understand decides nothing."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from convert.errors import quoted
from convert.stages.rewriting import sheet_cells
from convert.stages.rewriting.addresses import GONE, WILDCARD, path_of
from convert.stages.rewriting.sheet_cells import Says, address_in, meaning_of
from convert.stages.rewriting.sheet_columns import SheetColumns

_NO_PATTERNS = "only a wildcard at the end is read, so list its URLs, or use --rewrite-regex"


class Verdict(Enum):
    MOVES = auto()
    MOVES_TEMPORARILY = auto()
    IS_GONE = auto()
    IS_KEPT = auto()  # The row says that the page keeps its path.
    IS_LEFT = auto()  # The row asks for nothing, as when a crawl found the page alive.
    IS_SWITCHED_OFF = auto()


class Undecided(Exception):
    """The reason why a row decides nothing, with the code of its finding."""

    def __init__(self, why: str, code: str = "undecided-row") -> None:
        super().__init__(why)
        self.code = code


class Decision(NamedTuple):
    verdict: Verdict
    old: str = ""
    new: str = GONE


class RowDecider:
    """Reads the rows of one table."""

    def __init__(self, columns: SheetColumns, blank_target: str | None) -> None:
        self._columns = columns
        self._blank_target = blank_target

    def decide(self, cells: Sequence[str]) -> Decision:
        """Return what a row decides, or raise `Undecided`. A short row lacks its last cells."""
        columns = self._columns
        statuses = [cells[at] if at < len(cells) else "" for at in columns.others]
        said = self.said_by(statuses)
        if Says.SWITCHED_OFF in said:
            return Decision(Verdict.IS_SWITCHED_OFF)
        old = self.old_address(cells[columns.old], is_regex=Says.REGEX in said)
        target = cells[columns.new] if columns.new < len(cells) else None
        new = self._new_address(target or "", old, cells[columns.old])
        if not new and sheet_cells.is_surely_word(cells[columns.old]):
            raise Undecided("it looks like a heading; if it is a path, start it with /")
        verdict = self.verdict(said, target, is_address=bool(new))
        if verdict is Verdict.IS_KEPT:
            return _kept(old, new)
        if verdict in (Verdict.IS_GONE, Verdict.IS_LEFT):
            new = None
        if sheet_cells.has_remark(old, new or ""):
            raise Undecided("an address is followed by a remark, or by another address")
        if new and old.endswith(WILDCARD) and Says.WAS_LIVE in said and new != old:
            raise Undecided("with status 200, a wildcard serves other content and moves nothing")
        return Decision(verdict, old, new or GONE)

    def said_by(self, statuses: Sequence[str]) -> dict[Says, str]:
        """Return what the cells in `SheetColumns.others` say, each with the cell that says it."""
        roles = self._columns.others.values()
        return {role.meaning_of(cell): cell for role, cell in zip(roles, statuses, strict=True)}

    def verdict(self, said: dict[Says, str], target: str | None, *, is_address: bool) -> Verdict:
        """Return what becomes of the page, or raise `Undecided`. A short row's target is None."""
        if Says.UNSURE in said:
            raise Undecided(f"it says {quoted(said[Says.UNSURE])}, which is not a clear decision")
        if target and not is_address:
            said = {meaning_of(target): target, **said}
        if Says.GONE in said and Says.KEEP in said:
            both = f"{quoted(said[Says.KEEP])} and {quoted(said[Says.GONE])}"
            raise Undecided(f"it says both {both}")
        if Says.GONE in said:
            return Verdict.IS_GONE
        if Says.KEEP in said:
            return Verdict.IS_KEPT
        if Says.NO_REDIRECT in said:
            raise Undecided(f"it says {quoted(said[Says.NO_REDIRECT])}, but neither keep nor gone")
        if is_address:
            return Verdict.MOVES_TEMPORARILY if Says.TEMPORARY in said else Verdict.MOVES
        if sheet_cells.is_empty(target or "") and not said.keys() & {Says.REDIRECT, Says.TEMPORARY}:
            if Says.WAS_GONE in said:
                return Verdict.IS_GONE
            if Says.WAS_LIVE in said:
                return Verdict.IS_LEFT
        if target is None:
            raise Undecided("the row ends before its target")
        if target:
            raise Undecided(f"its target {quoted(target)} is neither a URL nor a path")
        if not self._blank_target:
            raise Undecided("its target is blank; fill it in, or pass --blank-target keep or gone")
        return Verdict.IS_GONE if self._blank_target == "gone" else Verdict.IS_LEFT

    def old_address(self, cell: str, *, is_regex: bool = False) -> str:
        """Return the address in a cell of the old column, or raise `Undecided`."""
        text: str | None = cell
        if is_regex or sheet_cells.is_old_pattern(cell):
            text = sheet_cells.old_wildcard(cell, is_regex=is_regex)
        if text is None:
            raise Undecided(f"it is a pattern; {_NO_PATTERNS}", "pattern-row")
        if not (address := address_in(text, takes_bare_path=self._columns.is_clear)):
            raise Undecided("it is neither a URL nor a path that starts with /")
        return address

    def _new_address(self, cell: str, old: str, old_cell: str) -> str | None:
        """Return the address in a cell of the new column, or None if it holds something else."""
        if sheet_cells.is_new_pattern(cell) and "/" in cell:
            wildcard = sheet_cells.new_wildcard(cell) if old.endswith(WILDCARD) else None
            if not wildcard:
                raise Undecided(f"its target is a pattern; {_NO_PATTERNS}", "pattern-row")
            cell = wildcard
        # A single word is a path only in a row whose old path has no first slash either.
        takes_word = old == "/" + old_cell and not sheet_cells.is_surely_word(cell)
        is_path_like = takes_word or not sheet_cells.may_be_word(cell)
        return address_in(cell, takes_bare_path=self._columns.is_clear and is_path_like)


def _kept(old: str, new: str | None) -> Decision:
    """Return the decision of a row that says to keep its page, whose path then stays the same."""
    path = path_of(old)
    if new and path_of(new) != path:
        raise Undecided(f"it says to keep the page, but has the target {quoted(new)}")
    if new and new not in (old, path):  # The plan for a new domain names each page on it.
        return Decision(Verdict.MOVES, old, new)
    # As a path, the page follows its host when the whole site moves.
    return Decision(Verdict.IS_KEPT, old, old if path.startswith("//") else path)
