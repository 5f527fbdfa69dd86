"""Functions on addresses. An address is a whole URL, `//host/path` or `/path`.

An origin is a scheme and a host with a last slash. The "normal spelling" is that of `urls.normal`.
"""

from collections.abc import Sequence
from enum import Enum, auto

from convert.values import urls

GONE = ""  # The new address of a page that was removed.
WILDCARD = "*"  # An address that ends in this stands for every URL under it.
ANY_SITE = "https://any.invalid/"  # A path stands on this host while its real one is unknown.


class AddressKind(Enum):
    URL = auto()
    WITHOUT_SCHEME = auto()
    PATH = auto()


def kind_of(address: str) -> AddressKind:
    if address.startswith("//"):
        return AddressKind.WITHOUT_SCHEME
    return AddressKind.PATH if address.startswith("/") else AddressKind.URL


def absolute(address: str, origin: str) -> str:
    """Return an address as a whole URL, taking what it lacks from `origin`."""
    if not address.startswith("/"):
        return address
    return (origin.partition("/")[0] if address.startswith("//") else origin[:-1]) + address


def on_sites(address: str, origins: Sequence[str]) -> list[str]:
    """Return a whole URL as it is, and any other address on each of the origins."""
    if not address.startswith("/"):
        return [address]
    return list(dict.fromkeys(absolute(address, origin) for origin in origins))


def path_of(address: str) -> str:
    """Return the address without its scheme and host."""
    rest = urls.split(absolute(address, ANY_SITE)).rest
    return rest if rest.startswith("/") else "/" + rest


def spellings_of(url: str, *, by_path: bool = True) -> list[str]:
    """Return the addresses that stand for a URL in normal spelling, the most exact one first."""
    _, slashes, rest = url.partition("//")
    with_host = [url, slashes + rest]
    return [*with_host, rest[rest.find("/") :]] if by_path else with_host


def www_variant(url: str) -> str:
    """Return a URL in normal spelling with www. added to its host, or taken away."""
    scheme, _, rest = url.partition("//")
    return f"{scheme}//{toggle_www(rest)}"


def toggle_www(host: str) -> str:
    return host[4:] if host.startswith("www.") else "www." + host


def all_normal(addresses: Sequence[str]) -> list[str]:
    """Return each address in its normal spelling. A path stays a path."""
    if not all(addresses):
        found = iter(all_normal(list(filter(None, addresses))))
        return [address and next(found) for address in addresses]
    if _are_paths(addresses):
        return [url[len(ANY_SITE) - 1 :] for url in urls.all_normal(_on_any_site(addresses))]
    if "\n/" not in "\n" + "\n".join(addresses):
        return urls.all_normal(list(addresses))
    return list(map(_normal, addresses))


def are_plain(cells: Sequence[str]) -> bool:
    """Return True if a quick test shows that all cells are addresses as they stand."""
    return not cells or urls.all_plain(_on_any_site(cells) if _are_paths(cells) else cells)


def _normal(address: str) -> str:
    whole = absolute(address, ANY_SITE)
    return urls.normal(whole)[len(whole) - len(address) :]


def _on_any_site(paths: Sequence[str]) -> list[str]:
    return list(map(ANY_SITE[:-1].__add__, paths))


def _are_paths(cells: Sequence[str]) -> bool:
    text = "\n" + "\n".join(cells)
    return text.count("\n/") == len(cells) == text.count("\n") and "\n//" not in text


def with_prefix_replaced(url: str, old: str, new: str) -> str | None:
    """Return `url` moved from under `old` to under `new`, or None if it is not under `old`.

    Where a prefix moves into itself, as /shop/ to /shop/en/, a URL that is there already stays.
    """
    if not _is_under(url, old):
        return None
    for inner in (new, urls.encode(new)):
        # The folder's own address, without its last slash, is there already too.
        folder = inner.removesuffix("/") if len(inner) > len(old) + 1 else inner
        if _is_under(inner, old) and _is_under(url, folder):
            return url
    return _joined(old, new, url[len(old) :])


def _is_under(url: str, prefix: str) -> bool:
    return url.startswith(prefix) and _joined(prefix, prefix, url[len(prefix) :]) is not None


def _joined(old: str, new: str, rest: str) -> str | None:
    """Return `new` followed by `rest`, or None unless `old` ends at a boundary before `rest`."""
    if old.endswith("/") and "?" not in old:
        return new.removesuffix("/") + "/" + rest if "?" not in new else new + rest
    boundaries = "&#" if "?" in old else "/?#"
    if rest and rest[0] not in boundaries and not old.endswith(("?", "&", "=")):
        return None
    if rest.startswith("&") and "?" not in new:
        return f"{new}?{rest[1:]}"
    return new.removesuffix("/") + rest if rest.startswith("/") else new + rest
