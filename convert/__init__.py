"""Streaming conversion between sitemap formats. See docs/python.md."""

from convert.errors import (
    ConvertError,
    CutOffError,
    InputError,
    LimitError,
    LossError,
    OutputError,
    UsageError,
)
from convert.jobs.batch import batch
from convert.jobs.check import Finding, check
from convert.jobs.run import diff, run
from convert.jobs.stats import Stats, stats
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
from convert.problems import Problem
from convert.reading.following import read
from convert.report import Report
from convert.stages.deduping import dedupe
from convert.stages.ordering import limit, sort
from convert.stages.rewriting import rewrite
from convert.stages.selecting import select
from convert.stages.stream import EntryStream
from convert.writing.output import Result, write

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
    "limit",
    "read",
    "rewrite",
    "run",
    "select",
    "sort",
    "stats",
    "write",
]
