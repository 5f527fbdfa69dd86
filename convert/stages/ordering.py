"""Sorting and limiting."""

import struct
from collections.abc import Callable, Iterable, Iterator

from convert.errors import UsageError
from convert.model.entry import Entry
from convert.options import FilePath, one_of
from convert.report import Report
from convert.stages.packing import keyed, pack, pack_lines, payload, unpack_lines
from convert.stages.stream import Batches, Entries, EntryStream, as_stream
from convert.storage.spill import Sorter, Tape, check_temp_dir
from convert.values import dates

# What the protocol says an absent priority means.
_USUAL_PRIORITY = 0.5
# Turns the order of keys around, and keeps NUL, which ends them, out of them.
_REVERSED = bytes([255, *range(254, 0, -1), 1])


def _number_key(number: float) -> bytes:
    """A float's bits sort as it does once the sign is flipped, and all of a negative one's."""
    bits = int.from_bytes(struct.pack(">d", number))
    return b"%016x" % (bits ^ (2**64 - 1 if bits >> 63 else 2**63))


SORT_KEYS: dict[str, Callable[[Entry], bytes]] = {
    "loc": lambda entry: entry.loc.encode().replace(b"\0", b"\1"),
    "lastmod": lambda entry: _number_key(dates.instant(entry.lastmod)),
    "priority": lambda entry: _number_key(
        _USUAL_PRIORITY if entry.priority is None else entry.priority
    ),
}


def sort(
    entries: Entries,
    by: str = "loc",
    *,
    reverse: bool = False,
    temp_dir: FilePath | None = None,
    report: Report | None = None,
) -> EntryStream:
    """Sort by "loc", "lastmod" or "priority". Equal entries keep their order, in reverse too."""
    ascending = SORT_KEYS[one_of(by, SORT_KEYS, "--sort")]
    check_temp_dir(temp_dir)

    def descending(entry: Entry) -> bytes:
        return ascending(entry).translate(_REVERSED) + b"\xff"

    key = descending if reverse else ascending
    return as_stream(entries, report, {}).through(lambda batches: sorted_by(batches, key, temp_dir))


def sorted_by(
    batches: Iterable[list[Entry]], key: Callable[[Entry], bytes], temp_dir: FilePath | None
) -> Batches:
    """`key` gives bytes without a NUL."""
    with Sorter(temp_dir) as sorter:
        fill(sorter, batches, key)
        for block in sorter.sorted_blocks():
            yield unpack_lines(b"\n".join(map(payload, block)))


def fill(sorter: Sorter, batches: Iterable[list[Entry]], key: Callable[[Entry], bytes]) -> None:
    place = 0
    for batch in batches:
        sorter.extend(keyed(map(key, batch), range(place, place + len(batch)), map(pack, batch)))
        place += len(batch)


def spooled(batches: Iterable[list[Entry]], tape: Tape) -> tuple[Iterator[list[Entry]], str | None]:
    """The same entries, after a first pass that found their newest date."""
    newest = None
    for batch in batches:
        newest = dates.newest([newest, *(entry.lastmod for entry in batch)])
        tape.append(pack_lines(batch))
    return (unpack_lines(piece) for _, piece in tape.pieces()), newest


def limit(entries: Entries, count: int, *, report: Report | None = None) -> EntryStream:
    """The first `count` entries. Reading stops there."""
    if count < 0:
        raise UsageError("--limit takes a number from zero")
    stream = as_stream(entries, report, {})

    def first(batches: Batches) -> Batches:
        wanted = count
        while wanted and (batch := next(batches, None)) is not None:
            stream.origin.report.filtered += len(batch[wanted:])
            yield batch[:wanted]
            wanted -= min(wanted, len(batch))
        stream.close()

    return stream.through(first)
