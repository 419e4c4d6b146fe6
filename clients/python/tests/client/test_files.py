import hashlib
import io
import random
import tracemalloc

import pytest

from proxy import Proxy, answer, cut, drop
from raincheck import RaincheckError, UncertainError

DATA = random.Random(1).randbytes(600_000)
SHA256 = hashlib.sha256(DATA).hexdigest()


class Pipe(io.RawIOBase):
    """Cannot seek."""

    def __init__(self, data):
        self.source = io.BytesIO(data)

    def readinto(self, buffer):
        return self.source.readinto(buffer)


@pytest.fixture
def link(client):
    return client.run("digest", uploads={"data": DATA})["files"][0]


def test_an_upload_is_a_path_bytes_or_an_open_file(client, tmp_path):
    path = tmp_path / "rows.csv"
    path.write_bytes(DATA)
    with path.open("rb") as file:
        for upload, name, media_type in [
            (path, "rows.csv", "text/csv"),
            (file, "rows.csv", "text/csv"),
            (DATA, "data", "application/octet-stream"),
            (("a.png", Pipe(DATA)), "a.png", "image/png"),
            (("a", bytearray(DATA), "audio/wav"), "a", "audio/wav"),
        ]:
            result = client.run("digest", {"a": "é"}, uploads={"data": upload, "small": None})
            assert (result["input"], result["sha256"]) == ({"a": "é"}, SHA256)
            assert (result["files"][0]["name"], result["files"][0]["type"].split(";")[0]) == (name, media_type)
        assert not file.closed


def test_a_file_name_stays_text(client):
    chance = random.Random(1)
    pieces = ['"', "\\", "\r\n", "; name=", "é", "😀", "/", " ", "a", "'", "?", "#"]
    for name in ("".join(chance.choices(pieces, k=8)) for _ in range(12)):
        link = client.run("digest", uploads={"data": (name, b"x")})["files"][0]
        with client.open(link) as file:
            assert (link["name"], file.read()) == (name, b"x")


@pytest.mark.parametrize(("upload", "words"), [("rows.csv", "Pass Path"), (io.StringIO("a"), '"rb"'), (1, '"rb"')])
def test_text_is_not_an_upload(client, upload, words):
    with pytest.raises(TypeError, match=words):
        client.submit("digest", uploads={"data": upload})


def test_files_are_never_whole_in_memory(client, tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(16 << 20)
    tracemalloc.start()
    try:
        result = client.run("digest", uploads={"data": tmp_path / "large"})
        copy = client.download(result["files"][0], tmp_path / "copy")
        assert tracemalloc.get_traced_memory()[1] < 4 << 20
    finally:
        tracemalloc.stop()
    assert copy.stat().st_size == 16 << 20


def test_a_refused_upload_is_not_sent_to_its_end(client):
    pipe = Pipe(bytes(60 << 20))
    with pytest.raises(RaincheckError) as raised:
        client.submit("digest", uploads={"data": b"", "small": pipe})
    assert raised.value.code == "too_large"
    assert pipe.source.tell() < 60 << 20
    assert client.run("echo", 1) == 1


def test_a_file_that_fails_or_changes_stores_nothing(client, tag, stored):
    class Failing(Pipe):
        def readinto(self, buffer):
            if self.source.tell():
                raise ConnectionResetError("the source's own")
            return super().readinto(buffer)

    class Shrinking(io.BytesIO):
        def read(self, size):
            self.truncate(400_000 if size else len(DATA))
            return super().read(size)

    with pytest.raises(ConnectionResetError, match="the source's own"):
        client.submit("digest", uploads={"data": Failing(DATA)}, tags=[tag])
    with pytest.raises(RaincheckError, match="changed its size"):
        client.submit("digest", uploads={"data": Shrinking(DATA)}, tags=[tag])
    assert stored() == []


def test_a_file_is_sent_again_from_where_it_stood(proxied, proxy, tag, stored):
    file = io.BytesIO(b"skipped" + DATA)
    file.seek(len(b"skipped"))
    proxy.faults.append(drop)
    assert proxied.run("digest", uploads={"data": file}, tags=[tag])["sha256"] == SHA256
    assert len(stored()) == 1


@pytest.mark.parametrize(
    "submit",
    [
        lambda client: client.submit("digest", uploads={"data": Pipe(DATA)}),
        lambda client: client.batch("echo", iter([1, 2])),
    ],
)
def test_what_cannot_be_rewound_is_not_sent_again(proxied, proxy, submit):
    proxy.faults.append(drop)
    with pytest.raises(UncertainError):
        submit(proxied)
    assert len(proxy.requests) == 1


def test_links_are_made_absolute_under_the_prefix(proxied, proxy):
    link = proxied.run("digest", uploads={"data": b""})["files"][0]
    assert link["url"].startswith(f"{proxy.url}/v1/files/")
    with proxied.open(link["url"]) as file:
        assert file.read() == b""


def test_a_broken_download_resumes_even_if_its_range_is_ignored(proxied, proxy, link, tmp_path):
    proxy.faults.extend([cut(1000), cut(2000), cut(200_000, Range=None)])
    assert proxied.download(link, tmp_path / "copy").read_bytes() == DATA
    assert [each.headers["Range"] for each in proxy.requests] == [None, "bytes=1000-", "bytes=3000-", "bytes=200000-"]


def test_a_failed_download_leaves_the_old_file(proxied, proxy, link, tmp_path):
    (tmp_path / "copy").write_text("old")
    proxy.faults.extend([cut(1000), answer(404)])
    with pytest.raises(RaincheckError):
        proxied.download(link, tmp_path / "copy")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("copy", "old")]


def test_a_mistaken_download_says_what_is_wrong(client, link, tmp_path):
    with pytest.raises(RaincheckError, match="not a file link"):
        client.download({"card": link}, tmp_path / "copy")
    with pytest.raises(IsADirectoryError, match="is a folder"):
        client.download(link, tmp_path)
    with pytest.raises(FileNotFoundError, match="Make it first"):
        client.download(link, tmp_path / "missing/copy")


def test_a_redirect_to_a_bucket_is_followed_without_the_key(gateway, proxied, proxy, link):
    with Proxy(gateway) as bucket:
        proxy.faults.extend([answer(307, {"Location": f"{bucket.url}/a%20b?signature=secret"})] * 2)
        bucket.faults.extend([answer(200, body=b"stored"), answer(403)])
        with proxied.open(link) as file:
            assert file.read() == b"stored"
        with pytest.raises(RaincheckError, match=r"kept at .* \(HTTP 403\)") as raised:
            proxied.open(link)
    assert "secret" not in str(raised.value)
    assert bucket.requests[0].path == "/jobs/a%20b?signature=secret"
    assert [each.headers["Authorization"] for each in proxy.requests + bucket.requests] == [None] * 4


def test_the_host_in_a_link_is_never_called(gateway, client, link):
    with Proxy(gateway) as other:
        with client.open(link["url"].replace(gateway.url, other.url)) as file:
            assert file.read() == DATA
        with pytest.raises(RaincheckError, match="not a file link"):
            client.open(f"{other.url}/healthz")
    assert other.requests == []
