"""Streaming conversion between sitemap formats. See docs/python.md."""

from convert.batching import batch
from convert.checking import Finding, check
from convert.counting import Stats, stats
from convert.entry import Alternate, Entry, Image, News, Price, Segment, TvShow, Video, VideoId
from convert.errors import (
    ConvertError,
    CutOffError,
    InputError,
    LimitError,
    LossError,
    OutputError,
    UsageError,
)
from convert.problems import Problem
from convert.reading import read
from convert.report import Report
from convert.running import diff, run
from convert.stages.deduping import dedupe
from convert.stages.ordering import limit, sort
from convert.stages.rewriting import rewrite
from convert.stages.selecting import select
from convert.stream import EntryStream
from convert.writing import Result, write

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
