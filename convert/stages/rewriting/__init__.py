"""Rewrites URLs and edits fields."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Annotated, Self, TypedDict, Unpack

from msgspec import Struct

from convert.model import schema
from convert.model.batch import Batch, Batches, Facts, Settle
from convert.model.entry import Entry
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
from convert.stages.rewriting.url_rules import Parameters, Prefixes
from convert.stages.stage import InDiff, Stage
from convert.stages.stream import EntryStream
from convert.storage.claims import Use
from convert.storage.sources import Source, source_of
from convert.values import urls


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
        edits.values(Facts(), values)  # A wrong value fails before any input is read.
        return cls(
            Prefixes(options.get("rewrite")),
            source_of(table) if (table := options.get("rewrite_map")) else None,
            Parameters(strings(options.get("strip_param"))),
            edits,
            options.get("redirects"),
        )

    def __call__(self, batches: Batches, context: Context) -> Batches:
        saved = self.redirects and redirects.open_redirects(self.redirects, context.publication)
        with ExitStack() as stack:
            moved = self._mover(context, stack)
            for batch in batches:
                moves = [_move(entry, moved) for entry in batch.entries] if moved else []
                facts = self.edits.apply(batch.entries, batch.facts, context.values)
                settle = _saving(moves, saved, batch) if saved else batch.settle
                yield Batch(batch.entries, facts, settle)

    def _mover(self, context: Context, stack: ExitStack) -> Callable[[str], str] | None:
        prefixes, parameters, url_map = self.prefixes, self.parameters, None
        if self.url_map:
            from convert.stages.rewriting.url_map import UrlMap

            context.publication.claims.protect(self.url_map.identity(), Use("--rewrite-map"))
            context.publication.claims.check_all()
            url_map = UrlMap(self.url_map, context, stack)
        if not (url_map or prefixes or parameters):
            return None
        return lambda url: parameters.apply((url_map and url_map.find(url)) or prefixes.apply(url))


def _move(entry: Entry, moved: Callable[[str], str]) -> tuple[str, str]:
    """Rewrite every URL of the entry, and return its page's old and new one."""
    if entry.alternates or entry.images or entry.videos:
        for part, key in schema.part_urls(entry):
            try:
                setattr(part, key, moved(getattr(part, key)))
            except urls.UnusableUrl:  # An app link, or a value that came in invalid.
                continue
    old, entry.loc = entry.loc, moved(entry.loc)
    return old, entry.loc


def _saving(moves: list[tuple[str, str]], file: Writable, batch: Batch) -> Settle:
    def settle(stop: int | None) -> None:
        batch.settle(stop)
        file.write(redirects.rows(moves[:stop]))

    return settle


STAGE = Stage("Rewrite", RewriteOptions, _Rewrite.parse, InDiff.OLD)
