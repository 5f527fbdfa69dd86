"""The stage that rewrites URLs, saves their redirects and edits fields.

`step` runs the stage, and `migration` directs it. A sheet's cell becomes a server's rule like this:

1. `sheet_columns` finds the columns with the old URLs, the new URLs and the statuses.
2. `sheet_cells` reads a cell as a word such as "Delete", or as an address (see `addresses`).
3. `sheet` decides what each row means, and reports the rows that are unclear.
4. `map_rows` stores the rows on disk, and refuses conflicts and loops.
5. `url_map` finds the row for a URL, and follows any chain of rows to a `Target`.
6. `moving` adds --rewrite and its kin, changes the entry, and returns a `Move`.
7. `migration` hands the moves to `redirects`, with those of wildcards and of unlisted pages.
8. `redirects` writes them as CSV, or `redirects.rules` picks the rules that a server needs, and
   `redirects.nginx`, `redirects.apache` or `redirects.netlify` spells them.
"""

from typing import Unpack

from convert.context import CommonOptions
from convert.model.settings import ValueSettings
from convert.options import pick
from convert.report import Report
from convert.stages.caller_entries import Entries
from convert.stages.rewriting.options import RewriteOptions
from convert.stages.stage import InDiff, Stage
from convert.stages.stream import EntryStream, Step
from convert.storage.publishing import PublishOptions


class _RewriteKeywords(RewriteOptions, CommonOptions, PublishOptions):
    pass


def rewrite(
    entries: Entries, *, report: Report | None = None, **options: Unpack[_RewriteKeywords]
) -> EntryStream:
    """Apply `rewrite`, its map and patterns, `strip_param`, `set` and `drop`; save `redirects`."""
    return STAGE.apply(entries, report, options, PublishOptions)


def _parse(options: RewriteOptions, values: ValueSettings) -> Step | None:
    if not pick(options, RewriteOptions):
        return None
    from convert.stages.rewriting.step import Rewrite

    return Rewrite.parse(options, values)


STAGE = Stage("Rewrite", RewriteOptions, _parse, InDiff.OLD)
