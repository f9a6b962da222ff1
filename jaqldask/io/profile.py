"""A summary of every value in an output, from which a writer chooses its columns' types."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from itertools import chain
from math import isfinite
from operator import itemgetter

import msgspec

from jaqldask.errors import JaqlError
from jaqldask.values.text import describe
from jaqldask.values.types import Array, NoneType, Record, type_of

#: Records with more names than this among them are maps: their fields are not followed.
MAX_FIELDS = 10_000
#: Parquet readers refuse deeper types.
MAX_DEPTH = 30

_JSON = frozenset({NoneType, bool, int, float, str, list, dict})
_ATOMS = (_JSON - {list, dict}) | {Decimal, bytes, datetime}


class Profile(msgspec.Struct):
    """What the values at one place have in common. Merging in order gives that of them all."""

    count: int = 0
    kinds: set[type] = set()
    #: Bounds on the longs.
    lowest: int = 0
    highest: int = 0
    #: The most digits before a decfloat's point, and each number of digits after it.
    digits: int = 0
    scales: set[int] = set()
    #: A lone surrogate, which UTF-8 cannot hold.
    surrogates: bool = False
    #: NaN or an infinity.
    non_finite: bool = False
    #: A negative zero among the decfloats.
    minus_zero: bool = False

    records: int = 0
    #: In the order in which the names first appear.
    fields: dict[str, Profile] = {}
    #: Some records differ in their names or in the order of them.
    uneven: bool = False
    elements: Profile | None = None
    #: The parts are too many or too deep, and were not looked at.
    opaque: bool = False

    @classmethod
    def merged(cls, profiles: Iterable[Profile]) -> Profile:
        total = cls()
        for profile in profiles:
            total.merge(profile)
        return total

    @classmethod
    def of(cls, values: Array, depth: int = 0) -> Profile:
        classes = set(map(type, values))
        profile = cls(len(values))
        for kind in classes:
            alike = values if len(classes) == 1 else [v for v in values if type(v) is kind]
            profile.kinds.add(type_of(alike[0]))
            profile._look_at(kind, alike, depth)
        return profile

    def _look_at(self, kind: type, values: Array, depth: int) -> None:
        if kind is int:
            self.lowest, self.highest = min(0, min(values)), max(0, max(values))
        elif kind is float:
            self.non_finite = not all(map(isfinite, values))
        elif kind is str:
            self.surrogates |= has_surrogates("".join(values))
        elif kind is Decimal:
            self.digits = max(0, max(map(Decimal.adjusted, values)) + 1)
            self.scales = {-value.as_tuple().exponent for value in values}
            self.minus_zero = any(value.is_signed() for value in values if not value)
        elif kind in (list, dict) and depth >= MAX_DEPTH:
            self.opaque = True
        elif kind is list:
            self.elements = Profile.of(list(chain.from_iterable(values)), depth + 1)
        elif kind is dict:
            self._look_at_records(values, depth)

    def _look_at_records(self, records: list[Record], depth: int) -> None:
        layouts = dict.fromkeys(map(tuple, records))
        names = dict.fromkeys(chain.from_iterable(layouts))
        self.records, self.uneven = len(records), len(layouts) > 1
        if len(names) > MAX_FIELDS:
            self.opaque = True
            return
        self.surrogates |= has_surrogates("".join(names))
        if not self.uneven:
            columns = {name: list(map(itemgetter(name), records)) for name in names}
        else:
            columns = {name: [] for name in names}
            for name, value in chain.from_iterable(map(dict.items, records)):
                columns[name].append(value)
        self.fields = {name: Profile.of(column, depth + 1) for name, column in columns.items()}

    def merge(self, other: Profile) -> None:
        """Add the values that come after these."""
        differ = bool(self.records and other.records) and list(self.fields) != list(other.fields)
        self.uneven |= other.uneven or differ
        self.count += other.count
        self.records += other.records
        self.kinds |= other.kinds
        self.lowest, self.highest = min(self.lowest, other.lowest), max(self.highest, other.highest)
        self.digits = max(self.digits, other.digits)
        self.scales |= other.scales
        self.surrogates |= other.surrogates
        self.non_finite |= other.non_finite
        self.minus_zero |= other.minus_zero
        self.opaque |= other.opaque or len(self.fields.keys() | other.fields.keys()) > MAX_FIELDS
        if self.opaque:
            self.fields, self.elements = {}, None
            return
        for name, field in other.fields.items():
            self.fields.setdefault(name, Profile()).merge(field)
        if other.elements:
            self.elements = self.elements or Profile()
            self.elements.merge(other.elements)

    @property
    def value_kinds(self) -> set[type]:
        return self.kinds - {NoneType}

    @property
    def is_json(self) -> bool:
        """Whether strict JSON holds every value exactly."""
        if self.opaque or self.surrogates or self.non_finite or not self.kinds <= _JSON:
            return False
        parts = [*self.fields.values(), *filter(None, [self.elements])]
        return self.fits_64_bits and all(part.is_json for part in parts)

    @property
    def fits_64_bits(self) -> bool:
        return self.lowest >= -(2**63) and self.highest < 2**63

    @property
    def is_regular(self) -> bool:
        """Whether one Arrow type gives back every value with its own type, names and order."""
        kinds = self.value_kinds
        if len(kinds) > 1 or self.opaque or self.surrogates or not self.fits_64_bits:
            return False
        if dict in kinds:
            fields = self.fields.values()
            return bool(fields) and not self.uneven and all(field.is_regular for field in fields)
        if self.elements:
            return self.elements.is_regular
        if Decimal in kinds:
            scale, *others = self.scales
            return not others and not self.minus_zero and 0 <= scale <= 38 - self.digits
        return kinds <= _ATOMS


def has_surrogates(text: str) -> bool:
    if text.isascii():
        return False
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def require_records(rows: Array, what: str) -> list[Record]:
    if not set(map(type, rows)) <= {dict}:
        odd = next(row for row in rows if type(row) is not dict)
        raise JaqlError(
            f"each row of {what} must be a record, not {describe(odd)}",
            hint="-> transform {value: $} makes records of other values",
        )
    return rows
