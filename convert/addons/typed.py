"""Repeats the add-ons' names, options and counts for type checkers, which cannot read the table.

No run imports this module.
"""

from collections import Counter

from convert.addons.check.findings import Finding
from convert.addons.check.job import check
from convert.addons.migration import MigrationOptions
from convert.addons.pages import ProbeOptions
from convert.addons.pages.probing import probe
from convert.addons.submit.job import submit

__all__ = ["Finding", "check", "probe", "submit"]


class AddedRewriteOptions(MigrationOptions):
    """The options of the stages under "Rewrite", which `rewrite` and `diff` take too."""


class AddedOptions(ProbeOptions):
    """The options of the other stages, which only a whole conversion takes."""


class AddedCounts:
    """The attributes that the add-ons' tallies give a `Report`."""

    pruned: int
    verdicts: Counter[str]
    gone: int
    elsewhere: int
    redirects: int
