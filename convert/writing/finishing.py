"""Finishes an output that goes to files: writes its index, and asks whether it may be published."""

from msgspec.structs import replace

from convert.context import Context
from convert.model.batch import BatchInfo
from convert.report import OutputSummary
from convert.storage.location import Staged
from convert.writing.fields import FieldChoice
from convert.writing.file_set import FileSet, refuse_wrong_address
from convert.writing.guards import Draft, guard
from convert.writing.ownership import OwnFiles
from convert.writing.previous import KEYED_MARK
from convert.writing.settings import WriteSettings
from convert.writing.splitting import Splitter, StagedFiles


def finish_files(
    splitter: Splitter,
    staged: StagedFiles,
    files: FileSet,
    fields: FieldChoice,
    info: BatchInfo,
    settings: WriteSettings,
    context: Context,
) -> tuple[list[Staged], OutputSummary]:
    """Return the files to publish, and what they add to the report."""
    assert files.location
    summary = OutputSummary(splitter.written, fields.unheld)
    published = list(staged.files)
    if files.index and splitter.listed:
        splitter.write_index(files.index, KEYED_MARK if settings.splitting.key else "")
        if not files.index.is_hidden:
            published = staged.files
        if files.address and settings.base_url and not settings.files_url:
            refuse_wrong_address(files.location, settings.base_url, "--files-url", files.in_batch)
    own = OwnFiles(files, files.location, context)
    own.refuse_harm(published)
    stale = own.remove_stale_shards(published, staged)
    draft = Draft(files.location, files, published, own.holding_entries, stale, splitter, info)
    guard(draft, {*fields.unheld, *fields.unheld_keys}, settings, context)
    for note in own.notes:
        context.reporter.tell(note)
    context.publication.spare_unchanged(staged.files[len(published) :])
    summary = replace(summary, removed=list(map(str, stale)), indexes=splitter.first_addresses())
    return published, summary
