"""Which of the entries for one URL stays."""

import math
from collections.abc import Callable, Iterable
from itertools import chain, islice
from operator import itemgetter
from typing import Any

from msgspec.structs import astuple

from convert.model.entry import FIELDS, Entry, beyond_core, is_empty
from convert.values import dates

_FEW = 8
_WHOLE_FIELDS = tuple(name for name in FIELDS if name != "extra")


def _newest(twins: Iterable[Entry]) -> Entry:
    age = -math.inf
    for twin in twins:
        if (when := dates.instant(twin.lastmod)) >= age:
            newest, age = twin, when
    return newest


def _first(twins: Iterable[Entry]) -> Entry:
    return min(enumerate(twins), key=itemgetter(0))[1]


def _last(twins: Iterable[Entry]) -> Entry:
    return max(enumerate(twins), key=itemgetter(0))[1]


def merged(twins: Iterable[Entry]) -> Entry:
    """Each field, and each key of `extra`, from the newest entry that has it."""
    remaining = iter(twins)
    few = list(islice(remaining, _FEW))
    if len(few) == 1:
        return few[0]
    if len(few) < _FEW and not beyond_core(few):  # As a rule, the newest lacks nothing.
        newest = _newest(few)
        if newest.lastmod and newest.changefreq and newest.priority is not None:
            return newest
    return _filled(few[0], chain(few[1:], remaining))


def _filled(survivor: Entry, remaining: Iterable[Entry]) -> Entry:
    first_age = age = dates.instant(survivor.lastmod)
    # How new the entry was that each value came from, for those not from the first.
    ages: dict[Any, float] = {}
    for twin in remaining:
        when = dates.instant(twin.lastmod)
        if when >= age:
            age = when
            survivor.source, survivor.line, survivor.stored_in = (
                twin.source,
                twin.line,
                twin.stored_in,
            )
        for name, value in zip(_WHOLE_FIELDS, astuple(twin), strict=False):
            if not value and value != 0:
                continue
            if when >= ages.get(name, first_age) or is_empty(getattr(survivor, name)):
                setattr(survivor, name, value)
                ages[name] = when
        for key, value in twin.extra.items():
            if when >= ages.get(("extra", key), first_age) or key not in survivor.extra:
                survivor.extra[key] = value
                ages["extra", key] = when
    return survivor


# Each goes through all the twins, in the order of the input.
KEEP: dict[str, Callable[[Iterable[Entry]], Entry]] = {
    "merge": merged,
    "newest": _newest,
    "first": _first,
    "last": _last,
}
