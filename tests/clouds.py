"""Emulators of the three clouds, on loopback.

Every client gets dummy keys and a loopback endpoint, and looks nowhere else. The endpoint is a small
proxy in front of the emulator, through which a test sees requests and makes them fail. The emulator
starts with the first request, so a test that never uses its bucket does not wait for it.
"""

import base64
import gzip
import http.client
import json
import logging
import os
import re
import shutil
import ssl
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property, partial
from http.server import BaseHTTPRequestHandler, HTTPServer, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, quote, unquote, urlsplit

import pytest
import trustme

KEY, SECRET = "DUMMYKEYID", base64.b64encode(b"a dummy secret for tests").decode()
_SETTINGS = ("AWS_", "AZURE_", "FSSPEC_", "GCE_", "GCSFS_", "GOOGLE_", "STORAGE_EMULATOR")


class Request(NamedTuple):
    action: str  # "ask" for metadata or a listing, "download", "upload" or "delete".
    key: str
    query: str


class Stored(NamedTuple):
    body: bytes
    content_type: str
    content_encoding: str | None = None
    cache_control: str | None = None


def serve(server, stack):
    """Run a server until `stack` is closed, and return its port."""
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    stack.callback(server.server_close)
    stack.callback(server.shutdown)
    return server.server_port


class _Proxy(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # An upload to S3 waits for "100 Continue".

    def answer(self):
        cloud = self.server.cloud
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        cloud.create_bucket_once()
        request = cloud.understand(self.command, urlsplit(self.path), body)
        fault = cloud.fault(request)
        if fault == "hang up":
            self.close_connection = True
            return
        if fault == "refuse":
            status, headers, data = cloud.refusal(self.headers.get("Authorization"))
        else:
            if request.action in ("upload", "delete") and "/." not in f"/{request.key}":
                cloud.changes.append((request.action, request.key))
            status, headers, data = cloud.forward(
                request, self.command, self.path, self.headers, body
            )
        if self.command != "HEAD":
            headers["content-length"] = len(data) // 2 if fault == "shorten" else len(data)
        self.send_response_only(status)
        for name, value in (headers | {"connection": "close"}).items():
            # moto sends the whole object's checksum even with a range, which S3 does not.
            if not name.startswith(("transfer-encoding", "x-amz-checksum")):
                self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data[: len(data) // 2] if fault in ("cut", "shorten") else data)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


class _ProxyServer(ThreadingHTTPServer):
    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):  # A client may stop listening.
            super().handle_error(request, address)


class Cloud:
    """One cloud's emulator.

    `changes` lists the uploads and deletions of visible objects.
    `fault` is called with each `Request`, and may return
    "refuse", "hang up", "cut" (the answer breaks off) or "shorten" (its header agrees with the cut).
    """

    def __init__(self):
        self._stack, self._lock, self._buckets = ExitStack(), threading.Lock(), 0
        proxy = _ProxyServer(("127.0.0.1", 0), _Proxy)
        proxy.cloud = self
        self.url = f"http://127.0.0.1:{serve(proxy, self._stack)}"

    def close(self):
        self._stack.close()

    def set_up(self, monkeypatch):
        """Point the clients here, and name a new, empty bucket."""
        self._monkeypatch, self._buckets, self._has_bucket = monkeypatch, self._buckets + 1, False
        self.name = f"bucket-{self._buckets}"
        self.bucket = f"{self.scheme}://{self.name}"
        self.changes = []
        self.mend()
        for name in [name for name in os.environ if name.startswith(_SETTINGS)]:
            monkeypatch.delenv(name)
        self.point_at(self.url)
        return self

    def mend(self):
        self.fault = lambda request: None

    def point_at(self, url):
        for name, value in self.environment(url).items():
            self._monkeypatch.setenv(name, value)

    def forget_clients(self):
        """Make the next run in this process read the environment again."""
        import fsspec

        fsspec.get_filesystem_class(self.scheme).clear_instance_cache()

    def create_bucket_once(self):
        with self._lock:
            if not self._has_bucket:
                self._create_bucket()
                self._has_bucket = True

    def put(self, key, body, content_type="text/plain", content_encoding=None, cache_control=None):
        self.create_bucket_once()
        body = body.encode() if isinstance(body, str) else body
        self._put(key, Stored(body, content_type, content_encoding, cache_control))

    def objects(self):
        """Return what is stored under each key."""
        self.create_bucket_once()
        return dict(sorted(self._objects()))

    def understand(self, method, address, body):
        key = unquote(address.path).partition(f"/{self.name}/")[2]
        actions = {"GET": "download" if key else "ask", "HEAD": "ask", "DELETE": "delete"}
        return Request(actions.get(method, "upload"), key, address.query)

    def forward(self, request, method, path, headers, body):
        return self._call(method, path, headers, body)

    def _call(self, method, path, headers=(), body=None):
        with closing(http.client.HTTPConnection("127.0.0.1", self._port)) as connection:
            connection.request(method, path, body, dict(headers))
            answer = connection.getresponse()
            found = {name.lower(): value for name, value in answer.getheaders()}
            return answer.status, found, answer.read()


class S3(Cloud):
    """moto."""

    scheme = "s3"

    def environment(self, url):
        return {
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_ENDPOINT_URL": url,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }

    def refusal(self, authorization):
        said = f"Denied for {SECRET}, {authorization}"
        body = f"<Error><Code>AccessDenied</Code><Message>{said}</Message></Error>"
        return 403, {"content-type": "application/xml"}, body.encode()

    @cached_property
    def client(self):
        import boto3

        session = boto3.Session(KEY, SECRET, region_name="us-east-1")
        return session.client("s3", endpoint_url=f"http://127.0.0.1:{self._port}")

    @cached_property
    def _port(self):
        from moto.server import create_backend_app
        from werkzeug.serving import make_server

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        app = create_backend_app("s3")
        return serve(make_server("127.0.0.1", 0, app, threaded=True), self._stack)

    def _create_bucket(self):
        self.client.create_bucket(Bucket=self.name)

    _FIELDS = ("Body", "ContentType", "ContentEncoding", "CacheControl")

    def _put(self, key, stored):
        fields = {name: value for name, value in zip(self._FIELDS, stored, strict=True) if value}
        self.client.put_object(Bucket=self.name, Key=key, **fields)

    def _objects(self):
        for each in self.client.list_objects_v2(Bucket=self.name).get("Contents", []):
            found = self.client.get_object(Bucket=self.name, Key=each["Key"])
            body, *headers = map(found.get, self._FIELDS)
            yield each["Key"], Stored(body.read(), *headers)


class Google(Cloud):
    """gcp-storage-emulator. It has no keys, and `forward` adds what else it lacks."""

    scheme = "gs"
    _FIELDS = ("contentType", "contentEncoding", "cacheControl")

    def set_up(self, monkeypatch):
        import fsspec.config

        # fsspec reads its variables only once, when it is imported.
        monkeypatch.setitem(fsspec.config.conf, "gs", {"token": "anon"})
        return super().set_up(monkeypatch)

    def environment(self, url):
        return {
            "STORAGE_EMULATOR_HOST": url,
            "FSSPEC_GS_TOKEN": "anon",
            "NO_GCE_CHECK": "true",
            "GCSFS_NO_TELEMETRY": "true",
        }

    @contextmanager
    def over_tls(self):
        """Point the clients at an https proxy. Only there does gcsfs try gRPC, at the same address."""
        authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        proxy = _ProxyServer(("127.0.0.1", 0), _Proxy)
        proxy.socket, proxy.cloud = context.wrap_socket(proxy.socket, server_side=True), self
        with ExitStack() as stack, authority.cert_pem.tempfile() as roots:
            self._monkeypatch.setenv("SSL_CERT_FILE", roots)
            self.point_at(f"https://127.0.0.1:{serve(proxy, stack)}")
            yield

    def refusal(self, authorization):
        error = {"code": 401, "message": "Anonymous caller does not have access.\nLog in."}
        return 401, {"content-type": "application/json"}, json.dumps({"error": error}).encode()

    def understand(self, method, address, body):
        key = unquote(address.path.partition("/o/")[2])
        if method in ("POST", "PUT"):
            named = re.search(rb'"name": "(.*?)"', body[:1000])
            return Request("upload", named[1].decode() if named else "", address.query)
        action = "download" if "alt=media" in address.query else "ask"
        return Request("delete" if method == "DELETE" else action, key, address.query)

    def forward(self, request, method, path, headers, body):
        """Treat cancelled uploads, generations and Content-Encoding as Google's manual says."""
        if method == "DELETE" and "upload_id" in request.query:
            return 499, {}, b""
        if request.action != "download":
            return self._call(method, path, headers, body)
        _, _, data = self._call("GET", self._path(request.key))
        about = json.loads(data or "{}")
        if parse_qs(request.query).get("generation") not in (None, [about.get("generation")]):
            return 404, {}, b""
        encoding = about.get("contentEncoding")
        if encoding == "gzip" and "gzip" not in headers.get("Accept-Encoding", ""):
            return 200, {}, gzip.decompress(self._call("GET", path)[2])  # A Range is ignored.
        status, found, data = self._call(method, path, headers, body)
        return status, found | ({"content-encoding": encoding} if encoding else {}), data

    @cached_property
    def _port(self):
        from gcp_storage_emulator.server import RequestHandler, Storage

        handler = partial(RequestHandler, Storage(use_memory_fs=True))
        return serve(HTTPServer(("127.0.0.1", 0), handler), self._stack)

    def _path(self, key):
        return f"/storage/v1/b/{self.name}/o/{quote(key, safe='')}"

    def _send(self, method, path, fields):
        return self._call(method, path, {"Content-Type": "application/json"}, json.dumps(fields))

    def _create_bucket(self):
        self._send("POST", "/storage/v1/b", {"name": self.name})

    def _put(self, key, stored):
        fields = dict(zip(self._FIELDS, stored[1:], strict=True), name=key)
        path = f"/upload/storage/v1/b/{self.name}/o?uploadType=resumable"
        _, headers, _ = self._send("POST", path, {k: v for k, v in fields.items() if v})
        assert (
            self._call("PUT", f"{path}&{headers['location'].split('&')[-1]}", body=stored.body)[0]
            == 200
        )

    def _objects(self):
        for each in json.loads(self._call("GET", f"/storage/v1/b/{self.name}/o")[2])["items"]:
            body = self._call("GET", f"/download{self._path(each['name'])}?alt=media")[2]
            yield each["name"], Stored(body, *map(each.get, self._FIELDS))


class Azure(Cloud):
    """Azurite, which checks signatures."""

    scheme = "az"

    def set_up(self, monkeypatch):
        if not shutil.which("azurite-blob"):
            pytest.skip("there is no azurite-blob; it comes with the npm package azurite")
        return super().set_up(monkeypatch)

    def environment(self, url, secret=SECRET):
        settings = f"AccountName=dummy;AccountKey={secret};BlobEndpoint={url}/dummy"
        return {"AZURE_STORAGE_CONNECTION_STRING": f"DefaultEndpointsProtocol=http;{settings}"}

    def refusal(self, authorization):
        code = "AuthorizationPermissionMismatch"
        said = f"Denied for {SECRET}, {authorization}\nRequestId:1\nTime:2026-01-01T00:00:00Z"
        body = f"<Error><Code>{code}</Code><Message>{said}</Message></Error>"
        return 403, {"content-type": "application/xml", "x-ms-error-code": code}, body.encode()

    @cached_property
    def _port(self):
        options = "--blobHost 127.0.0.1 --blobPort 0 --inMemoryPersistence --disableTelemetry"
        process = subprocess.Popen(
            ["azurite-blob", *options.split(), "--skipApiVersionCheck", "--silent"],
            env=os.environ | {"AZURITE_ACCOUNTS": f"dummy:{SECRET}"},
            cwd=self._stack.enter_context(tempfile.TemporaryDirectory()),
            stdout=subprocess.PIPE,
            text=True,
        )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return next(int(line.split(":")[-1]) for line in process.stdout if "listens on" in line)

    def _create_bucket(self):
        from azure.storage.blob import ContainerClient

        (settings,) = self.environment(f"http://127.0.0.1:{self._port}").values()
        self._container = ContainerClient.from_connection_string(settings, self.name)
        self._container.create_container()

    def _put(self, key, stored):
        from azure.storage.blob import ContentSettings

        headers = ContentSettings(**{name: getattr(stored, name) for name in Stored._fields[1:]})
        self._container.upload_blob(key, stored.body, overwrite=True, content_settings=headers)

    def _objects(self):
        for each in self._container.list_blobs():
            body = self._container.download_blob(each.name, decompress=False).readall()
            yield (
                each.name,
                Stored(body, *(each.content_settings[name] or None for name in Stored._fields[1:])),
            )


CLOUDS = {"s3": S3, "gs": Google, "az": Azure}
