"""A reverse proxy on loopback with a path prefix, which can delay, reorder and refuse replies."""

import contextlib
import http.client
import random
import re
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

PREFIX = "/tools/vectors"
DATA = "^/(v1|explorer)/"  # as opposed to the page's own files
_OWN_HEADERS = "connection", "content-length", "transfer-encoding", "date", "server"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = self.path.removeprefix(PREFIX)
        if status := 404 if path == self.path else self.server.refusal(path, body):
            self._reply(status, [], b"")
            return
        with contextlib.closing(self.server.connect()) as upstream:
            upstream.request(self.command, path, body or None, dict(self.headers))
            reply = upstream.getresponse()
            content = reply.read()
        self.server.delay(path)
        self._reply(reply.status, reply.getheaders(), content)

    do_POST = do_GET

    def _reply(self, status, headers, content):
        self.send_response(status)
        for name, value in headers:
            if name.lower() not in _OWN_HEADERS:
                self.send_header(name, value)
        self.send_header("content-length", len(content))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class ReverseProxy(ThreadingHTTPServer):
    """If `is_rough`, it refuses a third of the requests for data, though none twice in a row, and
    delays each reply by up to 250 ms, so that they overtake each other."""

    request_queue_size = 64

    def __init__(self, upstream, *, is_rough=False, certificate=None, authority=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self._upstream, self._authority, self._is_rough = urlsplit(upstream), authority, is_rough
        self._random, self._just_refused = random.Random(0), set()
        self._refused = self._held = None
        self.waiting = []  # an event for each reply that is held
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            self.socket = context.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.url = f"http{'s' * bool(certificate)}://127.0.0.1:{self.server_port}{PREFIX}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A browser drops the requests that it no longer needs."""

    def connect(self):
        if self._upstream.scheme == "http":
            return http.client.HTTPConnection(self._upstream.netloc)
        context = ssl.create_default_context()
        self._authority.configure_trust(context)
        return http.client.HTTPSConnection(self._upstream.netloc, context=context)

    @contextlib.contextmanager
    def refusing(self, pattern=DATA, status=503):
        self._refused = pattern, status
        try:
            yield
        finally:
            self._refused = None

    @contextlib.contextmanager
    def holding(self, pattern=DATA):
        """Holds the replies back, and lets them go at the end with the latest first."""
        self._held = pattern
        try:
            yield
        finally:
            self._held = None
            while self.waiting:
                self.waiting.pop().set()

    def refusal(self, path, body):
        if (refused := self._refused) and re.search(refused[0], path):
            return refused[1]
        if (path, body) in self._just_refused:
            self._just_refused.discard((path, body))
        elif self._is_rough and re.search(DATA, path) and self._random.random() < 1 / 3:
            self._just_refused.add((path, body))
            return self._random.choice([429, 503])
        return None

    def delay(self, path):
        if (held := self._held) and re.search(held, path):
            self.waiting.append(released := threading.Event())
            if self._held:  # or it was let go in between
                released.wait()
        elif self._is_rough and re.search(DATA, path):
            time.sleep(self._random.uniform(0, 0.25))
