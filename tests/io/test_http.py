"""Files and JSON replies from a real HTTP server."""

import gzip
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from jaqldask import JaqlError, Session
from jaqldask.io.stores import web_client

NUMBERS = list(range(100))
LINES = "".join(f"{n}\n" for n in NUMBERS).encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self)
        self.server.answer(self)

    def reply(self, body=b"", status=200, **headers):
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            if value is not None:
                self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def reply_range(self, body, **headers):
        first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        extent = f"bytes {first}-{last}/{len(body)}"
        self.reply(body[first : last + 1], 206, Content_Range=extent, **headers)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(web_client, "_FIRST_PAUSE", 0)
    with serving() as server:
        yield server


@pytest.fixture
def run():
    return Session("sync", split_size=100).run


def test_ranges_are_read_in_parallel(server, scheduler):
    server.answer = lambda request: request.reply_range(LINES)
    run = Session(scheduler, split_size=100).run
    assert run("read(jsonl(u))", u=f"{server.url}/a*[1].jsonl?x=*") == NUMBERS
    assert len({request.headers["Range"] for request in server.seen}) > 3


@pytest.mark.parametrize(
    ("path", "body", "headers"),
    [
        ("a", LINES, {}),
        ("a", LINES, {"Content_Length": None}),
        ("a", gzip.compress(LINES), {"Content_Encoding": "gzip"}),
        ("a.gz?v=1", gzip.compress(LINES), {}),
        ("a.gz", gzip.compress(LINES), {"Content_Encoding": "gzip"}),
    ],
    ids=["plain", "no length", "encoded", "packed", "packed and called encoded"],
)
def test_a_server_without_ranges(server, run, path, body, headers):
    server.answer = lambda request: request.reply(body, **headers)
    assert run("read(jsonl(u))", u=f"{server.url}/{path}") == NUMBERS


@pytest.mark.parametrize("ranged", [True, False])
def test_parquet(server, run, tmp_path, ranged):
    run("[{a: 1}] -> write(parquet(f))", f=str(tmp_path / "a.parquet"))
    data = (tmp_path / "a.parquet").read_bytes()
    server.answer = lambda request: (request.reply_range if ranged else request.reply)(data)
    assert run("read(parquet(u))", u=server.url) == [{"a": 1}]


@pytest.mark.parametrize("query", ["read(jsonl(u))", "httpGet(u)"])
def test_a_cut_reply(server, run, query):
    server.answer = lambda request: request.reply(b"1\n", Content_Length=50)
    with pytest.raises(JaqlError, match="cut short"):
        run(query, u=server.url)


def test_a_file_that_changes(server, run):
    server.answer = lambda request: request.reply_range(LINES, ETag=len(server.seen))
    with pytest.raises(JaqlError, match="changed or vanished"):
        run("read(jsonl(u))", u=server.url)


@pytest.mark.parametrize("query", ["read(jsonl(u))", "httpGet(u)"])
@pytest.mark.parametrize(("status", "tries"), [(403, 1), (404, 1), (503, 4)])
def test_an_error_status_is_an_error_without_secrets(server, run, query, status, tries):
    server.answer = lambda request: request.reply(b"{}", status)
    with pytest.raises(JaqlError, match=f"answered {status}") as caught:
        run(query, u=server.url.replace("//", "//me:hunter2@") + "/a?token=hunter2")
    assert "hunter2" not in str(caught.value)
    assert len(server.seen) == tries
    assert server.seen[0].headers["Authorization"] == "Basic bWU6aHVudGVyMg=="


def test_a_retry_succeeds(server, run):
    server.answer = lambda request: request.reply(b"[1]", 429 if len(server.seen) < 3 else 200)
    assert run("httpGet(u)", u=server.url) == [[1]]


def test_a_time_out(server, run):
    done = threading.Event()
    server.answer = lambda request: done.wait(10)
    with pytest.raises(JaqlError, match="timed out"):
        run("httpGet(u, null, {timeout: 0.05, retries: 0})", u=server.url)
    done.set()


def test_parameters_and_headers_stay_text(server, run):
    def echo(request):
        sent = [parse_qs(urlsplit(request.path).query), request.headers["X-Id"]]
        request.reply(json.dumps(sent).encode())

    server.answer = echo
    query = (
        "httpGet(u, {q: 'a&b=é #', n: [1, 2], no: null}, {headers: {'X-Id': id}, asArray: true})"
    )
    assert run(query, u=f"{server.url}/a b?v=1", id=7) == [
        {"v": ["1"], "q": ["a&b=é #"], "n": ["1", "2"]},
        "7",
    ]
    assert run("jaqlGet(u)", u=server.url) == [{}, None]
    with pytest.raises(JaqlError, match="HTTP does not allow"):
        run(query, u=server.url, id="a\r\nb: c")


def test_headers_do_not_follow_a_redirect_to_another_server(server, run):
    with serving() as other:
        other.answer = lambda request: request.reply(b"1")
        server.answer = lambda request: request.reply(status=302, Location=other.url)
        assert run("httpGet(u, null, {headers: {Authorization: 'x'}})", u=server.url) == [1]
    assert [each.seen[0].headers["Authorization"] for each in (server, other)] == ["x", None]


def test_a_reply_that_is_not_json_and_a_write(server, run):
    server.answer = lambda request: request.reply(b"<html>")
    with pytest.raises(JaqlError, match="not one JSON value"):
        run("httpGet(u)", u=server.url)
    with pytest.raises(JaqlError, match="cannot write"):
        run("[1] -> write(jsonl(u))", u=server.url)
