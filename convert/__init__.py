"""Streaming conversion between sitemap formats. See docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING

from convert.errors import (
    ConvertError,
    CutOffError,
    InputError,
    LimitError,
    LossError,
    OutputError,
    Problem,
    UsageError,
)
from convert.jobs.run import run
from convert.model.entry import (
    Alternate,
    Entry,
    Image,
    News,
    Price,
    Segment,
    TvShow,
    Video,
    VideoId,
)
from convert.reading import read
from convert.report import Report
from convert.stages.deduping import dedupe
from convert.stages.probing import probe
from convert.stages.rewriting import rewrite
from convert.stages.selecting import select
from convert.stages.sorting import limit, sort
from convert.stages.stream import EntryStream
from convert.writing import encode, write
from convert.writing.output import Result

if TYPE_CHECKING:
    from convert.jobs.batch import batch
    from convert.jobs.check import Finding, check
    from convert.jobs.diff import diff
    from convert.jobs.index import index
    from convert.jobs.join import join
    from convert.jobs.stats import Stats, stats
    from convert.jobs.submit import submit
else:

    def __getattr__(name: str) -> object:
        """Import one of the other jobs when it is first used, so that a run starts sooner."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(
            import_module(f"convert.jobs.{'check' if name == 'Finding' else name.lower()}"), name
        )


__all__ = [
    "Alternate",
    "ConvertError",
    "CutOffError",
    "Entry",
    "EntryStream",
    "Finding",
    "Image",
    "InputError",
    "LimitError",
    "LossError",
    "News",
    "OutputError",
    "Price",
    "Problem",
    "Report",
    "Result",
    "Segment",
    "Stats",
    "TvShow",
    "UsageError",
    "Video",
    "VideoId",
    "batch",
    "check",
    "dedupe",
    "diff",
    "encode",
    "index",
    "join",
    "limit",
    "probe",
    "read",
    "rewrite",
    "run",
    "select",
    "sort",
    "stats",
    "submit",
    "write",
]
