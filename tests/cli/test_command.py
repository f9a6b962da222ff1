import json
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from jaqldask.cli import main

COMMAND = [sys.executable, "-m", "jaqldask"]
ROWS = "[{a: 1, b: 'x,y'}, {a: 2.5, c: [null]}]"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "n.jsonl").write_text("".join(f'{{"n": {n}}}\n' for n in range(50)))
    return tmp_path


def jaqldask(*arguments, status=0, stdin=None):
    result = CliRunner().invoke(main, arguments, input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.mark.parametrize(
    ("form", "text"),
    [
        ("json", '[\n  {"a":1,"b":"x,y"},\n  {"a":2.5,"c":[null]}\n]\n'),
        ("jsonl", '{"a":1,"b":"x,y"}\n{"a":2.5,"c":[null]}\n'),
        ("csv", 'a,b,c\n1,"x,y",\n2.5,,[null]\n'),
        ("jaql", '[\n  {"a": 1, "b": "x,y"},\n  {"a": 2.5, "c": [null]}\n]\n'),
    ],
)
def test_formats(form, text):
    assert jaqldask("-e", ROWS, "--format", form).stdout == text


def test_a_table_shows_markup_and_escapes_as_text():
    shown = jaqldask("-e", r"[{'[b]k': '[red]\u001b[2J\u202e'}]", "--format", "table").stdout
    assert shown.split()[::2] == ["[b]k", r"[red]\u001b[2J\u202e"]


@pytest.mark.parametrize("bound", [0, 1, 50])
def test_streamed_output_is_json(bound):
    query = f"read(jsonl('n.jsonl')) -> filter $.n < {bound} -> transform $.n"
    assert json.loads(jaqldask("-e", query, "--split-size", "40").stdout) == list(range(bound))


def test_a_script_prints_each_expression(folder):
    (folder / "s.jaql").write_text("x = j.k; x; t; null; quit; 4")
    assert jaqldask("s.jaql", "--var", "t=a=b", "--json-var", 'j={"k": 1}').stdout == (
        '1\n"a=b"\nnull\n'
    )
    assert jaqldask(stdin="1 + 1").stdout == jaqldask("-", stdin="2").stdout == "2\n"


def test_a_failed_query_names_the_script(folder):
    (folder / "s.jaql").write_text("1;\ncuont([])")
    result = jaqldask("s.jaql", status=1)
    assert result.stdout == "1\n"
    assert result.stderr.startswith("error: ")
    assert "s.jaql, line 2" in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["missing.jaql"],
        ["n.jsonl", "-e", "1"],
        ["describe"],
        ["."],
        ["describe", "n.jsonl", "--explain"],
        ["-e", "1", "-e", "2"],
        ["-e", "1", "--var", "x"],
        ["-e", "1", "--json-var", "x={"],
        ["-e", "1", "--scheduler", "quick"],
        ["-e", "1", "--split-size", "big"],
        ["-e", "1", "--workers", "0"],
    ],
)
def test_wrong_usage(arguments):
    assert "Error: " in jaqldask(*arguments, status=2).stderr


def test_a_query_in_place_of_a_script_points_to_the_option():
    assert "put -e before it" in jaqldask("1 + 1", status=2).stderr


def test_a_script_on_stdin_must_be_utf8():
    assert "not UTF-8" in jaqldask(stdin=b"'caf\xe9'", status=1).stderr


def test_a_closed_stdin_is_wrong_usage():
    done = subprocess.run(["sh", "-c", 'exec "$@" <&-', "sh", *COMMAND], capture_output=True)
    assert done.returncode == 2
    assert b"stdin is closed" in done.stderr


def test_a_record_that_looks_like_a_descriptor_is_printed():
    assert jaqldask("-e", "{type: 'bus', location: '-'}").stdout


def test_functions_may_import_their_neighbours(folder, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (folder / "lib").mkdir()
    (folder / "lib/neighbour.py").write_text("def twice(n): return n * 2\n")
    (folder / "lib/f.py").write_text("import neighbour\ndef f(n): return neighbour.twice(n)\n")
    query = "read(jsonl('n.jsonl')) -> transform f($.n) -> sum()"
    options = ["--functions", "lib/f.py", "--scheduler", "processes", "--split-size", "200"]
    assert jaqldask("-e", query, *options).stdout == "2450\n"


def test_functions_reach_worker_processes(folder):
    (folder / "f.py").write_text(
        "from os import getcwd\nK = 2\ndef scaled(n): return n * K\ndef cmp(): pass\n"
    )
    query = "read(jsonl('n.jsonl')) -> transform scaled($.n) -> sum()"
    options = ["--functions", "f.py", "--scheduler", "processes", "--split-size", "200"]
    assert jaqldask("-e", query, *options).stdout == "2450\n"
    assert "getcwd" in jaqldask("-e", "getcwd()", *options, status=1).stderr
    (folder / "f.py").write_text("1 / 0")
    assert "ZeroDivisionError" in jaqldask("-e", "1", *options, status=1).stderr


def test_a_cluster_by_its_address(cluster):
    query = "read(jsonl(p)) -> count()"
    address = cluster.scheduler.address
    assert jaqldask("-e", query, "--var", "p=n.jsonl", "--scheduler", address).stdout == "50\n"


def test_explain_prints_stages_and_a_plan_that_runs(folder):
    query = (
        "read(jsonl('n.jsonl')) -> group by k = $.n < 9 into count($) -> write(jsonl('o.jsonl'))"
    )
    plan = jaqldask("-e", query, "--explain").stdout
    assert "// 1. " in plan
    assert not (folder / "o.jsonl").exists()
    jaqldask("-e", plan)
    assert set((folder / "o.jsonl").read_text().split()) == {"9", "41"}


def test_explain_masks_keys_but_not_keywords():
    plan = jaqldask("-e", "{apiKey: 'abc', keyword: 'pen'}", "--explain").stdout
    assert plan == '{apiKey: "***", keyword: "pen"};\n'


def test_explain_leaves_a_field_named_key_alone_outside_options():
    assert jaqldask("-e", "{key: 'a', author: 'b'}", "--explain").stdout.count("*") == 0
    text = "['http://abc@host/x', {headers: {'X-Auth': 'abc'}, storageOptions: {key: 'abc'}}]"
    assert "abc" not in jaqldask("-e", text, "--explain").stdout


def test_the_descriptor_of_a_write_is_shown_without_secrets():
    text = "[1] -> write(jsonl('out.jsonl', {storageOptions: {key: 'abc', secret: 'abc'}}))"
    shown = jaqldask("-e", text).stdout
    assert "out.jsonl" in shown
    assert "abc" not in shown


@pytest.mark.parametrize("piece", ["key", "://a:", "token="])
def test_an_error_on_a_very_long_line_is_reported(piece, folder):
    (folder / "long.jaql").write_text(f"'{piece * 30_000}' + 1")
    assert "cannot add" in jaqldask("long.jaql", status=1).stderr


def test_stats_and_logs_go_to_stderr():
    result = jaqldask("-e", "read(jsonl('n.jsonl')) -> logRows() -> count()", "--stats")
    assert result.stdout == "50\n"
    assert "counted 50 rows" in result.stderr
    assert "total: 50 rows, 490 B, 0 skipped" in result.stderr


@pytest.mark.parametrize("location", ["data/a.jsonl", "data", "data/*", "jsonl('data')"])
@pytest.mark.parametrize("split_size", ["1", "1000"])
def test_describe(folder, location, split_size):
    (folder / "data").mkdir()
    rows = [{"a": 1}, {"a": None, "b c": [{"d": "x"}, {}]}, {"a": "1"}, {"a": 1}, {}]
    (folder / "data/a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    shown = jaqldask("describe", location, "--format", "json", "--split-size", split_size).stdout
    assert [list(entry.values()) for entry in json.loads(shown)] == [
        ["$", {"record": 5}, 0, 0, []],
        ["$.a", {"long": 2, "string": 1}, 1, 1, ["1", '"1"']],
        ['$."b c"', {"array": 1}, 0, 4, []],
        ['$."b c"[*]', {"record": 2}, 0, 0, []],
        ['$."b c"[*].d', {"string": 1}, 0, 1, ['"x"']],
    ]


def test_describe_chooses_the_reader_by_the_name(folder):
    (folder / "parts").mkdir()
    (folder / "parts/a.csv").write_text("id\n1\n2\n")
    assert jaqldask("describe", "parts").stdout.split()[-7:-2] == ["$.id", "long", "2", "0", "0"]


@pytest.mark.parametrize(
    "location",
    [
        "copy (1)",
        "a->b",
        "{n,none}.jsonl",
        "jsonl(p)",
        "read(jsonl(p));",
        "range(50) -> distinct()",
    ],
)
def test_describe_tells_names_from_queries(folder, location):
    for name in ("copy (1)", "a->b"):
        (folder / name).write_text((folder / "n.jsonl").read_text())
    shown = jaqldask("describe", location, "--var", "p=n.jsonl", "--format", "json").stdout
    assert list(json.loads(shown)[0]["types"].values()) == [50]


def test_describe_shows_a_mistake_as_it_was_typed():
    assert "\n    jsnl('n.jsonl')\n" in jaqldask("describe", "jsnl('n.jsonl')", status=1).stderr
    assert "describe needs an array" in jaqldask("describe", "count([])", status=1).stderr


def test_stdin_to_stdout():
    query = "read(jsonl('-')) -> transform $ + 1 -> write(jsonl('-'))"
    done = subprocess.run([*COMMAND, "-e", query], input=b"1\n2\n", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"2\n3\n", b"")


@pytest.mark.parametrize("ending", ["", "-> write(jsonl('-'))"])
def test_a_closed_pipe_ends_quietly(ending):
    query = f"read(jsonl('n.jsonl')) -> expand range(5000) {ending}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "-e", query], **pipes) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_nothing_behind(folder, number):
    (folder / "f.py").write_text(
        "import time\ndef slow(n):\n  if n == 40: print(flush=True), time.sleep(200)\n  return n"
    )
    query = "read(jsonl('n.jsonl')) -> transform slow($.n) -> write(jsonl('out'))"
    options = ["--functions", "f.py", "--scheduler", "sync", "--split-size", "50"]
    with subprocess.Popen(
        [*COMMAND, "-e", query, *options],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert b"Traceback" not in process.stderr.read()
        assert process.wait() == 128 + number
    assert sorted(file.name for file in folder.iterdir()) == ["f.py", "n.jsonl"]
