"""Reads optional fields apart from their records, so that their combinations add no layouts.

With 16 optional fields, a shop's feed has hardly two items alike. But its reader only copies those
fields to `extra`. So `cut_out` puts one placeholder element in place of each run of them:

    <item><link>...</link><g:color>red</g:color><g:size>M</g:size></item>
    <item><link>...</link><_run0>-</_run0></item>

The plan copies the placeholder to `extra`, and `put_back` replaces it there with the run's fields.
"""

import re
from collections.abc import Sequence
from typing import Any

from convert.formats.markup.dialect import as_extra
from convert.formats.markup.layouts.cutting import Misfit, Sections, decoded
from convert.values.text import all_trimmed

_PLACEHOLDER = "_run"
_FIELD = re.compile(r"<([^/>]++)>([^<]++)</")

Runs = dict[str, str]  # The markup of each run in a record, by its placeholder's tag.


def cut_out(text: str, end: str, prefixes: Sequence[str]) -> tuple[str, list[Runs]]:
    """Return `text` with placeholders for the fields that have these prefixes, and the runs."""
    # A record that declares a namespace may give a prefix another meaning.
    if "xmlns" in text or _PLACEHOLDER in text:
        raise Misfit(0)
    prefix = f"(?:{'|'.join(map(re.escape, prefixes))}):"
    field = rf"<({prefix}[a-zA-Z_][a-zA-Z0-9_.-]*+)(?:/>|>[^<]*+</\2>)[ \t\n]*+"
    pattern = re.compile(rf"(?=<{prefix})((?:{field})+)(</{prefix})?")

    def placeholder(run: re.Match[str]) -> str:
        if run[3]:  # These are the children of another field, which stays in the layout.
            return run[0]
        tag = f"{_PLACEHOLDER}{len(runs[-1])}"
        runs[-1][tag] = run[1]
        return f"<{tag}>-</{tag}>"

    records = []
    runs: list[Runs] = []
    for record in text.split(end):
        runs.append({})
        records.append(pattern.sub(placeholder, record))
    return end.join(records), runs[:-1]


def put_back(
    extras: Sequence[Any], runs: list[Runs], sections: Sections
) -> list[dict[str, Any] | None]:
    """Return each record's `extra` with its fields in place of the placeholders."""
    whole = []
    for at, (extra, own) in enumerate(zip(extras, runs, strict=True)):
        try:
            whole.append(_with_fields(extra, own, sections))
        except Misfit:
            raise Misfit(at) from None
    return whole


def _with_fields(
    extra: dict[str, Any] | None, runs: Runs, sections: Sections
) -> dict[str, Any] | None:
    """Do `put_back` for one record. Its `extra` is None if it is filtered out."""
    fields = {tag: _fields_of(run, sections) for tag, run in runs.items()}
    if extra is None:
        return None
    if not runs.keys() <= extra.keys():  # A run was inside another element.
        raise Misfit
    pairs: list[tuple[str, Any]] = []
    for key, value in extra.items():
        # The order of a list's items among the fields of the same name would be unknown.
        if type(value) is list and any(f"<{key}>" in run for run in runs.values()):
            raise Misfit
        pairs += fields.get(key, [(key, value)])
    return as_extra(pairs)


def _fields_of(run: str, sections: Sections) -> list[tuple[str, str]]:
    """Return the tag and trimmed text of each field in the run that is not blank."""
    pieces = _FIELD.split(run)
    texts = all_trimmed(decoded(pieces[2::3], run, sections))
    return [field for field in zip(pieces[1::3], texts, strict=True) if field[1]]
