"""Decides whether a run's outcome may be published, by comparing it with what is there.

What is there is what our own reader gets from the output's name now, whatever its layout. The
guards run when the output is staged, and before any file changes. The run then fails with all their
objections at once. `ownership.py` decides which files a run may touch at all.
"""

from collections.abc import Iterator
from typing import TypeAlias

from convert.account import InputContents
from convert.advice import Advice, advise
from convert.context import Context
from convert.errors import ConvertError, LossError, OutputError, listed
from convert.formats.document import STYLESHEET
from convert.model.batch import BatchInfo
from convert.storage.location import Location, Staged
from convert.storage.sources import Source
from convert.writing.file_set import doubts_on_address
from convert.writing.ownership import OwnFiles, refuse_index_over_pages, unlisting
from convert.writing.previous import EntryCounter, metadata_of, read_listing, refuse_if_cut_off
from convert.writing.settings import WriteSettings
from convert.writing.splitting import Splitter

Objections: TypeAlias = Iterator[ConvertError]
_IF_EMPTY_IS_MEANT = advise("if that is meant, pass {}", allow_empty=True)


class Approval:
    """The decision on an output that `splitter` has written, and that is not yet published."""

    def __init__(
        self, splitter: Splitter, info: BatchInfo, settings: WriteSettings, context: Context
    ) -> None:
        self.splitter, self.info, self.settings, self.context = splitter, info, settings, context
        self.account, self.publication = context.reporter.account, context.publication
        self.format, self.written = splitter.files.format, splitter.written
        self._name = str(settings.location)
        self._own = OwnFiles(splitter.files, splitter.staged, context)
        self._there = self._own.published()

    def decide(self, unheld: set[str]) -> list[Location]:
        """Fail if publishing would do harm. Otherwise, report on the files that stay.

        This stages the hidden files and the removal of stale shards, and returns those shards.
        `unheld` has the names of the values that the format cannot hold.
        """
        files, found = self.splitter.files, list(self._own.objections())
        stale, notes = self._own.stage_removals()
        if self.splitter.listed and files.index and files.address:
            found += doubts_on_address(self._own.home, self.settings)
        self.publication.raise_objections([*found, *self._objections(stale, unheld)])
        if self.publication.settings.is_dry_run:
            self._count_for_the_plan(stale)
        for note in notes:
            self.context.reporter.tell(note)
        return stale

    def _objections(self, stale: list[Location], unheld: set[str]) -> Objections:
        account, written, staged = self.account, self.written, self.splitter.staged.files
        replaced = (each.identity() for each in (*(s.location for s in staged), *stale))
        overwritten = list(filter(None, map(account.files_read.get, replaced)))
        if account.failed_inputs and not account.read:
            message = "no input could be read, so there is nothing to write"
            raise OutputError(message, source=self._name, code="no-entries")
        if self.info.is_diff:  # A short or empty diff is a normal result.
            if overwritten:
                what = "its entries, since the output is a diff"
                raise _overwriting(overwritten[0], what, advise("write to another file"))
        elif not self.format.is_published:
            yield from self._emptied_table(overwritten)
        elif self._is_rolling_news():
            yield from _emptiness(self._name, True, self.context)
        else:
            yield from _emptiness(self._name, bool(written), self.context)
            if self.format.is_index:
                for each in () if self.settings.judges_children else staged:
                    yield from _shrunken_copy(each, self.context)
            elif self.publication.would_shrink(self._there.count(is_rough=True), written):
                why = f" ({account.where_entries_went(written)})"
                yield from _shrinking(self._name, self._there.count(), written, why, self.context)
        if not self.settings.keeps_going:
            yield from self._losses(is_in_place=bool(overwritten))
            for contents in overwritten:
                yield from self._lost_by_overwriting(contents, unheld)

    def _is_rolling_news(self) -> bool:
        """Return whether the output holds only news, which may shrink or run out on a quiet day."""
        may_be_news = "news" in self.format.fields and self.splitter.news == self.written
        has_input = self.account.entries_seen(self.written)
        return bool(may_be_news and has_input) and self._there.holds_only_news()

    def _emptied_table(self, overwritten: list[InputContents]) -> Objections:
        """Keep a table or a JSON file, which may shrink freely, from being emptied by mistake."""
        reporter, written = self.context.reporter, self.written
        if self.publication.settings.allows_empty:
            return
        if not self.account.entries_seen(written) and self._there.count(in_any_format=True):
            cause = "the input has no entries, and this file has"
            advice = advise("to empty it, pass {}", allow_empty=True)
            yield OutputError(cause, advice, source=self._name, code="no-entries")
        elif not written and (full := [each for each in overwritten if each.names != set()]):
            advice = advise("check the conditions, or pass {}", allow_empty=True)
            yield _overwriting(full[0], "every entry", advice)
        for name in reporter.account.empty_inputs:
            advice = advise("see {}", allow_empty=True)
            reporter.add("empty-input", "this input gave no entries", name, advice=advice)

    def _losses(self, *, is_in_place: bool) -> Objections:
        left_out, read = self.account.left_out, self.account.entries_seen(self.written)
        if is_in_place and self.account.losses:
            cause = "something was left out, and the output would overwrite the input"
        elif left_out * 10 > read:
            cause = f"{left_out:,} of {read:,} entries were left out, which is over a tenth"
        else:
            return
        advice = advise("to write anyway, pass {}", keep_going=True)
        yield LossError(cause, advice, source=self._name)

    def _lost_by_overwriting(self, contents: InputContents, unheld: set[str]) -> Objections:
        """Object if an input that the output replaces would lose what the user did not name."""
        unheld = unheld if contents.names is None else unheld & contents.names
        lost = sorted(name.removeprefix("extra.") for name in unheld - {"extra"})
        metadata = self._not_named(contents.metadata)
        for staged in self.splitter.staged.files:
            metadata -= metadata_of(staged.draft(), self.format) if metadata else set()
        if lost := lost + sorted({name for name, _ in metadata}):
            remedy = advise("{} what may go", drop=None)
            if lost == ["source"]:
                remedy = advise("pass {}", with_source=True)
            others = advise("write to another file, or pass {}", keep_going=True)
            yield _overwriting(contents, listed(lost), remedy.then(", ", others))
        if self.account.flattened[contents.source]:
            advice = advise("write to a CSV file, or pass {}", keep_going=True)
            yield _overwriting(contents, "the tabs and line breaks in its texts", advice)

    def _not_named(self, metadata: set[tuple[str, str]]) -> set[tuple[str, str]]:
        """Return the metadata that the user has neither dropped nor replaced."""
        # A new title also replaces the old one wherever that was repeated.
        titles = {
            value for name, value in metadata if self.settings.title and name.endswith(".title")
        }
        named = self.info.dropped | ({STYLESHEET} if self.settings.stylesheet else set())
        return {
            (name, value)
            for name, value in metadata
            if value not in titles and named.isdisjoint((name, name.partition(".")[0]))
        }

    def _count_for_the_plan(self, stale: list[Location]) -> None:
        note, splitter = self.publication.note_counts, self.splitter
        for file in stale:
            note(file, EntryCounter(in_any_format=True).count(file), 0)
        for staged in splitter.staged.files:
            file = staged.location
            if self.format.is_index:
                _count_copy_for_the_plan(staged, self.context)
            elif (after := splitter.shard_entries.get(file.name)) is not None:
                note(file, EntryCounter(in_any_format=True).count(file), after)
            else:
                note(file, self._there.count(in_any_format=True), self.written)


def approve_copy(copy: Staged, source: Source, context: Context) -> None:
    """Apply the same rules to a file that was copied byte for byte, as by --recompress."""
    old, new, found = copy.location, copy.draft(), list[ConvertError]()
    if old.is_file() and old.identity() != source.identity():
        if read_listing(new):
            refuse_index_over_pages(old, context)
        else:
            found += unlisting(old, read_listing(old) or [], context)
        if before := EntryCounter(is_rough=True).count(old):
            after = EntryCounter(is_rough=True).count(new) or 0
            if 0 < after <= before and not copy.changes_nothing():
                refuse_if_cut_off(new, source.name)
            found += _emptiness(str(old), bool(after), context)
            found += _shrunken_copy(copy, context)
    context.publication.raise_objections(found)
    if context.publication.settings.is_dry_run:
        _count_copy_for_the_plan(copy, context)


def _emptiness(output: str, is_filled: bool, context: Context) -> Objections:
    if context.publication.settings.allows_empty:
        return
    if not is_filled:
        cause = "there are no entries to write"
        yield OutputError(cause, _IF_EMPTY_IS_MEANT, source=output, code="no-entries")
    elif names := context.reporter.account.empty_inputs:
        cause = f"this input gave no entries, so {output} would lack its pages"
        yield OutputError(cause, _IF_EMPTY_IS_MEANT, source=names[0], code="no-entries")


def _shrinking(output: str, before: int, after: int, why: str, context: Context) -> Objections:
    if context.publication.would_shrink(before, after):
        cause = f"it holds {before:,} entries, and this run would leave {after:,}{why}"
        advice = advise("if that is meant, pass {}", allow_shrink=True)
        yield LossError(cause, advice, source=output, code="shrunk")


def _shrunken_copy(staged: Staged, context: Context) -> Objections:
    """Judge an index or a copy, whose entries have not passed through this run."""
    old, roughly = staged.location, EntryCounter(is_rough=True).count(staged.location) or 0
    if context.publication.would_shrink(roughly, 0) and not staged.changes_nothing():
        before, after = EntryCounter().count(old), EntryCounter().count(staged.draft(), old)
        yield from _shrinking(str(old), before or 0, after or 0, "", context)


def _overwriting(contents: InputContents, what: str, advice: Advice) -> LossError:
    cause = f"overwriting this input would lose {what}"
    return LossError(cause, advice, source=contents.source, code="overwrites-input")


def _count_copy_for_the_plan(copy: Staged, context: Context) -> None:
    before = EntryCounter(in_any_format=True).count(copy.location)
    after = EntryCounter(in_any_format=True).count(copy.draft(), copy.location)
    context.publication.note_counts(copy.location, before, after)
