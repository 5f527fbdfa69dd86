"""Streaming conversion between sitemap formats. See docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING

from convert.addons import ADDONS

__version__ = "1.6.0"

# Each module with the public names that it defines. It is imported when one of them is first used.
_API = {
    "convert.errors": "ConvertError ConvertWarning CutOffError InputError LimitError LossError "
    "OutputError Problem UsageError",
    "convert.jobs.batch": "batch",
    "convert.jobs.diff": "diff",
    "convert.jobs.index": "index",
    "convert.jobs.join": "join",
    "convert.jobs.run": "run",
    "convert.jobs.stats": "Stats stats",
    "convert.model.entry": "Alternate Entry Image News Price Segment TvShow Video VideoId",
    "convert.reading": "read",
    "convert.report": "Report",
    "convert.stages.deduping": "dedupe",
    "convert.stages.editing": "rewrite",
    "convert.stages.selecting": "select",
    "convert.stages.sorting": "limit sort",
    "convert.stages.stream": "EntryStream",
    "convert.writing": "encode write",
    "convert.writing.output": "Result",
    **{module: names for addon in ADDONS for module, names in addon.api.items()},
}

if TYPE_CHECKING:  # Type checkers cannot read that table, so it is repeated for them.
    from convert.addons.typed import *  # noqa: F403
    from convert.errors import (
        ConvertError as ConvertError,
        ConvertWarning as ConvertWarning,
        CutOffError as CutOffError,
        InputError as InputError,
        LimitError as LimitError,
        LossError as LossError,
        OutputError as OutputError,
        Problem as Problem,
        UsageError as UsageError,
    )
    from convert.jobs.batch import batch as batch
    from convert.jobs.diff import diff as diff
    from convert.jobs.index import index as index
    from convert.jobs.join import join as join
    from convert.jobs.run import run as run
    from convert.jobs.stats import Stats as Stats, stats as stats
    from convert.model.entry import (
        Alternate as Alternate,
        Entry as Entry,
        Image as Image,
        News as News,
        Price as Price,
        Segment as Segment,
        TvShow as TvShow,
        Video as Video,
        VideoId as VideoId,
    )
    from convert.reading import read as read
    from convert.report import Report as Report
    from convert.stages.deduping import dedupe as dedupe
    from convert.stages.editing import rewrite as rewrite
    from convert.stages.selecting import select as select
    from convert.stages.sorting import limit as limit, sort as sort
    from convert.stages.stream import EntryStream as EntryStream
    from convert.writing import encode as encode, write as write
    from convert.writing.output import Result as Result
else:
    _MODULE_OF = {name: module for module, names in _API.items() for name in names.split()}
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(name, getattr(import_module(_MODULE_OF[name]), name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
