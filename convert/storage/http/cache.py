"""Keeps downloaded bodies between runs, as --cache asks, so that a server can answer 304.

The server is asked every time. Each request has one file, which holds a checksum, a line of JSON
with a few response headers, and the body as it was sent. A file is replaced by renaming, so runs
can share a folder without locks. URLs and request headers may be secret, so only hashes are kept.
"""

import hashlib
import os
import re
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from functools import lru_cache
from pathlib import Path
from typing import IO

import msgspec
import urllib3

from convert.storage.chunks import read_pieces
from convert.storage.targets import writing_to

# Each header that identifies a version of a body, and the request header that asks about it.
_CONDITIONS = {"etag": "if-none-match", "last-modified": "if-modified-since"}
_KEPT = ("content-encoding", "content-type")  # These headers are needed to read a body.
_FIRST_TRUE_DATE = 1_104_537_600  # The start of 2005, before which there were no sitemaps.
# nginx, Apache and others make the tag of a file's time and size, so it is no better than the date.
_TAG_OF_A_TIME = r'(?:W/)?"[0-9a-f]{1,16}(?:-[0-9a-f]{1,16}){1,2}(?:-[a-z]+)?"'
_CHECKSUM_SIZE = 32
_UNFINISHED = "unfinished"  # The subfolder for the files that are being written.
_ABANDONED_SECONDS = 24 * 60 * 60


def prepare_folder(folder: Path) -> None:
    """Create the cache's folder, and remove what killed runs have left unfinished."""
    with writing_to(folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        (folder / _UNFINISHED).mkdir(0o700, exist_ok=True)
        for path in (folder / _UNFINISHED).glob("*.body"):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                    path.unlink()


class _Description(msgspec.Struct):
    answered_by: str  # The hash of the request that gave the body, after all redirects.
    headers: dict[str, str]


class CacheSlot:
    """The cache's file for one URL and one set of request headers.

    Every request header is part of the file's name. So a body is never used for another user's
    request, nor for another variant, whichever headers the server names in `Vary`.
    """

    def __init__(self, folder: Path, url: str, headers: dict[str, str]) -> None:
        self._path = folder / _request_hash(url, headers)
        self._old: IO[bytes] | None = None
        self._new: IO[bytes] | None = None
        self._new_path = ""
        self._checksum = hashlib.sha256()
        self._description = _Description("", {})
        self._request = ""
        self._has_cookies = False

    @property
    def headers(self) -> dict[str, str]:
        """The response headers that came with the stored body."""
        return self._description.headers

    def open(self) -> None:
        """Open the stored body, if it is whole. It stays open, since another run may replace it."""
        with suppress(OSError, msgspec.DecodeError):
            self._old = file = self._path.open("rb")
            is_ours = os.name == "nt" or os.fstat(file.fileno()).st_uid == os.geteuid()
            checksum = file.read(_CHECKSUM_SIZE)
            if is_ours and checksum == hashlib.file_digest(file, "sha256").digest():
                file.seek(_CHECKSUM_SIZE)
                self._description = msgspec.json.decode(file.readline(), type=_Description)

    def conditions(self, url: str, headers: dict[str, str], *, has_cookies: bool) -> dict[str, str]:
        """Return the headers that make a request conditional, if the stored body came from it.

        This is called for each request in a chain of redirects, which may have set cookies.
        """
        self._request, self._has_cookies = _request_hash(url, headers), has_cookies
        if self._request != self._description.answered_by:
            return {}
        versions = _reliable_versions(self.headers, time.time())
        if (tag := versions.get("etag")) and _without_coding(tag) != tag:
            versions["etag"] = f"{tag}, {_without_coding(tag)}"
        return {_CONDITIONS[name]: value for name, value in versions.items()}

    def is_confirmed_by(self, response: urllib3.BaseHTTPResponse) -> bool:
        """Return whether a 304 is about the stored version, and not about another one.

        A server also answers 304 for a file that was rolled back to an older date.
        """
        pairs = ((response.headers.get(name), self.headers.get(name)) for name in _CONDITIONS)
        return all(
            _without_coding(theirs).removeprefix("W/") == _without_coding(ours).removeprefix("W/")
            for theirs, ours in pairs
            if theirs and ours
        )

    def pieces(self) -> Iterator[bytes]:
        assert self._old
        return read_pieces(self._old)

    def begin(self, response: urllib3.BaseHTTPResponse) -> None:
        """Drop the old body, and start to store this response's if it may be used again."""
        self.remove()
        sent_at = _instant(response.headers.get("date", ""))
        versions = _reliable_versions(response.headers, sent_at or time.time())
        kept = versions | {
            name: response.headers[name] for name in _KEPT if name in response.headers
        }
        if versions and self._may_store(response):
            with suppress(OSError):
                folder = self._path.parent / _UNFINISHED
                descriptor, self._new_path = tempfile.mkstemp(".body", dir=folder)
                self._new = os.fdopen(descriptor, "wb")
                self._new.seek(_CHECKSUM_SIZE)
            self.write(msgspec.json.encode(_Description(self._request, kept)) + b"\n")

    def write(self, piece: bytes) -> None:
        """Add to the new body. If the disk is full, the download goes on without the cache."""
        if self._new:
            try:
                self._new.write(piece)
                self._checksum.update(piece)
            except OSError:
                self.close()

    def commit(self) -> None:
        """Put the new body in its place, now that all of it has come."""
        if self._new:
            with suppress(OSError):
                self._new.seek(0)
                self._new.write(self._checksum.digest())
                self._new.close()
                os.replace(self._new_path, self._path)

    def close(self) -> None:
        """Close the files, and discard a new body that was not committed."""
        for file in filter(None, (self._old, self._new)):
            with suppress(OSError):
                file.close()
        if self._new:
            self._new = None
            with suppress(OSError):
                os.unlink(self._new_path)

    def remove(self) -> None:
        self.close()
        with suppress(OSError):
            self._path.unlink()

    def _may_store(self, response: urllib3.BaseHTTPResponse) -> bool:
        varies = set(re.split(r"[\s,]+", response.headers.get("vary", "").lower()))
        if "*" in varies or (self._has_cookies and "cookie" in varies):
            return False
        if "no-store" in response.headers.get("cache-control", "").lower():
            return False
        # Without a length or chunks, a connection that breaks looks like the end of the body.
        is_chunked = "chunked" in response.headers.get("transfer-encoding", "").lower()
        return is_chunked or response.length_remaining is not None


def _reliable_versions(headers: Mapping[str, str], now: float) -> dict[str, str]:
    """Return those of the ETag and the date that would change if the body did.

    Some hosts give every file one date, in 1980 or in the future. A file that is under a second old
    may also change again and keep its date.
    """
    versions = {name: headers[name] for name in _CONDITIONS if name in headers}
    modified = _instant(versions.get("last-modified", ""))
    if modified is None or not _FIRST_TRUE_DATE <= modified < int(now):
        versions.pop("last-modified", None)
        if modified is not None and re.fullmatch(_TAG_OF_A_TIME, versions.get("etag", "")):
            del versions["etag"]
    return versions


def _instant(date: str) -> int | None:
    parts = parsedate_tz(date)
    with suppress(ValueError, OverflowError):
        return mktime_tz(parts) if parts else None
    return None


def _without_coding(tag: str) -> str:
    """Return an ETag without `-gzip` or the like, which Apache adds and then does not match."""
    return re.sub(r'-(?:gzip|br|deflate|zstd)"\Z', '"', tag)


def _request_hash(url: str, headers: dict[str, str]) -> str:
    text = repr((url, _slow_hash(repr(sorted(headers.items())))))
    return hashlib.sha256(text.encode()).hexdigest()


@lru_cache(maxsize=64)
def _slow_hash(headers: str) -> bytes:
    """Return a hash of request headers from which a password cannot be guessed cheaply."""
    return hashlib.pbkdf2_hmac("sha256", headers.encode(), b"sitemap-convert", 50_000)
