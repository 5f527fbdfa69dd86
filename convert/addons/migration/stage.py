"""Joins a `Migration` to the three ways of running one: a stream, a batch, and a sheet alone."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from convert.addons.migration import MigrationOptions
from convert.addons.migration.migration import Migration, MigrationPlan
from convert.context import Context
from convert.errors import counted
from convert.model.batch import Batches
from convert.model.entry import Entry
from convert.model.settings import ValueSettings
from convert.options import pick
from convert.report import Report
from convert.stages.options import StripOptions
from convert.stages.stage import LoneJob, OutDirWork
from convert.stages.stream import Step


def parse(options: MigrationOptions, _: ValueSettings) -> Step | None:
    plan = MigrationPlan.parse(options)
    return partial(_moved, plan) if plan else None


def _moved(plan: MigrationPlan, batches: Batches, context: Context) -> Batches:
    migration = Migration(plan, context)
    for batch in map(migration.apply, batches):
        if plan.changes_urls:
            batch.info = replace(batch.info, is_rewritten=True)
        yield batch
    migration.end_pages()


def begin_out_dir(options: Mapping[str, Any], context: Context, _: bool) -> OutDirWork | None:
    """Begin the migration that reports, and writes the redirects, for all the tasks of a batch."""
    if not (plan := MigrationPlan.parse(pick(options, MigrationOptions, StripOptions))):
        return None
    report = context.reporter.report  # A script may have used it for earlier runs too.
    migration, earlier = Migration(plan, context), report.rewritten.copy()

    def finish(groups: Iterator[list[Entry]], are_all_done: bool) -> None:
        migration.is_whole = are_all_done and options.get("limit") is None
        migration.add_counts(report.rewritten - earlier)
        for entries in groups:
            migration.replay(entries)

    return OutDirWork(finish, needs_entries=bool(plan.url_map or plan.redirects))


def sheet_alone(options: MigrationOptions) -> LoneJob | None:
    plan = MigrationPlan.parse(options)
    return _SheetAlone(plan) if plan and plan.url_map and plan.redirects else None


class _SheetAlone(Struct, frozen=True):
    """Writes the rules of a redirect sheet, with no sitemap to read or to write."""

    plan: MigrationPlan

    def __call__(self, context: Context) -> None:
        Migration(self.plan, context).count_rows()

    def closing_line(self, report: Report) -> str:
        return f"no sitemap read; the redirects come from {counted(report.redirects, 'row')}"
