"""A server on loopback. The first component of a path selects the response."""

import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from workflow_helpers import build_tiny_obo

BODY = build_tiny_obo().encode()
WRONG_BODIES = {
    "html": b"\n<!DOCTYPE html><html>Sign in</html>",
    "json": b'{"error": "blocked by policy"}',
    "text": b"Access denied",
    "empty": b"",
    "other": b"[Term]\nid: GO:0005575\nnamespace: cellular_component\n",
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        kind = self.path.split("/")[1]
        self.server.asked[kind] += 1
        status = int(kind) if kind.isdigit() else 200
        if not self.headers["User-Agent"].startswith("ggn/"):
            status = 403
        body = WRONG_BODIES.get(kind, self.server.body)
        is_truncated = kind == "cut" or (kind == "flaky" and self.server.asked[kind] < 3)
        self.send_response(status)
        self.send_header("Location", "/ok")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:100] if is_truncated else body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serve_downloads(body=BODY):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = Counter(), f"http://127.0.0.1:{server.server_port}"
        server.body = body
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
