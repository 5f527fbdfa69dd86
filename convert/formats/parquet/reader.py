"""Reads Parquet as a table. Its schema is the header, and a row's number its line."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from convert import limits
from convert.errors import CutOffError, InputError, record_too_large
from convert.formats.document import Document
from convert.formats.head import SAMPLE_LINES
from convert.formats.parquet.arrow import as_json
from convert.formats.tables.layout import Layout, Rows, Table
from convert.formats.tables.sample import Row
from convert.formats.tables.typed import cell_text
from convert.report import to_json
from convert.values.text import all_trimmed

_ROWS_AT_ONCE = 500


def find_table(document: Document) -> Table:
    file = document.file()
    file.seek(max(4, file.seek(0, 2) - 4))
    if file.read() != b"PAR1":
        raise CutOffError("the Parquet file ends before its footer")
    with _reading():
        stored = pq.ParquetFile(file, buffer_size=limits.MIB // 8, pre_buffer=False)
        header = Row(0, 1, all_trimmed(stored.schema_arrow.names))
    lots = _lots(stored)
    start = list(islice(lots, 1))
    sample = (
        Row(line, line + 1, all_trimmed(cells))
        for lot in start
        for line, cells in zip(lot.lines, lot.cells[:SAMPLE_LINES], strict=False)
    )
    return Table(Layout(header, list(sample)), chain(start, lots))


def _lots(stored: Any) -> Iterator[Rows]:
    line = 1
    with _reading():
        for batch in stored.iter_batches(_ROWS_AT_ONCE, use_threads=False):
            rows = list(map(list, zip(*map(_texts, batch.columns), strict=True)))
            for number, cells in enumerate(rows, line) if batch.nbytes > limits.MIB else ():
                if sum(map(len, cells)) > limits.RECORD_SIZE:
                    raise record_too_large(number)
            yield Rows(range(line, line + len(rows)), rows)
            line += len(rows)


def _texts(column: Any) -> list[str]:
    kind = column.type
    if column.null_count == len(column) or (pa.types.is_list(kind) and not len(column.values)):
        return [""] * len(column)
    if pa.types.is_nested(kind):
        values = map(as_json, column.to_pylist())
        return [to_json(value).decode() if value else "" for value in values]
    if pa.types.is_timestamp(kind):  # Python's own times end at microseconds.
        column = column.cast(pa.timestamp("us", kind.tz), safe=False)
    elif kind == pa.float32():  # By way of its text, 0.8 stays 0.8.
        column = column.cast(pa.string()).cast(pa.float64())
    elif kind in (pa.bool_(), pa.binary(), pa.large_binary()):
        column = _as_text(column)
    return list(map(cell_text, column.to_pylist()))


def _as_text(column: Any) -> Any:
    """Old programs store text as bytes."""
    try:
        return column.cast(pa.string())
    except pa.ArrowInvalid:
        return pa.array([value and value.hex() for value in column.to_pylist()])


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"the Parquet file cannot be read ({str(error).strip()})") from None
