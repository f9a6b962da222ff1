import pytest

import jaqldask
from jaqldask.functions import backtracking
from jaqldask.functions.java_regex import PATTERNS
from jaqldask.values.types import Regex


@pytest.mark.parametrize(
    ("pattern", "text", "matches"),
    [
        (r"\d+", "12٣4", ["12", "4"]),
        (r"\w+", "café", ["caf"]),
        (r"(?U)\w+", "café", ["café"]),
        (r"\bcaf.?\b", "café cafés", ["café"]),
        (r"\p{L}+\d", "café1 é٣", ["café1"]),
        (r"\p{Punct}+", "a-_!é", ["-_!"]),
        (r"[a-z&&[^aeiou]]+", "strong", ["str", "ng"]),
        (r"[a-c[x-z]]+", "abxm", ["abx"]),
        (r"[\w-.]+", "a-b.c d", ["a-b.c", "d"]),
        (r"[]a]+", "a]b", ["a]"]),
        (r"[a|&~]+", "a||&~b", ["a||&~"]),
        (r"\Q1.5*\E+", "1.5** 125", ["1.5**"]),
        (r"a(?i)b|c", "aB AB C", ["aB", "C"]),
        (r"(?i:a)b", "Ab AB", ["Ab"]),
        (r"(?i)é", "É", []),
        (r"(?iu)é", "É", ["É"]),
        (r"(?<twice>.)\k<twice>", "abba", ["bb"]),
        (r"(?<=a|bc)x", "ax cx bcx", ["x", "x"]),
        (r"a++a", "aaa", []),
        (r".+", "a\rb\u2028c", ["a", "b", "c"]),
        (r"(?s).+", "a\nb", ["a\nb"]),
        (r"\w$", "a\nb\r\n", ["b"]),
        (r"\w\z", "a\n", []),
        (r"(?m)^\w$", "a\r\nb\rc", ["a", "b", "c"]),
        ("(?x) a \\  b # comment\n c", "a bc", ["a bc"]),
        (r"\x{1F600}\uD83D\uDE00\0101\cJ", "😀😀A\n", ["😀😀A\n"]),
        (r"\h\R", "a\xa0\r\n", ["\xa0\r\n"]),
    ],
)
@pytest.mark.parametrize("prefix", ["", "(?:~+~+)*"], ids=["plain", "timed"])
def test_patterns_have_their_meaning_in_java(prefix, pattern, text, matches):
    pattern = prefix + pattern
    assert jaqldask.run("regex_match(regex(p, 'g'), s)", p=pattern, s=text) == matches


@pytest.mark.parametrize(
    "pattern", ["(", "a)", "[a", "a\\", "*a", r"\y", r"\p{Nothing}", "(?P<a>)"]
)
def test_a_bad_pattern_is_refused_where_it_is_written(check, pattern):
    check("regex(p)", "error: is not a regular expression", p=pattern)


@pytest.mark.parametrize(
    ("replacement", "expected"),
    [
        ("$2$1", '"ba"'),
        ("$10", '"a0"'),
        ("${second}$0", '"bab"'),
        ("$3!", '"!"'),
        (r"\$1\\\n", r'"$1\\n"'),
        (None, '""'),
        ("$4", "error: names no group"),
        ("5$", "error: names no group"),
    ],
)
def test_replacements(check, replacement, expected):
    check("strReplace('ab', regex('(a)(?<second>b)(c)?'), r)", expected, r=replacement)


@pytest.mark.parametrize(
    ("text", "pattern", "pieces"),
    [
        ("", ",", [""]),
        (",,", ",", []),
        (",a,,b,", ",", ["", "a", "", "b"]),
        ("a1b22c", r"(\d)+", ["a", "b", "c"]),
        ("abc", "", ["a", "b", "c"]),
        ("a|b", r"\|", ["a", "b"]),
        ("a.b", ".", []),
        (" a  b", r"\s+", ["", "a", "b"]),
    ],
)
def test_splitting(text, pattern, pieces):
    assert jaqldask.run("strSplit(s, p)", s=text, p=pattern) == pieces


@pytest.mark.parametrize(
    "call",
    [
        "regex_test(regex(p), s)",
        "regex_match(regex(p, 'g'), s)",
        "regex_spans(regex(p, 'g'), s)",
        "strReplace(s, regex(p), '')",
        "strSplit(s, p)",
    ],
)
@pytest.mark.parametrize("pattern", ["(a|aa)+$", r"(?:\p{L}|aa)+$"])
def test_a_runaway_match_is_stopped(check, monkeypatch, call, pattern):
    monkeypatch.setattr(backtracking, "_SECONDS", 0.01)
    check(call, "error: takes too long", p=pattern, s="a" * 100 + "!")


@pytest.mark.parametrize(
    ("pattern", "is_timed"),
    [
        (r"(\w+\s?)*$", True),
        (r"((a+)b?){9}", True),
        (r".*a.*b.*c.*d", True),
        (r"(a|b|ab)*c", True),
        (r"(.*,)+x", True),
        (r"((a*){3}){3}b", True),
        (r"(\d*)*x", True),
        (r"(/\w+)+", False),
        (r'"(?:[^"\\]|\\.)*"', False),
        (r"[a-z]+(\.[a-z]+)*@", False),
        (r'^(\S+) (\S+) (\S+) \[([^\]]+)\] "([^"]*)" (\d+) (\d+|-)$', False),
        (r"(\d+\.){3}\d+", False),
        (r"(\d{2}:)+", False),
        (r"(GET|PUT) (\S+) (.*?) (.*)", False),
        (r"([+*|])+", False),
    ],
)
def test_only_a_pattern_that_could_run_away_pays_for_a_clock(pattern, is_timed):
    assert isinstance(PATTERNS[Regex(pattern)], backtracking.Timed) is is_timed


def test_repeats_multiply_only_inside_each_other(check):
    check("regex_test(regex(p), 'a')", "false", p=r"\p{L}{200}-\p{L}{200}-\p{L}{200}")
    check("regex(p)", "error: repeats too often", p="((a{200}){200}){200}")
    check("regex(p)", "error: repeats too often", p="(?:){2000000000}")
