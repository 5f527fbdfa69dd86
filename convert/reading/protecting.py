"""Marks the files that a run reads, before anything is read, so that none is written over.

It goes below indexes whether or not the run will, since a report is saved after any failure.
"""

from collections.abc import Hashable, Iterable
from itertools import islice

from convert import limits
from convert.context import Context
from convert.formats import catalogue
from convert.formats.detection import consulted
from convert.options import Input
from convert.reading.arguments import is_url
from convert.storage.claims import Claims, Use
from convert.storage.finding import Finder
from convert.storage.location import Location
from convert.storage.sources import StoredSource, source_of


def protect_inputs(inputs: Iterable[Input], context: Context) -> None:
    claims, finder = context.publication.claims, Finder(context.values.base_url)
    for source in (source_of(given) for given in inputs if not is_url(given)):
        identity = source.identity()
        if (
            identity
            and claims.protect(identity, Use("an input", is_input=True))
            and source.location
        ):
            _protect_children(source.location, [identity], claims, finder)
    claims.check_all()


def _protect_children(
    index: Location, ancestry: list[Hashable | None], claims: Claims, finder: Finder
) -> None:
    # A look would use up a pipe.
    if len(ancestry) > limits.INDEX_DEPTH or not index.can_be_read_twice():
        return
    with consulted(StoredSource(index), catalogue.INDEXES) as opened:
        entries = islice(opened.entries(), limits.INDEX_CHILDREN) if opened else ()
        files = finder.find((entry.loc for entry in entries), index.folder, ancestry)
    use = Use(f"a child of {index}", index=ancestry[0])
    for child in files.values():
        if (identity := child.identity()) not in ancestry and claims.protect(identity, use):
            _protect_children(child, [*ancestry, identity], claims, finder)
