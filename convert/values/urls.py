"""Checks, resolves, encodes and compares URLs.

Readers use `resolve` to get an absolute URL, and writers use `publishable` to encode it. `normal`
gives one spelling for equivalent URLs, and `identity` says whether two entries are for one page.
The `all_` functions are fast paths for columns.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, urljoin

from convert import limits
from convert.advice import Advice, advise
from convert.errors import UsageError, quoted, without_credentials as without_credentials
from convert.values.cells import is_null
from convert.values.text import REPLACEMENT, compiled, is_encodable

# These are the parts of a plain URL, which is one that needs no repair.
_ORIGIN = r"https?://(?!https?/)[a-zA-Z0-9][a-zA-Z0-9._-]*+(?::[0-9]{1,4}|)(?!/https?:)"
_NO_LETTERS = r"\x7f-\xa0\u1680\u2000-\u206f\u3000\ud800-\udfff\ufeff\ufffd-\uffff"
_LETTERS = rf"[^\x00-\x7e{_NO_LETTERS}]++"
_PLAIN_BYTES = bytes(range(ord("!"), ord("~") + 1))
_MOST_RUNS = 999  # A plain URL may have this many ampersands and runs of other scripts' letters.

# A simple path has nothing that resolving or mending would look at: no dot segment, doubled slash,
# second scheme, entity, fragment or space. So it can be put behind a host as it stands.
_SIMPLE_LETTER = rf"[^\x00-\x20/?#:;\\{_NO_LETTERS}]"
_SIMPLE_PATH = rf"(?:/(?![/.]){_SIMPLE_LETTER}*+){{1,999}}+(?:\?{_SIMPLE_LETTER}++)?"
_SIMPLE_URL = rf"https?://[^\W_][\w.-]*+(?<!\.)(?::[0-9]{{1,4}})?{_SIMPLE_PATH}"

_SAFE = r"a-zA-Z0-9._~!$&'()*+,;=:@/?\-"
_SAFE_BYTES = "".join(re.findall(f"[{_SAFE}]", bytes(range(128)).decode())).encode()
_ESCAPED_RUN = rf"[{_SAFE}]*+(?:%[0-9a-fA-F]{{2}}[{_SAFE}]*+){{0,9999}}"
# This matches characters that must be encoded, or a % that starts no escape. It begins with a
# single class, because `re` searches for such a pattern much faster than for alternatives.
_UNSAFE_RUN = rf"[^{_SAFE}](?:(?<!%)[^{_SAFE}%]*+|(?![0-9a-fA-F]{{2}}))"
_NOT_ASCII = r"[^\x00-\x7f][^\x00-\x7f]*+"
_NORMAL_SEGMENT = r"[a-zA-Z0-9._~!$&'()*+,;=:@?-]*+"

is_plain = re.compile(
    rf"{_ORIGIN}(?:[/?#][!-%'-~]*+(?:(?:&(?!amp;|#)|{_LETTERS})[!-%'-~]*+){{0,{_MOST_RUNS}}}|)"
).fullmatch
is_valid = re.compile(rf"{_ORIGIN}(?:[/?]{_ESCAPED_RUN}|)(?:#{_ESCAPED_RUN}|)").fullmatch
_is_normal = re.compile(rf"https?://[a-z0-9.-]++(?:/(?!\.){_NORMAL_SEGMENT}){{1,999}}").fullmatch
is_web = re.compile(r"https?://", re.IGNORECASE | re.ASCII).match

_PARTS = (
    r"(?ais)(https?)://(?:([^/?#\s]*)@)?"
    r"(\[[0-9a-f:.]+\]|[^\x00-\x20\x7f/?#:@\[\]<>\"'\\^`{|}&,;=*!$()+]+)"
    r"(?::([0-9]{0,5}))?((?:[/?#].*)?)"
)
_SCHEME = r"[a-zA-Z][a-zA-Z0-9+.-]*:(?![0-9]+(?:/|$))"
_STARTS_WITH_HOST = (
    r"(?i)(?:www\.[\w.-]+|[\w.-]+\.(?:com|org|net|edu|gov|info|example|(?!js)[a-z]{2}(?=/)))"
    r"(?::[0-9]+)?(?:[/?#]|$)"
)
_PLACEHOLDER = r"(?i)n/?a|n\.a\.?|none|null|nil|nan|undefined|false|true|tbd|todo|#.*|[\W0]+"
# Prose, markup, a broken URL, or a path behind a variable for the site's address that was not set.
_NO_REFERENCE = r"[^/?]*[\s<>\"{\[`]|[^?#]*://|(?i:https?)\W|(?:undefined|null|NULL|None|nil|NaN)/"
_MOST_ORIGINS = 9  # A hostile URL may have any number of them in front.
_ONE_SLASH = r"(?i)https?:/(?!/)"  # Joining a URL as if it were a file's path leaves only one.
_BACKSLASH_AT_HOST = r"(?i)https?:(?:/?|//[^/?#@\\]*+)\\(?![^/?#]*@)"  # Right before or after it.
_SCHEME_IN_HOST = r"(?i:https?)://(?:(?=[^/]*+//)(?i:[^/?#]*(?:https?|ftp)://)|(?i:https?)/)"
_FILE_NAME = r"(?i)\.(?:xml|gz|zst|txt|rss|atom|html?|php)$"
_INDEX_PAGE = r"index\.\w+"
ADDRESS = r"[^/]*+/*+[^/?#]*+"  # The scheme and the host, however they are spelled.
_address = re.compile(ADDRESS).match
# With these two, `translate` turns each character of UTF-8 that has several bytes into one "a".
_FIRST_BYTES_AS_A = bytes(range(0xC0)).ljust(256, b"a")
_LATER_BYTES = bytes(range(0x80, 0xC0))
_DEFAULT_PORTS = {"http": 80, "https": 443}


class UnusableUrl(ValueError):
    def __init__(self, code: str, cause: str, advice: Advice | None = None) -> None:
        super().__init__(f"{cause}; {advice.worded(for_command=True)}" if advice else cause)
        self.code = code
        self.cause = cause
        self.advice = advice


class Url(NamedTuple):
    scheme: str
    credentials: str | None
    host: str
    port: str | None
    rest: str

    def __str__(self) -> str:
        credentials = "" if self.credentials is None else f"{self.credentials}@"
        port = "" if self.port is None else f":{self.port}"
        return f"{self.scheme}://{credentials}{self.host}{port}{self.rest}"

    @property
    def own_port(self) -> int | None:
        """The port, unless it is the scheme's default."""
        port = int(self.port) if self.port else None
        return None if port == _DEFAULT_PORTS[self.scheme.lower()] else port


def split(url: str) -> Url:
    """Return the parts of an http or https URL, or raise `UnusableUrl` for any other text."""
    found = compiled(_PARTS).fullmatch(url)
    if not found or int(found[4] or 0) > 65535 or not any(map(str.isalnum, found[3])):
        raise not_a_web_url(url)
    return Url(*found.groups())


def not_a_web_url(text: str) -> UnusableUrl:
    return UnusableUrl("bad-url", f"{quoted(text)} is not an http or https URL with a host")


def has_scheme(text: str) -> bool:
    return bool(compiled(_SCHEME).match(text))


def is_placeholder(text: str) -> bool:
    return is_null(text) or bool(compiled(_PLACEHOLDER).fullmatch(text))


def looks_like_url(text: str) -> bool:
    """Return whether a cell or a line holds a page address, absolute or not."""
    return bool(is_web(text) or re.match(r"/\S*$|www\.\w|[\w.-]+\.[a-z]{2,}/\S*$", text[:2048]))


def looks_like_sitemap(url: str) -> bool:
    return bool(re.search(r"(?i)site-?map[^?#]{0,200}\.xml(?:\.gz)?(?:\?|$)", url))


def may_be_sitemap(url: str) -> bool:
    """Return whether a URL's path or query suggests a sitemap, a feed or a list."""
    named = r"(?i)site-?_?map|\b(?:feeds?|rss|atom)\b|\.(?:xml|txt|csv|tsv|jsonl?|gz|zst)(?:[?#]|$)"
    return bool(re.search(named, split(url).rest))


def several(text: str) -> list[str]:
    """Split a cell that lists several URLs."""
    return re.split(r"(?i)(?<![=,;|\s])[,;|\s]++(?=https?://)", text)


def resolve(text: str, base: str | None, *, bare_words: bool = True, is_slug: bool = False) -> str:
    """Return the absolute URL that `text` stands for. `bare_words` lets `about` be a relative URL.

    A slug lies under the base, though it may look like a host, a scheme or a placeholder. Only a
    null such as NULL is never a slug.
    """
    if len(text) > limits.URL_SIZE:
        raise UnusableUrl(
            "url-length", f"{quoted(text)} is past the limit of {limits.URL_SIZE:,} characters"
        )
    if REPLACEMENT in text:
        advice = advise("try {}", encoding=None)
        raise UnusableUrl("bad-url", f"{quoted(text)} has undecodable bytes", advice)
    if "://" in text and compiled(r"(?i)\shttps?://").search(text):
        raise UnusableUrl("bad-url", f"{quoted(text)} is not one URL")
    if is_null(text):
        raise UnusableUrl("bad-url", f"{quoted(text)} is not a URL")
    if text.startswith("\\\\"):
        raise UnusableUrl("bad-url", f"{quoted(text)} is a Windows share, and not a URL")
    if "\\" in text and (re.match(_BACKSLASH_AT_HOST, text) or not has_scheme(text)):
        text = _with_slashes(text)
    if (found := re.match(_ONE_SLASH, text)) and _starts_with_host(text[found.end() :], base):
        text = f"{found[0]}/{text[found.end() :]}"
    if is_slug and base and not (is_web(text) or _starts_with_site(text, base) or text[0] in "/#"):
        text = join(base, "./" + text)
    elif not has_scheme(text):
        if not _is_relative(text, bare_words):
            raise UnusableUrl("bad-url", f"{quoted(text)} is not a URL")
        if base is None:
            advice = advise("pass {}", base_url=None)
            raise UnusableUrl("relative-url", f"{quoted(text)} is relative", advice)
        text = (
            f"{split(base).scheme}://{text}" if _starts_with_host(text, base) else join(base, text)
        )
    if not is_plain(text):
        split(text)  # This raises if the result is no URL.
    return text


def _is_relative(text: str, bare_words: bool) -> bool:
    if text.startswith(("/", "./", "../")):
        return True
    if is_placeholder(text) or compiled(_NO_REFERENCE).match(text[:200]):
        return False
    return bare_words or bool(re.search(r"[/?]|\.[a-zA-Z]", text))


def _starts_with_host(text: str, base: str | None) -> bool:
    return bool(compiled(_STARTS_WITH_HOST).match(text) or (base and _starts_with_site(text, base)))


def _starts_with_site(text: str, base: str) -> bool:
    """Return whether `text` starts with the host of `base`, with or without www."""
    return text.partition("/")[0].lower().removeprefix("www.") == _bare_host(base)


@lru_cache(maxsize=64)
def _bare_host(url: str) -> str:
    return split(url).host.lower().removeprefix("www.")


def simply_joined(base: str | None, reference: str) -> str | None:
    """Return `join(base, reference)` if both are so simple that the URL needs no further check."""
    is_from_root = reference.startswith("/")
    path = reference if is_from_root else "/" + reference.removeprefix("./")
    if len(path) > limits.URL_LENGTH or not compiled(_SIMPLE_PATH).fullmatch(path):
        return None
    if not is_from_root and path[1:2] in ("", "?"):  # This stands for the base's own page.
        return None
    start = _simple_start(base, "/" if is_from_root else "./")
    return start + path if start else None


@lru_cache(maxsize=64)
def _simple_start(base: str | None, folder: str) -> str | None:
    """Return the URL of the folder `/` or `./` without its last slash, if that URL is simple."""
    try:
        url = urljoin(base or "", folder + "x")
    except ValueError:
        return None
    return url.removesuffix("/x") if all_simple([url]) else None


def join(base: str | None, reference: str) -> str:
    """Return the URL that `reference` stands for on the page at `base`."""
    if url := simply_joined(base, reference):
        return url
    try:
        return urljoin(base or "", reference)
    except ValueError:
        raise UnusableUrl("bad-url", f"{quoted(reference)} is not a URL") from None


def folder(url: str | None, option: str) -> str | None:
    """Return the site or folder that an option names, as a URL that ends with a slash."""
    if url is None:
        return None
    try:
        parts = split(url.strip())
    except UnusableUrl:
        raise UsageError(f"{option} takes a URL such as https://example.com/") from None
    path = re.split(r"[?#]", parts.rest)[0]
    if re.search(_FILE_NAME, path):
        path = path.rpartition("/")[0]
    return str(parts._replace(credentials=None, rest=path.rstrip("/") + "/"))


def unescaped_again(url: str) -> str:
    """Return `url` without the `&amp;` that a second XML escaping leaves between parameters."""
    if "&" not in url:
        return url
    path, mark, query = url.partition("?")
    return path + mark + re.sub(r"&(?:amp;|#0?38;){1,9}(?=[\w.%\[\]-]{1,200}=)", "&", query)


def single_origin(url: str) -> str:
    """Return `url` without a scheme or the site's address that was put in front of a whole URL."""
    if not _may_have_two_schemes(url):
        return url
    if found := re.match(r"(?i)(?:https?://(?:www\.)?){1,9}(https?)(?::/+|//)(?=\w)", url):
        url = f"{found[1]}://{url[found.end() :]}"
    found = re.match(
        r"(?i)https?://(?:www\.)?([^/?#]{1,300}?)/?(?=https?://(?:www\.)?\1(?:[/?#]|$))", url
    )
    return url[found.end() :] if found else url


def _may_have_two_schemes(url: str) -> bool:
    return ":/" in url[7:] or "//" in url[7:]


def _with_slashes(url: str) -> str:
    """Return `url` with a slash for each backslash before its query, as browsers read it."""
    return re.sub(r"^[^?#]+", lambda address: address[0].replace("\\", "/"), url)


def as_meant(url: str) -> str:
    """Return the URL as a browser or a person would take it, and with no password."""
    if not ("\\" in url or "@" in url or _may_have_two_schemes(url)):
        return url
    address, rest = re.split(r"(?s)(?=[?#]|\Z)", _with_slashes(url), maxsplit=1)
    for _ in range(_MOST_ORIGINS):  # One repair may bring the need for another to light.
        before, address = address, without_credentials(single_origin(address))
        if address == before:
            break
    return address + rest


def encode(url: str) -> str:
    """Percent-encode what RFC 3986 does not allow, once. A valid URL stays as it is."""
    if is_valid(url):
        return url
    return _encode_web(url) if is_web(url) else _encode_rest(url)


def _encode_web(url: str) -> str:
    """Encode an http or https URL. The work on its host is done once for all URLs of a site."""
    address = address_of(url)
    try:
        return _encode_address(address) + _encode_rest(url[len(address) :])
    except UnusableUrl:
        split(url)  # If this is what failed, the message should show the whole URL.
        raise


@lru_cache(maxsize=64)
def _encode_address(address: str) -> str:
    parts = split(address)
    credentials = parts.credentials and _encode_rest(parts.credentials).replace("@", "%40")
    return str(Url(parts.scheme, credentials, _ascii_host(parts.host), parts.port or None, ""))


def address_of(url: str) -> str:
    """Return the URL up to its path, as it is spelled."""
    return found[0] if (found := _address(url)) else url


def published(url: str) -> str:
    """Return the URL as it is written for an engine: mended, and percent-encoded."""
    if is_valid(url):
        return url
    meant = as_meant(url) if (is_for_web := is_web(url)) else url
    if compiled(_SCHEME_IN_HOST).match(meant):
        raise UnusableUrl("bad-url", f"{quoted(url)} has a second scheme in its host")
    return _encode_web(url) if is_for_web and meant == url else encode(meant)


def is_valid_but_for_letters(url: str) -> bool:
    """Return whether the URL would be valid if all its characters but spaces were ASCII."""
    in_ascii = url.encode().translate(_FIRST_BYTES_AS_A, _LATER_BYTES).decode()
    return bool(is_valid(in_ascii)) and url.split() == [url]


def publishable(url: str) -> str:
    """Return `published(url)`, or raise `UnusableUrl` if that is too long for a sitemap."""
    if len(url) > limits.URL_LENGTH or len(url := published(url)) > limits.URL_LENGTH:
        raise UnusableUrl(
            "url-length",
            f"{quoted(url)} has {len(url):,} characters; the most is {limits.URL_LENGTH:,}",
        )
    return url


def all_plain(urls: Sequence[str]) -> bool:
    """Return whether each URL needs no repair."""
    text = "\n".join(urls)
    # Any other & is plain, unless a URL has more of them than `is_plain` takes.
    has_odd_ampersand = "&" in text and (_is_escaped(text) or max(map(len, urls)) > _MOST_RUNS)
    if not has_odd_ampersand and _are_alike(is_plain, _PLAIN_BYTES, urls):
        return True
    return all(map(is_plain, urls))


def all_simple(urls: Sequence[str]) -> bool:
    """Return whether each URL is a simple path on a host, which may be in any script."""
    is_simple = compiled(_SIMPLE_URL).fullmatch
    return all(map(is_simple, urls)) and max(map(len, urls)) <= limits.URL_LENGTH


def all_publishable(urls: Sequence[str]) -> bool:
    """Return True if a quick test shows that `publishable` would change none of the URLs."""
    if not urls or max(map(len, urls)) > limits.URL_LENGTH:
        return False
    if "&" in (text := "".join(urls)) and _is_escaped(text):
        return False  # The writer must report a URL that is escaped already.
    return _are_alike(is_valid, _SAFE_BYTES, urls) or all(map(is_valid, urls))


def with_letters_encoded(urls: list[str]) -> list[str] | None:
    """Return one site's URLs with the letters that are not ASCII encoded, or else None.

    This is the fast path for `published`. It changes nothing else, so its results are the same only
    if they prove to be publishable.
    """
    text, start = "\n" + "\n".join(urls), _start(urls[0])
    counts = {text.count("\n" + start), text.count("//"), text.count(":/")}
    if text.isascii() or counts != {len(urls)} or text.split() != urls:
        return None
    if not (is_encodable(text) and is_valid_but_for_letters(start)):
        return None
    try:
        text = text.replace("\n" + start, "\n" + encode(start))
    except UnusableUrl:
        return None
    return (text if text.isascii() else compiled(_NOT_ASCII).sub(_escapes, text)).split()


def _is_escaped(text: str) -> bool:
    """Return whether `text` has `&amp;` or `&#`, as if it had been escaped for XML already."""
    return bool(compiled("&(?:amp;|#)").search(text))


def _are_alike(accepts: Callable[[str], object], allowed: bytes, urls: Sequence[str]) -> bool:
    """Return whether the first URL is accepted, and all share its origin and have safe bytes."""
    text, start = "\n".join(urls), _start(urls[0])
    return (
        bool(start and text.isascii() and accepts(urls[0]))
        and len(text.encode().translate(None, allowed)) == len(urls) - 1
        and text.count("\n" + start) == len(urls) - 1
        and start + "http" not in text
    )


def share_origin(urls: Sequence[str], example: str) -> bool:
    """Return True if a quick test shows that all URLs have the scheme and host of `example`."""
    start = _start(example)
    return bool(start) and min(urls).startswith(start) and max(urls).startswith(start)


def _start(url: str) -> str:
    return url[: url.find("/", len("https://")) + 1]


def _encode_rest(text: str) -> str:
    """Percent-encode a path with its query and fragment. Only the first # starts a fragment."""
    encode_runs = compiled(_UNSAFE_RUN).sub
    before, mark, fragment = text.partition("#")
    before = encode_runs(_escapes, before)
    return before + mark + encode_runs(_escapes, fragment) if mark else before


def _escapes(run: re.Match[str]) -> str:
    return "%" + run[0].encode().hex("%").upper()


def _ascii_host(host: str) -> str:
    if host.isascii() and "%" not in host:
        return host
    import idna

    try:
        return idna.encode(unquote(host), uts46=True).decode()
    except UnicodeError:
        raise UnusableUrl("bad-url", f"{quoted(host)} is not a valid host name") from None


def page_of(url: str) -> str:
    """Return the URL's normal spelling, without the fragment, which no server sees."""
    return normal(url).partition("#")[0]


def normal(url: str) -> str:
    """Return one spelling, in printable ASCII, for all URLs that RFC 3986 calls equivalent."""
    if _is_normal(url):
        return url
    try:
        parts = split(encode(url))
    except UnusableUrl:
        return _encode_rest(url)
    rest = re.sub(r"%[0-9a-fA-F]{2}", _normal_escape, parts.rest)
    path = re.split(r"[?#]", rest, maxsplit=1)[0]
    port = None if parts.own_port is None else str(parts.own_port)
    rest = _without_dot_segments(path) + rest[len(path) :]
    return str(Url(parts.scheme.lower(), parts.credentials, parts.host.lower(), port, rest))


def all_normal(urls: list[str]) -> list[str]:
    """Return the normal spelling of each URL. This is quick if all are normal already."""
    return urls if _are_all_normal(urls) else list(map(normal, urls))


def _are_all_normal(urls: list[str]) -> bool:
    return bool(urls) and _are_alike(_is_normal, _SAFE_BYTES, urls) and "/." not in "".join(urls)


def mended(url: str) -> str:
    """Return the URL with the repairs that a writer makes, but not yet percent-encoded."""
    return url if is_valid(url) or not is_web(url) else as_meant(url)


def identity(url: str) -> str:
    """Return the normal spelling of the URL that is published for this one. Stages compare it."""
    return url if _is_normal(url) and not _may_have_two_schemes(url) else normal(mended(url))


def identities(urls: list[str]) -> list[str]:
    """Return the `identity` of each URL. This is quick if each is its own."""
    return urls if _are_all_normal(urls) and is_valid(urls[0]) else list(map(identity, urls))


def published_or_same(url: str) -> str:
    """Return the URL as a writer would publish it, or as it is if no writer would."""
    try:
        return published(url)
    except UnusableUrl:
        return url


def decoded(url: str) -> str:
    """Return the URL with its escapes decoded, except those that would then divide it anew."""
    return unquote(re.sub(r"(?i)%(?=2F|3F|23)", "%25", url)) if "%" in url else url


def spellings(url: str) -> set[str]:
    """Return what a user's pattern may match: the URL as read, published, normal and decoded."""
    written, same = published_or_same(url), identity(url)
    return {url, written, same, decoded(written), decoded(same)}


def matches_any(patterns: Iterable[re.Pattern[str]], url: str) -> bool:
    return any(pattern.search(text) for text in spellings(url) for pattern in patterns)


def _normal_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    unreserved = character.isascii() and (character.isalnum() or character in "-._~")
    return character if unreserved else escape[0].upper()


def _without_dot_segments(path: str) -> str:
    kept: list[str] = []
    for segment in path.split("/")[1:]:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    if path.endswith(("/.", "/..")):
        kept.append("")
    return "/" + "/".join(kept)


def origin(url: str) -> str:
    """Return `scheme://host[:port]/` in its normal spelling."""
    return _origin(address_of(url))


@lru_cache(maxsize=64)
def _origin(address: str) -> str:
    scheme, _, rest = normal(address).partition("://")
    return f"{scheme}://{rest.partition('/')[0].rpartition('@')[2]}/"


def host(url: str) -> str:
    """Return `host[:port]` in its normal spelling."""
    return origin(url).split("/")[2]


def site(url: str) -> str:
    """Return the host without any `www.`, since both names belong to one site."""
    return host(url).removeprefix("www.")


def published_host(url: str) -> str:
    return host(mended(url))


def is_among(host: str, allowed: frozenset[str]) -> bool:
    """Return whether a host is allowed. An allowed host without a port stands for every port."""
    return host in allowed or re.sub(r":\d+$", "", host) in allowed


def readable_name(url: str) -> str:
    """Return a title for a page that has none: the last step of its path, as words."""
    address, _, query = url.partition("#")[0].partition("?")
    steps = address.split("/")[3:]
    while steps and (not steps[-1] or ("." in steps[-1] and re.fullmatch(_INDEX_PAGE, steps[-1]))):
        steps.pop()
    name = readable_step(steps[-1]) if steps else split(url).host
    return f"{name} ({unquote(query)})" if query else name


def readable_step(step: str) -> str:
    text = unquote(step) if "%" in step else step
    text = compiled(r"(?i)\.(?:html?|php|aspx?)$").sub("", text) if "." in text else text
    words = " ".join(text.replace("-", " ").replace("_", " ").replace("+", " ").split())
    return words[:1].upper() + words[1:] if words else step
