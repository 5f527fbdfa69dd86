"""An index of sitemaps that exist already."""

import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import Annotated, Self, TypedDict, Unpack
from urllib.parse import quote

from msgspec import Struct

from convert import limits
from convert.context import CodeOptions, CommonOptions, Context, RunSettings, SpillOptions
from convert.errors import InputError, UsageError, indexes_too_deep, too_many_children
from convert.formats import catalogue
from convert.formats.detection import OpenDocument, open_document
from convert.model.entry import Entry
from convert.options import FilePath, Option, Output, flattened, pick, refuse_unknown
from convert.reading.inputs import Sources, is_url, protect_inputs
from convert.report import InputSummary, Report
from convert.stages.caller_entries import as_stream
from convert.storage.finding import Finder, url_key
from convert.storage.http.settings import NetworkOptions, NetworkSettings
from convert.storage.location import Location
from convert.storage.publishing import PublishOptions
from convert.storage.sources import Source, StoredSource
from convert.storage.stores import locate
from convert.values import dates, urls
from convert.writing.file_set import refuse_wrong_address
from convert.writing.output import Result, write_stream
from convert.writing.ownership import is_left_over
from convert.writing.settings import CompressionOptions, WriteOptions, WriteSettings


class ListingOptions(TypedDict, total=False):
    base_url: Annotated[str | None, Option("Where the index's folder is served.", "URL")]
    stylesheet: Annotated[str | None, Option("An XSL or CSS stylesheet.", "URL")]


class IndexOptions(
    ListingOptions, CompressionOptions, PublishOptions, NetworkOptions, SpillOptions, CodeOptions
):
    pass


def index(
    *inputs: FilePath | Iterable[FilePath],
    output: Output | None = None,
    report: Report | None = None,
    **options: Unpack[IndexOptions],
) -> Result:
    """List sitemaps, each with its newest date. An index gives its children, a folder its XML."""
    refuse_unknown(options, IndexOptions)
    run_settings = RunSettings.parse(pick(options, CommonOptions, PublishOptions), report)
    job = Indexing.parse(output, options, run_settings)
    with run_settings.started() as context:
        return job(list(map(_name, flattened(inputs))), context)


class Indexing(Struct, frozen=True):
    run_settings: RunSettings
    network: NetworkSettings
    writing: WriteSettings

    @classmethod
    def parse(cls, output: Output | None, options: IndexOptions, run_settings: RunSettings) -> Self:
        writing = WriteSettings.parse(
            output, pick({**options, "to": catalogue.INDEX.name}, WriteOptions), run_settings.values
        )
        return cls(run_settings, NetworkSettings.parse(options), writing)

    def __call__(self, inputs: Sequence[str], context: Context) -> Result:
        if not inputs or "-" in inputs:
            raise UsageError("name the sitemaps to list; a pipe has no address")
        with Sources(inputs, self.network, context) as sources:
            # Taken from once the output is locked.
            listed = _Lister(sources, self, context).entries(inputs)
            stream = as_stream(listed, self.run_settings)
            stream.inputs = tuple(inputs)  # An index that is one of them keeps its stylesheet.
            return write_stream(stream, self.writing, context)


class _Lister:
    def __init__(self, sources: Sources, job: Indexing, context: Context) -> None:
        writing = job.writing
        self._fetches = job.network.fetches_children
        self._sources = sources
        self._context = context
        self._output = writing.location
        self._folder = writing.location.folder if writing.location else locate("")
        self._base_url = writing.base_url
        self._finder = Finder(writing.base_url)
        self._seen: set[Hashable] = set()

    def entries(self, inputs: Sequence[str]) -> Iterator[Entry]:
        protect_inputs(inputs, self._context)
        for given in inputs:
            if not is_url(given) and (folder := locate(given)).is_folder():
                for source in self._sitemaps_in(folder):
                    yield from self._of(source, None, [])
            else:
                yield from self._of(self._sources.input(given), None, [])

    def _is_left_over(self, source: Source) -> bool:
        if not (source.location and is_left_over(source.location)):
            return False
        message = "its output no longer has this shard, so it is not listed"
        self._context.reporter.add("index-rewritten", message, source.name)
        return True

    def _sitemaps_in(self, folder: Location) -> Iterator[Source]:
        """The output itself would bring back the files that are gone."""
        for name in folder.walk(without=folder):
            is_output = self._output and (folder / name).key() == self._output.key()
            if catalogue.suffix_of(name) in catalogue.SITEMAP.suffixes and not is_output:
                yield StoredSource(folder / name)

    def _of(self, source: Source, listed: str | None, above: list[Hashable]) -> Iterator[Entry]:
        if not self._is_new(
            identity := url_key(source.name) if source.url else source.identity() or source.name
        ):
            return
        if not above and self._is_left_over(source):
            return
        if len(above) > limits.INDEX_DEPTH:
            raise indexes_too_deep(source.name)
        summary = self._context.reporter.add_input(InputSummary(source.name))
        with self._sources.open(source) as content:
            opened = open_document(content)
            summary.format = opened.format.name
            if opened.format.is_index:
                children = self._children(opened)
            else:
                loc = self._address(source, listed, opened)
                newest, summary.entries = _newest_and_count(opened)
        summary.bytes = content.size
        if opened.format.is_index:
            yield from self._below(source, children, [*above, identity])
        elif self._is_new(urls.normal(loc)):
            if not summary.entries:
                self._context.reporter.empty_inputs.append(source.name)
            yield Entry(loc, newest and dates.for_sitemap(newest), is_sitemap=True)

    def _children(self, opened: OpenDocument) -> list[Entry]:
        children: list[Entry] = []
        for piece in opened.pieces():
            children += piece
            if len(children) > limits.INDEX_CHILDREN:
                raise too_many_children()
        for _, problem in opened.document.buffer.take()[1]:
            self._context.reporter.tell(problem)
        return children

    def _below(
        self, index: Source, children: list[Entry], above: list[Hashable]
    ) -> Iterator[Entry]:
        locs = (child.loc for child in children)
        files = self._finder.find(locs, index.location.folder, above) if index.location else {}
        for child in children:
            if child.loc in files:
                yield from self._of(StoredSource(files[child.loc]), child.loc, above)
            elif index.url or self._fetches:
                yield from self._of(self._sources.fetcher.child(index, child.loc), child.loc, above)
            elif self._is_new(urls.normal(child.loc)):
                message = f"{child.loc} has no file here, so it is listed as it was"
                self._context.reporter.tell(child.problem("index-rewritten", message))
                yield Entry(child.loc, child.lastmod, extensions=child.extensions, is_sitemap=True)

    def _address(self, source: Source, listed: str | None, opened: OpenDocument) -> str:
        if not opened.format.is_for_engines:
            message = f"engines do not read {opened.format.name} files; convert it to XML first"
            raise InputError(message, code="unrecognised")
        if not source.location:
            return source.name
        path = _path_below(self._folder, source.location)
        if listed and (path is None or not self._base_url or "?" in listed):
            return listed
        if path is None:
            raise UsageError(f"{source.name} is not in the index's folder or below, as engines ask")
        if not self._base_url:
            raise UsageError("pass --base-url, the address at which the index's folder is served")
        if self._output and self._is_new("the check of the address"):
            refuse_wrong_address(self._output, self._base_url, "--base-url")
        return self._base_url + quote(path, errors="surrogateescape")

    def _is_new(self, key: Hashable) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new


def _name(given: object) -> str:
    return os.fspath(given) if isinstance(given, str | os.PathLike) else "-"


def _newest_and_count(opened: OpenDocument) -> tuple[str | None, int]:
    """What is wrong with single entries is for `check`."""
    newest, count = None, 0
    for piece in opened.pieces():
        lastmods = [entry.lastmod for entry in piece]
        newest, count = dates.newest([newest, *lastmods]), count + len(lastmods)
        opened.document.buffer.take()
        if lastmods:
            opened.document.content.excuse_expansion()
    return newest, count


def _path_below(folder: Location, file: Location) -> str | None:
    """A link is served under its own name."""
    inside, outside = (
        PurePath(each.text if "://" in each.text else os.path.abspath(each.text))
        for each in (file, folder)
    )
    return inside.relative_to(outside).as_posix() if inside.is_relative_to(outside) else None
