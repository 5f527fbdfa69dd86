"""What a run gives back, and what its report says was written."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from convert.report import FILE_LISTS, Report
from convert.stages.context import Context
from convert.storage.location import Location, Staged


class Result(Struct):
    files: list[Path | str]  # Shards first, their index last. Empty for a pipe or an open file.
    written: int
    report: Report


def record(
    context: Context,
    staged: Sequence[Staged],
    written: int = 0,
    removed: Sequence[Location] = (),
    unheld: Mapping[str, int] = Counter(),
    indexes: Mapping[str, str] = {},
) -> Result:
    """The report is saved in the same publication, so it speaks early, and retracts on failure."""
    report, files = context.report, [each.location.public() for each in staged]
    same = context.publication.spare_unchanged(staged)
    before = {name: getattr(report, name) for name in ("written", "unheld", "indexes", *FILE_LISTS)}
    context.publication.if_withdrawn(lambda: vars(report).update(before))
    report.written += written
    names = dict(zip(staged, map(str, files), strict=True))
    report.files = [*report.files, *names.values()]
    report.changed = [*report.changed, *(names[each] for each in staged if each not in same)]
    report.unchanged = [*report.unchanged, *(names[each] for each in staged if each in same)]
    report.removed = [*report.removed, *map(str, removed)]
    report.unheld = report.unheld + Counter(unheld)
    report.indexes = {**report.indexes, **indexes}
    return Result(files, written, report)
