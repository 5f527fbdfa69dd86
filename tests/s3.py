"""moto's S3 on loopback. Every client gets dummy keys and this endpoint, and looks nowhere else."""

import logging
import os
import threading

KEY, SECRET = "DUMMYKEYID", "dummy/secret+value"


class S3:
    def __init__(self):
        import boto3
        from moto.server import DomainDispatcherApplication, create_backend_app
        from werkzeug.serving import make_server

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._moto = DomainDispatcherApplication(create_backend_app)
        self._server = make_server("127.0.0.1", 0, self._answer, threaded=True)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.changes = []  # Each request that changes something: its method and its path.
        self.refuses = lambda method, path, query: False
        self._session = boto3.Session
        self._buckets = 0
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def set_up(self, monkeypatch):
        """With a new bucket, which is `self.bucket`."""
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            monkeypatch.delenv(name)
        for name, value in {
            "ACCESS_KEY_ID": KEY,
            "SECRET_ACCESS_KEY": SECRET,
            "ENDPOINT_URL": self.url,
            "DEFAULT_REGION": "us-east-1",
            "EC2_METADATA_DISABLED": "true",
            "CONFIG_FILE": os.devnull,
            "SHARED_CREDENTIALS_FILE": os.devnull,
        }.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        self.refuses, self._buckets = lambda *_: False, self._buckets + 1
        self.name = f"bucket-{self._buckets}"
        self.bucket = f"s3://{self.name}"
        self.client = self._session(KEY, SECRET).client("s3", endpoint_url=self.url)
        self.client.create_bucket(Bucket=self.name)
        self.changes.clear()
        return self

    def put(self, key, body, **more):
        self.client.put_object(Bucket=self.name, Key=key, Body=body, **more)

    def objects(self):
        """Each one's Content-Type and bytes."""
        keys = [
            each["Key"]
            for each in self.client.list_objects_v2(Bucket=self.name).get("Contents", [])
        ]
        found = (self.client.get_object(Bucket=self.name, Key=key) for key in keys)
        return {
            key: (each["ContentType"], each["Body"].read())
            for key, each in zip(keys, found, strict=True)
        }

    def close(self):
        self._server.shutdown()

    def _answer(self, environ, respond):
        method, path = environ["REQUEST_METHOD"], environ["PATH_INFO"]
        if self.refuses(method, path, environ["QUERY_STRING"]):
            environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
            respond("403 Forbidden", [("Content-Type", "application/xml")])
            said = f"Denied for {SECRET}, {environ['HTTP_AUTHORIZATION']}"
            return [f"<Error><Code>AccessDenied</Code><Message>{said}</Message></Error>".encode()]
        if method not in ("GET", "HEAD"):
            self.changes.append((method, path.split("/", 2)[-1]))
        return self._moto(environ, respond)
