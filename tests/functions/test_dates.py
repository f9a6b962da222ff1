from datetime import UTC, datetime, timedelta
from random import Random

import pytest

import jaqldask


def at(text):
    return f"date('{text}Z')"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("'2024-03-01'", "2024-03-01T00:00:00.000"),
        ("'2024-03-01T10:00:00.123987654Z'", "2024-03-01T10:00:00.123"),
        ("'2024-03-01 10:00:00,5'", "2024-03-01T10:00:00.500"),
        ("'2024-03-01 10:00:00 +0100'", "2024-03-01T09:00:00.000"),
        ("' 2024-03-01 10:00:00 UTC ', zone = 'Asia/Tokyo'", "2024-03-01T10:00:00.000"),
        ("'2024-03-01', zone = 'Asia/Tokyo'", "2024-02-29T15:00:00.000"),
        ("-1", "1969-12-31T23:59:59.999"),
        ("'20240301T1005', \"yyyyMMdd'T'HHmm\"", "2024-03-01T10:05:00.000"),
        ("'Mar  1 07:08:09', 'MMM d HH:mm:ss'", "1970-03-01T07:08:09.000"),
        ("'1/2/68 12:30 am', 'M/d/yy h:mm a'", "2068-01-02T00:30:00.000"),
        ("'1/2/69 12:30 PM', 'M/d/yy h:mm a'", "1969-01-02T12:30:00.000"),
        ("'Fri, 1 March 2024 10 PST', 'EEE, d MMM yyyy HH z'", "2024-03-01T18:00:00.000"),
        ("'2024 366', 'yyyy D'", "2024-12-31T00:00:00.000"),
        ("'05.123456', 'ss.SSSSSS'", "1970-01-01T00:00:05.123"),
        ("'2024-07-01', 'yyyy-MM-dd', 'Europe/Paris'", "2024-06-30T22:00:00.000"),
    ],
)
def test_reading(check, arguments, expected):
    check(f"date({arguments})", at(expected))


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("date('2023-02-29')", "is not an ISO 8601 date"),
        ("date('30/02/2024', 'dd/MM/yyyy')", "is not a date in the pattern"),
        ("date('2024-03-01 x', 'yyyy-MM-dd')", "is not a date in the pattern"),
        ("date('2023 366', 'yyyy D')", "the year has no such day"),
        ("date(1709287200000000000)", "the years 1 to 9999"),
        ("tryDate('2024', '%Y')", "it has % codes"),
        ("tryDate('2024-03-01', zone = 'Mars/Olympus')", "is not a time zone"),
        ("dateFormat(now(), 'YYYY-MM-dd')", "Y is the year of a numbered week"),
        ("dateTrunc(now(), 'fortnight')", "is not a unit of time"),
        ("dateAdd(date('9999-12-31'), 1, 'day')", "the years 1 to 9999"),
    ],
)
def test_refusals(check, query, message):
    check(query, f"error: {message}")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        # Paris moved its clocks at 01:00 UTC on 31 March and on 27 October 2024.
        ("dateAdd(d'2024-03-30T11:00Z', 1, 'day', 'Europe/Paris')", "2024-03-31T10:00:00.000"),
        ("dateAdd(d'2024-03-30T11:00Z', 24, 'hours', 'Europe/Paris')", "2024-03-31T11:00:00.000"),
        ("dateTrunc(d'2024-10-27T00:30Z', 'hour', 'Europe/Paris')", "2024-10-27T00:00:00.000"),
        ("dateTrunc(d'2024-10-27T01:30Z', 'hour', 'Europe/Paris')", "2024-10-27T01:00:00.000"),
        ("dateTrunc(d'2024-10-27T01:30Z', 'day', 'Europe/Paris')", "2024-10-26T22:00:00.000"),
        ("dateTrunc(d'2024-03-01T10:10Z', 'hour', '+05:30')", "2024-03-01T09:30:00.000"),
        ("dateTrunc(d'2024-03-03T23:00Z', 'week')", "2024-02-26T00:00:00.000"),
        ("dateTrunc(d'2024-06-30', 'quarter')", "2024-04-01T00:00:00.000"),
        ("dateAdd(d'2024-02-29', -1, 'year')", "2023-02-28T00:00:00.000"),
        ("fromEpoch(0.003)", "1970-01-01T00:00:00.003"),
        ("fromEpoch(-1, 'nanoseconds')", "1969-12-31T23:59:59.999"),
    ],
)
def test_arithmetic(check, query, expected):
    check(query, at(expected))


def test_differences_count_whole_units_toward_zero(check):
    check("['months', 'days'] -> transform dateDiff(d'2024-01-31', d'2024-02-29', $)", "[1, 29]")
    check("['months', 'weeks'] -> transform dateDiff(d'2024-03-15', d'2024-01-16', $)", "[-1, -8]")


def test_printing_agrees_with_strftime_and_reads_back():
    random, start = Random(1), datetime(1975, 1, 1, tzinfo=UTC)
    dates = [start + timedelta(milliseconds=random.randrange(2 * 10**12)) for _ in range(200)]
    printed = jaqldask.run(
        "dates -> transform dateFormat($, 'EEEE dd MMM yy hh:mm:ss a DDD YYYY-ww Z')", dates=dates
    )
    assert printed == [f"{date:%A %d %b %y %I:%M:%S %p %j %G-%V %z}" for date in dates]
    assert dates == jaqldask.run(
        "dates -> transform date(dateFormat($, pattern, 'America/St_Johns'), pattern)",
        dates=dates,
        pattern="yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
    )
