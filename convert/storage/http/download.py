"""A URL as an input source.

A thread downloads to a temporary file, and the reader follows behind it. This lets later inputs,
and the children of an index, download ahead without using memory. If no thread can be started, the
first reader downloads the whole file itself.
"""

import math
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

import urllib3
from urllib3.exceptions import HTTPError, ProtocolError, TimeoutError

from convert import limits
from convert.advice import advise
from convert.errors import ConvertError, CutOffError, LimitError, OutputError
from convert.storage.chunks import CHUNK_SIZE
from convert.storage.decompressors import codings
from convert.storage.http import FetchError
from convert.storage.http.cache import CacheSlot
from convert.storage.http.client import NOT_MODIFIED, Client, Trust, charset_of, request_failure
from convert.storage.sources import Source
from convert.storage.spill import TEMP_DIR_NAME, temporary_file
from convert.storage.targets import writing_to
from convert.threads import start_thread
from convert.values import urls

# A socket's timeout starts again with every byte, so it cannot stop a server that drips.
# Ours starts again only when this much has come.
_PROGRESS_BYTES = 16 * 1024
_MAX_AHEAD = 64 * limits.MIB


class _Cancelled(Exception):
    pass


class _NoRoom(Exception):
    pass


class DownloadQueue:
    """Limits the downloads that the reader has not come to yet, by host and by size on disk.

    The reader's own download is never in the queue, so it never waits for the others.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._hosts: dict[Download, str] = {}  # The unfinished downloads, the oldest first.
        self._sizes: dict[Download, int] = {}

    def add(self, download: "Download") -> None:
        with self._changed:
            self._hosts[download] = urls.site(download.name)
            self._sizes[download] = 0

    def wait_for_connection(self, download: "Download") -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._may_connect(download))

    def reserve(self, download: "Download", size: int) -> bool:
        """Return whether the download may store this many more bytes, and if so count them."""
        with self._changed:
            if download in self._sizes:
                if sum(self._sizes.values()) + size > limits.BYTES_AHEAD:
                    return False
                self._sizes[download] += size
            return True

    def free_connection(self, download: "Download") -> None:
        with self._changed:
            if self._hosts.pop(download, None):
                self._changed.notify_all()

    def remove(self, download: "Download") -> None:
        with self._changed:
            self._sizes.pop(download, None)
            self.free_connection(download)

    def _may_connect(self, download: "Download") -> bool:
        if download not in self._hosts:
            return True
        of_host = [each for each, host in self._hosts.items() if host == self._hosts[download]]
        # One connection is kept for the reader's own download.
        return of_host.index(download) < limits.HOST_CONNECTIONS - 1


class Download(Source):
    url: str

    def __init__(
        self, url: str, client: Client, trust: Trust, queue: DownloadQueue, temp_dir: Path | None
    ) -> None:
        self.name = self.url = urls.without_credentials(url)
        self.trust = trust
        self._client = client
        self._queue = queue
        self._temp_dir = temp_dir
        self._changed = threading.Condition()  # It guards all the attributes below.
        self._file: IO[bytes] | None = None
        self._response: urllib3.BaseHTTPResponse | None = None
        self._slot: CacheSlot | None = None
        self._stored = self._delivered = 0
        self._deadline = math.inf  # The time in the queue does not count.
        self._is_due = self._ended = self._closed = False
        self._is_begun = self._has_thread = False
        self._failure: Exception | None = None

    def start(self) -> None:
        with self._changed, suppress(OutputError):  # The reader will meet that error too.
            if self._begin():
                self._has_thread = self._is_begun = start_thread(self._run)
                if not self._has_thread:
                    self._queue.remove(self)

    def _begin(self) -> bool:
        """Return whether it falls to the caller to run the download, and if so prepare for that."""
        with self._changed:
            if self._is_begun or self._closed:
                return False
            self._file = self._file or temporary_file(self._temp_dir)
            self._is_begun = True
            if not self._is_due:
                self._queue.add(self)
            return True

    def hurry(self) -> None:
        """Take the download out of the queue, because the reader is waiting for it."""
        with self._changed:
            self._is_due = True
            self._queue.remove(self)
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self.hurry()  # This wakes a thread that waits in the queue, so that it can end.
            if self._file:
                with suppress(OSError):
                    self._file.close()
            if self._slot:
                self._slot.close()
        if (response := self._response) and not self._ended:
            with suppress(ValueError, RuntimeError, OSError):
                response.shutdown()

    def forget(self) -> None:
        """Close the download, and remove its body from the cache since it could not be read."""
        self.close()
        if self._slot:
            self._slot.remove()

    def pieces(self) -> Generator[bytes]:
        self.hurry()
        try:
            yield from self.pieces_from_start()
        finally:
            self.close()

    def preview(self) -> Source:
        """Return a source for inspecting the download without a second request."""
        return _DownloadPreview(self)

    def pieces_from_start(self) -> Generator[bytes]:
        """Yield the bytes from the beginning, and keep the file for another reading."""
        self.start()
        if self._begin():
            self._run()
        position = 0
        while piece := self._piece_at(position):
            position += len(piece)
            yield piece

    def _piece_at(self, position: int) -> bytes:
        with self._changed:
            while self._stored - position < CHUNK_SIZE and not (self._ended or self._closed):
                if (left := self._deadline - time.monotonic()) <= 0:
                    raise self._explained(TimeoutError())
                self._changed.wait(min(left, self._client.timeout))
            if self._closed:
                raise FetchError("the download was cancelled")
            if self._failure and position >= self._stored:
                raise self._failure
            assert self._file
            self._file.seek(position)
            piece = self._file.read(CHUNK_SIZE)
            self._delivered = max(self._delivered, position + len(piece))
            self._changed.notify_all()
            return piece

    def _restart_timeout(self, extra: float = 0) -> None:
        self._deadline = time.monotonic() + extra + self._client.timeout

    def _pause(self, seconds: float) -> None:
        with self._changed:
            self._restart_timeout(seconds)
            self._changed.notify_all()  # A waiting reader must learn the new deadline.
            if self._changed.wait_for(lambda: self._closed, seconds):
                raise _Cancelled

    def _run(self) -> None:
        trust = self.trust
        try:
            self._queue.wait_for_connection(self)
            try:
                self._fetch(trust)
            except _NoRoom:
                self._wait_until_due()
                self._fetch(trust)
        except Exception as error:
            self._failure = error  # It must not be lost if no memory is left to explain it.
            self._failure = self._explained(error)
        finally:
            with self._changed:
                self._queue.free_connection(self)
                self._ended = True
                self._changed.notify_all()

    def _wait_until_due(self) -> None:
        """Wait for the reader without a connection, which the server would cut if it were idle."""
        with self._changed:
            self._response, self._deadline = None, math.inf
            self._queue.remove(self)
            self._changed.wait_for(lambda: self._is_due)

    def _fetch(self, trust: Trust) -> None:
        """Store the body from the server, or from the cache if the server says it is current."""
        slot = self._client.cache_slot(self.name, trust)
        try:
            response, self.url = self._client.get(self.name, trust, self._pause, slot)
            self._response, self._slot = response, slot
            self.trust = trust.after(self.name).after(self.url)
            with response:
                if slot and response.status == NOT_MODIFIED:
                    self._store(slot.headers, slot.pieces())
                    return
                self._change_cache(lambda slot: slot.begin(response))
                self._store(response.headers, _body_of(response))
            self._change_cache(CacheSlot.commit)
        finally:
            with self._changed:
                if slot:
                    slot.close()

    def _change_cache(self, change: Callable[[CacheSlot], None]) -> None:
        """Make a change under the lock, so that `close` never leaves an unfinished file behind."""
        with self._changed:
            if self._slot and not self._closed:
                change(self._slot)

    def _store(self, headers: Mapping[str, str], pieces: Iterator[bytes]) -> None:
        self.coding = headers.get("content-encoding", "").lower().strip()
        if self.coding == "br" and self.coding not in codings():
            raise FetchError("the server sent brotli unasked; to read it, `pip install -U brotli`")
        self.charset = charset_of(headers)
        renewed_at = 0
        for piece in pieces:
            with self._changed:
                while self._is_far_ahead_of_its_reader():
                    self._changed.wait()
                    self._restart_timeout()
                if self._closed:
                    raise _Cancelled
                if not self._has_thread and time.monotonic() > self._deadline:
                    raise TimeoutError  # Otherwise the waiting reader watches the clock.
                assert self._file
                if not self._queue.reserve(self, len(piece)):
                    # This happens under the lock, so that a reader never gets half of two bodies.
                    self._stored = self._delivered = self._file.truncate(0)
                    raise _NoRoom
                with writing_to(self._temp_dir or TEMP_DIR_NAME):
                    self._file.seek(self._stored)
                    self._file.write(piece)
                    self._file.flush()
                if self._slot:
                    self._slot.write(piece)
                self._stored += len(piece)
                if self._stored - renewed_at >= _PROGRESS_BYTES:
                    renewed_at = self._stored
                    self._restart_timeout()
                self._changed.notify_all()
            if self._stored > limits.DOWNLOAD_BYTES:
                most = limits.DOWNLOAD_BYTES // limits.MIB
                raise LimitError(
                    f"the download is larger than the limit of {most:,} MiB; "
                    "save it with another tool, and pass the file"
                )

    def _is_far_ahead_of_its_reader(self) -> bool:
        is_being_read = self._is_due and self._has_thread and not self._closed
        return is_being_read and self._stored - self._delivered > _MAX_AHEAD

    def _explained(self, error: Exception) -> Exception:
        if isinstance(error, ConvertError):
            return error
        if isinstance(error, ProtocolError) and self._response:
            return CutOffError(f"the response ends early, after {self._stored:,} bytes; try again")
        if isinstance(error, HTTPError | OSError | ValueError):
            advice = advise("to wait longer, pass a higher {}", timeout=None)
            return request_failure(error, self._client.timeout, advice)
        return error


def _body_of(response: urllib3.BaseHTTPResponse) -> Iterator[bytes]:
    while piece := response.read1(CHUNK_SIZE, decode_content=False):
        yield piece
    if response.length_remaining:
        raise ProtocolError


class _DownloadPreview(Source):
    def __init__(self, download: Download) -> None:
        self.name, self.url = download.name, download.url
        self._download = download

    def pieces(self) -> Generator[bytes]:
        download = self._download
        for piece in download.pieces_from_start():
            self.url, self.coding, self.charset = download.url, download.coding, download.charset
            yield piece
