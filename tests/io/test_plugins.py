"""Formats, stores, adapters and converters that users add."""

import runpy
import subprocess
import sys
from pathlib import Path

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem

from jaqldask import JaqlError, Session

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin.py"


@pytest.fixture(autouse=True)
def _in_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_example_runs():
    assert subprocess.check_output([sys.executable, EXAMPLE], text=True) == "['disk full']\n"


def test_a_registered_format_reaches_the_workers(scheduler):
    Path("a.log").write_text("n=1\nn=2 m='a b'\noops\nn=4\n")
    jaql = Session(scheduler, split_size=8)
    jaql.register_format("logfmt", runpy.run_path(str(EXAMPLE))["Logfmt"])
    query = """read({type: 'logfmt', location: 'a.log', options: {onError: mode}})
               -> write({type: 'logfmt', location: 'out'}) -> read()"""
    assert jaql.run(query, mode="skip") == [{"n": "1"}, {"n": "2", "m": "a b"}, {"n": "4"}]
    with pytest.raises(JaqlError, match=r"a.log, line 3"):
        jaql.run(query, mode="fail")


def test_an_entry_point(tmp_path, monkeypatch):
    (package := tmp_path / "logs-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: logs\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[jaqldask.formats]\nlogfmt = logs_plugin:Logfmt\n")
    Path("logs_plugin.py").write_text(EXAMPLE.read_text())
    Path("a.log").write_text("n=1\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert Session("sync").run("read({type: 'logfmt', location: 'a.log'})") == [{"n": "1"}]


def test_a_store():
    class Shelf(MemoryFileSystem):
        protocol = "shelf"

        @classmethod
        def _strip_protocol(cls, path):
            return super()._strip_protocol(path.removeprefix("shelf://"))

    fsspec.register_implementation("shelf", Shelf, clobber=True)
    assert Session("sync").run("[1, 2] -> write(jsonl('shelf://top/out')) -> read()") == [1, 2]


def test_converters(scheduler):
    Path("f").write_text("1:2\n3:4\n")
    jaql = Session(scheduler, split_size=4)
    jaql.register("pair", lambda line: [int(part) for part in line.split(":")])
    query = "read(lines('f', {converter: pair})) -> write(jsonl('out', {converter: fn(p) p[1]}))"
    jaql.run(query)
    assert jaql.run("read(jsonl('out'))") == [2, 4]
    options = "{format: 'org.apache.hadoop.mapred.TextInputFormat', converter: pair}"
    assert jaql.run(f"read(hdfs('f', {options}))") == [[1, 2], [3, 4]]
    Path("f").write_text("1:2\nx\n")
    with pytest.raises(JaqlError, match="/f, line 2"):
        jaql.run(query)


def test_adapters_are_defaults_that_can_be_saved():
    Path("f").write_text('{"a": 1}\n')
    defaults = {
        "adapter": "com.ibm.jaql.io.hadoop.DefaultHadoopInputAdapter",
        "format": "org.apache.hadoop.mapred.TextInputFormat",
        "converter": "com.ibm.jaql.io.hadoop.converter.FromJsonTextConverter",
    }
    Session().run(
        "registerAdapter({type: 't', inoptions: d}); writeAdapterRegistry('r')", d=defaults
    )
    run = Session().run
    run("readAdapterRegistry('r'); fd = {type: 't', location: 'f'}")
    assert run("read(fd)") == run("read(expandFD(fd))") == [{"a": 1}]
    assert run("expandFD(fd).inoptions") == defaults
    with pytest.raises(JaqlError, match="unknown descriptor type"):
        run("unregisterAdapter('t'); read(fd)")
