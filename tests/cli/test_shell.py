import io
import os
import re
import sys
from pathlib import Path

import pexpect
import pytest

FUNCTIONS = '''
import time

def wait(seconds):
    """Sleeps."""
    print("waiting", "now", flush=True)
    time.sleep(seconds)
'''


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shell")
    (folder / "f.py").write_text(FUNCTIONS)
    (folder / "numbers.jsonl").write_text("".join(f"{n}\n" for n in range(1000)) + "malformed\n")
    return folder


def spawn(folder, *arguments):
    settings = {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "JAQL_HISTORY": "history"}
    return pexpect.spawn(
        sys.executable,
        ["-m", "jaqldask", "--functions", "f.py", "--scheduler", "sync", *arguments],
        cwd=folder,
        env={**os.environ, **settings, "LINES": "24"},
        encoding="utf-8",
        timeout=60,
    )


@pytest.fixture(scope="module")
def shell(folder):
    with spawn(folder, "--split-size", "100") as child:
        child.expect_exact("jaql>")
        yield child


def answer(shell, keys, expected):
    shell.send(keys + "\r")
    shell.expect_exact(expected)
    before = shell.before
    shell.expect_exact("jaql>")
    return before


def test_an_unfinished_statement_continues(shell):
    assert "....>" in answer(shell, "x = 20; [x,\r22] ->\rsum()", "42\r\n")


def test_a_leading_arrow_explains_how_to_continue(shell):
    answer(shell, "-> count()", "end the line with ->")


def test_the_tutorial_can_be_typed(tmp_path):
    page = (Path(__file__).parents[2] / "docs/tutorial.md").read_text(encoding="utf-8")
    typed = re.findall(r"^(?:jaql>|\.{4}>) (.*)", page, re.MULTILINE)
    (tmp_path / "f.py").touch()
    with spawn(tmp_path) as child:
        child.logfile_read = screen = io.StringIO()
        child.expect_exact("jaql>")
        child.send("".join(f"{line}\r" for line in [*typed, "quit"]))
        child.expect(pexpect.EOF)
    assert screen.getvalue().count("error: ") == page.count("\nerror: ")
    assert '{"key": "pen", "total": 12.0}' in screen.getvalue()


def test_an_error_keeps_the_session(shell):
    answer(shell, "kept = 111; kpet", "did you mean kept?")
    answer(shell, "kept * 3", "333")


def test_history_recalls_and_keeps_no_password(shell, folder):
    answer(shell, "strLen('db://me:hunter2@host') * 101", "2020")
    answer(shell, "\x1b[A + 1", "2021")
    assert "db://me:*******@host" in (folder / "history").read_text()
    assert (folder / "history").stat().st_mode & 0o077 == 0


def test_completion_of_names_and_paths(shell):
    shell.send("strToUpperC\t")
    shell.expect_exact("ase")
    shell.send("('numb\t")
    shell.expect_exact("ers.jsonl")
    answer(shell, "')", "NUMBERS.JSONL")


def test_help(shell):
    answer(shell, "help(perPartition)", "Calls `f` on each partition")
    answer(shell, "help(wait)", "Sleeps.")


def test_a_result_is_cut_without_computing_the_rest(shell):
    shown = answer(shell, "read(jsonl('numbers.jsonl'))", "the first 19 rows")
    assert "  18\r\n" in shown
    assert "  19" not in shown


def test_data_cannot_drive_the_terminal(shell):
    assert "\x1b]" not in answer(shell, r"'\x1b]0;t\x9b'", r'"\u001b]0;t\u009b"')


def test_ctrl_c_cancels_only_the_query(shell):
    shell.send("before = 50; before := wait(200)\r")
    shell.expect_exact("waiting now")
    shell.sendintr()
    shell.expect_exact("cancelled")
    shell.expect_exact("jaql>")
    answer(shell, "before * 9", "450")


@pytest.mark.parametrize("keys", ["quit\r", "\x04"])
def test_leaving(folder, keys):
    with spawn(folder) as child:
        child.expect_exact("jaql>")
        child.send(keys)
        child.expect(pexpect.EOF)
        assert child.wait() == 0


def test_long_work_shows_progress(folder):
    query = (
        "read(jsonl('numbers.jsonl', {onError: 'skip'})) -> filter $ < 1 and wait(0.6) -> count()"
    )
    with spawn(folder, "--split-size", "500", "-e", query) as child:
        child.expect(r"\d+ rows, [\d.]+ k?B")
        child.expect(pexpect.EOF)
        assert child.wait() == 0
