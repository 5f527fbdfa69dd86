"""Declares the options for writing, and parses them into frozen settings."""

import io
import os
from datetime import date
from typing import TYPE_CHECKING, Annotated, Literal, Self, TypedDict

from msgspec import Struct

from convert.context import CommonOptions, LossOptions
from convert.errors import UsageError
from convert.formats import Format, catalogue
from convert.model.settings import ValueSettings
from convert.options import FilePath, Option, Output, Strings, comma_list, name_of
from convert.storage.compression import SUFFIXES, Compression
from convert.storage.location import Location
from convert.storage.publishing import PublishOptions
from convert.storage.sources import locate, locate_output
from convert.values import numbers, urls

if TYPE_CHECKING:
    from convert.writing.keys import SplitKey

# Whoever names one of these expects that kind of file, and not JSONL under its name.
_OTHER_SUFFIXES = """
    .7z .arrow .avro .bmp .br .css .db .doc .docx .dta .epub .feather .gif .h5 .ics .ini .jpeg .jpg
    .js .lz4 .markdown .md .mdb .msgpack .numbers .odp .odt .opml .orc .pages .pdf
    .php .pickle .pkl .png .ppt .pptx .py .rar .rdf .rst .rtf .sav .sql .sqlite .sqlite3 .svg .tar
    .tex .tgz .toml .webp .xhtml .xlsb .xlsm .xsd .xsl .xslt .yaml .yml
""".split()


class CompressionOptions(TypedDict, total=False):
    compress: Annotated[
        Literal["gzip", "zstd"] | None,
        Option("Compress the output. Default: the suffix of -o.", choices=tuple(SUFFIXES)),
    ]
    level: Annotated[
        int | None, Option("gzip 0-9 (default 6), zstd 1-19 (default 3).", "N", type=int)
    ]


class ContentOptions(TypedDict, total=False):
    to: Annotated[
        str | None,
        Option(
            "Write xml, txt, csv, xlsx and so on. Default: the suffix of -o, or else jsonl.",
            "FORMAT",
            short="-t",
            suggestions=lambda: catalogue.names("writer"),
            is_usual=True,
        ),
    ]
    fields: Annotated[
        Strings,
        Option(
            "The fields and columns to write, in order.", "LIST", is_repeatable=True, is_usual=True
        ),
    ]
    flat: Annotated[bool, Option("CSV and TSV: readable columns for hreflang, images and so on.")]
    with_source: Annotated[bool, Option("Add the file or URL that each entry came from.")]
    no_guard: Annotated[bool, Option("Leave cells that look like formulas as they are.")]
    stylesheet: Annotated[str | None, Option("An XSL or CSS stylesheet for XML.", "URL")]
    title: Annotated[str | None, Option("The title of a feed, llms.txt or an HTML page.", "TEXT")]
    updated: Annotated[
        str | date | None, Option("A feed's date. Default: its newest entry's.", "DATE")
    ]


class SplitOptions(TypedDict, total=False):
    split: Annotated[bool, Option("Split any format at the protocol's limits.")]
    max_urls: Annotated[int | None, Option("Split at this many entries.", "N", type=int)]
    max_bytes: Annotated[
        int | str | None, Option("Split at this uncompressed size, such as 10MB.", "SIZE")
    ]
    split_by: Annotated[
        str | None,
        Option(
            "Files for each section, host, hreflang, year, month, field, regex:RE or hash:N.",
            "KEY",
            suggestions=lambda: ["section", "host", "hreflang", "year", "month"],
        ),
    ]
    no_split: Annotated[bool, Option("Write one file, however large.")]
    index: Annotated[FilePath | None, Option("List the shards in this index.", "FILE")]
    files_url: Annotated[
        str | None, Option("Where shards or a feed are served, if not at --base-url.", "URL")
    ]


class WriteOptions(
    ContentOptions, CompressionOptions, PublishOptions, SplitOptions, LossOptions, CommonOptions
):
    pass


class Splitting(Struct, frozen=True):
    at_usual_limits: bool = False
    entries: int | None = None
    bytes: int | None = None
    is_forbidden: bool = False
    index: Location | None = None
    key: "SplitKey | None" = None

    @classmethod
    def parse(cls, options: SplitOptions, base_url: str | None) -> Self:
        entries, size = options.get("max_urls"), options.get("max_bytes")
        index = options.get("index")
        if entries is not None and entries < 1:
            raise UsageError("--max-urls takes a number above zero")
        key = None
        if (by := options.get("split_by")) is not None:
            from convert.writing.keys import SplitKey

            key = SplitKey.parse(by, base_url)
        splitting = cls(
            bool(options.get("split") or index or key),
            entries,
            None if size is None else numbers.byte_size(size),
            bool(options.get("no_split")),
            locate(index) if index else None,
            key,
        )
        if splitting.is_forbidden and splitting.is_asked:
            raise UsageError("--no-split contradicts every other option for splitting")
        return splitting

    @property
    def is_asked(self) -> bool:
        return bool(self.at_usual_limits or self.entries or self.bytes)


class PlaceInBatch(Struct, frozen=True):
    """What one output of a batch must know of its place among the others."""

    subfolder: str = ""  # Below --out-dir, with a last slash. Its shards are served from there.
    neighbours: frozenset[str] = frozenset()  # Other outputs whose names look like its shards'.
    # The keys of the outputs that the batch will write anew, or None if it has too many to tell.
    outputs: frozenset[str] | None = None


class WriteSettings(Struct, frozen=True):
    output: Output | None
    location: Location | None  # A pipe, a device or an open file has none.
    format: Format
    compression: Compression
    splitting: Splitting
    fields: tuple[str, ...]
    is_flat: bool
    with_source: bool
    guards_formulas: bool
    base_url: str | None
    files_url: str | None
    stylesheet: str | None
    title: str | None
    updated: str | None
    keeps_going: bool
    in_batch: PlaceInBatch | None = None
    judges_children: bool = False  # The job itself judges which children an index may lose.

    @classmethod
    def parse(cls, output: Output | None, options: WriteOptions, values: ValueSettings) -> Self:
        location, to = locate_output(output), options.get("to")
        base_url = urls.folder(options.get("base_url"), "--base-url")
        format = catalogue.writable(to) if to else _format_by_name(name_of(output), location)
        if options.get("flat") and format.flat == "never":
            raise UsageError(f"--flat is for spreadsheets, and the output is {format.name}")
        return cls(
            output,
            location,
            format,
            parse_compression(output, options),
            Splitting.parse(options, values.base_url),
            tuple(filter(None, comma_list(options.get("fields")))),
            bool(options.get("flat")) or format.flat == "always",
            bool(options.get("with_source")),
            not options.get("no_guard"),
            base_url,
            urls.folder(options.get("files_url"), "--files-url"),
            options.get("stylesheet"),
            options.get("title"),
            values.option_date(options.get("updated"), "--updated"),
            bool(options.get("keep_going")),
        )


def parse_compression(output: Output | None, options: CompressionOptions) -> Compression:
    file: object = output
    for wrapped in ("file", "buffer", "raw"):
        file = getattr(file, wrapped, file)
    # Any other open file with a name, such as that of `gzip.open`, may compress by itself.
    name = name_of(output) if isinstance(file, str | os.PathLike | io.FileIO) else ""
    return Compression.of(options.get("compress"), options.get("level"), name)


def _format_by_name(name: str, location: Location | None) -> Format:
    own = catalogue.by_whole_name(name)
    if own and own.writer:
        return own
    if own and location and location.is_file():
        raise UsageError(f"{name} is there, and would be replaced; if that is meant, pass -t")
    format, suffix = catalogue.by_suffix(name), catalogue.suffix_of(name)
    if format and format.writer:
        return format
    if format or suffix in _OTHER_SUFFIXES:
        names = ", ".join(catalogue.names("writer"))
        raise UsageError(f"{suffix} files cannot be written; the formats for -t are {names}")
    return catalogue.DEFAULT
