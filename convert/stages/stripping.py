"""The stage for --strip-param, which removes query parameters from every URL of an entry."""

import re
from fnmatch import translate
from functools import partial
from urllib.parse import unquote_plus

from msgspec.structs import replace

from convert.context import Context
from convert.model.batch import Batch, Batches
from convert.model.entry import Entry, beyond_core
from convert.model.field_columns import part_urls
from convert.model.settings import ValueSettings
from convert.options import strings
from convert.stages.options import StripOptions
from convert.stages.stream import Step
from convert.stages.url_changes import UrlChanges, change_extension_links, changes_of


class Parameters:
    """Removes the query parameters of --strip-param, and leaves the others exactly as they are.

    An earlier stage that saves the URLs' final form can use this class too.
    """

    def __init__(self, globs: list[str]) -> None:
        self.name = f"--strip-param {' '.join(globs)}"
        self._matches = re.compile("|".join(map(translate, globs))).match

    def apply(self, url: str) -> str:
        if "?" not in url:
            return url
        address, hash_mark, fragment = url.partition("#")
        path, _, query = address.partition("?")
        found = query.split("&")
        kept = [pair for pair in found if not self._matches(unquote_plus(pair.partition("=")[0]))]
        if kept == found:
            return url
        return path + ("?" + "&".join(kept) if any(kept) else "") + hash_mark + fragment


def parse(options: StripOptions, _: ValueSettings) -> Step:
    return partial(_stripped, Parameters(strings(options.get("strip_param"))))


def _stripped(parameters: Parameters, batches: Batches, context: Context) -> Batches:
    for batch in batches:
        changes = [(owner, parameters.name) for owner in _strip(batch.entries, parameters)]

        def settle(stop: int | None, batch: Batch = batch, changes: UrlChanges = changes) -> None:
            batch.settle(stop)
            count = len(changes if stop is None else changes_of(batch.entries[:stop], changes))
            context.reporter.count_each("rewritten", {parameters.name: count})

        yield Batch(batch.entries, replace(batch.info, is_rewritten=True), settle)


def _strip(entries: list[Entry], parameters: Parameters) -> list[object]:
    """Change the entries in place, and return the entry or the part that has each changed URL."""
    owners: list[object] = []

    def stripped(owner: object, url: str) -> str:
        if (new := parameters.apply(url)) != url:
            owners.append(owner)
        return new

    rich = beyond_core(entries)
    for parts, key in part_urls(rich):
        for part in parts:
            setattr(part, key, stripped(part, getattr(part, key)))
    for entry in rich:
        change_extension_links(entry, stripped)
    for entry in entries:
        if (loc := stripped(entry, entry.loc)) != entry.loc:
            entry.loc, entry.old_loc = loc, entry.old_loc or entry.loc
    return owners
