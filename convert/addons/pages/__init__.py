"""The add-on that judges whether pages belong in a sitemap, on a live site or in a built one.

`probing` is the stage for --probe and --indexable, which asks a server through `requests` and
`client`. `sites` reads a folder of HTML as an input, with the help of `html_files`, `non_pages`,
`site_address` and `site_order`. Both get what a page says about itself from `facts`, and leave the
decision to `verdicts`.
"""

import os
from typing import Annotated, TypedDict

from convert import stages
from convert.account import Tally
from convert.addons.addon import Addon, NewStage
from convert.errors import Effect
from convert.lazy import LazyImport
from convert.options import Input, Option
from convert.reading.inputs import InputKind
from convert.stages.stage import Stage
from convert.storage.local import LocalFile
from convert.storage.sources import Source

PROBE_COLUMNS = ("probe", "probe_status", "probe_target")  # Keys of `extra`.
PRUNED = Tally("pruned", fate="pruned by --indexable", is_filtered=True)
VERDICTS = Tally("verdicts", heading="pages")


class _VerdictOptions(TypedDict, total=False):
    probe: Annotated[bool, Option("Request each page, and add its verdict, title and summary.")]
    indexable: Annotated[bool, Option("Probe, and keep the pages that are ok or unknown.")]
    robots: Annotated[
        Input | None, Option("Obey this file, not the live robots.txt.", "FILE", side_file="read")
    ]


class RateOptions(TypedDict, total=False):
    rate: Annotated[
        float | None, Option("Requests a second; 0 for no limit. Default: 10.", "N", type=float)
    ]


class ProbeOptions(_VerdictOptions, RateOptions):
    pass


def _is_site(source: Source) -> bool:
    """Return whether a source is a local folder that has HTML files."""
    if not (isinstance(source.location, LocalFile) and os.path.isdir(source.location.text)):
        return False
    from convert.addons.pages.html_files import html_files

    return any(not (file.is_hidden or file.is_astray) for file in html_files(source.location.text))


_PROBING, _SITES = f"{__name__}.probing", f"{__name__}.sites"
STAGE = Stage(
    "Live pages",
    ProbeOptions,
    LazyImport(_PROBING, "parse"),
    adds=PROBE_COLUMNS,
    begin_out_dir=LazyImport(_PROBING, "refuse_parallel_tasks"),
    addon_topic="live pages",
)
_BUILT_SITE = InputKind(
    "a folder of HTML",
    _is_site,
    LazyImport(_SITES, "site_format"),
    LazyImport(_SITES, "site_address"),
)
ADDON = Addon(
    stages=[NewStage(STAGE, before=stages.LIMIT)],
    api={_PROBING: "probe"},
    codes={Effect.NOTE: "build-clock pruned-link", Effect.DOUBT: "much-pruned page-unknown"},
    tallies=[PRUNED, VERDICTS],
    input_kinds=[_BUILT_SITE],
)
