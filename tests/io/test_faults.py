"""Disks, servers and inputs that fail while a query runs, and what the errors reveal."""

import errno
import logging
import os
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from jaqldask import JaqlError, Session
from jaqldask.io.base import Request, Tally
from jaqldask.io.descriptor import open_source
from jaqldask.io.stores.local import LocalStore
from tests.io.test_commits import tree
from tests.io.test_http import Handler, serving

ROWS = [{"n": n, "text": f"row {n}"} for n in range(30)]
FORMATS = ["jsonl", "csv", "file", "xml", "parquet", "hdfs", "table"]
run = Session("sync", split_size=400).run


@pytest.fixture(autouse=True)
def _in_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def target(form, name="out"):
    return f"{form}('{name}', {{overwrite: true}})"


@pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits")
def test_a_disk_that_refuses_more_bytes():
    targets = [target(form, form + end) for form in FORMATS for end in ("", ".dat")]
    for each in targets:
        run(f"[{{n: 0}}] -> write({each})")
    before = tree()
    script = """if True:
        import resource, sys, jaqldask
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        for target in sys.argv[1:]:
            try:
                jaqldask.run(f"range(9000) -> transform {{n: $ * $}} -> write({target})")
            except jaqldask.JaqlError as error:
                print(error.message)
    """
    command = [sys.executable, "-B", "-c", script, *targets]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.stdout.count("File too large"), done.stderr) == (len(targets), "")
    assert tree() == before


@pytest.mark.parametrize("each", [target("jsonl"), target("jsonl", "a.gz"), target("table")])
def test_earlier_output_stays_until_the_new_one_is_on_the_disk(monkeypatch, each):
    def lost(descriptor):
        raise OSError(errno.EIO, "lost")

    run(f"[{{n: 0}}] -> write({each})")
    before = tree()
    monkeypatch.setattr(os, "fsync", lost)
    with pytest.raises(JaqlError, match="lost"):
        run(f"rows -> write({each})", rows=ROWS)
    assert tree() == before


def test_earlier_output_that_cannot_be_moved_back_is_kept(monkeypatch):
    run("['earlier'] -> write(jsonl('out'))")
    move = LocalStore.move

    def failing(self, source, to):
        if to.endswith("/out"):
            raise OSError(errno.EIO, "gone")
        move(self, source, to)

    monkeypatch.setattr(LocalStore, "swap", lambda *_: False)
    monkeypatch.setattr(LocalStore, "move", failing)
    with pytest.raises(JaqlError, match="the earlier output is at") as caught:
        run("[2] -> write(jsonl('out', {parts: false}))")
    assert run("read(jsonl(f))", f=caught.value.message.rpartition(" ")[2]) == ["earlier"]


@pytest.mark.parametrize("form", ["jsonl", "lines"])
@pytest.mark.parametrize("option", ["apend: true", "Append: true", "mode: 'a'", "overwrite: false"])
def test_an_option_that_means_to_keep_the_output_is_not_ignored(form, option):
    run(f"[1] -> write({form}('out'))")
    before = tree()
    with pytest.raises(JaqlError, match="append: true"):
        run(f"[2] -> write({form}('out', {{{option}}}))")
    assert tree() == before


@pytest.mark.parametrize("form", ["jsonl", "lines", "csv"])
@pytest.mark.parametrize("change", ["rewritten", "cut"])
def test_a_file_that_changes_while_it_is_open(form, change):
    Path("f").write_bytes(b"1111111\n" * 1_200_000)
    source = open_source({"type": form, "location": "f"})
    [split] = source.splits(1 << 30, Request())
    facts = source.guess(Request()) if source.needs_survey else None
    batches = source.read(split, Request(), facts, Tally())
    next(batches)
    Path("f").write_bytes(b"2222222\n" * (1_200_000 if change == "rewritten" else 1))
    os.utime("f", (1, 1))
    with pytest.raises(JaqlError, match="changed or vanished"):
        list(batches)


@pytest.fixture
def gateway(s3_url, monkeypatch):
    """A server in front of S3. Its `fault` names what goes wrong with a request, if anything."""

    def forward(request):
        body = request.rfile.read(int(request.headers["Content-Length"] or 0))
        fault = server.fault(request)
        if fault == "refuse":
            return request.reply(status=403)
        with closing(HTTPConnection(urlsplit(os.environ["AWS_ENDPOINT_URL"]).netloc)) as s3:
            s3.request(request.command, request.path, body, dict(request.headers))
            reply = s3.getresponse()
            data = reply.read()
        passed = ("Content-Length", "Content-Range", "ETag")
        headers = {name.replace("-", "_"): reply.headers[name] for name in passed}
        return request.reply(data[:-9] if fault == "cut" else data, reply.status, **headers)

    for method in ("HEAD", "PUT", "POST", "DELETE"):
        monkeypatch.setattr(Handler, f"do_{method}", Handler.do_GET, raising=False)
    monkeypatch.setattr(Handler, "protocol_version", "HTTP/1.1")
    monkeypatch.setattr(Handler, "parse_request", closing_each(Handler.parse_request))
    with serving() as server:
        server.answer, server.options = forward, {"storageOptions": {"endpoint_url": server.url}}
        yield server


def closing_each(parse):
    def parse_request(request):
        parsed = parse(request)
        request.close_connection = True
        return parsed

    return parse_request


def test_s3_cuts_a_reply(gateway, s3_url):
    run("rows -> write(jsonl(f))", rows=ROWS, f=(f := f"{s3_url}/a.jsonl"))
    faults = iter(["cut"])
    gateway.fault = lambda request: "Range" in request.headers and next(faults, None)
    assert run("read(jsonl(f, o))", f=f, o=gateway.options) == ROWS
    gateway.fault = lambda request: "Range" in request.headers and "cut"
    with pytest.raises(JaqlError, match="cannot read s3://"):
        run("read(jsonl(f, o))", f=f, o=gateway.options)


@pytest.mark.parametrize("name", ["out", "out.jsonl"])
def test_s3_fails_at_any_step_of_an_append(gateway, s3_url, name):
    """An error must mean that nothing was added, or a second try would add the rows twice."""
    f, options = f"{s3_url}/{name}", gateway.options | {"append": True}
    rows = run("[0] -> write(jsonl(f)) -> read()", f=f)
    for step in range(1, 100):
        changes = []

        def fault(request, changes=changes, step=step):
            if request.command in ("PUT", "DELETE") and "lock-" not in request.path:
                changes.append(request)
                return len(changes) == step and "refuse"
            return None

        gateway.fault = fault
        try:
            run("[n] -> write(jsonl(f, o))", n=step, f=f, o=options)
            rows.append(step)
        except JaqlError:
            pass
        assert run("read(jsonl(f))", f=f) == rows
        if len(changes) < step:
            break
    assert 1 < len(rows) < step


def test_s3_keys_that_the_client_would_miss_or_cut(s3_url):
    import s3fs

    s3fs.S3FileSystem().pipe({f"{s3_url}/a.jsonl": b"1", f"{s3_url}//b.jsonl": b"2"})
    assert run("read(jsonl(f))", f=f"{s3_url}/*.jsonl") == [1]
    with pytest.raises(JaqlError, match="two slashes"):
        run("read(jsonl(f))", f=s3_url)
    with pytest.raises(JaqlError, match="cannot write"):
        run("[3] -> write(jsonl(f))", f=f"{s3_url}/a.jsonl?versionId=1.jsonl")


@pytest.mark.parametrize("url", ["http://hunter2@{}/a", "http://me:hunter2@{}/a?token=hunter2"])
def test_no_secret_reaches_a_task_name_a_log_or_an_error(caplog, url):
    caplog.set_level(logging.DEBUG)
    with serving() as server:
        server.answer = lambda request: request.reply(b"1\n")
        url = url.format(f"127.0.0.1:{server.server_port}")
        bag = Session("sync").bag("read(jsonl(u, {pathField: 'file'}))", u=url)
        shown = [list(bag.dask), bag.compute(scheduler="sync")]
        shown.append(open_source({"type": "jsonl", "location": url}).describe())
    with pytest.raises(JaqlError, match="cannot write") as caught:
        run("[1] -> write(jsonl(u))", u=url)
    assert "hunter2" not in f"{shown} {caplog.text} {caught.value}"


def test_the_token_of_webhdfs_stays_out_of_errors():
    with serving() as server:
        server.answer = lambda request: request.reply(status=502)
        url = f"webhdfs://127.0.0.1:{server.server_port}/a"
        with pytest.raises(JaqlError, match="502") as caught:
            run("read(jsonl(u, {storageOptions: {token: t}}))", u=url, t="hunter2")
    assert "hunter2" not in str(caught.value)
