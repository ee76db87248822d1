"""A small threaded HTTP server on the loopback address."""

import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


class Server:
    """Subclasses give `handle(request)`, which returns a Response, or None to hang up."""

    def __init__(self):
        outer = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def serve(self):
                url, length = urlsplit(self.path), int(self.headers.get("Content-Length", 0))
                if len(body := self.rfile.read(length)) < length:
                    return
                response = outer.handle(Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, body))
                if response is None:
                    self.close_connection = True
                    return
                data = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
                self.send_response(response.status)
                for name, value in {"Content-Type": "application/json", **response.headers}.items():
                    self.send_header(name, value)
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

            do_GET = do_PATCH = do_POST = do_DELETE = serve

            def handle(self):
                with suppress(ConnectionError):
                    super().handle()

            def log_message(self, *args):
                pass

        class Listener(ThreadingHTTPServer):
            request_queue_size = 256

        self._server = Listener(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        self._is_open = True
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *error):
        self._is_open = False
        # One last connection wakes the thread at once, where `serve_forever` would have to poll.
        socket.create_connection(self._server.server_address).close()
        self._thread.join()
        self._server.server_close()

    def _accept(self):
        while self._is_open:
            self._server.handle_request()
