"""Connections that trust the system's roots, and can hold a whole answer to its timeout."""

import http.client
import io
import os
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from socket import socket

import truststore
import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection

_seconds: ContextVar[float | None] = ContextVar("seconds", default=None)


@contextmanager
def answers_within(seconds: float) -> Iterator[None]:
    """A socket's timeout starts again with every byte, so a server could drip for ever."""
    token = _seconds.set(seconds)
    try:
        yield
    finally:
        _seconds.reset(token)


class _Hurried(io.RawIOBase):
    def __init__(self, raw: io.RawIOBase, seconds: float) -> None:
        self._raw = raw
        self._due = time.monotonic() + seconds

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int | None:  # type: ignore[override]
        if time.monotonic() > self._due:
            raise TimeoutError
        return self._raw.readinto(buffer)

    def close(self) -> None:
        super().close()
        self._raw.close()


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: socket, debuglevel: int = 0, method: str | None = None) -> None:
        super().__init__(sock, debuglevel, method)
        if seconds := _seconds.get():
            self.fp = io.BufferedReader(_Hurried(self.fp.detach(), seconds))


class _Plain(HTTPConnection):
    response_class = _Response


class _Secure(HTTPSConnection):
    """Python alone does not find the system's roots on macOS."""

    response_class = _Response

    def connect(self) -> None:
        """truststore locks a context for a whole handshake, so a shared one would queue them."""
        self.ssl_context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if os.path.isfile(roots := os.environ.get("SSL_CERT_FILE", "")):
            self.ssl_context.load_verify_locations(roots)
        super().connect()


class _PlainPool(urllib3.HTTPConnectionPool):
    ConnectionCls = _Plain


class _SecurePool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _Secure


def with_our_connections(manager: urllib3.PoolManager) -> urllib3.PoolManager:
    manager.pool_classes_by_scheme = {"http": _PlainPool, "https": _SecurePool}
    return manager
