"""Nulls, bounds and types, where a Python habit would give another answer."""

import pytest

CASES = """
range(3, 1) => []
range(null) => null
range(1, 5, 0) => error: by of range must be at least 1
range(1000000000000) => error: would be too large
slice([1, 2, 3], -1, 0) => [1]
slice([1, 2, 3], 1, -2) => []
index([1, 2], -1) => null
removeElement([1, 2], -1) => [1, 2]
distinct([1, true, 1.0, [1], [true]]) -> count() => 4
deempty([0, false, '', [], {}]) => [0, false, ""]
nullIf(true, 1) => true
keyLookup([[1, 0], [true, 0]], [[1.0, 'a']]) => [[1, 0, "a"], [true, 0, null]]
keyMerge([[2, 0], [1, 0]], []) => error: needs sorted keys
renameFields({a: 1, b: 2}, {a: 'b'}) => error: two fields named
sum([true]) => error: sum needs numbers
max([1, 'a']) => error: max cannot compare
[min([1, 1.0]), max([1.0, 1]), greatest(1, 1.0), least(2, 1.5)] => [1, 1.0, 1, 1.5]
[greatest(1, 0.0 / 0.0), least(0.0 / 0.0, 1)] => [NaN, 1]
argmax([true, 1], fn(x) x) => 1
avg([1m, 2]) => 1.5m
[mod(-7.5, 2), mod(-7m, 2), mod(1.0, 0)] => [-1.5, -1m, NaN]
mod(1, 0) => error: division by zero
pow(2, -1) => error: negative long
pow(10, 1000000000) => error: more than
[exp(1000), sqrt(-1), pow(-8.0, 0.5)] => [Infinity, NaN, NaN]
[round(-2.5), round(0.5), round(1.005, 2), round(2.5m, 0)] => [-3, 1, 1.01, 3m]
['1_000', '٣', '1.0', ''] -> transform tryLong($) => [null, null, null, null]
['1_0', 'inf', 'nan', '-Infinity'] -> transform tryDouble($) => [null, null, null, -Infinity]
double(true) => error: cannot convert
[lpad('abc', 2), rpad('a', -1), double('.5'), double('5.')] => ["abc", "a", 0.5, 5.0]
lpad('a', 3, 'xy') => error: one character
substring('abc', 3) => ""
substring('abc', -1) => error: cannot start
substring('abc', 2, 1) => error: cannot end
[strPos('aba', 'a', -1), strPos(null, 'a'), strLen('😀')] => [0, -1, 1]
strcat(null, true, 1.0e10, 2m, ['a']) => "true1.0E102m[\\"a\\"]"
hex('a b ') => error: pairs of hex digits
base64('_-8') => hex('FFEF')
base64('a!b=') => error: base64 text
[urlHost('http://['), urlParam('/?a=1&a=2', 'a'), urlParam('/?a', 'a')] => [null, "1", ""]
[longHash(0.5) == longHash(0.5m), longHash([1, 2]) == longHash([2, 1])] => [true, false]
range(3) -> transform randomLong(7) -> distinct() -> count() => 3
(range(3) -> transform randomLong(7)) == (range(3) -> transform randomLong(7)) => true
timeout(1 / 0) => error: division by zero
date('2024-07-01-05:00', zone = 'Asia/Tokyo') == date('2024-07-01T05:00Z') => true
json("hex('00 FF')") => error: not pairs of hexadecimal digits
shift([1, 2], 2, 2) => [[null, null, 1, 2, null], [null, 1, 2, null, null]]
powerset([1, 2, 3]) => [[], [1], [2], [1, 2], [3], [1, 3], [2, 3], [1, 2, 3]]
aggregateFinal(avg, ['x']) => error: not partial states
"""


@pytest.mark.parametrize("case", CASES.strip().splitlines())
def test_edge(check, case):
    check(*case.split(" => "))
