"""Implements --split-by: finds each entry's key, and brings the entries of each key together.

The entries are sorted by key on disk, so that only one output file is open at a time. A key's
label is its spelling in a file name.
"""

import re
import unicodedata
import zlib
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import NamedTuple, Self
from urllib.parse import unquote

from msgspec import Struct

from convert import limits
from convert.context import Context
from convert.errors import LimitError, UsageError, quoted
from convert.model.batch import Batch, BatchInfo
from convert.model.entry import Entry
from convert.model.flat import as_line
from convert.model.packing import entries_in, key_of, keyed, pack
from convert.model.paths import path_of, values_at
from convert.options import regex
from convert.storage.spill import Sorter
from convert.values import dates, urls
from convert.values.languages import is_default
from convert.values.sections import section

_LONGEST_LABEL = 60


class Key(NamedTuple):
    text: str = ""  # It is empty for an entry that has no key.
    host: str = ""  # Sections of the same name on two hosts are two keys.


KeyOf = Callable[[Entry], Key]


def _section(entry: Entry, base_url: str | None = None) -> Key:
    url = urls.identity(entry.loc)
    return Key(unquote(section(url, base_url)), urls.host(url))


def _own_language(entry: Entry) -> Key:
    page = entry.alternates and urls.identity(entry.loc)
    own = (link for link in entry.alternates if link.href and urls.identity(link.href) == page)
    codes = (link.hreflang.lower().replace("_", "-") for link in own if link.hreflang)
    return Key(min(codes, key=is_default, default=""))


BUILT_IN: dict[str, KeyOf] = {
    "section": _section,
    "host": lambda entry: Key(urls.published_host(entry.loc)),
    "hreflang": _own_language,
    "year": lambda entry: Key((entry.lastmod or "")[:4]),
    "month": lambda entry: Key(dates.for_sitemap(entry.lastmod)[:7] if entry.lastmod else ""),
}


class SplitKey(Struct, frozen=True):
    name: str
    fixed: KeyOf | None  # A field or a column has none, since it depends on the input.

    @classmethod
    def parse(cls, name: str, base_url: str | None) -> Self:
        if name == "section":
            return cls(name, partial(_section, base_url=base_url))
        kind, _, argument = name.partition(":")
        parse = {"regex": _by_regex, "hash": _by_hash}.get(kind)
        return cls(name, parse(argument) if parse else BUILT_IN.get(name))

    def for_source(self, info: BatchInfo) -> KeyOf:
        if self.fixed:
            return self.fixed
        path = path_of(self.name, info)

        def key(entry: Entry) -> Key:
            text = as_line(next(iter(values_at(entry, path)), None))
            return Key(unquote(urls.identity(text)) if urls.is_web(text) else text)

        return key


def _by_regex(text: str) -> KeyOf:
    if not (pattern := regex(text, "--split-by")).groups:
        raise UsageError(
            f"--split-by regex: needs a group in brackets, and {quoted(text)} has none"
        )

    def key(entry: Entry) -> Key:
        # The URL as it was read is not tried, since the key must stay once that is published.
        url = urls.published_or_same(entry.loc)
        found = pattern.search(urls.decoded(url)) or pattern.search(url)
        return Key((found[1] or "") if found else "")

    return key


def _by_hash(text: str) -> KeyOf:
    if not (re.fullmatch("[0-9]{1,9}", text) and 1 <= (count := int(text)) <= limits.SPLIT_KEYS):
        raise UsageError(f"--split-by hash: takes a number from 1 to {limits.SPLIT_KEYS:,}")
    keys = [Key(f"{number:0{len(str(count - 1))}}") for number in range(count)]
    return lambda entry: keys[zlib.crc32(urls.identity(entry.loc).encode()) % count]


def labels_for(keys: Collection[Key]) -> dict[Key, str]:
    """Return a distinct label for each key. If two want the same, the one spelled so gets it."""
    spellings = {key: _spellings(key) for key in sorted(keys)}
    labels: dict[str, Key] = {}
    while spellings:
        claims: dict[str, list[tuple[Key, str]]] = {}
        for key, remaining in spellings.items():
            text = next(remaining)
            claims.setdefault(_slug(text), []).append((key, text))
        for label, rivals in claims.items():
            best = [key for key, text in rivals if len(rivals) == 1 or text == label]
            if len(best) == 1 and label not in labels and (label or not best[0].text):
                labels[label] = best[0]
                del spellings[best[0]]
    return {key: label for label, key in labels.items()}


def _spellings(key: Key) -> Iterator[str]:
    """Yield ever less readable texts for a key's label, without end."""
    from hashlib import blake2b

    yield key.text
    if key.host:
        yield f"{key.host}-{key.text}".rstrip("-")
    digest = repr(tuple(key)).encode()
    while True:
        digest = blake2b(digest, digest_size=16).digest()
        yield f"{_slug(key.text)[: _LONGEST_LABEL - 9]}-{digest[:4].hex()}"


def _slug(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text[: 2 * _LONGEST_LABEL].casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.sub(r"(?:[^a-z0-9._]|\.{2,})+", "-", plain)[:_LONGEST_LABEL].strip("._-")


_LONGEST_KEY = 1_000


class KeyGroup(NamedTuple):
    label: str = ""
    newest: str | None = None  # The newest date of its entries, for a feed.


def grouped(
    batches: Iterable[Batch], by: SplitKey, context: Context, *, is_dated: bool
) -> Generator[tuple[KeyGroup, Batch]]:
    """Yield batches in the order of their keys. The entries of one key keep their order."""
    prefixes, newest, info, count = _Prefixes(by), dict[bytes, str | None](), BatchInfo(), 0
    with Sorter(context.temp_dir) as sorter:
        for batch in batches:
            batch.settle(None)
            info, entries = info | batch.info, batch.entries
            found = list(map(prefixes.__getitem__, map(by.for_source(batch.info), entries)))
            sorter.extend(
                keyed(found, range(count, count := count + len(found)), map(pack, entries))
            )
            if is_dated:
                for prefix, entry in zip(found, entries, strict=True):
                    newest[prefix] = dates.newest([newest.get(prefix), entry.lastmod])
        _check_meaning(by, prefixes, info, context)
        labels = {prefixes[key]: label for key, label in labels_for(prefixes).items()}
        for block in sorter.sorted_blocks():
            for prefix, items in groupby(block, key_of):
                yield KeyGroup(labels[prefix], newest.get(prefix)), Batch(entries_in(items), info)


class _Prefixes(dict[Key, bytes]):
    """The bytes that each key is sorted by. Adding a key checks the limits."""

    def __init__(self, by: SplitKey) -> None:
        self._option = f"--split-by {quoted(by.name)}"

    def __missing__(self, key: Key) -> bytes:
        if len(self) >= limits.SPLIT_KEYS:
            message = f"gives more keys than the limit of {limits.SPLIT_KEYS:,}; see hash:N"
            raise LimitError(f"{self._option} {message}")
        if len(key.text) > _LONGEST_KEY:
            message = f"gives a key of over {_LONGEST_KEY:,} characters: {quoted(key.text)}"
            raise LimitError(f"{self._option} {message}")
        self[key] = pack(key)
        return self[key]


def _check_meaning(by: SplitKey, keys: Iterable[Key], info: BatchInfo, context: Context) -> None:
    name, texts = by.name, {key.text for key in keys}
    if name in BUILT_IN and any(table.get(name, name) is None for table in info.tables):
        message = f"--split-by {name} does not mean the column of that name; extra.{name} does"
        context.reporter.add("guessed-layout", message)
    if texts != {""}:
        return
    if not (by.fixed or info.column(name)) and path_of(name, info) == ("extra", name):
        raise UsageError(
            f"--split-by names {quoted(name)}, which no entry has; it also takes "
            f"{', '.join(BUILT_IN)}, regex:PATTERN and hash:N"
        )
    context.reporter.add("unknown-field", f"--split-by {quoted(name)} finds no key in any entry")
