"""Rewrites URLs and edits fields."""

from typing import Annotated, Self, Unpack

from msgspec import Struct
from msgspec.structs import replace

from convert.errors import quoted
from convert.model.batch import Batch, Batches
from convert.model.settings import ValueSettings
from convert.options import Option, Pairs, Strings, comma_list, pairs, pick
from convert.report import Report
from convert.stages.context import Context, SharedOptions
from convert.stages.given import Entries
from convert.stages.rewriting.edits import Edits
from convert.stages.rewriting.migration import Migration, MigrationOptions, Plan
from convert.stages.stage import InDiff, Stage
from convert.stages.stream import EntryStream


class RewriteOptions(MigrationOptions, total=False):
    set: Annotated[Pairs, Option("Give every entry this value.", "FIELD=VALUE", is_repeatable=True)]
    drop: Annotated[Strings, Option("Remove a field or column.", "FIELD", is_repeatable=True)]


class _Keywords(RewriteOptions, SharedOptions):
    pass


def rewrite(
    entries: Entries, *, report: Report | None = None, **options: Unpack[_Keywords]
) -> EntryStream:
    """Apply `rewrite`, `rewrite_map`, `strip_param`, `set` and `drop`, and save `redirects`."""
    return STAGE.apply(entries, report, options)


class Rewrite(Struct, frozen=True):
    plan: Plan | None
    edits: Edits

    @classmethod
    def parse(cls, options: RewriteOptions, values: ValueSettings) -> Self | None:
        if not pick(options, RewriteOptions):
            return None
        edits = Edits(tuple(comma_list(options.get("drop"))), pairs(options.get("set"), "--set"))
        edits.check(values)
        return cls(Plan.parse(options), edits)

    def __call__(self, batches: Batches, context: Context) -> Batches:
        migration = Migration(self.plan, context) if self.plan else None
        unknown = list(self.edits.dropped)
        for batch in batches:
            batch = migration.apply(batch) if migration else batch
            unknown = self.edits.unknown(unknown, batch)
            facts = self.edits.apply(batch.entries, batch.facts, context.values)
            if self.plan and self.plan.changes_urls:
                facts = replace(facts, is_rewritten=True)
            yield Batch(batch.entries, facts, batch.settle)
        if migration:
            migration.is_whole = True
        for name in unknown:
            context.reporter.add(
                "unknown-field", f"--drop names {quoted(name)}, which no entry has"
            )


STAGE = Stage("Rewrite", RewriteOptions, Rewrite.parse, InDiff.OLD)
