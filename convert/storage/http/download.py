"""A URL as an input source.

A thread downloads to a temporary file, and the reader follows behind it. This lets the children of
an index download ahead without using memory.
"""

import threading
import time
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import IO

import urllib3
from urllib3.exceptions import HTTPError, ProtocolError, TimeoutError

from convert import limits
from convert.errors import ConvertError, CutOffError, LimitError
from convert.storage.chunks import CHUNK_SIZE
from convert.storage.compression import codings
from convert.storage.http import FetchError
from convert.storage.http.client import Client, Trust, charset_of, describe_failure
from convert.storage.sources import Source
from convert.storage.spill import TEMP_DIR_NAME, temporary_file
from convert.storage.targets import writing_to
from convert.values import urls

# A socket's timeout starts again with every byte, so it cannot stop a server that drips.
# Ours starts again only when this much has come.
_PROGRESS_BYTES = 16 * 1024
_MAX_AHEAD = 64 * limits.MIB


class _Cancelled(Exception):
    pass


class Download(Source):
    url: str

    def __init__(self, url: str, client: Client, trust: Trust, temp_dir: Path | None) -> None:
        self.name = self.url = urls.without_credentials(url)
        self.trust = trust
        self._client = client
        self._temp_dir = temp_dir
        self._changed = threading.Condition()  # It guards all the attributes below.
        self._file: IO[bytes] | None = None
        self._response: urllib3.BaseHTTPResponse | None = None
        self._stored = self._delivered = 0
        self._deadline = 0.0
        self._ended = self._closed = False
        self._failure: Exception | None = None

    def start(self) -> None:
        if self._file is None:
            self._file = temporary_file(self._temp_dir)
            self._restart_timeout()
            threading.Thread(target=self._run, daemon=True).start()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            if self._file:
                with suppress(OSError):
                    self._file.close()
        if self._response and not self._ended:
            with suppress(ValueError, RuntimeError, OSError):
                self._response.shutdown()

    def pieces(self) -> Generator[bytes]:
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
        self._delivered = 0
        while piece := self._next_piece():
            yield piece

    def _next_piece(self) -> bytes:
        with self._changed:
            while self._stored - self._delivered < CHUNK_SIZE and not self._ended:
                if (left := self._deadline - time.monotonic()) <= 0:
                    raise self._explained(TimeoutError())
                self._changed.wait(left)
            if self._failure and self._delivered == self._stored:
                raise self._failure
            assert self._file
            self._file.seek(self._delivered)
            piece = self._file.read(CHUNK_SIZE)
            self._delivered += len(piece)
            self._changed.notify_all()
            return piece

    def _restart_timeout(self, extra: float = 0) -> None:
        self._deadline = time.monotonic() + extra + self._client.timeout

    def _pause(self, seconds: float) -> None:
        with self._changed:
            self._restart_timeout(seconds)
            if self._changed.wait_for(lambda: self._closed, seconds):
                raise _Cancelled

    def _run(self) -> None:
        try:
            self._response, self.url = self._client.get(self.url, self.trust, self._pause)
            self.trust = self.trust.after(self.name).after(self.url)
            with self._response:
                self._store(self._response)
        except Exception as error:
            self._failure = self._explained(error)
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _store(self, response: urllib3.BaseHTTPResponse) -> None:
        self.coding = response.headers.get("content-encoding", "").lower().strip()
        if self.coding == "br" and self.coding not in codings():
            raise FetchError("the server used brotli, which was not asked for; pip install brotli")
        self.charset = charset_of(response.headers)
        renewed_at = 0
        while piece := response.read1(CHUNK_SIZE, decode_content=False):
            with self._changed:
                while self._stored - self._delivered > _MAX_AHEAD and not self._closed:
                    self._changed.wait()
                    self._restart_timeout()
                if self._closed:
                    raise _Cancelled
                assert self._file
                with writing_to(self._temp_dir or TEMP_DIR_NAME):
                    self._file.seek(self._stored)
                    self._file.write(piece)
                    self._file.flush()
                self._stored += len(piece)
                if self._stored - renewed_at >= _PROGRESS_BYTES:
                    renewed_at = self._stored
                    self._restart_timeout()
                self._changed.notify_all()
            if self._stored > limits.DOWNLOAD_BYTES:
                most = limits.DOWNLOAD_BYTES // limits.MIB
                raise LimitError(f"the download is larger than the limit of {most:,} MiB")
        if response.length_remaining:
            raise ProtocolError

    def _explained(self, error: Exception) -> Exception:
        if isinstance(error, ConvertError):
            return error
        if isinstance(error, ProtocolError) and self._response:
            return CutOffError(f"the response ends early, after {self._stored:,} bytes")
        if isinstance(error, HTTPError | OSError | ValueError):
            return FetchError(describe_failure(error, self._client.timeout, "; see --timeout"))
        return error


class _DownloadPreview(Source):
    def __init__(self, download: Download) -> None:
        self.name, self.url = download.name, download.url
        self._download = download

    def pieces(self) -> Generator[bytes]:
        download = self._download
        for piece in download.pieces_from_start():
            self.url, self.coding, self.charset = download.url, download.coding, download.charset
            yield piece
