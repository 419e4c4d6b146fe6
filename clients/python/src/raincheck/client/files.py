"""File links in results, and the reading of their files."""

import io
import re
from typing import Any
from urllib.parse import urljoin, urlsplit

from .._http import Response, Transport
from ..errors import RaincheckError
from .retries import retry
from .wire import FileLink

_RELATIVE_LINK = "../../../v1/files/"


def with_absolute_links(value: Any, base_url: str) -> Any:
    """Changes a parsed result in place, since the caller does not know the URL that its links are relative to."""
    root = [value]
    holders: list[Any] = [root]
    for holder in holders:
        for key, item in holder.items() if isinstance(holder, dict) else enumerate(holder):
            if isinstance(item, str) and item.startswith(_RELATIVE_LINK):
                holder[key] = f"{base_url}/v1/files/{item.removeprefix(_RELATIVE_LINK)}"
            elif isinstance(item, dict | list):
                holders.append(item)
    return root[0]


class Download(io.RawIOBase):
    """A stored file's bytes. It resumes a broken download, as a server drops a reader that pauses for long."""

    _response: Response | None = None

    def __init__(self, transport: Transport, link: FileLink | str, retry_for: float) -> None:
        url = link.get("url") if isinstance(link, dict) else link
        # Only the path is used, so a URL that a stranger put in a result cannot make the client call another host.
        path = re.search(r"/v1/files/(?!.*/v1/files/)[!-~]+\Z", str(url))
        if not path:
            raise RaincheckError("invalid_input", "That is not a file link. Pass one from a result, or its url.")
        self._transport = transport
        self._path = path[0]
        self._retry_for = retry_for
        self._position = 0
        self._response = retry(self._request, retry_for)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = retry(lambda: self._read(buffer), self._retry_for)
        self._position += count
        return count

    def close(self) -> None:
        if self._response:
            self._response.close()
        super().close()

    def _read(self, buffer: Any) -> int:
        response = self._response = self._response or self._request()
        try:
            # A proxy may ignore the range, and send the whole file.
            while self._to_skip and (skipped := response.read(min(self._to_skip, 1 << 16))):
                self._to_skip -= len(skipped)
            return response.readinto(buffer)
        except RaincheckError:
            response.close()
            self._response = None
            raise

    def _request(self) -> Response:
        # The link is its own credential, and may lead to a bucket that must not see the key.
        headers = {"Authorization": None, "Range": f"bytes={self._position}-" if self._position else None}
        response = self._transport.open("GET", self._path, headers=headers)
        if response.status >= 300 and "Location" in response.headers:
            response.close()
            response = _from_bucket(urljoin(self._transport.url + self._path, response.headers["Location"]), headers)
        if response.status >= 300:
            response.close()
            message = f"A file's link was redirected (HTTP {response.status}) to no file. Check the URL, and any proxy."
            raise RaincheckError("internal", message, status=response.status)
        self._to_skip = 0 if response.status == 206 else self._position
        return response


def _from_bucket(signed_url: str, headers: dict[str, str | None]) -> Response:
    url = urlsplit(signed_url)
    origin = f"{url.scheme}://{url.netloc}"
    try:
        return Transport(origin).open("GET", url.path + (f"?{url.query}" if url.query else ""), headers=headers)
    except RaincheckError as error:
        reason = f"HTTP {error.status}" if error.status else error.__cause__
        message = f"The file is kept at {origin}, which did not serve it ({reason}). Callers need access to it."
        code = "not_found" if error.status == 404 else error.code
        raise RaincheckError(code, message, status=error.status, retry_after=error.retry_after) from error.__cause__
