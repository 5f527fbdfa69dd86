"""Rewrites URLs and edits fields."""

from typing import Unpack

from convert.context import CommonOptions
from convert.model.settings import ValueSettings
from convert.options import pick
from convert.report import Report
from convert.stages.caller_entries import Entries
from convert.stages.rewriting.options import RewriteOptions
from convert.stages.stage import InDiff, Stage
from convert.stages.stream import EntryStream, Step
from convert.storage.publishing import PublishOptions


class _RewriteKeywords(RewriteOptions, CommonOptions, PublishOptions):
    pass


def rewrite(
    entries: Entries, *, report: Report | None = None, **options: Unpack[_RewriteKeywords]
) -> EntryStream:
    """Apply `rewrite`, its map and patterns, `strip_param`, `set` and `drop`; save `redirects`."""
    return STAGE.apply(entries, report, options, PublishOptions)


def _parse(options: RewriteOptions, values: ValueSettings) -> Step | None:
    if not pick(options, RewriteOptions):
        return None
    from convert.stages.rewriting.step import Rewrite

    return Rewrite.parse(options, values)


STAGE = Stage("Rewrite", RewriteOptions, _parse, InDiff.OLD)
