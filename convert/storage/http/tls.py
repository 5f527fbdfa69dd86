"""Connections that trust the system's roots, which Python alone does not find on macOS."""

import os
import ssl

import truststore
import urllib3
from urllib3.connection import HTTPSConnection


class _Connection(HTTPSConnection):
    def connect(self) -> None:
        """truststore locks a context for a whole handshake, so a shared one would queue them."""
        self.ssl_context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if os.path.isfile(roots := os.environ.get("SSL_CERT_FILE", "")):
            self.ssl_context.load_verify_locations(roots)
        super().connect()


class _Pool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _Connection


def with_system_roots(manager: urllib3.PoolManager) -> urllib3.PoolManager:
    manager.pool_classes_by_scheme = {**manager.pool_classes_by_scheme, "https": _Pool}
    return manager
