"""Dates: moments in UTC, kept to the millisecond."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta

from jaqldask.errors import JaqlError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_NAMED_UTC = re.compile(r"(?<=\d) ?(?:UTC|GMT|Z)(?=[+-]\d|$)", re.IGNORECASE)
# Python takes any character after the day for the T, and so would read this offset as a time.
_DAY_WITH_OFFSET = re.compile(r"(\d{4}-\d\d-\d\d)([+-]\d\d:?\d\d)")


def in_utc(moment: datetime) -> datetime:
    """Any datetime as a Jaql date. One without a zone is taken to be in UTC."""
    moment = moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)
    excess = moment.microsecond % 1000
    return moment.replace(microsecond=moment.microsecond - excess) if excess else moment


def parse_iso(text: str) -> datetime:
    spelt = _NAMED_UTC.sub("", text.strip())
    if len(spelt) in (15, 16) and (day := _DAY_WITH_OFFSET.fullmatch(spelt)):
        spelt = f"{day[1]}T00{day[2]}"
    try:
        return in_utc(datetime.fromisoformat(spelt))
    except (ValueError, OverflowError):
        raise JaqlError(
            f"{text[:60]!r} is not an ISO 8601 date",
            hint="write it like 2010-01-02 or 2010-01-02T03:04:05Z, or use date(text, format)",
        ) from None


def from_millis(millis: int) -> datetime:
    try:
        return _EPOCH + millis * _MILLISECOND
    except OverflowError:
        raise JaqlError(
            "a date must lie in the years 1 to 9999",
            hint="a number stands for milliseconds since 1970",
        ) from None


def to_millis(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def format_iso(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").removesuffix("+00:00") + "Z"
