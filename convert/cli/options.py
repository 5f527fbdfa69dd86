"""The options, in groups by purpose. Their values are checked by the API."""

from collections.abc import Callable
from typing import Any

import click

from convert import formats
from convert.jobs.check.files import ENGINES
from convert.stages.comparing import STATUSES
from convert.stages.deduping import KEEP
from convert.stages.ordering import SORT_KEYS
from convert.storage.compression import SUFFIXES
from convert.values.dates import ORDERS

Group = tuple[str, list[click.Option]]
PATH = click.Path(readable=False)


def _option(names: str, text: str, **more: Any) -> click.Option:
    """`names` as help shows them, such as "-o --output FILE". Without a value, it is a flag."""
    words = names.split()
    value = None if words[-1].startswith("-") else words.pop()
    if value in ("FILE", "DIR"):
        more["type"] = PATH
    if "--from" in words:
        words.append("from_")
    return click.Option(words, help=text, metavar=value, is_flag=value is None, **more)


def _many(names: str, text: str, **more: Any) -> click.Option:
    return _option(names, text + " Repeatable.", multiple=True, **more)


def _choice(names: str, choices: Any, text: str) -> click.Option:
    return _option(f"{names} {'|'.join(choices)}", text, type=click.Choice(list(choices)))


def _formats(role: str) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    return lambda _, __, start: [name for name in formats.names(role) if name.startswith(start)]


INPUT: Group = (
    "Input",
    [
        _option(
            "-f --from FORMAT",
            "Input format. Default: told by content.",
            shell_complete=_formats("reader"),
        ),
        _option("--encoding NAME", "Input encoding. Default: told by content."),
        _many("--column FIELD=NAME", "Read a column or JSON key as a field."),
        _option("--base-url URL", "The site's address, for relative URLs and an index."),
        _choice("--date-order", ORDERS, "How to read 03/05/2024."),
        _option("--timezone ZONE", "The zone of times that have none."),
        _option("--no-follow", "Read an index's own entries, not its children's."),
        _option("--children REGEX", "Read only the children whose URL matches."),
        _option("--temp-dir DIR", "Where to spill. Default: the system's."),
    ],
)
NETWORK: Group = (
    "Network",
    [
        _option("--fetch", "Download the children that a local index lacks."),
        _many("--allow-host HOST", "Let children and redirects lead to this host."),
        _many("--header NAME:VALUE", "Send a header to the input's host only."),
        _option("--user-agent TEXT", "Default: sitemap-convert."),
        _option("--timeout SECONDS", "Give up on a stalled server. Default: 30.", type=float),
    ],
)
OUTPUT: Group = (
    "Output",
    [
        _option("-o --output FILE", "Default: standard output."),
        _option(
            "-t --to FORMAT",
            "Default: by -o's suffix, else jsonl.",
            shell_complete=_formats("writer"),
        ),
        _choice("--compress", SUFFIXES, "Default: by -o's suffix."),
        _option("--level N", "gzip 0-9 (default 6), zstd 1-19 (default 3).", type=int),
        _option("--fields LIST", "The fields and columns to write, in order."),
        _option("--with-source", "Add the file or URL that each entry came from."),
        _option("--stylesheet URL", "An XSL or CSS stylesheet for XML."),
        _option("--title TEXT", "The title of a feed or an HTML page."),
        _option("--updated DATE", "A feed's date. Default: its newest entry's."),
        _option("--allow-empty", "Write a sitemap or feed with no entries."),
    ],
)
SPLITTING: Group = (
    "Splitting",
    [
        _option("--split", "Split any format at the protocol's limits."),
        _option("--max-urls N", "Split at this many entries.", type=int),
        _option("--max-bytes SIZE", "Split at this uncompressed size, such as 10MB."),
        _option("--no-split", "Write one file, however large."),
        _option("--index FILE", "List the shards in this index."),
        _option("--files-url URL", "Where the shards are served, if not at --base-url."),
    ],
)
SELECT: Group = (
    "Select",
    [
        _many("--include REGEX", "Keep URLs that match."),
        _many("--exclude REGEX", "Drop URLs that match."),
        _option("--since DATE", "Keep entries modified on or after this date."),
        _option("--until DATE", "Keep entries modified on or before this date."),
        _many("--where FIELD=VALUE", "Test a field or column; also !=, ~ (regex), !~."),
    ],
)
REWRITE: Group = (
    "Rewrite",
    [
        _many("--rewrite OLD=NEW", "Replace a prefix in every URL field."),
        _option("--rewrite-map FILE", "Replace whole URLs from a two-column table."),
        _many("--strip-param NAME", "Remove query parameters, such as 'utm_*'."),
        _many("--set FIELD=VALUE", "Give every entry this value."),
        _many("--drop FIELD", "Remove a field or column."),
        _option("--redirects FILE", "Save from,to for each page URL that changed."),
    ],
)
DEDUPE: Group = (
    "Dedupe",
    [
        _option("--dedupe", "Keep one entry for each URL."),
        _choice("--keep", KEEP, "Which one. Default: merge."),
    ],
)
ORDER: Group = (
    "Order",
    [
        _choice("--sort", SORT_KEYS, "Sort, keeping the order of equal entries."),
        _option("--reverse", "Largest or newest first."),
        _option("--limit N", "Stop after this many entries.", type=int),
    ],
)
FILES: Group = (
    "Whole files",
    [
        _option("--recompress", "Change the compression, and not a byte inside."),
        _option("--out-dir DIR", "Convert each input to its own file here."),
        _option("--jobs N", "With --out-dir: inputs at a time. Default: 1.", type=int),
    ],
)
PROBLEMS: Group = (
    "Problems",
    [
        _option("--strict", "Fail at the first repair or anything left out."),
        _option("--keep-going", "Pass broken inputs, keep their whole entries, exit 3."),
        _option("--report FILE", "Save counts and problems as JSON."),
        _option("--rejects FILE", "Save every left-out record as JSONL."),
        _option("-q --quiet", "No closing line and no progress bar."),
    ],
)
DIFF: Group = ("Diff", [_many("--only STATUS", f"Write only {', '.join(STATUSES)}.")])
CHECK: Group = (
    "Check",
    [
        _option("--robots FILE", "Flag the URLs that this robots.txt blocks."),
        _choice("--engine", ENGINES, "Whose limits apply. Default: google."),
        _option("--strict", "Exit 3 for warnings too."),
        _option("--all", "Show every finding, not the first few of each code."),
        _option("--json", "One JSON object a finding."),
        _option("-q --quiet", "No summary and no progress bar."),
    ],
)
STATS: Group = ("Stats", [_option("--json", "One JSON object instead of tables.")])
