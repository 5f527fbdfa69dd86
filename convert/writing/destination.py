"""What the output options mean: the format, the file names, and how much a file may hold."""

import os
import re
from collections.abc import Collection
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from convert import formats
from convert.errors import InputError, OutputError, UsageError
from convert.formats import Capacity, Format
from convert.formats.sitemap import INDEX, XML
from convert.model.entry import Entry
from convert.options import Output, WriteOptions
from convert.storage.compression import Compression, split_suffix
from convert.storage.decompression import decompressed
from convert.storage.publishing import file_path
from convert.storage.sources import FileSource
from convert.values import numbers, urls

_SPLIT_OPTIONS = ("split", "max_urls", "max_bytes", "index")
# Enough for the largest index that we write.
_OLD_INDEX_PIECES = 512


def name_of_output(output: Output | None) -> str:
    return os.path.basename(output) if isinstance(output, str | os.PathLike) else ""


def output_format(output: Output | None, options: WriteOptions) -> Format:
    if name := options.get("to"):
        return formats.writable(name)
    row = formats.by_suffix(name_of_output(output))
    return row if row and row.writer else formats.DEFAULT


class Destination:
    """`neighbours` are the names of other outputs in the folder, which shards must not touch."""

    def __init__(
        self, output: Output | None, row: Format, options: WriteOptions, neighbours: Collection[str]
    ) -> None:
        self.output = output
        self.path = file_path(output)
        self.format = row
        self._neighbours = neighbours
        name = name_of_output(output)
        self.compression = Compression(options.get("compress"), options.get("level"), name)
        bare, compressed = split_suffix(name)
        self._stem = bare[: len(bare) - len(formats.suffix_of(name))]
        self._tail = bare[len(self._stem) :] + compressed

        asks_split = any(options.get(option) not in (None, False) for option in _SPLIT_OPTIONS)
        own_index = options.get("index")
        self.capacity = self._capacity(options, asks_split)
        self.always_numbered = bool(own_index) or (asks_split and not row.index_writer)
        self.index = Path(own_index) if own_index else self.path if row.index_writer else None
        self.index_compression = (
            Compression(None, None, self.index.name)
            if own_index and self.index
            else self.compression
        )
        self.files_url = None
        if not row.links_locally:
            self.files_url = urls.folder(options.get("files_url"), "--files-url")
            self.files_url = self.files_url or urls.folder(options.get("base_url"), "--base-url")
        if self.always_numbered and not self.path:
            raise UsageError(f"to split {row.name} output, name a file with -o")
        if own_index and (row is INDEX or row.links_locally):
            raise UsageError(f"--index cannot list {row.name} files")
        if own_index and not self.files_url:
            raise self._needs_address("https://example.com/")

    def _capacity(self, options: WriteOptions, asks_split: bool) -> Capacity:
        if options.get("no_split"):
            if asks_split:
                raise UsageError(
                    "--no-split contradicts --split, --max-urls, --max-bytes and --index"
                )
            return Capacity()
        usual = self.format.capacity
        entries, size = options.get("max_urls"), options.get("max_bytes")
        if entries is not None and entries < 1:
            raise UsageError("--max-urls takes a number above zero")
        if usual == Capacity() and (options.get("split") or options.get("index")):
            usual = INDEX.capacity
        if self.format.links_locally and not self.path and not asks_split:
            return Capacity()  # A page on a pipe has nothing to link to.
        most_bytes = usual.bytes if size is None else numbers.byte_size(size)
        return Capacity(entries or usual.entries, most_bytes, usual.news)

    def name_of(self, number: int) -> str:
        return f"{self._stem}-{number:05}{self._tail}" if number else self._stem + self._tail

    def shard(self, number: int) -> Path:
        assert self.path
        path = self.path.with_name(self.name_of(number))
        if path.name in self._neighbours or path == self.index:
            raise OutputError(
                "is both a shard and another output", source=str(path), code="overflow"
            )
        return path

    def check_can_split(self, example: Entry) -> None:
        if not self.path:
            raise OutputError(
                "there is more than one file may hold; pass -o FILE to split it, or --no-split",
                source="<stdout>",
                code="overflow",
            )
        if not self.always_numbered and not self.index:
            message = "there is more than one file may hold; pass --split or --no-split"
            raise OutputError(message, source=str(self.path), code="overflow")
        if self.index and not (self.files_url or self.format.links_locally):
            raise self._needs_address(urls.origin(example.loc))

    def _needs_address(self, suggestion: str) -> OutputError:
        return OutputError(
            f"an index needs the address of its shards; try --base-url {suggestion}",
            source=str(self.index),
            code="overflow",
        )

    def stale_shards(self, count: int) -> list[Path]:
        """The shards of an earlier run that one with `count` of them does not replace."""
        if not self.path or not (self.index or self.always_numbered):
            return []
        ours = re.compile(rf"{re.escape(self._stem)}-([0-9]{{5}}){re.escape(self._tail)}")
        present = {
            int(found[1])
            for name in (os.listdir(self.path.parent) if self.path.parent.is_dir() else ())
            if (found := ours.fullmatch(name)) and name not in self._neighbours
        }
        present = {number for number in present if number > count}
        if not present:
            return []
        listed = self._listed_names()
        stale = {number for number in present if self.name_of(number) in listed}
        while count and (count := count + 1) in present:
            stale.add(count)
        return [self.path.with_name(self.name_of(number)) for number in sorted(stale)]

    def _listed_names(self) -> set[str]:
        """The file names in the index that is about to be replaced."""
        text = b""
        with suppress(InputError), closing(FileSource(self.index or "").pieces()) as pieces:
            inner = decompressed(pieces, lambda *_: None)
            text = next(inner, b"")
            if b"sitemapindex" in text or (self.format is not XML and b"<ol>" in text):
                text += b"".join(islice(inner, _OLD_INDEX_PIECES))
            else:
                text = b""
        names = re.findall(rb"[/\">]([^/\"<>\s]++)\s*+(?:</loc>|\">From)", text)
        return {unquote(name.decode(errors="replace")) for name in names}
