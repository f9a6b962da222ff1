"""The patterns of Java's SimpleDateFormat, compiled to parsers and printers. Names are English."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from operator import attrgetter
from typing import Any, NamedTuple

from jaqldask.errors import JaqlError
from jaqldask.functions.memo import Memo
from jaqldask.functions.zones import ZONES
from jaqldask.values.text import describe

_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTH_NUMBERS = {name[:3].lower(): number for number, name in enumerate(_MONTHS, 1)}
_TOKEN = re.compile(r"''|'(?P<quoted>(?:[^']|'')++)'|(?P<letter>[A-Za-z])(?P=letter)*|[^']", re.S)
_ZONE_TEXT = r"(?:UTC|GMT)?[+-][0-9]{1,2}(?::?[0-9]{2})?|[A-Za-z]+(?:/[A-Za-z_-]+)*"
_EXAMPLE = "a pattern looks like 'yyyy-MM-dd HH:mm:ss.SSS Z'; other letters go in single quotes"

_NUMBERS: dict[str, Callable[[datetime], int]] = {
    "y": attrgetter("year"),
    "M": attrgetter("month"),
    "d": attrgetter("day"),
    "H": attrgetter("hour"),
    "m": attrgetter("minute"),
    "s": attrgetter("second"),
    "S": lambda moment: moment.microsecond // 1000,
    "h": lambda moment: moment.hour % 12 or 12,
    "K": lambda moment: moment.hour % 12,
    "k": lambda moment: moment.hour or 24,
    "D": lambda moment: moment.timetuple().tm_yday,
    "F": lambda moment: (moment.day + 6) // 7,
    "W": lambda moment: (moment.day + moment.replace(day=1).weekday() + 6) // 7,
    "u": datetime.isoweekday,
    "w": lambda moment: moment.isocalendar().week,
    "Y": lambda moment: moment.isocalendar().year,
}


class _Field(NamedTuple):
    letter: str
    width: int

    @property
    def numeric(self) -> bool:
        return self.letter in _NUMBERS and not (self.letter == "M" and self.width > 2)


def _parts(pattern: str) -> list[str | _Field]:
    def refusal(cause: str, hint: str = _EXAMPLE) -> JaqlError:
        return JaqlError(f"{describe(pattern)} is not a date pattern: {cause}", hint=hint)

    parts: list[str | _Field] = []
    at = 0
    while at < len(pattern):
        if not (token := _TOKEN.match(pattern, at)):
            raise refusal("a quote is not closed")
        at = token.end()
        if not (letter := token["letter"]):
            parts.append((token["quoted"] or token[0]).replace("''", "'"))
        elif parts[-1:] == ["%"]:
            raise refusal("it has % codes")
        elif letter not in _NUMBERS and letter not in "LEaGzZX":
            raise refusal(f"the letter {letter} has no meaning")
        else:
            parts.append(_Field(letter.replace("L", "M"), len(token[0])))
    letters = {part.letter for part in parts if isinstance(part, _Field)}
    if "Y" in letters and "w" not in letters:
        raise refusal("Y is the year of a numbered week", "the year is yyyy, and the day dd")
    if {"D", "M"} <= letters and "d" not in letters:
        raise refusal("D is the day of the year", "the day of the month is dd")
    return parts


def _offset(moment: datetime, field: _Field) -> str:
    total = int((moment.utcoffset() or timedelta()).total_seconds() / 60)
    hours, minutes = divmod(abs(total), 60)
    start = f"{'-' if total < 0 else '+'}{hours:02}"
    if field.letter == "Z":
        return f"{start}{minutes:02}"
    if not total:
        return "Z"
    return start if field.width == 1 else f"{start}{':' * (field.width > 2)}{minutes:02}"


def _writer(field: _Field) -> Callable[[datetime], Any]:
    letter, width = field
    if letter in "yY" and width == 2:
        return lambda moment: _NUMBERS[letter](moment) % 100
    if letter == "S" and width > 3:
        return lambda moment: moment.microsecond * 10**width // 10**6
    if field.numeric:
        return _NUMBERS[letter]
    length = None if width > 3 else 3
    others: dict[str, Callable[[datetime], Any]] = {
        "M": lambda moment: _MONTHS[moment.month - 1][:length],
        "E": lambda moment: _DAYS[moment.weekday()][:length],
        "a": lambda moment: "AM" if moment.hour < 12 else "PM",
        "G": lambda moment: "AD",
        "z": datetime.tzname,
    }
    return others.get(letter, lambda moment: _offset(moment, field))


def _printer(pattern: str) -> Callable[[datetime], str]:
    template, writers = "", []
    for part in _parts(pattern):
        if isinstance(part, str):
            template += part.replace("%", "%%")
        else:
            template += f"%0{part.width}d" if part.numeric else "%s"
            writers.append(_writer(part))
    return lambda moment: template % tuple([write(moment) for write in writers])


def _year(digits: str) -> int:
    """Two digits mean 1969 to 2068, so that the answer does not depend on today's date."""
    return int(digits) if len(digits) != 2 else (int(digits) + 31) % 100 + 1969


def _microseconds(digits: str) -> int:
    return int(digits[:3]) * 1000


def _clock_hour(greatest: int) -> Callable[[str], int]:
    return lambda digits: 0 if int(digits) == greatest else int(digits)


def _names(names: tuple[str, ...]) -> str:
    return "|".join(f"{name[:3]}(?:{name[3:]})?" for name in names)


# Where each value goes: first the arguments of datetime, in order.
_YEAR, _MONTH, _DAY, _HOUR, _MINUTE, _SECOND, _MICRO, _ZONE, _AFTERNOON, _DAY_OF_YEAR = range(10)
_READERS: dict[str, tuple[int, Callable[[str], Any]]] = {
    "y": (_YEAR, int),
    "M": (_MONTH, int),
    "d": (_DAY, int),
    "H": (_HOUR, int),
    "K": (_HOUR, int),
    "h": (_HOUR, _clock_hour(12)),
    "k": (_HOUR, _clock_hour(24)),
    "m": (_MINUTE, int),
    "s": (_SECOND, int),
    "S": (_MICRO, _microseconds),
    "a": (_AFTERNOON, lambda text: text.upper() == "PM"),
    "D": (_DAY_OF_YEAR, int),
    **dict.fromkeys("zZX", (_ZONE, ZONES.__getitem__)),
}
_WORDS = {"M": _names(_MONTHS), "E": _names(_DAYS), "a": "[AP]M", "G": "AD"}


def _expression(field: _Field, following: str | _Field) -> str:
    if not field.numeric:
        return _WORDS.get(field.letter, _ZONE_TEXT)
    if isinstance(following, _Field) and following.numeric:
        return f"[0-9]{{{field.width}}}"
    return "[0-9]{1,9}+"


def _parser(pattern: str) -> Callable[[str, str | None], datetime]:
    parts = _parts(pattern)
    expression, readers = "", []
    for part, following in zip(parts, [*parts[1:], ""], strict=False):
        if isinstance(part, str):
            # Logs pad a day with a blank: "Mar  1".
            expression += " *+" if expression.endswith(" ++") and part == " " else _literal(part)
        elif part.letter in "YwWF":
            raise JaqlError(f"a date cannot be read by its week, as in {describe(pattern)}")
        elif part.letter not in _READERS:
            expression += f"(?:{_expression(part, following)})"
        else:
            expression += f"({_expression(part, following)})"
            place, read = _READERS[part.letter]
            if part.letter == "y" and part.width <= 2:
                read = _year
            elif part.letter == "M" and not part.numeric:
                read = _month
            readers.append((place, read))
    match = re.compile(rf"\s*{expression}\s*", re.IGNORECASE | re.ASCII).fullmatch
    half_days = not any(isinstance(part, _Field) and part.letter in "Hk" for part in parts)

    def parse(text: str, zone: str | None) -> datetime:
        cause = ""
        if found := match(text):
            values: list[Any] = [1970, 1, 1, 0, 0, 0, 0, ZONES[zone], False, None]
            try:
                for (place, read), spelt in zip(readers, found.groups(), strict=False):
                    values[place] = read(spelt)
                if values[_AFTERNOON] and half_days:
                    values[_HOUR] += 12
                moment = datetime(*values[:_AFTERNOON])
                if values[_DAY_OF_YEAR] is not None:
                    moment = _on_day_of_year(moment, values[_DAY_OF_YEAR])
                return moment.astimezone(UTC)
            except (ValueError, OverflowError) as error:
                cause = f": {error}"
        raise JaqlError(
            f"{describe(text)} is not a date in the pattern {pattern[:80]!r}{cause}",
            hint="tryDate gives null for such text",
        )

    return parse


def _literal(text: str) -> str:
    return " ++" if text == " " else re.escape(text)


def _month(name: str) -> int:
    return _MONTH_NUMBERS[name[:3].lower()]


def _on_day_of_year(moment: datetime, day: int) -> datetime:
    moved = moment.replace(month=1, day=1) + timedelta(days=day - 1)
    if moved.year != moment.year:
        raise ValueError("the year has no such day")
    return moved


PRINTERS = Memo(_printer)
PARSERS = Memo(_parser)
