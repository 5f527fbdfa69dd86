"""Reads a Parquet file or a data frame as a table.

The schema is the header, and a row's number is its line.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from convert import limits
from convert.errors import CutOffError, InputError, record_too_large
from convert.formats.document import Document
from convert.formats.head import SAMPLE_LINES
from convert.formats.parquet.writer import written_type
from convert.formats.tables.layout import Layout, RowBatch, SampleRow, Table
from convert.formats.tables.typed import as_json, cell_text
from convert.values.text import all_trimmed

_ROWS_AT_ONCE = 500
_FILE_FAILURE = "the Parquet file cannot be read ({})"
_FRAME_FAILURE = "the data frame cannot be read ({}); pass its rows instead"
# pandas adds such a column for its row numbers once a frame has been filtered or sorted.
_UNNAMED_INDEX = r"__index_level_\d+__"


def find_table(document: Document) -> Table:
    """Return the table in a Parquet file."""
    file = document.file()
    file.seek(max(4, file.seek(0, 2) - 4))
    if file.read() != b"PAR1":
        raise CutOffError("the Parquet file ends before its footer; copy or export it again")
    with _reading(_FILE_FAILURE):
        stored = pq.ParquetFile(file, buffer_size=limits.MIB // 8, pre_buffer=False)
        _note_types_and_metadata(stored, document)
        batches = stored.iter_batches(_ROWS_AT_ONCE, use_threads=False)
        return _table(stored.schema_arrow.names, _row_batches(batches, _FILE_FAILURE))


@contextmanager
def table_of_frame(frame: object) -> Iterator[tuple[Table, list[str]]]:
    """Give the table in an Arrow stream, and the names of its columns that hold lists."""
    with _reading(_FRAME_FAILURE):
        stream = pa.RecordBatchReader.from_stream(frame)
    names = stream.schema.names
    places = [at for at, name in enumerate(names) if not re.fullmatch(_UNNAMED_INDEX, name)]
    batches = (
        batch.select(places).slice(start, _ROWS_AT_ONCE)
        for batch in stream
        for start in range(0, len(batch), _ROWS_AT_ONCE)
    )
    nested = [field.name for field in stream.schema if pa.types.is_nested(field.type)]
    with stream:  # A DuckDB connection takes no other query until this is closed.
        yield _table([names[at] for at in places], _row_batches(batches, _FRAME_FAILURE)), nested


def _table(names: list[str], batches: Iterator[RowBatch]) -> Table:
    # A stream may come a row at a time, and the sample must not depend on that.
    start: list[RowBatch] = []
    sample: list[SampleRow] = []
    while len(sample) < SAMPLE_LINES and (batch := next(batches, None)):
        start.append(batch)
        rows = islice(zip(batch.lines, batch.cells, strict=True), SAMPLE_LINES - len(sample))
        sample += (SampleRow(line, line + 1, all_trimmed(cells)) for line, cells in rows)
    layout = Layout(SampleRow(0, 1, all_trimmed(names)), sample)
    return Table(layout, chain(start, batches), has_only_data=True)


def _note_types_and_metadata(stored: Any, document: Document) -> None:
    """Note what our writer would not write again, so that overwriting the file is refused."""
    for field in stored.schema_arrow:
        if _type_name(field.type) not in ("null", _type_name(written_type(field.name))):
            # The part before the first dot is the name that --drop takes.
            document.add_metadata(field.name if "." in field.name else f"{field.name}.type")
        if field.metadata:
            document.add_metadata(f"metadata.{field.name}")
    for key in (stored.metadata.metadata or {}).keys() - {b"ARROW:schema"}:
        document.add_metadata(f"metadata.{key.decode(errors='replace')}")


def _type_name(kind: Any) -> str:
    """Return the name of a type without the details that only matter in memory."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return re.sub(r"\blarge_|_view\b|(?<=list<)\w+: ", "", str(kind))


def _row_batches(batches: Iterable[Any], failure: str) -> Iterator[RowBatch]:
    line = 1
    with _reading(failure):
        for batch in batches:
            rows = list(map(list, zip(*map(_texts, batch.columns), strict=True)))
            if batch.get_total_buffer_size() > limits.MIB:
                for number, cells in enumerate(rows, line):
                    if sum(map(len, cells)) > limits.RECORD_SIZE:
                        raise record_too_large(number)
            yield RowBatch(range(line, line + len(rows)), rows)
            line += len(rows)


def _texts(column: Any) -> list[str]:
    """Return the cells of one column."""
    # Text needs no conversion, and pyarrow cannot decode the dictionaries that Polars has for it.
    if pa.types.is_dictionary(column.type) and _type_name(column.type) != "string":
        column = column.dictionary_decode()
    kind = column.type
    if column.null_count == len(column) or (pa.types.is_list(kind) and not len(column.values)):
        return [""] * len(column)
    if (coarser := _in_microseconds(kind)) != kind:
        column = column.cast(coarser, safe=False)
    elif kind == pa.float32():  # By way of its text, 0.8 stays 0.8.
        column = column.cast(pa.string()).cast(pa.float64())
    elif kind in (pa.bool_(), pa.binary(), pa.large_binary(), pa.binary_view()):
        column = _as_text(column)
    try:
        values = column.to_pylist()
    except OverflowError:
        values = list(map(_value_of_any_year, column))
    if pa.types.is_interval(kind):
        values = [value and _duration(*value) for value in values]
    return list(map(cell_text, map(as_json, values) if pa.types.is_nested(kind) else values))


def _in_microseconds(kind: Any) -> Any:
    """Return a type with microseconds wherever it has nanoseconds, which Python's times lack."""

    def inner(field: Any) -> Any:
        return field.with_type(_in_microseconds(field.type))

    if "[ns" not in str(kind):
        return kind
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    if pa.types.is_duration(kind):
        return pa.duration("us")
    if pa.types.is_time(kind):
        return pa.time64("us")
    if pa.types.is_struct(kind):
        return pa.struct(map(inner, kind))
    if pa.types.is_map(kind):
        return pa.map_(inner(kind.key_field), inner(kind.item_field))
    return pa.large_list(inner(kind.value_field)) if hasattr(kind, "value_field") else kind


def _duration(months: int, days: int, nanoseconds: int) -> float | str:
    """Return a database's interval in seconds, or in ISO 8601 if it has months, which vary."""
    seconds = days * 86_400 + nanoseconds / 1e9
    return f"P{months}MT{cell_text(seconds)}S" if months else seconds


def _value_of_any_year(scalar: Any) -> object:
    """Return a value, or Arrow's text for a date that Python cannot hold, such as "infinity"."""
    try:
        return scalar.as_py()
    except OverflowError:
        return scalar.cast(pa.string()).as_py()


def _as_text(column: Any) -> Any:
    """Return a column as text, since old programs store text as bytes. Other bytes become hex."""
    try:
        return column.cast(pa.string())
    except pa.ArrowInvalid:
        return pa.array([value and value.hex() for value in column.to_pylist()])


@contextmanager
def _reading(failure: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(failure.format(str(error).strip())) from None
