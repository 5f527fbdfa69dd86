"""--redirects: the pages whose URL changed, as CSV."""

import os
from collections.abc import Iterable

from convert.formats.delimited.cells import csv_row
from convert.options import FilePath
from convert.report import Writable
from convert.storage.claims import Role
from convert.storage.publishing import Publication
from convert.values import urls

HEADER = csv_row("from", "to")


def open_redirects(given: FilePath | Writable, publication: Publication) -> Writable:
    if isinstance(given, str | os.PathLike):
        given = publication.open(given, "--redirects", Role.COMPANION)
    given.write(HEADER)
    return given


def rows(moves: Iterable[tuple[str, str]]) -> bytes:
    changed = (map(urls.without_credentials, move) for move in moves if move[0] != move[1])
    return b"".join(
        csv_row(old, new) for old, new in changed if urls.normal(old) != urls.normal(new)
    )
