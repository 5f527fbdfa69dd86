"""Runs the `index` command, which writes an index of sitemaps that exist already."""

import os
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache
from pathlib import PurePath
from typing import Annotated, TypedDict, Unpack
from urllib.parse import quote

from msgspec.structs import replace

from convert.advice import advise
from convert.api import public
from convert.context import CodeOptions, CommonOptions, Context, RunSettings, SpillOptions
from convert.errors import InputError, LossError, UsageError, and_more
from convert.formats import catalogue
from convert.model.entry import Entry
from convert.options import FilePath, Option, Output, flattened, pick
from convert.reading.following import Follower
from convert.reading.inputs import Sources, is_url, protect_inputs
from convert.reading.settings import ReadSettings
from convert.reading.visiting import Absent, Closed, Found, Opened, Route, Visit, identity_of
from convert.report import Report
from convert.stages.caller_entries import as_stream
from convert.storage.child_files import files_for
from convert.storage.location import Location
from convert.storage.network import NetworkOptions
from convert.storage.publishing import PublishOptions
from convert.storage.site_tops import wrong_address
from convert.storage.sources import Source, StoredSource, locate
from convert.values import dates, urls
from convert.writing import lists
from convert.writing.file_set import outputs_that_could_own
from convert.writing.output import Result, write_stream
from convert.writing.previous import read_listing
from convert.writing.settings import CompressionOptions, WriteOptions, WriteSettings


class ListingOptions(TypedDict, total=False):
    base_url: Annotated[
        str | None, Option("Where the index's folder is served.", "URL", is_usual=True)
    ]
    stylesheet: Annotated[str | None, Option("An XSL or CSS stylesheet.", "URL")]


class IndexOptions(
    ListingOptions, CompressionOptions, PublishOptions, NetworkOptions, SpillOptions, CodeOptions
):
    pass


@public(IndexOptions)
def index(
    *inputs: FilePath | Iterable[FilePath],
    output: Output | None = None,
    report: Report | None = None,
    **options: Unpack[IndexOptions],
) -> Result:
    """List sitemaps in an index, each with its newest date.

    An index among the inputs gives its children, and a folder gives its XML files.
    """
    run_settings = RunSettings.parse(pick(options, CommonOptions, PublishOptions), report)
    job = Indexing(output, options, run_settings)
    with run_settings.started() as context:
        files = flattened(inputs)
        names = [os.fspath(each) if isinstance(each, str | os.PathLike) else "-" for each in files]
        return job(names, context)


class Indexing:
    """Makes an index's entries out of the events that a conversion of the same inputs would get."""

    def __init__(
        self, output: Output | None, options: IndexOptions, run_settings: RunSettings
    ) -> None:
        as_index = pick({**options, "to": catalogue.INDEX.name}, WriteOptions)
        self._run_settings = run_settings
        writing = WriteSettings.parse(output, as_index, run_settings.values)
        self._writing = replace(writing, judges_children=True)
        self._reading = replace(
            ReadSettings.parse(pick(options, NetworkOptions)),
            only_lists_files=True,
            advises_keep_going=False,
        )
        self._output = self._writing.location
        self._folder = self._output.folder if self._output else locate("")
        self._base_url = self._writing.base_url
        self._has_checked_base_url = False
        self._seen: set[Hashable] = set()
        self._opened: set[Hashable] = set()  # The files that the index lists, or whose children do.
        # Thousands of shards may ask about one output.
        self._names_listed_by = cache(lambda output: lists.names_listed_by(locate(output)))
        self._awaiting_removal = cache(lambda output: lists.awaiting_removal(locate(output)))

    def __call__(self, inputs: Sequence[str], context: Context) -> Result:
        if not inputs or "-" in inputs:
            raise UsageError("name the sitemaps to list; a pipe has no address")
        with Sources(inputs, self._reading.network, context) as sources:
            # This is lazy, so nothing is read until the output is locked.
            stream = as_stream(self._entries(inputs, sources, context), self._run_settings)
            stream.inputs = tuple(inputs)  # An index that is one of them keeps its stylesheet.
            return write_stream(stream, self._writing, context)

    def _entries(
        self, inputs: Sequence[str], sources: Sources, context: Context
    ) -> Iterator[Entry]:
        follower = Follower(sources, self._reading, context)
        protect_inputs(inputs, context)
        earlier = self._earlier_children()
        for name in inputs:
            for source in self._sources_for(name, sources):
                if self._is_new(identity_of(source) or source.name):
                    yield from self._entries_for(source, follower, earlier, context)
        self._mind_unlisted(earlier, context)

    def _earlier_children(self) -> dict[str, Location | None]:
        """Return each URL in the index that this run replaces, with its file if it has one."""
        listing = (self._output and read_listing(self._output)) or []
        found = files_for(listing, self._output) if self._output else {}
        return {url: found.get(url) for url in listing}

    def _mind_unlisted(self, earlier: dict[str, Location | None], context: Context) -> None:
        """Name each child that the index stops listing, and object if its pages would be lost."""
        orphans, without_file = [], []
        for url, file in earlier.items():
            if urls.normal(url) in self._seen or (file and file.identity() in self._opened):
                continue
            assert self._output
            address = urls.without_credentials(url)
            context.reporter.add("unlisted", f"this run stops listing {address}", str(self._output))
            if not file:
                without_file.append(address)
            elif not self._is_dropped(file, self._output):
                orphans.append(str(file))
        # A child with no file here was most likely deleted, unless most of a large index goes.
        if context.publication.would_shrink(len(earlier), len(earlier) - len(without_file)):
            orphans += without_file
        if orphans and not context.publication.settings.allows_shrinking:
            which = f"{orphans[0]}{and_more(len(orphans) - 1)}"
            cause = f"this run would unlist {which}, whose pages it has now"
            text = "to keep them, name this index as an input too, or if that is meant, pass {}"
            advice = advise(text, allow_shrink=True)
            error = LossError(cause, advice, source=str(self._output), code="other-output")
            context.publication.add_objection(error)

    def _sources_for(self, name: str, sources: Sources) -> Iterator[Source]:
        """Yield the source that an input names, or each sitemap if the input is a folder."""
        if is_url(name) or not (folder := locate(name)).is_folder():
            yield sources.input(name)
            return
        for path in folder.walk(without=folder):
            # The old output is skipped, since it would bring back the files that are gone.
            is_output = self._output and (folder / path).key() == self._output.key()
            if catalogue.suffix_of(path) in catalogue.SITEMAP.suffixes and not is_output:
                yield StoredSource(folder / path)

    def _entries_for(
        self, source: Source, follower: Follower, earlier: Collection[str], context: Context
    ) -> Iterator[Entry]:
        """Yield the entry for a sitemap, or for each sitemap below an index."""
        index_lines: dict[tuple[str, str], Entry] = {}  # The keys are an index's name and a URL.
        reporter = context.reporter
        with closing(follower.events(Route(source, is_last=False))) as events:
            for event in events:
                if isinstance(event, Opened):
                    self._opened.add(event.visit.source.identity())
                match event:
                    case Opened(visit) if not visit.is_followed:
                        loc = self._address(visit, context)
                        newest = None
                    case Found(visit, batch) if visit.is_followed:
                        for entry in batch.entries:
                            index_lines.setdefault((visit.source.name, entry.loc), entry)
                    case Found(_, batch):
                        batch.settle(None)
                        newest = dates.newest([newest, *(e.lastmod for e in batch.entries)])
                    case Closed(visit) if self._awaits_removal(visit.source.location):
                        message = "its output no longer has this shard, so it is not listed"
                        reporter.add("index-rewritten", message, visit.source.name)
                    case Closed(visit) if not visit.is_followed and self._is_new(urls.normal(loc)):
                        # A news sitemap that is listed already is empty on a quiet day.
                        if not (visit.summary.entries or loc in earlier):
                            reporter.note_empty_input(visit.source.name)
                        yield Entry(loc, newest and dates.for_sitemap(newest), is_sitemap=True)
                    case Absent(child) if self._is_new(urls.normal(child.loc)):
                        old = index_lines[child.file, child.loc]
                        message = f"{old.loc} has no file here, so it is listed as it was"
                        reporter.tell(old.problem("index-rewritten", message))
                        yield Entry(
                            old.loc, old.lastmod, extensions=old.extensions, is_sitemap=True
                        )

    def _address(self, visit: Visit, context: Context) -> str:
        """Return the URL under which the index lists a sitemap."""
        source, listed = visit.source, visit.route.listed
        if not visit.format.is_for_engines:
            message = f"engines do not read {visit.format.name} files; convert it to XML first"
            raise InputError(message, source=source.name, code="unrecognised")
        if not source.location:
            return source.name
        path = _path_below(self._folder, source.location)
        if listed and (path is None or not self._base_url or "?" in listed.loc):
            return listed.loc
        if path is None:
            raise UsageError(f"{source.name} is not in the index's folder or below, as engines ask")
        if not self._base_url:
            raise UsageError("pass --base-url, the address at which the index's folder is served")
        if self._output and not self._has_checked_base_url:
            for error in wrong_address(self._output, self._base_url, "base_url"):
                context.publication.add_objection(error)
            self._has_checked_base_url = True
        return self._base_url + quote(path, errors="surrogateescape")

    def _awaits_removal(self, file: Location | None) -> bool:
        """Return whether a file is a shard that its output has dropped, but not yet removed."""
        return file is not None and any(
            file.name in self._awaiting_removal(output)
            and file.name not in self._names_listed_by(output)
            for output in map(str, _outputs_for(file))
        )

    def _is_dropped(self, file: Location, index: Location) -> bool:
        """Return whether a child of `index` is a shard of another output, which has dropped it."""
        outputs = [output for output in _outputs_for(file) if output.key() != index.key()]
        outputs = [o for o in outputs if o.is_file() or lists.hidden_list_of(o).is_file()]
        return bool(outputs) and all(
            file.name not in self._names_listed_by(str(output)) for output in outputs
        )

    def _is_new(self, key: Hashable) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new


def _outputs_for(shard: Location) -> list[Location]:
    return [shard.folder / name for name in outputs_that_could_own(shard.name)]


def _path_below(folder: Location, file: Location) -> str | None:
    """Return the file's path from the folder, or None if it is outside. Links stay unresolved."""
    inside, outside = (
        PurePath(each.text if "://" in each.text else os.path.abspath(each.text))
        for each in (file, folder)
    )
    return inside.relative_to(outside).as_posix() if inside.is_relative_to(outside) else None
