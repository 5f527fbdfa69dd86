"""Describes the local files that a run is about to read, for the workers of `jobs/cores.py`."""

import os
from collections.abc import Sequence
from typing import NamedTuple, Self

from convert.options import Input
from convert.reading.inputs import is_url
from convert.storage.compression import split_suffix
from convert.storage.local import LocalFile
from convert.storage.location import Location
from convert.storage.sources import source_of

_USUAL_COMPRESSION = 10  # A compressed file is taken to hold this many times its size.
_SMALLEST_FOR_WORKER = 64 * 1024


class UpcomingFile(NamedTuple):
    """A local file that a run will read, and that is large enough to hand to a worker."""

    path: str
    size: int  # An estimate of its uncompressed size.
    is_last: bool  # It is the last input, or a child of that.
    is_input: bool = False
    is_only_input: bool = False

    @classmethod
    def of(cls, file: Location | None, **flags: bool) -> Self | None:
        if not (isinstance(file, LocalFile) and file.can_be_read_twice()):
            return None
        size = file.size() * (_USUAL_COMPRESSION if split_suffix(file.name)[1] else 1)
        return cls(file.text, size, **flags) if size >= _SMALLEST_FOR_WORKER else None


def upcoming_inputs(inputs: Sequence[Input]) -> dict[int, list[UpcomingFile]]:
    """Return each stretch of inputs that workers could read, by the number of its first input.

    A small file ends a stretch, since it may be an index, whose children then come first.
    """
    stretches: dict[int, list[UpcomingFile]] = {}
    start = 1
    for number, argument in enumerate(inputs, 1):
        is_name = isinstance(argument, str | os.PathLike) and argument != "-"
        file = source_of(argument).location if is_name and not is_url(argument) else None
        flags = {"is_last": number == len(inputs), "is_only_input": len(inputs) == 1}
        if upcoming := UpcomingFile.of(file, is_input=True, **flags):
            stretches.setdefault(start, []).append(upcoming)
        else:
            start = number + 1
    return stretches
