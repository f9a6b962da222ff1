"""A built-in that reads its array once gives the same answer over a file in many splits."""

import pytest

import jaqldask

CALLS = {
    "batch": "batch(7)",
    "denull": "transform (if ($ > 9) $) -> denull()",
    "distinct": "transform mod($, 4) -> distinct() -> sort by [$]",
    "enumerate": "enumerate(1)",
    "exec": "transform toString($) -> exec('sort')",
    "expSmooth": "expSmooth(0.25)",
    "fence": "fence(fn(x) x * 2)",
    "groupCombine": "transform [mod($, 2), $] -> groupCombine(add, add, add) -> sort by [$]",
    "keyLookup": "transform [$, 0] -> keyLookup([[25, 'a']])",
    "keyMerge": "transform [$, 0] -> keyMerge([[3, 'a'], [25, 'b']])",
    "lag1": "lag1()",
    "nextElement": "nextElement()",
    "pairwise": "pairwise(['a', 'b'])",
    "prevAndNextElement": "prevAndNextElement()",
    "prevElement": "prevElement()",
    "probeLongList": "transform [$, 0] -> probeLongList([25, 3])",
    "record": "transform {(toString($)): $} -> record()",
    "runningCombine": "runningCombine(0, fn(s, x) s + x, fn(s, x) s)",
    "shift": "shift(2, 1)",
    "skipUntil": "skipUntil(fn(x) x == 17)",
    "slidingWindow": "slidingWindow(fn(f, c) c - f < 9, fn(c, l) l <= c)",
    "slidingWindowBySize": "slidingWindowBySize(9)",
    "strJoin": "strJoin('-')",
    "streamSwitch": "transform [$ / 15, $] -> streamSwitch(fn(a) [sum(a)], fn(a) [a])",
    "tumblingWindow": "tumblingWindow(fn(size) size == 11)",
    "tumblingWindowBySize": "tumblingWindowBySize(11)",
    "until": "until(fn(x) x == 17)",
}


@pytest.mark.parametrize("name", CALLS)
def test_a_file_gives_what_an_array_does(name, tmp_path):
    path = tmp_path / "numbers.jsonl"
    path.write_text("".join(f"{number}\n" for number in range(30)))
    session = jaqldask.Session(scheduler="sync", split_size=20)
    session.run("add = fn(k, values) [sum(values)]")
    streamed = session.run(f"read(jsonl(path)) -> {CALLS[name]}", path=str(path))
    assert streamed
    assert streamed == session.run(f"range(30) -> {CALLS[name]}")
