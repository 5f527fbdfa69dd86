"""Which columns of a redirect sheet hold the old URLs, the new ones and the statuses."""

import re
from functools import lru_cache

from convert.formats.tables.layout import Layout
from convert.formats.tables.sample import are_urls

SAYS_GONE = r"(?i)410(?:\W*gone\W?)?|gone"
_OLD_WORDS = frozenset(
    "old from source src origin original current existing legacy previous before "
    "alt alte von quelle ancien ancienne antigua origen oud oude".split()
)
_NEW_WORDS = frozenset(
    "new to target destination dest final after "
    "neu neue nach ziel nouveau nouvelle cible nueva destino nieuw nieuwe".split()
)
_URL_WORDS = frozenset("url urls uri path page link address redirect redirects".split())
_STATUS_WORDS = frozenset("status statuscode code type typ".split())
_TEMPORARY = r"(?i)\b(?:30[237]|temp|tempor[aä]\w+)\b"
_PERMANENT = r"(?i)\b(?:30[18]|permanent\w*)\b"


def are_addresses(cells: list[str]) -> bool:
    stated = [cell for cell in cells if not re.fullmatch(SAYS_GONE, cell)]
    return are_urls([cell.replace(" ", "+") for cell in stated])


def named_places(layout: Layout) -> tuple[int, int] | None:
    """A column that is named leaves the other, if only one other holds URLs."""
    if not layout.header or layout.header.has_url:
        return None
    words = list(map(_words, layout.header.cells))
    sides = dict(enumerate(map(_side, words)))
    holding = [at for at in sides if are_addresses(layout.column(at))]
    # The first rows may all be gone, and then have no new URL. "New title" may be blank too.
    blank = [
        at
        for at in sides
        if words[at] <= _OLD_WORDS | _NEW_WORDS | _URL_WORDS
        and all(re.fullmatch(SAYS_GONE, cell) for cell in layout.column(at))
    ]
    olds, news = (
        [at for at in holding if sides[at] == side] or [at for at in blank if sides[at] == side]
        for side in ("old", "new")
    )
    others = [at for at in holding if not sides[at]]
    olds, news = olds or (others if news else []), news or (others if olds else [])
    return (olds[0], news[0]) if len(olds) == len(news) == 1 else None


def status_places(layout: Layout) -> list[int]:
    """Not the statuses that a crawl found, which have a 200 among them or name their side."""
    found = []
    for at in range(layout.width):
        words = _words(layout.header.cell(at) if layout.header else "")
        cells = list(map(_in_plain_digits, layout.column(at)))
        is_crawled = _side(words - {"redirect"}) or any(re.match(r"2\d\d\b", c) for c in cells)
        has_statuses = cells and all(re.fullmatch("30[12378]|410", cell) for cell in cells)
        if (words & _STATUS_WORDS or has_statuses) and not (is_crawled or are_addresses(cells)):
            found.append(at)
    return found


@lru_cache(maxsize=64)
def says_temporary(cell: str) -> bool:
    status = _in_plain_digits(cell)
    return bool(re.search(_TEMPORARY, status)) and not re.search(_PERMANENT, status)


def _in_plain_digits(cell: str) -> str:
    try:
        return f"{float(cell):g}"
    except ValueError:
        return cell


def _words(header: str) -> set[str]:
    return set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", header).lower()))


def _side(words: set[str]) -> str | None:
    is_old, is_new = bool(words & _OLD_WORDS), bool(words & _NEW_WORDS)
    if not is_old and (is_new or ("redirect" in words and words <= _URL_WORDS)):
        return "new"
    return "old" if is_old and not is_new else None
