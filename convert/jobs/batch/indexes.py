"""An index in a batch waits for its children, and then lists what became of them."""

from collections.abc import Mapping
from itertools import chain
from typing import Any, Self
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from convert import stages
from convert.context import Context
from convert.errors import InputError
from convert.formats import catalogue
from convert.formats.detection import consulted
from convert.model.batch import Batch, Batches
from convert.options import declared
from convert.reading.arguments import is_url
from convert.stages.rewriting.options import MoveOptions
from convert.storage.finding import Finder
from convert.storage.sources import source_of
from convert.storage.stores import locate
from convert.values import urls
from convert.writing.settings import SplitOptions


class PutOff(Exception):
    def __init__(self, children: list[str]) -> None:
        self.children = children


def put_off(batches: Batches, _: Context) -> Batches:
    """As the first stage, it ends a conversion whose input turns out to be an index."""
    for batch in batches:
        if batch.info.lists_sitemaps:
            raise PutOff([e.loc for each in chain([batch], batches) for e in each.entries])
        yield batch


def put_off_file(source: str) -> None:
    with consulted(source_of(source), [catalogue.INDEX]) as opened:
        if opened:
            raise PutOff([entry.loc for entry in opened.entries()])


def source_key(source: str) -> str:
    return urls.normal(urls.without_credentials(source)) if is_url(source) else locate(source).key()


def child_keys(index: str, children: list[str]) -> dict[str, str]:
    """For each child's URL, the key of the input that it would be."""
    if is_url(index):
        return {url: source_key(url) for url in children}
    location = locate(index)
    files = Finder(None).find(children, location.folder, [location.identity()])
    return {url: file.key() for url, file in files.items()}


class Relisting(Struct, frozen=True):
    # For each child in the batch, the URLs that take its place: none if it failed, or its shards'.
    new_urls: dict[str, list[str]]

    @classmethod
    def of(cls, names: Mapping[str, list[str]]) -> Self:
        def beside(url: str, name: str) -> str:
            return urls.join(url, "./" + quote(name, errors="surrogateescape"))

        return cls({url: [beside(url, name) for name in each] for url, each in names.items()})

    @property
    def changes_nothing(self) -> bool:
        return all(
            list(map(urls.normal, new)) == [urls.normal(old)] for old, new in self.new_urls.items()
        )

    def options(self, given: dict[str, Any]) -> dict[str, Any]:
        """Conditions, edits and splitting are meant for pages. Only moving a site concerns it."""
        if given.get("recompress"):
            return given if self.changes_nothing else {**given, "recompress": False, "to": "index"}
        for_pages = declared(SplitOptions, *(stage.options for stage in stages.STAGES))
        unmeant = for_pages.keys() - declared(MoveOptions).keys()
        return {name: value for name, value in given.items() if name not in unmeant}

    def check(self, source: str, given: dict[str, Any], context: Context) -> None:
        failed = next((url for url, new in self.new_urls.items() if not new), None)
        if failed and not given.get("keep_going"):
            message = (
                f"its child {urls.without_credentials(failed)} failed; "
                "to write the index without it, pass --keep-going"
            )
            raise InputError(message, code="missing-child")
        if given.get("recompress") and not self.changes_nothing:
            message = "written anew, to point at its children's new names"
            context.reporter.add("index-rewritten", message, source)


def relisted(relisting: Relisting, batches: Batches, context: Context) -> Batches:
    for batch in batches:
        entries = []
        for child in batch.entries:
            new_urls = relisting.new_urls.get(child.loc)
            if not new_urls:
                fate = "is not in this batch, and keeps its name" if new_urls is None else "failed"
                message = f"{urls.without_credentials(child.loc)} {fate}"
                context.reporter.tell(child.problem("index-rewritten", message))
            entries += [child] if new_urls is None else [replace(child, loc=u) for u in new_urls]
        batch.settle(None)
        yield Batch(entries, batch.info)
