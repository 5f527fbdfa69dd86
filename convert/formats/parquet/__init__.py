"""Declares the Parquet format, which needs the optional package pyarrow."""

from convert.formats.format import Format
from convert.formats.tables import TableReader
from convert.lazy import LazyImport
from convert.model.entry import FIELDS

EXTRA = "parquet"
# This turns batches of entries into an Arrow stream.
arrow_stream = LazyImport(f"{__name__}.writer", "stream_of", EXTRA)
# This gives the table in a data frame, which is read as a Parquet file is.
table_of_frame = LazyImport(f"{__name__}.reader", "table_of_frame", EXTRA)

PARQUET = Format(
    name="parquet",
    suffixes=(".parquet",),
    sniffer=lambda head: head.data.startswith(b"PAR1") and head.data[4:5] in b"\x15\x19",
    reader=TableReader(LazyImport(f"{__name__}.reader", "find_table", EXTRA)),
    writer=LazyImport(f"{__name__}.writer", "ParquetWriter", EXTRA),
    fields=(*FIELDS, "source"),
    is_binary=True,
    is_table=True,
    takes_columns=True,
)
