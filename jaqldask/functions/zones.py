"""Time zones, by name or by offset."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from jaqldask.errors import JaqlError
from jaqldask.functions.memo import Memo
from jaqldask.values.text import describe

_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])([01]?[0-9]|2[0-3])(?::?([0-5][0-9]))?", re.IGNORECASE)
# Each stands for one offset, whatever the season. CST is North America's, as in Java.
_ABBREVIATIONS = {
    "Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2,
    "EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12,
    "NZDT": 13, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8,
    "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10,
}  # fmt: skip


def _zone(name: str | None) -> tzinfo:
    if name is None:
        return UTC
    if (hours := _ABBREVIATIONS.get(name.upper())) is not None:
        return timezone(timedelta(hours=hours), name.upper()) if hours else UTC
    if found := _OFFSET.fullmatch(name):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(-offset if found[1] == "-" else offset)
    from zoneinfo import ZoneInfo

    try:
        if re.fullmatch(r"[\w+-]{1,30}(?:/[\w+-]{1,30}){0,2}", name, re.ASCII):
            return ZoneInfo(name)
    except (KeyError, ValueError, OSError, TypeError):
        pass
    raise JaqlError(
        f"{describe(name)} is not a time zone",
        hint="name one like 'Europe/Paris', 'America/New_York', 'UTC' or '+05:30'",
    )


#: By name; None is UTC.
ZONES = Memo(_zone)


def out_of_range() -> JaqlError:
    return JaqlError("a date must lie in the years 1 to 9999")


def in_zone(moment: datetime, zone: str | None) -> datetime:
    """The same moment, as clocks in the zone show it."""
    try:
        return moment.astimezone(ZONES[zone])
    except OverflowError:
        raise out_of_range() from None
