"""Decides whether a run's outcome may be published, by comparing it with what is there.

The guards run when the output is staged, and before any file changes. `ownership.py` has the other
half of the rules: which files a run may touch at all.
"""

from msgspec import Struct

from convert.account import Account, InputContents
from convert.context import Context
from convert.errors import LossError, OutputError, listed
from convert.formats import catalogue
from convert.formats.document import STYLESHEET
from convert.model.batch import BatchInfo
from convert.storage.location import Location, Staged
from convert.writing.file_set import FileSet
from convert.writing.ownership import refuse_index_over_pages, refuse_unlisting
from convert.writing.previous import EntryCounter, metadata_of, read_listing
from convert.writing.settings import WriteSettings
from convert.writing.splitting import Splitter


class Draft(Struct, frozen=True):
    """An output that is written, and not yet published."""

    location: Location
    files: FileSet
    staged: list[Staged]  # The shards come first, and their index last.
    previous: list[Location]  # The files whose entries it takes the place of.
    stale: list[Location]  # The shards that it removes.
    splitter: Splitter  # It has counted the entries.
    info: BatchInfo

    @property
    def written(self) -> int:
        return self.splitter.written


def guard(draft: Draft, unheld: set[str], settings: WriteSettings, context: Context) -> None:
    """Fail if publishing the draft would do harm. Its format cannot hold the names in `unheld`."""
    account = context.reporter.account
    replaced = [*(each.location for each in draft.staged), *draft.stale]
    overwritten = list(filter(None, (account.files_read.get(each.identity()) for each in replaced)))
    if account.failed_inputs and not account.read:
        message = "no input could be read, so there is nothing to write"
        raise OutputError(message, source=str(draft.location), code="no-entries")
    # A short or empty diff is a normal result.
    is_guarded = draft.files.format.is_published and not draft.info.is_diff
    if draft.info.is_diff and overwritten:
        what = "its entries, since the output is a diff"
        raise _overwriting(overwritten[0], what, "write to another file")
    if is_guarded:
        _refuse_empty(draft.location, draft.written, context)
    elif not draft.info.is_diff:
        _mind_empty_inputs(draft, context)
    if not settings.keeps_going:
        _refuse_losses(draft, bool(overwritten), account)
        for contents in overwritten:
            _refuse_overwriting(contents, draft, unheld, settings, context)
    if is_guarded and draft.files.format.is_index:
        for staged in draft.staged:
            _refuse_shrunk_file(staged, _rough_count(staged.location), context)
    elif is_guarded:
        _refuse_shrinking(draft, context)
    if context.publication.settings.is_dry_run:
        _count_for_the_plan(draft, context)


def guard_copy(copy: Staged, context: Context) -> None:
    """Apply the same rules to a file that was copied byte for byte, as by --recompress."""
    draft, location = copy.draft(), copy.location
    if location.is_file():
        if read_listing(draft):
            refuse_index_over_pages(location, context)
        elif listing := read_listing(location):
            refuse_unlisting(location, listing.urls, context)
        if roughly_before := _rough_count(location):
            _refuse_empty(location, _rough_count(draft), context)
        _refuse_shrunk_file(copy, roughly_before, context)
    count_copy_for_the_plan(copy, context)


def count_copy_for_the_plan(copy: Staged, context: Context) -> None:
    """In a dry run, count the entries of a staged file and of the file that it would replace."""
    if context.publication.settings.is_dry_run:
        after = _any_format().count(copy.draft(), copy.location)
        context.publication.note_counts(copy.location, _any_format().count(copy.location), after)


def _refuse_empty(output: Location, written: int, context: Context) -> None:
    if context.publication.settings.allows_empty:
        return
    if not written:
        message = "there are no entries to write; if that is meant, pass --allow-empty"
        raise OutputError(message, source=str(output), code="no-entries")
    if empty_inputs := context.reporter.account.empty_inputs:
        message = (
            f"this input gave no entries, so {output} would lack its pages; "
            "if that is meant, pass --allow-empty"
        )
        raise OutputError(message, source=empty_inputs[0], code="no-entries")


def _mind_empty_inputs(draft: Draft, context: Context) -> None:
    """Keep a table or a JSON file from losing an input's rows in silence. It may shrink freely."""
    reporter = context.reporter
    if context.publication.settings.allows_empty:
        return
    if not reporter.account.entries_seen(draft.written) and any(map(_has_entries, draft.previous)):
        message = "the input has no entries, and this file has; to empty it, pass --allow-empty"
        raise OutputError(message, source=str(draft.location), code="no-entries")
    for name in reporter.account.empty_inputs:
        reporter.add("empty-input", "this input gave no entries; see --allow-empty", name)


def _has_entries(location: Location) -> bool:
    return bool(_any_format().count(location))


def _rough_count(location: Location) -> int:
    return EntryCounter(is_rough=True).count(location) or 0


def _refuse_shrinking(draft: Draft, context: Context) -> None:
    publication = context.publication
    if publication.would_shrink(EntryCounter(is_rough=True).total(draft.previous), draft.written):
        before = EntryCounter().total(draft.previous)
        why = _where_entries_went(draft.written, context.reporter.account)
        publication.guard_size(draft.location, before, draft.written, why=why)


def _refuse_shrunk_file(staged: Staged, roughly_before: int, context: Context) -> None:
    """Refuse a shrunken index or copy, whose entries have not passed through this run."""
    old, new, publication = staged.location, staged.draft(), context.publication
    if not publication.would_shrink(roughly_before, 0):
        return
    if not staged.changes_nothing():
        before, after = EntryCounter().count(old), EntryCounter().count(new, old)
        publication.guard_size(old, before or 0, after or 0)


def _where_entries_went(written: int, account: Account) -> str:
    parts = [f"{count:,} {fate}" for fate, count in account.fates().items() if count]
    if account.failed_inputs:
        parts.append(f"{account.failed_inputs:,} of the inputs failed")
    read = account.entries_seen(written)
    if parts or read > written:
        return ", ".join([f"{read:,} read", *parts])
    return "the input has no more; is it cut off?"


def _refuse_losses(draft: Draft, is_in_place: bool, account: Account) -> None:
    left_out, read = account.left_out, account.entries_seen(draft.written)
    if is_in_place and account.losses:
        what = "something was left out, and the output would overwrite the input"
    elif left_out * 10 > read:
        what = f"{left_out:,} of {read:,} entries were left out, which is over a tenth"
    else:
        return
    raise LossError(f"{what}; to write anyway, pass --keep-going", source=str(draft.location))


def _refuse_overwriting(
    contents: InputContents,
    draft: Draft,
    unheld: set[str],
    settings: WriteSettings,
    context: Context,
) -> None:
    """Fail if an input that the output replaces would lose anything that the user did not name."""
    if not (draft.written or context.publication.settings.allows_empty) and contents.names != set():
        raise _overwriting(contents, "every entry", "check the conditions, or pass --allow-empty")
    if contents.names is not None:
        unheld = unheld & contents.names
    lost = sorted(name.removeprefix("extra.") for name in unheld - {"extra"})
    metadata = _not_named(contents.metadata, draft.info, settings)
    for staged in draft.staged:
        metadata -= metadata_of(staged.draft(), draft.files.format) if metadata else set()
    if lost := lost + sorted({name for name, _ in metadata}):
        remedy = "pass --with-source" if lost == ["source"] else "--drop what may go"
        raise _overwriting(
            contents, listed(lost), f"{remedy}, write to another file, or pass --keep-going"
        )


def _not_named(
    metadata: set[tuple[str, str]], info: BatchInfo, settings: WriteSettings
) -> set[tuple[str, str]]:
    """Return the metadata that the user has neither dropped nor replaced."""
    # A new title also replaces the old one wherever that was repeated.
    replaced = {value for name, value in metadata if settings.title and name.endswith(".title")}
    named = info.dropped | ({STYLESHEET} if settings.stylesheet else set())
    return {
        (name, value)
        for name, value in metadata
        if value not in replaced and named.isdisjoint((name, name.partition(".")[0]))
    }


def _overwriting(contents: InputContents, what: str, remedy: str) -> LossError:
    message = f"overwriting this input would lose {what}; {remedy}"
    return LossError(message, source=contents.source, code="overwrites-input")


def _count_for_the_plan(draft: Draft, context: Context) -> None:
    publication = context.publication
    for location in draft.stale:
        publication.note_counts(location, _any_format().count(location), 0)
    for staged in draft.staged:
        location = staged.location
        if draft.files.format.is_index:
            count_copy_for_the_plan(staged, context)
        elif (after := draft.splitter.shard_entries.get(location.name)) is not None:
            publication.note_counts(location, _any_format().count(location), after)
        else:
            publication.note_counts(location, _any_format().total(draft.previous), draft.written)


def _any_format() -> EntryCounter:
    return EntryCounter(formats=list(catalogue.registry()))
