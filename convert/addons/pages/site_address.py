"""Finds out from its canonicals whether a site was built for the address that it is given."""

from collections.abc import Callable
from urllib.parse import unquote

from convert.addons.pages.site_order import stem_of
from convert.advice import advise
from convert.errors import InputError, quoted
from convert.values import urls

_NEARLY_ALL = 0.9


class AddressCheck:
    """Counts the canonicals that contradict `base`. `has_page` takes a path below that address."""

    def __init__(self, base: str, has_page: Callable[[str], bool]) -> None:
        self._base = base
        self._has_page = has_page
        self._pages = self._canonicals = self._wrong = 0
        self._is_home_wrong = False
        # The first wrong canonical in the alphabet, and where it says that the folder is served.
        self._example: tuple[str, str] | None = None

    def note(self, url: str, canonical: str | None) -> None:
        self._pages += 1
        self._canonicals += 1 if canonical else 0
        if not canonical or canonical == url:
            return
        own, other, base = stem_of(url), stem_of(canonical), stem_of(self._base)
        # A canonical that ends in the file's own path says at which address the folder is served.
        path = own.removeprefix(base)
        implied = other.removesuffix(path) if other.endswith(path) else base
        is_outside = not f"{other}/".startswith(f"{base}/")
        below = unquote(urls.page_of(canonical).removeprefix(urls.page_of(self._base)))
        if is_outside or (implied != base and not self._has_page(below or "index.html")):
            self._wrong += 1
            self._is_home_wrong |= url == self._base
            self._example = min(self._example or (canonical, implied), (canonical, implied))

    def require_right(self) -> None:
        """Fail if nearly all canonicals are wrong, and they are on the home page or on most pages.

        A site may have canonicals only on a few articles that it copied from other sites.
        """
        is_telling = self._is_home_wrong or 2 * self._wrong > self._pages
        if not (self._example and is_telling and self._wrong >= _NEARLY_ALL * self._canonicals):
            return
        canonical, implied = self._example
        advice = advise("build it again, or correct {}", base_url=None)
        if stem_of(self._base).startswith(f"{implied}/"):
            shorter = "/".join(self._base.split("/")[: implied.count("/") + 1]) + "/"
            advice = advise("the address has a folder too many, so pass {}", base_url=shorter)
        raise InputError(
            f"the site was built for another address than {self._base}: {self._wrong:,} of "
            f"{self._canonicals:,} canonicals lead elsewhere, such as {quoted(canonical, 200)}",
            advice,
            code="wrong-address",
        )
