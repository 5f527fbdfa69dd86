"""The stage's step: first the URLs, then the edits."""

from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from convert.context import Context
from convert.model.batch import Batch, Batches
from convert.model.settings import ValueSettings
from convert.options import comma_list, pairs
from convert.stages.rewriting.edits import Edits
from convert.stages.rewriting.migration import Migration, Plan
from convert.stages.rewriting.options import RewriteOptions


class Rewrite(Struct, frozen=True):
    plan: Plan | None
    edits: Edits

    @classmethod
    def parse(cls, options: RewriteOptions, values: ValueSettings) -> Self:
        edits = Edits(tuple(comma_list(options.get("drop"))), pairs(options.get("set"), "--set"))
        edits.check(values)
        return cls(Plan.parse(options), edits)

    def __call__(self, batches: Batches, context: Context) -> Batches:
        migration = Migration(self.plan, context) if self.plan else None
        unknown = [*self.edits.dropped, *self.edits.assigned]
        for batch in batches:
            batch = migration.apply(batch) if migration else batch
            unknown = self.edits.unknown(unknown, batch)
            info = self.edits.apply(batch.entries, batch.info, context.values)
            if self.plan and self.plan.changes_urls:
                info = replace(info, is_rewritten=True)
            yield Batch(batch.entries, info, batch.settle)
        if migration:
            migration.end_pages()
        for name in unknown:
            context.reporter.add("unknown-field", self.edits.complaint(name))
