"""Turns the rows of a table into records, and those into entries.

It skips comments, totals and repeated headers, reports rows of the wrong width, and fills in the
paths and templates of --column.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, compress, repeat
from pathlib import Path
from typing import Any

import msgspec

from convert import limits
from convert.errors import InputError, quoted
from convert.formats.document import Document
from convert.formats.tables.columns import assign_columns
from convert.formats.tables.languages import a_record_for_each_page, plain_links
from convert.formats.tables.layout import BrokenLine, RowBatch, Table, is_filler, is_from_client
from convert.model import choices, names, schema, templates
from convert.model.batch import Placed
from convert.model.entry import INVALID, NESTED_FIELDS, Entry
from convert.model.kinds import DateOrder
from convert.model.records import RECORD_KEYS, Columns, RecordColumns, as_record, columns_of
from convert.storage.spill import SpillFile
from convert.values import dates, urls
from convert.values.cells import DATABASE_NULLS, is_null, nested, without_database_nulls

_TOTALS = r"(?i)(?:grand |sub-?)?(?:total[es]?|totaal|sum(?:me)?|gesamt\w*|итого|合计|总计|合計):?"
_HASH_SLUG = r"#[^\s#]"  # As in #1-best. A comment has a space after its sign.
_LINKS_AT_ONCE = 5_000
_WEB = ("https://", "http://")
# The columns that hold dates, with the shape and the key that each fills.
_DATE_KEYS: dict[str, tuple[schema.Shape | None, str]] = {"lastmod": (None, "lastmod")} | {
    name: (schema.PART_SHAPES[part], key)
    for name, (part, key) in names.FLAT.items()
    if key.endswith("_date")
}


def entries_of(table: Table, document: Document) -> Iterator[Iterable[Entry]]:
    records = _Records(table, document)
    for rows in records.rows(table):
        if isinstance(rows, BrokenLine):
            message = "the quotes in this row do not pair up"
            document.leave_out("broken-record", message, rows.line, rows.text)
            yield ()
        else:
            if rows.has_stray_quote:
                message = "a quote here is not closed, and the next line is a row; read as text"
                document.problem("structure", message, rows.lines[0])
            yield document.entries_of(records.records_of(rows))


class _Records:
    def __init__(self, table: Table, document: Document) -> None:
        layout = table.layout
        self._document = document
        self._clean = table.clean
        self._hidden_links = table.hidden_links
        self._assigned = assign_columns(layout, document)
        document.learn(columns=self._assigned.columns)
        self._columns = list(self._assigned.columns.items())
        self._places = {field: at for at, (_, field) in enumerate(self._columns) if field}
        place_of = list(self._assigned.columns).index
        self._url_places = list(map(place_of, self._assigned.url_names))
        self._multiline_places = [at for field, at in self._places.items() if field in names.FLAT]
        sample = (cell for place in self._url_places for cell in layout.column(place))
        assigned = self._assigned
        are_made = assigned.is_by_language and any(map(names.language_of, assigned.derived))
        has_links = assigned.is_by_language and not are_made
        document.bare_words = not (has_links or any(map(urls.is_web, sample)))
        document.holds_slugs = document.bare_words and (are_made or "loc" in assigned.choices)
        self._header = layout.header.cells if layout.header else None
        self._fewest_cells = len(self._header or ())
        self._has_short_rows = False
        self._has_only_data = table.has_only_data
        # What we stored must read back unchanged. We head our own tables with `loc`, and never
        # write a null where a date, a frequency or a priority belongs.
        self._may_be_ours = "loc" in self._assigned.columns and not any(
            cell in DATABASE_NULLS
            for field in self._places.keys() & {"lastmod", "changefreq", "priority"}
            for cell in layout.column(self._places[field])
        )
        # Where a source has a null of its own, as Python and Parquet do, a text is never one.
        self._keeps_null_text = self._may_be_ours or table.has_only_data
        self._slot_readers = {
            (field, key): _slot_reader(key, layout.column(place_of(key)))
            for field, places in self._assigned.derived.items()
            if choices.holds_url(field) and choices.is_template(self._assigned.choices[field])
            for key, steps in places
            if not steps
        }

    def rows(self, table: Table) -> Iterator[RowBatch | BrokenLine]:
        """Yield the table's rows in batches that are small enough to turn into entries."""
        document = self._document
        batches = table.rows
        for field, place in self._places.items():
            if not (key := _DATE_KEYS.get(field)) or document.settings.date_order:
                continue
            order, sample = document.date_orders[key], table.layout.column(place)
            if not order.foresee(sample) and all(map(dates.has_open_order, sample[:1])):
                batches = _with_date_order(batches, place, order, document.content.temp_dir)
        # Each entry repeats the names of the columns.
        most = max(1, limits.MIB // sum(map(len, self._assigned.columns)))
        if self._assigned.is_by_language:
            most = min(most, max(1, _LINKS_AT_ONCE // len(self._url_places) ** 2))
        for batch in batches:
            if isinstance(batch, BrokenLine) or len(batch.cells) <= most:
                yield batch
                continue
            for at in range(0, len(batch.lines), most):
                some = slice(at, at + most)
                yield RowBatch(batch.lines[some], batch.cells[some], unread=batch.unread)

    def records_of(self, rows: RowBatch) -> RecordColumns:
        lines, problems = list(rows.lines), Placed()
        if (columns := self._ordinary_columns(rows.cells)) is None:
            with self._document.overheard() as captured:
                captured.entries.extend(self._data_rows(rows))
            lines, problems = [line for line, _ in captured.entries], captured.problems
            columns = list(zip(*(cells for _, cells in captured.entries), strict=True))
        if columns and (rows.unread or self._hidden_links):
            for place in self._url_places:
                columns[place] = list(self._checked_urls(columns[place], place, lines, rows))
        records = RecordColumns(self._fields(columns), lines, (), problems)
        links = plain_links(records.columns)
        records.columns |= links
        if self._assigned.is_by_language:
            records = a_record_for_each_page(records)
        if links:
            records.columns = {k: v for k, v in records.columns.items() if k in RECORD_KEYS}
        elif not records.columns.keys() <= RECORD_KEYS:
            shaped = list(map(as_record, _as_dicts(records.columns)))
            records.columns = columns_of(shaped, set[str]().union(*shaped))
        return records

    def _checked_urls(
        self, cells: Sequence[str], place: int, lines: list[int], rows: RowBatch
    ) -> Iterator[Any]:
        """Yield a URL column's cells, with an error in place of a link's mere label."""
        reasons = {line: why for line, at, why in rows.unread if at == place}
        otherwise = None if self._document.holds_slugs else self._hidden_links
        for line, cell in zip(lines, cells, strict=True):
            why = cell and not urls.looks_like_url(cell) and reasons.get(line, otherwise)
            yield (
                urls.UnusableUrl("bad-url", f"{quoted(cell)} is not a URL; {why}") if why else cell
            )

    def _ordinary_columns(self, rows: list[list[str]]) -> list[Sequence[str]] | None:
        """Return the rows as columns if each has every cell and a URL. This is the fast path."""
        if set(map(len, rows)) != {len(self._columns)}:
            return None
        columns = [self._clean(cells) if any(cells) else cells for cells in zip(*rows, strict=True)]
        for at in self._multiline_places:
            columns[at] = list(map(_with_leading_newlines, (row[at] for row in rows), columns[at]))
        locs = columns[place := self._url_places[0]]
        may_be_header = any(name in locs for name in (self._header or ())[place : place + 1])
        are_web = all(map(str.startswith, locs, repeat(_WEB)))
        return columns if are_web and not may_be_header else None

    def _data_rows(self, rows: RowBatch) -> Iterator[tuple[int, list[str]]]:
        for line, written in zip(rows.lines, rows.cells, strict=True):
            cells = list(self._clean(written))
            if not self._is_filler(cells, line) and self._fits(cells, line, rows.may_be_cut):
                for at in filter(len(cells).__gt__, self._multiline_places):
                    cells[at] = _with_leading_newlines(written[at], cells[at])
                yield line, cells + [""] * (len(self._columns) - len(cells))

    def _is_filler(self, cells: list[str], line: int) -> bool:
        """Return whether a row is no data. A row of data may start with #, as a slug may."""
        if not self._document.bare_words and _is_totals(cells, self._url_places[0]):
            self._document.problem("skipped-text", "this is a row of totals", line)
            self._document.add_metadata("totals")
            return True
        if self._has_only_data:
            return False
        if not any(cells):
            return True
        is_whole = len(cells) == len(self._columns)
        is_slug = self._document.holds_slugs and re.match(_HASH_SLUG, cells[0])
        may_be_comment = not (is_slug or (is_whole and self._url_places[0] > 0))
        if not (is_filler(cells) if may_be_comment else is_from_client(cells)):
            return False
        text = next(filter(None, cells))
        self._document.problem("skipped-text", f"{quoted(text, 40)} is not a table row", line)
        return True

    def _fits(self, cells: list[str], line: int, may_be_cut: bool) -> bool:
        """Return whether a row can be read as a record, and report it if its width is wrong."""
        if cells == self._header and not self._has_only_data:
            self._document.problem("skipped-text", "the header is repeated here", line)
            return False
        counts = f"cells for {len(cells)} columns, not {len(self._columns)}"
        if len(cells) > len(self._columns):
            # Any of its cells may be half a value, the URL too.
            message = f"{counts}; is a separator inside a value not quoted?"
            self._document.leave_out("broken-record", message, line, cells)
            return False
        if len(cells) < self._fewest_cells:
            if may_be_cut and not self._has_short_rows:
                message = f"the last row has no line end, and {counts}; is the file cut off?"
                self._document.leave_out("broken-record", message, line, cells)
                return False
            self._has_short_rows = True
            self._document.problem("short-row", f"{counts}; the rest are taken as empty", line)
        return True

    def _fields(self, columns: list[Sequence[str]]) -> Columns:
        """Return the cells by field, with the table's own columns gathered in `extra`."""
        fields: Columns = {}
        own: Columns = {}
        for (name, field), cells in zip(self._columns, columns, strict=False):
            if not (self._keeps_null_text or field == "loc" or name.startswith(INVALID)):
                cells = without_database_nulls(cells)
            if any(cells):
                values = list(map(nested, cells)) if field in NESTED_FIELDS else cells
                if self._may_be_ours and names.FLAT.get(field or "") == ("videos", "tags"):
                    values = list(map(_stored_tags, cells))
                (fields if field else own)[field or name] = values
        if stored := fields.get("extra"):
            fields["extra"] = list(map(_with_stored, _as_dicts(own) or repeat({}), stored))
        elif own:
            fields["extra"] = _as_dicts(own)
        return fields | (self._derived(columns) if columns else {})

    def _derived(self, columns: list[Sequence[str]]) -> Columns:
        """Return the fields that --column makes from a path or a template."""
        found: Columns = {}
        for field, places in self._assigned.derived.items():
            cells = dict(zip(self._assigned.columns, columns, strict=True))
            values = [
                [choices.below(nested(cell), steps) for cell in cells[key]] if steps else cells[key]
                for key, steps in places
            ]
            for at, (key, steps) in enumerate(places):
                if not steps and (read := self._slot_readers.get((field, key))):
                    values[at] = list(map(read, values[at]))
            choice = self._assigned.choices[field]
            fill = partial(templates.filled, field, choice, has_own_null=self._has_only_data)
            found[field] = list(map(fill, *values)) if choices.is_template(choice) else values[0]
        return found


def _stored_tags(cell: str) -> str | list[str]:
    """Return a cell of tags so that one such as {a,b} is not taken for a list from Postgres."""
    return cell.splitlines() if cell.startswith(("{", "c(")) and cell != "{}" else cell


def _with_leading_newlines(written: str, value: str) -> str:
    """Restore a trimmed cell's empty first lines, each of which stands for an image or video."""
    start = written[: len(written) - len(written.lstrip())]
    return "\n" * start.count("\n") + value if value else value


def _as_dicts(columns: Columns) -> list[dict[str, Any]]:
    """Return a dict for each row, without its empty cells."""
    rows: list[dict[str, Any]] = [{} for _ in next(iter(columns.values()), ())]
    for name, cells in columns.items():
        for row, cell in compress(zip(rows, cells, strict=True), cells):
            row[name] = cell
    return rows


def _with_stored(own: dict[str, Any], stored: object) -> dict[str, Any]:
    """Merge a row's own columns with `stored`, which is its cell in the column `extra`."""
    if isinstance(stored, dict) and own.keys().isdisjoint(stored):
        return own | stored
    return own if stored == "" else own | {"extra": stored}


def _is_totals(cells: list[str], url_place: int) -> bool:
    label = "".join(cells[url_place : url_place + 1]) or next(filter(None, cells), "")
    return bool(re.fullmatch(_TOTALS, label))


_Batches = Iterator[RowBatch | BrokenLine]


def _with_date_order(
    batches: _Batches, place: int, order: DateOrder, temp_dir: Path | None
) -> _Batches:
    """Yield the batches, once a date in one column has shown whether the day comes first.

    Only the first such date is used, so the result does not depend on where a batch ends.
    """
    for batch in batches:
        first = next(_dates_of_open_order(batch, place), None)
        if first and not order.foresee([first]):
            yield from _buffered_until_order(chain([batch], batches), place, order, temp_dir)
        else:
            yield batch
        if first:
            break
    yield from batches


def _buffered_until_order(
    batches: _Batches, place: int, order: DateOrder, temp_dir: Path | None
) -> _Batches:
    """Keep batches on disk until a date shows its order or the input ends, then yield them."""
    failure = None
    with SpillFile(temp_dir) as spill:
        try:
            for batch in batches:
                # The hook is for line numbers that come as a range.
                spill.append(msgspec.json.encode(batch, enc_hook=list) + b"\n")
                if any(order.foresee([cell]) for cell in _dates_of_open_order(batch, place)):
                    break
        except InputError as error:
            failure = error
        for _, piece in spill.pieces():
            for decoded in msgspec.json.Decoder().decode_lines(piece):
                yield BrokenLine(*decoded) if isinstance(decoded[0], int) else RowBatch(*decoded)
    if failure:
        raise failure


def _dates_of_open_order(batch: RowBatch | BrokenLine, place: int) -> Iterator[str]:
    """Yield a column's dates whose form, as in 1/2/2024, allows either the day or month first."""
    rows: Iterable[list[str]] = batch.cells if isinstance(batch, RowBatch) else ()
    return filter(dates.has_open_order, (row[place] for row in rows if place < len(row)))


_is_whole_float = re.compile(r"-?\d+\.0").fullmatch
_ID_NAME = r"(?i:(?:^|[\W_])(?:id|pk|sku))$|[a-z](?:Id|ID)$"
_VERSION_NAME = r"(?i)version|release|^(?:v|ver)$"
_LABEL = r"\[[^\W\d][^,]*\]"  # As in [Live], which is no list.


def _slot_reader(name: str, sample: list[str]) -> Callable[[str], object]:
    """Return a function that gives a cell's value for a URL template, since text has no type.

    pandas writes the id 1 as 1.0 once its column has a gap, but a version may really be 1.0.
    """
    sample = [cell for cell in sample if not is_null(cell)]
    if sample and all(cell.lower() in ("true", "false") for cell in sample):
        return lambda cell: _slot_value(cell.title() if cell.lower() in ("true", "false") else cell)
    if not (sample and all(map(_is_whole_float, sample))) or re.search(_VERSION_NAME, name):
        return _slot_value
    if re.search(_ID_NAME, name):
        return lambda cell: cell.removesuffix(".0") if _is_whole_float(cell) else _slot_value(cell)
    message = (
        f"the column {quoted(name)} has numbers such as {sample[0]}, and the URL may or may not "
        "have the .0; end the column's name with _id to drop it, or with _version to keep it"
    )
    raise InputError(message, code="ambiguous-column")


def _slot_value(cell: str) -> object:
    """Return the list or the truth value that a cell spells, which no URL takes, or the cell."""
    if cell in ("True", "False"):
        return cell == "True"
    return cell if cell.startswith("[") and re.fullmatch(_LABEL, cell) else nested(cell)
