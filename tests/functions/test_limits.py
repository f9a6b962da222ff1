"""Small queries that ask for too much get an error, and the process lives on."""

import subprocess
import sys

import pytest

DEEP = "(while (s = [0, []], s[0] < 50000) [s[0] + 1, [s[1]]])[1]"


@pytest.mark.parametrize(
    "query",
    [
        "replace(wide, ' ', wide)",
        "strReplace(wide, regex(' '), wide)",
        "strJoin(range(1000000), wide)",
        "shift([1], 0, 1000000000000)",
    ],
)
def test_a_huge_result_is_refused(check, query):
    check(query, "error: would be too large", wide=" " * 1_000_000)


@pytest.mark.parametrize("query", ["replace('a-b', '-', s)", "strReplace('a-b', regex('-'), s)"])
def test_a_long_replacement_is_no_error(check, query):
    check(f"strLen({query})", "1002", s="x" * 1000)


def test_timeouts_cannot_start_threads_without_end(check):
    check("f = fn(g) timeout(g(g)); f(f)", "error: cannot nest")


def test_the_guide_to_a_very_deep_value_is_refused(check):
    check(f"dataGuide({DEEP})", "error: nested at most 500 levels")


@pytest.mark.parametrize("query", ["hash(deep)", "distinct([deep]) -> count()", "deep in [deep]"])
def test_a_very_deep_key_does_not_crash_the_process(query):
    script = "import sys, jaqldask; jaqldask.run(sys.argv[1])"
    command = [sys.executable, "-c", script, f"deep = {DEEP}; {query}"]
    assert "too deeply" in subprocess.run(command, capture_output=True, text=True).stderr
