"""A date is a moment in UTC, kept to the millisecond.

A `zone` is a name such as `'Europe/Paris'` or an offset such as `'+05:30'`; the default is UTC.
A `unit` is `'millisecond'`, `'second'`, `'minute'`, `'hour'`, `'day'`, `'week'`, `'month'`,
`'quarter'` or `'year'`, or the plural. A `format` is a pattern of Java's SimpleDateFormat, such as
`'dd/MMM/yyyy:HH:mm:ss Z'`, with English names and ISO weeks.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from operator import attrgetter
from typing import TypeVar

from jaqldask.errors import JaqlError, suggest
from jaqldask.functions.checks import wrong
from jaqldask.functions.date_patterns import PARSERS, PRINTERS
from jaqldask.functions.declare import Effect, builtin
from jaqldask.functions.totals import EXACT
from jaqldask.functions.zones import ZONES, in_zone, out_of_range
from jaqldask.values.dates import format_iso, from_millis, in_utc, parse_iso, to_millis
from jaqldask.values.numbers import divide_longs, whole
from jaqldask.values.text import describe
from jaqldask.values.types import Number, Record, Value

T = TypeVar("T")


class _Units(dict[str, T]):
    """Takes plurals and any letter case, and explains an unknown name."""

    def __missing__(self, name: str) -> T:
        for known, value in self.items():
            if name.lower() in (known.lower(), known.lower() + "s"):
                return value
        hint = suggest(name[:40], self) or f"use one of {', '.join(self)}"
        raise JaqlError(f"{describe(name)} is not a unit of time that fits here", hint=hint)


def _units(table: dict[str, T]) -> _Units[T]:
    return _Units(table | {name + "s": value for name, value in table.items()})


_DAY = 86_400_000
_MILLIS = {"millisecond": 1, "second": 1000, "minute": 60_000, "hour": 3_600_000, "day": _DAY}
#: A length is milliseconds or months, never both.
_LENGTHS = _units(
    {name: (millis, 0) for name, millis in _MILLIS.items()}
    | {"week": (7 * _DAY, 0), "month": (0, 1), "quarter": (0, 3), "year": (0, 12)}
)
_NANOS = _units(
    {"nanosecond": 1, "microsecond": 1000}
    | {name: millis * 10**6 for name, millis in _MILLIS.items()}
)
_STARTS: _Units[Callable[[datetime], datetime]] = _units(
    {
        "millisecond": lambda d: d,
        "second": lambda d: d.replace(microsecond=0),
        "minute": lambda d: datetime(d.year, d.month, d.day, d.hour, d.minute, 0, 0, d.tzinfo),
        "hour": lambda d: datetime(d.year, d.month, d.day, d.hour, 0, 0, 0, d.tzinfo),
        "day": lambda d: datetime(d.year, d.month, d.day, 0, 0, 0, 0, d.tzinfo),
        "week": lambda d: _STARTS["day"](d) - timedelta(days=d.weekday()),
        "month": lambda d: datetime(d.year, d.month, 1, 0, 0, 0, 0, d.tzinfo),
        "quarter": lambda d: datetime(d.year, (d.month - 1) // 3 * 3 + 1, 1, 0, 0, 0, 0, d.tzinfo),
        "year": lambda d: datetime(d.year, 1, 1, 0, 0, 0, 0, d.tzinfo),
    }
)
_PARTS: _Units[Callable[[datetime], int]] = _Units(
    {name: attrgetter(name) for name in ("year", "month", "day", "hour", "minute", "second")},
    millisecond=lambda d: d.microsecond // 1000,
    quarter=lambda d: (d.month + 2) // 3,
    week=lambda d: d.isocalendar().week,
    dayOfWeek=lambda d: d.isoweekday() % 7,
    dayOfYear=lambda d: d.timetuple().tm_yday,
)
_HAS_ZONE = re.compile(
    r"(?:Z|UTC|GMT|[T ][0-9][0-9:.,]* ?[A-Z]*[+-][0-9:]+|^.{10}[+-]\d\d:?\d\d)$", re.IGNORECASE
)
_parse_iso = datetime.fromisoformat


@builtin("date")
def date(
    x: str | Number | datetime, format_: str | None = None, zone: str | None = None
) -> datetime:
    """A date from ISO 8601 text, from text in a format, or from milliseconds since 1970.

    `zone` applies to text that names none.

    jaql> date('2024-03-01T10:00:00+01:00')
    date('2024-03-01T09:00:00.000Z')
    jaql> date('01/Mar/2024:10:00:00 -0500', 'dd/MMM/yyyy:HH:mm:ss Z')
    date('2024-03-01T15:00:00.000Z')
    jaql> date('2024-07-01 12:00', zone = 'Europe/Paris')
    date('2024-07-01T10:00:00.000Z')
    """
    if type(x) is str:
        if format_ is not None:
            return PARSERS[format_](x, zone)
        try:
            moment = _parse_iso(x)
            if moment.tzinfo is UTC and not moment.microsecond % 1000:
                return moment
        except ValueError:
            pass
        if zone is None or _HAS_ZONE.search(x.strip()):
            return parse_iso(x)
        return in_zone(parse_iso(x).replace(tzinfo=ZONES[zone]), None)
    if format_ is not None:
        raise wrong("date", "a string to read in a format", x)
    return x if type(x) is datetime else from_millis(whole(x, "the milliseconds of a date"))


@builtin("tryDate")
def try_date(x: Value, format_: str | None = None, zone: str | None = None) -> datetime | None:
    """Like `date`, but null for a value that is no date. A bad format or zone is still an error.

    jaql> ['2024-03-01', '2024-02-30'] -> transform tryDate($)
    [date('2024-03-01T00:00:00.000Z'), null]
    """
    ZONES[zone]
    if format_ is not None:
        PARSERS[format_]
    try:
        return date(x, format_, zone)
    except JaqlError:
        return None


@builtin("fromEpoch")
def from_epoch(n: Number, unit: str = "second") -> datetime:
    """The date `n` units after 1970 began. The units run from `'nanosecond'` to `'day'`.

    jaql> fromEpoch(1709287200.5)
    date('2024-03-01T10:00:00.500Z')
    """
    if type(n) is int:
        return from_millis(n * _NANOS[unit] // 1_000_000)
    # By its digits: the double nearest to 0.003 is a little less than 3 milliseconds.
    if not (spelt := Decimal(str(n))).is_finite():
        raise out_of_range()
    above, below = EXACT.multiply(spelt, _NANOS[unit]).as_integer_ratio()
    return from_millis(above // (below * 1_000_000))


@builtin("toEpoch", inline=True)
def to_epoch(d: datetime, unit: str = "second") -> int:
    """The whole units since 1970 began, rounded down: the inverse of `fromEpoch`.

    jaql> toEpoch(date('2024-03-01T10:00:00Z'))
    1709287200
    """
    return to_millis(d) * 1_000_000 // _NANOS[unit]


@builtin("dateMillis", inline=True)
def date_millis(d: datetime) -> int:
    """The milliseconds since 1970 began.

    jaql> dateMillis(date('1970-01-01T00:00:01Z'))
    1000
    """
    return to_millis(d)


@builtin("now", effects=Effect.VARIES)
def now() -> datetime:
    """The current date.

    jaql> now() > date('2020-01-01')
    true
    """
    return in_utc(datetime.now(UTC))


@builtin("dateParts")
def date_parts(d: datetime, zone: str | None = None) -> Record:
    """The date's fields. `millis` counts from 1970, Sunday is 0, and `zoneOffset` is milliseconds.

    jaql> dateParts(date('1970-01-02T03:04:05Z'))
    {"millis": 97445000, "year": 1970, "month": 1, "day": 2, "hour": 3, "minute": 4, "second": 5,
     "zoneOffset": 0, "dayOfWeek": 5}
    """
    local = d if zone is None else in_zone(d, zone)
    offset = None if zone is None else local.utcoffset()
    return {
        "millis": to_millis(d),
        "year": local.year,
        "month": local.month,
        "day": local.day,
        "hour": local.hour,
        "minute": local.minute,
        "second": local.second,
        "zoneOffset": int(offset.total_seconds()) * 1000 if offset else 0,
        "dayOfWeek": local.isoweekday() % 7,
    }


@builtin("datePart", inline=True)
def date_part(d: datetime, part: str, zone: str | None = None) -> int:
    """One field of the date: a unit, `'dayOfWeek'` (Sunday is 0) or `'dayOfYear'`.

    jaql> datePart(date('2024-03-01T23:30:00Z'), 'hour', 'Asia/Tokyo')
    8
    """
    return _PARTS[part](d if zone is None else in_zone(d, zone))


@builtin("dateFormat", "formatDate")
def date_format(d: datetime, format_: str | None = None, zone: str | None = None) -> str:
    """The date as text, in a format or else in ISO 8601.

    jaql> dateFormat(date('2024-03-01T15:04:00Z'), 'EEE d MMM yyyy, h:mm a', 'America/New_York')
    "Fri 1 Mar 2024, 10:04 AM"
    """
    local = d if zone is None else in_zone(d, zone)
    if format_ is not None:
        return PRINTERS[format_](local)
    return local.isoformat(timespec="milliseconds") if local.utcoffset() else format_iso(d)


@builtin("dateTrunc")
def date_trunc(d: datetime, unit: str, zone: str | None = None) -> datetime:
    """The start of the date's hour, day or other unit. A week starts on Monday.

    jaql> dateTrunc(date('2024-03-01T10:47:12Z'), 'hour')
    date('2024-03-01T10:00:00.000Z')
    """
    if zone is None:
        return _STARTS[unit](d)
    local = in_zone(d, zone)
    # When clocks go back an hour comes twice, but its day starts once.
    fold = local.fold if 0 < _LENGTHS[unit][0] < _DAY else 0
    return in_zone(_STARTS[unit](local).replace(fold=fold), None)


def _add_months(moment: datetime, months: int) -> datetime:
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    last_day = 31 if month == 11 else (datetime(year, month + 2, 1) - timedelta(days=1)).day
    return moment.replace(year, month + 1, min(moment.day, last_day))


@builtin("dateAdd")
def date_add(d: datetime, n: int, unit: str, zone: str | None = None) -> datetime:
    """The date `n` units later. Days and longer units keep the time that the zone's clocks show.

    jaql> dateAdd(date('2024-01-31'), 1, 'month')
    date('2024-02-29T00:00:00.000Z')
    jaql> dateAdd(date('2024-03-01'), -90, 'minutes')
    date('2024-02-29T22:30:00.000Z')
    """
    millis, months = _LENGTHS[unit]
    clocks = ZONES[zone]
    try:
        local = d.astimezone(clocks) if n and (months or millis >= _DAY) else d
        moved = (
            _add_months(local, n * months) if months else local + timedelta(0, 0, n * millis * 1000)
        )
        return moved.astimezone(UTC)
    except (OverflowError, ValueError):
        raise out_of_range() from None


@builtin("dateDiff")
def date_diff(start: datetime, end: datetime, unit: str) -> int:
    """The whole units from `start` to `end`, negative if `end` is the earlier.

    jaql> dateDiff(date('2024-03-01T10:00:00Z'), date('2024-03-01T12:59:00Z'), 'hours')
    2
    """
    millis, months = _LENGTHS[unit]
    if millis:
        gap = end - start
        return divide_longs(gap.days * _DAY + gap.seconds * 1000 + gap.microseconds // 1000, millis)
    if end < start:
        return -date_diff(end, start, unit)
    begun = (end.year - start.year) * 12 + end.month - start.month
    return (begun - (_add_months(start, begun) > end)) // months
