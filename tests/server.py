"""An HTTP server on loopback whose answers a test sets."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        route = self.server.routes.get(self.path, (404, {}, "gone"))
        if isinstance(route, list):  # One answer after another; the last one stays.
            route = route.pop(0) if len(route) > 1 else route[0]
        with suppress(OSError):
            route(self) if callable(route) else self.answer(route)

    def do_POST(self):
        self.server.posted.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.do_GET()

    def answer(self, route):
        status, headers, body = route if isinstance(route, tuple) else (200, {}, route)
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.routes = {}
        self.requests = []
        self.posted = []
        self.closing = threading.Event()

    @property
    def paths(self):
        return [path for path, _ in self.requests]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


def dripping(start, drop=b" "):
    def drip(handler):
        handler.wfile.write(start)
        while not handler.server.closing.wait(0.05):
            handler.wfile.write(drop)

    return drip
