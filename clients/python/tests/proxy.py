"""A loopback proxy, which serves a gateway under `/jobs` and can spoil the next answers."""

import http.client
import sys
import threading
from collections import deque
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    headers: http.client.HTTPMessage
    body: bytes
    client_port: int


@dataclass
class Answer:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""
    cut_at: int | None = None


def drop(forward):
    """The gateway carries out the request, and its answer is lost."""
    forward()


def cut(at, **changed_headers):
    """Only `at` bytes of the answer's body arrive. The request's headers may be changed on the way."""
    return lambda forward: replace(forward(changed_headers), cut_at=at)


def answer(status, headers=None, body=b""):
    """The proxy answers by itself."""
    return lambda _forward: Answer(status, headers or {}, body)


class Proxy(ThreadingHTTPServer):
    """Each of `faults` handles one request. When none is left, requests pass."""

    def __init__(self, gateway, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.gateway = gateway
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/jobs"
        self.faults = deque()
        self.requests = []
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    def handle_error(self, request, address):
        """A worker hangs up on its long poll when it stops, and the gateway on whatever is left when the tests end."""
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, address)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        request = Request(self.command, self.path, self.headers, self._body(), self.client_address[1])
        self.server.requests.append(request)
        fault = self.server.faults.popleft() if self.server.faults else lambda forward: forward()

        def forward(changed_headers=None):
            return self._forward(request, changed_headers or {})

        forward.request = request
        reply = fault(forward)
        if reply:
            self.send_response_only(reply.status)
            for name, value in {**reply.headers, "content-length": len(reply.body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body[: reply.cut_at])
        self.close_connection = reply is None or reply.cut_at is not None

    do_POST = do_PUT = do_GET

    def _body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            chunks.append(chunk)
        return b"".join(chunks)

    def _forward(self, request, changed_headers):
        headers = {**request.headers, "Transfer-Encoding": None, **changed_headers}
        connection = http.client.HTTPConnection("127.0.0.1", self.server.gateway.port)
        try:
            sent = {name: value for name, value in headers.items() if value is not None}
            connection.request(request.method, request.path.removeprefix("/jobs"), request.body or None, sent)
            response = connection.getresponse()
            kept = {name.lower(): value for name, value in response.getheaders()}
            kept.pop("transfer-encoding", None)
            return Answer(response.status, kept, response.read())
        finally:
            connection.close()
