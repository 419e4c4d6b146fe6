"""Sends single requests to one server, and turns refusals and lost connections into errors. It never retries."""

import contextlib
import http.client
import io
import json
import os
import re
import selectors
import ssl
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, urlsplit

from .errors import OperationFailed, RaincheckError, UncertainError

DEFAULT_URL = "http://127.0.0.1:7246"
TIMEOUT = 120.0
"""Seconds of silence after which a connection counts as lost. It is longer than the server holds a request."""
CONNECT_TIMEOUT = 10.0

Body = bytes | Iterable[bytes] | None
"""An iterable is streamed. It is sent in chunks, unless the headers give its `Content-Length`."""
Headers = Mapping[str, str | None]
"""A header whose value is `None` is left out. That goes for `Authorization` too."""

_NETWORK_ERRORS = (OSError, http.client.HTTPException)


class Transport:
    """Safe to share between threads and across a fork: each request in flight has a kept-alive connection alone."""

    def __init__(self, url: str, key: str | None = None) -> None:
        try:
            parts = urlsplit(url)
            self._port = parts.port or (443 if parts.scheme == "https" else 80)
            is_valid = parts.scheme in ("http", "https") and parts.hostname and not re.search(r"[\x00-\x20?#]", url)
        except ValueError:
            is_valid = False
        # Neither message repeats what it was given, which may be a secret.
        if not is_valid or parts.username is not None:
            message = f"The URL must be like {DEFAULT_URL} or https://example.com/jobs, with no user name or query."
            raise RaincheckError("invalid_input", message)
        if key and not re.fullmatch(r"[!-~]+", key):
            message = "The key may hold only visible ASCII characters. Look for a space or a newline at its end."
            raise RaincheckError("invalid_input", message)
        self._host = parts.hostname or ""
        self._prefix = quote(parts.path.rstrip("/"), safe="/%:@!$&'()*+,;=")
        self.url = f"{parts.scheme}://{parts.netloc}{self._prefix}"
        self._authorization = f"Bearer {key}" if key else None
        self._tls = ssl.create_default_context() if parts.scheme == "https" else None
        self._idle: deque[tuple[int, http.client.HTTPConnection]] = deque()
        weakref.finalize(self, _close_all, self._idle)

    def request(
        self, method: str, path: str, body: Body = None, headers: Headers | None = None, timeout: float = TIMEOUT
    ) -> Any:
        """The parsed JSON of a success, or `None` for a 204. A body is JSON unless the headers say otherwise."""
        with self.open(method, path, body, headers, timeout) as response:
            return response.json()

    def open(
        self, method: str, path: str, body: Body = None, headers: Headers | None = None, timeout: float = TIMEOUT
    ) -> "Response":
        """A 2xx, or a 3xx that is not followed, with its body still to read. `path` begins with a slash.

        An error that `body` raises is passed on as it is, and leaves the request incomplete.
        """
        content_type = None if body is None else "application/json"
        fields = _encode({"Authorization": self._authorization, "Content-Type": content_type, **(headers or {})})
        connection = self._connect(timeout)
        try:
            answer, was_sent = self._exchange(connection, method, self._prefix + path, fields, body)
        except BaseException:
            connection.close()
            raise
        response = Response(self.url, answer, lambda is_reusable: self._release(connection, is_reusable and was_sent))
        if response.status >= 400:
            with response:
                raise response.refusal()
        return response

    def close(self) -> None:
        """Closes the idle connections. A later request opens a new one."""
        _close_all(self._idle)

    def _connect(self, timeout: float) -> http.client.HTTPConnection:
        connection = self._take_idle()
        if connection is None:
            limit = min(timeout, CONNECT_TIMEOUT)
            if self._tls:
                connection = http.client.HTTPSConnection(self._host, self._port, timeout=limit, context=self._tls)
            else:
                connection = http.client.HTTPConnection(self._host, self._port, timeout=limit)
            try:
                connection.connect()
            except OSError as error:
                connection.close()
                advice = 'Start it with "raincheck serve", or check the URL.'
                if isinstance(error, ssl.SSLCertVerificationError):
                    advice = "If its certificate is from a private authority, name that authority's in SSL_CERT_FILE."
                elif isinstance(error, ssl.SSLError):
                    advice = "If it does not serve TLS, begin the URL with http://."
                message = f"Cannot reach Raincheck at {self.url} ({error.strerror or error}). {advice}"
                raise RaincheckError("unavailable", message) from error
        connection.sock.settimeout(timeout)
        return connection

    def _take_idle(self) -> http.client.HTTPConnection | None:
        for pid, connection in _drain(self._idle):
            # After a fork the socket is the parent's too. An idle socket that is readable was closed by the server.
            if pid == os.getpid() and not _is_readable(connection):
                return connection
            connection.close()
        return None

    def _release(self, connection: http.client.HTTPConnection, is_reusable: bool) -> None:
        if is_reusable and connection.sock:
            self._idle.append((os.getpid(), connection))
        else:
            connection.close()

    def _exchange(
        self, connection: http.client.HTTPConnection, method: str, path: str, fields: dict[str, bytes], body: Body
    ) -> tuple[http.client.HTTPResponse, bool]:
        """The answer, and whether all of the request was sent."""
        was_sent = False
        try:
            # A server may refuse a long body before its end, and then its answer says why.
            with contextlib.suppress(_EarlyAnswer, ConnectionError, ssl.SSLEOFError):
                pieces = body if body is None or isinstance(body, bytes) else self._stream(body, connection)
                connection.request(method, path, pieces, fields)
                was_sent = True
            return connection.getresponse(), was_sent
        except _BodyFailure as failure:
            raise failure.error from failure.error.__cause__
        except _NETWORK_ERRORS as error:
            if isinstance(error, TimeoutError):
                # Connections die together, as when a NAT forgets them. Each idle one would take as long to give up.
                _close_all(self._idle)
            raise _lost(self.url, error) from error

    def _stream(self, body: Iterable[bytes], connection: http.client.HTTPConnection) -> Iterator[bytes]:
        for piece in _guarded(body):
            # TLS's own messages make a socket readable too, so there a refused body goes on until the server closes.
            if not self._tls and _is_readable(connection):
                raise _EarlyAnswer
            yield piece


class Response(io.RawIOBase):
    """An answer, whose body is read as a binary file is. A body that is cut short raises `unavailable`."""

    def __init__(self, url: str, answer: http.client.HTTPResponse, release: Callable[[bool], None]) -> None:
        self.status = answer.status
        self.headers = answer.headers
        self._url = url
        self._answer = answer
        self._release = release
        self._is_complete = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        """Waits only for the first bytes, so a slow stream is read as it comes."""
        try:
            data = self._answer.read1(len(buffer))
            if not data and len(buffer):
                if self._answer.length:
                    raise http.client.IncompleteRead(b"", self._answer.length)
                self._is_complete = True
        except _NETWORK_ERRORS as error:
            raise _lost(self._url, error) from error
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._answer.close()
            # After a refusal, the server may still expect the rest of the request's body.
            self._release(self._is_complete and self.status < 400)

    def json(self) -> Any:
        """The parsed body of a success, or `None` for a 204."""
        text = self.readall()
        if self.status == 204:
            return None
        if self.status < 300:
            with contextlib.suppress(ValueError):
                return json.loads(text)
        raise self.not_ours()

    def refusal(self) -> RaincheckError:
        """The error for a 4xx or a 5xx, which may be a proxy's."""
        try:
            problem = json.loads(self.readall())
            code, message = str(problem["code"]), str(problem["detail"])
            if code == "operation_failed":
                return OperationFailed(self.headers["Raincheck-Operation"], problem["error"])
        except (ValueError, KeyError, TypeError):
            code = "unavailable" if self.status >= 500 else "rate_limited" if self.status == 429 else "internal"
            message = self.not_ours().message
        seconds = self.headers.get("Retry-After", "")
        kind = UncertainError if self.status >= 500 else RaincheckError
        return kind(code, message, status=self.status, retry_after=float(seconds) if seconds.isdecimal() else None)

    def not_ours(self) -> RaincheckError:
        message = f"{self._url} gave an answer (HTTP {self.status}) that is not Raincheck's."
        return RaincheckError("internal", f"{message} Check the URL, and any proxy.", status=self.status)


def default_url() -> str:
    """`RAINCHECK_URL`, or else the address that `raincheck serve` would use on this machine."""
    # Kubernetes sets RAINCHECK_PORT to tcp://… beside a service named raincheck, so only a number counts.
    port = os.environ.get("RAINCHECK_PORT", "")
    return os.environ.get("RAINCHECK_URL") or (f"http://127.0.0.1:{port}" if port.isdecimal() else DEFAULT_URL)


def segment(name: str) -> str:
    """Escapes one segment of a path. An empty one, `.` or `..` would lead to another route however it was escaped."""
    if name in ("", ".", ".."):
        raise RaincheckError("invalid_input", f'"{name}" cannot be a name or an id.')
    return quote(name, safe="", errors="surrogatepass")


class _EarlyAnswer(Exception):
    """Stops the sending of a body, without the last chunk that would mark it as complete."""


class _BodyFailure(Exception):
    """Carries an error of the body's source, such as a file's `OSError`, past the handling of the socket's."""

    def __init__(self, error: Exception) -> None:
        self.error = error


def _guarded(body: Iterable[bytes]) -> Iterator[bytes]:
    try:
        yield from body
    except Exception as error:
        raise _BodyFailure(error) from None


def _encode(headers: Headers) -> dict[str, bytes]:
    """Text is sent as UTF-8, as curl and the TypeScript client send it."""
    given = {name: value for name, value in headers.items() if value is not None}
    for name, value in given.items():
        if re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", value):
            message = f"The {name} header cannot carry a control character or a lone surrogate. Remove it."
            raise RaincheckError("invalid_input", message)
    return {name: value.encode() for name, value in given.items()}


def _lost(url: str, error: Exception) -> UncertainError:
    return UncertainError("unavailable", f"Lost the connection to {url} ({error}).")


def _is_readable(connection: http.client.HTTPConnection) -> bool:
    with selectors.DefaultSelector() as selector:
        selector.register(connection.sock, selectors.EVENT_READ)
        return bool(selector.select(0))


def _drain(idle: deque[tuple[int, http.client.HTTPConnection]]) -> Iterator[tuple[int, http.client.HTTPConnection]]:
    """`pop` is atomic, so there is no lock that a fork could leave held."""
    with contextlib.suppress(IndexError):
        while True:
            yield idle.pop()


def _close_all(idle: deque[tuple[int, http.client.HTTPConnection]]) -> None:
    for _, connection in _drain(idle):
        connection.close()
