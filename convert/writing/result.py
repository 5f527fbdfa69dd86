"""What a run gives back, and what its report says was written."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from convert.report import OutputSummary, Report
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
    unheld: Mapping[str, int] = {},
    indexes: Mapping[str, str] = {},
) -> Result:
    """Take the unchanged files out of the publication, and list the output in the report."""
    unchanged = context.publication.spare_unchanged(staged)
    files = [each.location.public() for each in staged]
    summary = OutputSummary(
        written,
        unheld,
        list(map(str, files)),
        {str(each.location.public()) for each in unchanged},
        list(map(str, removed)),
        dict(indexes),
    )
    context.publication.if_withdrawn(context.reporter.add_output(summary))
    return Result(files, written, context.reporter.report)
