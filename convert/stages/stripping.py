"""The stage for --strip-param, which removes query parameters from every URL of an entry."""

import re
from collections import Counter
from collections.abc import Mapping
from fnmatch import translate
from functools import partial
from typing import Any, Self
from urllib.parse import unquote_plus

from msgspec.structs import replace

from convert.context import Context
from convert.model.batch import Batch, Batches
from convert.model.entry import Entry, beyond_core
from convert.model.field_columns import part_urls
from convert.model.settings import ValueSettings
from convert.options import strings
from convert.stages.extension_links import change_extension_links
from convert.stages.options import StripOptions
from convert.stages.stream import Step


class Parameters:
    """Removes the query parameters of --strip-param, and leaves the others exactly as they are.

    An earlier stage that saves the URLs' final form can use this class too.
    """

    def __init__(self, globs: list[str]) -> None:
        self.name = f"--strip-param {' '.join(globs)}"
        self._matches = re.compile("|".join(map(translate, globs))).match

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self | None:
        """Return what a run's options strip, or None if they strip nothing."""
        return cls(globs) if (globs := strings(options.get("strip_param"))) else None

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
        counts = _strip(batch.entries, parameters)

        def settle(stop: int | None, batch: Batch = batch, counts: list[int] = counts) -> None:
            batch.settle(stop)
            context.reporter.count_each("rewritten", {parameters.name: sum(counts[:stop])})

        yield Batch(batch.entries, replace(batch.info, is_rewritten=True), settle)


def _strip(entries: list[Entry], parameters: Parameters) -> list[int]:
    """Change the entries in place, and return how many URLs changed in each."""
    changes = Counter[int]()

    def stripped(entry: Entry, url: str) -> str:
        if (new := parameters.apply(url)) != url:
            changes[id(entry)] += 1
        return new

    rich = beyond_core(entries)
    # Looking at all the parts at once is far quicker, and most batches have nothing to change.
    in_parts = (getattr(part, key) for parts, key in part_urls(rich) for part in parts)
    needs_parts = any(parameters.apply(url) != url for url in in_parts)
    for entry in rich:
        change_extension_links(entry, stripped)
        for parts, key in part_urls([entry]) if needs_parts else ():
            for part in parts:
                setattr(part, key, stripped(entry, getattr(part, key)))
    for entry in entries:
        if (loc := stripped(entry, entry.loc)) != entry.loc:
            entry.loc, entry.old_loc = loc, entry.old_loc or entry.loc
    return [changes.get(id(entry), 0) for entry in entries]
