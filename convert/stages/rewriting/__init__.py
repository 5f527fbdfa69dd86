"""Rewrites URLs and edits fields."""

from contextlib import ExitStack
from typing import Annotated, Self, TypedDict, Unpack

from msgspec import Struct

from convert.errors import quoted
from convert.model.batch import Batch, Batches, Settle
from convert.model.settings import ValueSettings
from convert.options import (
    FilePath,
    Input,
    Option,
    Pairs,
    Strings,
    comma_list,
    pairs,
    pick,
    strings,
)
from convert.report import Report, Writable
from convert.stages.context import Context, SharedOptions
from convert.stages.given import Entries
from convert.stages.rewriting import redirects
from convert.stages.rewriting.edits import Edits
from convert.stages.rewriting.moving import Mover
from convert.stages.rewriting.url_rules import Parameters, Prefixes
from convert.stages.stage import InDiff, Stage
from convert.stages.stream import EntryStream
from convert.storage.claims import Use
from convert.storage.sources import Source, source_of


class MoveOptions(TypedDict, total=False):
    """What moves a site, and so concerns its index too."""

    rewrite: Annotated[
        Pairs, Option("Replace a prefix in every URL field.", "OLD=NEW", is_repeatable=True)
    ]
    rewrite_map: Annotated[
        Input | None, Option("Replace whole URLs from a two-column table.", "FILE")
    ]


class RewriteOptions(MoveOptions, total=False):
    strip_param: Annotated[
        Strings, Option("Remove query parameters, such as 'utm_*'.", "NAME", is_repeatable=True)
    ]
    set: Annotated[Pairs, Option("Give every entry this value.", "FIELD=VALUE", is_repeatable=True)]
    drop: Annotated[Strings, Option("Remove a field or column.", "FIELD", is_repeatable=True)]
    redirects: Annotated[
        FilePath | Writable | None, Option("Save from,to for each page URL that changed.", "FILE")
    ]


class _Keywords(RewriteOptions, SharedOptions):
    pass


def rewrite(
    entries: Entries, *, report: Report | None = None, **options: Unpack[_Keywords]
) -> EntryStream:
    """Apply `rewrite`, `rewrite_map`, `strip_param`, `set` and `drop`, and save `redirects`."""
    return STAGE.apply(entries, report, options)


class _Rewrite(Struct, frozen=True):
    prefixes: Prefixes
    url_map: Source | None
    parameters: Parameters
    edits: Edits
    redirects: FilePath | Writable | None

    @classmethod
    def parse(cls, options: RewriteOptions, values: ValueSettings) -> Self | None:
        if not pick(options, RewriteOptions):
            return None
        edits = Edits(tuple(comma_list(options.get("drop"))), pairs(options.get("set"), "--set"))
        edits.check(values)
        return cls(
            Prefixes(options.get("rewrite")),
            source_of(table) if (table := options.get("rewrite_map")) else None,
            Parameters(strings(options.get("strip_param"))),
            edits,
            options.get("redirects"),
        )

    def __call__(self, batches: Batches, context: Context) -> Batches:
        saved = self.redirects and redirects.open_redirects(self.redirects, context.publication)
        unknown = list(self.edits.dropped)
        with ExitStack() as stack:
            mover = self._mover(context, stack)
            for batch in batches:
                moves = mover.move(batch.entries) if mover else []
                unknown = self.edits.unknown(unknown, batch)
                facts = self.edits.apply(batch.entries, batch.facts, context.values)
                settle = _saving(moves, saved, batch) if saved else batch.settle
                yield Batch(batch.entries, facts, settle)
        for name in unknown:
            context.reporter.add(
                "unknown-field", f"--drop names {quoted(name)}, which no entry has"
            )

    def _mover(self, context: Context, stack: ExitStack) -> Mover | None:
        if not self.url_map:
            return (
                Mover(self.prefixes, self.parameters) if self.prefixes or self.parameters else None
            )
        from convert.stages.rewriting.url_map import UrlMap

        context.publication.claims.protect(self.url_map.identity(), Use("--rewrite-map"))
        context.publication.claims.check_all()
        return Mover(self.prefixes, self.parameters, UrlMap(self.url_map, context, stack).find)


def _saving(moves: list[tuple[str, str]], file: Writable, batch: Batch) -> Settle:
    def settle(stop: int | None) -> None:
        batch.settle(stop)
        file.write(redirects.rows(moves[:stop]))

    return settle


STAGE = Stage("Rewrite", RewriteOptions, _Rewrite.parse, InDiff.OLD)
