"""Says when two addresses that differ probably mean the same page.

No stage merges entries for that reason: only `urls.identity` says that two URLs are the same. A
loose spelling serves to point out a near miss, or to match a page with what it says about itself.

Letter case and a last slash never count. Each caller says what else does not, since that depends on
its question: a move from /a.html to /a is the most common of all, but one file may serve both.
"""

import re
from collections.abc import Sequence

_FILE_ENDING = r"(?:(?:/index)?\.[sx]?html?|/index)(?=\n)"


def loose_spellings(
    addresses: Sequence[str], *, any_origin: bool, any_file_ending: bool
) -> list[str]:
    """Return a spelling for each address that the addresses of one page share.

    The addresses are URLs or paths in their normal spelling. With `any_origin`, the scheme and
    www. do not count. With `any_file_ending`, /a, /a.html, /a.htm and /a/index.html are one page.
    """
    text = ("\n" + "\n".join(addresses) + "\n").lower()
    for start in ("https:", "http:", "//", "www.") if any_origin else ():
        text = text.replace("\n" + start, "\n")
    if any_file_ending:
        text = re.sub(_FILE_ENDING, "/", text)
    return text.replace("/\n", "\n").replace("/?", "?").split("\n")[1 : 1 + len(addresses)]


def loose_keys(addresses: Sequence[str]) -> list[str]:
    """Return the keys by which a row of a table nearly matches a URL."""
    return loose_spellings(addresses, any_origin=True, any_file_ending=False)
