"""What must hold before files are replaced: a run with bad input does not replace good output."""

from collections.abc import Sequence

from msgspec import Struct

from convert import limits
from convert.errors import LossError, OutputError, quoted
from convert.formats.document import STYLESHEET
from convert.model.batch import Facts
from convert.model.entry import Entry
from convert.report import Holdings, Ledger
from convert.storage.location import Location, Staged
from convert.values import urls
from convert.writing.file_set import FileSet, name_parts
from convert.writing.index import Listing, strangers_in
from convert.writing.previous import asides_of, exact_count, rough_count
from convert.writing.settings import WriteSettings

_NAMES_SHOWN = 12


class Draft(Struct, frozen=True):
    """An output that is written, and not yet published."""

    files: FileSet
    staged: list[Staged]
    previous: list[Location]
    stale: list[Location]
    written: int
    unheld: set[str]  # Fields, and keys of `extra`.
    facts: Facts


def guard(draft: Draft, settings: WriteSettings, ledger: Ledger) -> None:
    if not (output := draft.files.location):
        return
    read = max(ledger.read, ledger.given)
    is_empty = not draft.written and not settings.allows_empty
    if is_empty and draft.files.format.published_as:
        message = "there are no entries to write; if that is meant, pass --allow-empty"
        raise OutputError(message, source=str(output), code="no-entries")
    if not settings.keeps_going:
        if settings.splitting.key:
            _refuse_taking_shards(draft)
        replaced = [*(each.location for each in draft.staged), *draft.stale]
        overwritten = list(filter(None, (ledger.files.get(each.identity()) for each in replaced)))
        _refuse_losses(ledger, read, bool(overwritten), output)
        for held in overwritten:
            if is_empty and held.names != set():
                raise _overwriting(
                    held, "every entry", "check the conditions, or pass --allow-empty"
                )
            _refuse_overwriting(held, draft, settings)
    if draft.files.format.published_as and not (settings.allows_shrinking or ledger.unfinished):
        _refuse_shrinking(draft.previous, read, output)


def refuse_unlisting(listing: Listing, files: FileSet, index: Location) -> None:
    """For --index, which two outputs cannot share."""
    if others := strangers_in(listing, files):
        more = f" and {len(others) - 1:,} more" * (len(others) > 1)
        message = (
            f"it lists {others[0]}{more}, which this run would unlist; join several outputs with "
            "`sitemap-convert index`, or pass --keep-going"
        )
        raise LossError(message, source=str(index), code="other-output")


def refuse_pages(entries: list[Entry]) -> None:
    """For an output that is an index."""
    for entry in entries:
        if not (entry.is_sitemap or urls.may_be_sitemap(entry.loc)):
            message = (
                f"{quoted(entry.loc, 200)} looks like a page, and an index lists sitemaps; to list "
                "the input files, run `sitemap-convert index`, or else pass --keep-going"
            )
            raise LossError(message, source=entry.file, line=entry.line, code="not-sitemaps")


def _refuse_taking_shards(draft: Draft) -> None:
    """A key can give a shard the name that it has in another output."""
    own = draft.files.name_of(0)
    first = f"-00001{name_parts(own)[1]}"
    ours = {each.name for each in draft.previous} | {draft.files.name_of(1)}
    for shard in (each.location for each in draft.staged):
        if shard.name.endswith(first) and shard.name not in ours and shard.is_file():
            owner = shard.folder / (shard.name.removesuffix(first) + name_parts(own)[1])
            if owner.is_file() or not draft.files.format.index:
                message = f"it is not listed as a file of {own}; remove it, or pass --keep-going"
                raise LossError(message, source=str(shard), code="other-output")


def refuse_shrunk_copy(copy: Staged) -> None:
    """For a file that was not read as entries."""
    old, new = [copy.location], [copy.draft()]
    if copy.location.is_file() and rough_count(old) > rough_count(new) * 3 // 2:
        _refuse_shrinking(old, exact_count(new), copy.location)


def _refuse_shrinking(previous: Sequence[Location], read: int, output: Location) -> None:
    """Lists and tables have no end mark, so this is the only sign of a cut in them."""
    most = max(2 * read, limits.GUARDED_ENTRIES - 1)
    if rough_count(previous) > most and (found := exact_count(previous)) > most:
        message = (
            f"it holds {found:,} entries, and the input only {read:,}; is the input cut off? "
            "To replace it anyway, pass --allow-shrink"
        )
        raise LossError(message, source=str(output), code="shrunk")


def _refuse_losses(ledger: Ledger, read: int, is_in_place: bool, output: Location) -> None:
    if is_in_place and ledger.losses:
        what = "something was left out, and the output would overwrite the input"
    elif ledger.left_out * 10 > read:
        what = f"{ledger.left_out:,} of {read:,} entries were left out, which is over a tenth"
    else:
        return
    raise LossError(f"{what}; to write anyway, pass --keep-going", source=str(output))


def _refuse_overwriting(held: Holdings, draft: Draft, settings: WriteSettings) -> None:
    """An input that is replaced must come through whole, but for what the user named."""
    unheld = draft.unheld if held.names is None else draft.unheld & held.names
    lost = sorted(name.removeprefix("extra.") for name in unheld - {"extra"})
    asides = _not_named(held.asides, draft.facts, settings)
    for staged in draft.staged:
        asides -= asides_of(staged.draft(), draft.files.format) if asides else set()
    if lost := lost + sorted({name for name, _ in asides}):
        names = ", ".join(quoted(name, 40) for name in lost[:_NAMES_SHOWN])
        names += f" and {len(lost) - _NAMES_SHOWN:,} more" * (len(lost) > _NAMES_SHOWN)
        remedy = "pass --with-source" if lost == ["source"] else "--drop what may go"
        raise _overwriting(held, names, f"{remedy}, write to another file, or pass --keep-going")


def _not_named(
    asides: set[tuple[str, str]], facts: Facts, settings: WriteSettings
) -> set[tuple[str, str]]:
    """A new title also replaces the old one wherever that was repeated."""
    replaced = {value for name, value in asides if settings.title and name.endswith(".title")}
    named = facts.dropped | ({STYLESHEET} if settings.stylesheet else set())
    return {
        (name, value)
        for name, value in asides
        if value not in replaced and named.isdisjoint((name, name.partition(".")[0]))
    }


def _overwriting(held: Holdings, what: str, remedy: str) -> LossError:
    message = f"overwriting this input would lose {what}; {remedy}"
    return LossError(message, source=held.source, code="overwrites-input")
