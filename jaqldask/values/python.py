"""Python objects as Jaql values."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from itertools import chain
from os import PathLike, fspath
from typing import Any
from uuid import UUID

from jaqldask.errors import JaqlError
from jaqldask.values.datatext import MAX_NESTING
from jaqldask.values.types import Array, Function, NoneType, Regex, Schema, Span, Value

_ATOMS = frozenset({NoneType, bool, int, float, str, bytes, Regex, Span})


def is_plain(values: Array) -> bool:
    """Whether these are JSON-like Jaql values already. Checks a whole level at a time, in C."""
    for depth in range(MAX_NESTING):
        kinds = set(map(type, values)) - _ATOMS
        if not kinds:
            return True
        if not kinds <= {list, dict}:
            return False
        records = [value for value in values if type(value) is dict] if dict in kinds else []
        arrays = [value for value in values if type(value) is list] if list in kinds else []
        if not set(map(type, set().union(*records))) <= {str}:
            return False
        # A list that holds itself twice would double at every level.
        arrays = list({id(array): array for array in arrays}.values()) if depth > 8 else arrays
        records = (
            list({id(record): record for record in records}.values()) if depth > 8 else records
        )
        values = [*chain.from_iterable(map(dict.values, records)), *chain.from_iterable(arrays)]
    return False


def to_value(value: Any, wrap: Callable[[Callable[..., Any]], Function]) -> Value:
    """The Jaql value for a Python object; `wrap` makes a function of a callable."""

    def convert(value: Any, depth: int) -> Value:
        if type(value) in _ATOMS or isinstance(value, Schema | Function):
            return value
        if depth > MAX_NESTING:
            raise JaqlError(f"a value is nested more than {MAX_NESTING} levels deep")
        if isinstance(value, Mapping):
            return {name_of(name): convert(part, depth + 1) for name, part in value.items()}
        if (simpler := _simplified(value)) is not value:
            return convert(simpler, depth + 1)
        if isinstance(value, Decimal):
            return Decimal(value) if value.is_finite() else float(value)
        if isinstance(value, datetime):
            moment = value.astimezone(UTC) if value.tzinfo else value
            return datetime(*moment.timetuple()[:6], moment.microsecond, UTC)
        if isinstance(value, Iterable):
            return [convert(element, depth + 1) for element in value]
        if callable(value):
            return wrap(value)
        raise JaqlError(f"a Python {type(value).__name__} is not a Jaql value")

    def name_of(name: Any) -> str:
        if not isinstance(name, str):
            raise JaqlError(f"a record's field names must be strings, not {type(name).__name__}")
        return str.__str__(name)

    return value if type(value) in _ATOMS or is_plain([value]) else convert(value, 0)


def _simplified(value: Any) -> Any:
    """A plainer Python object that means the same; else the object itself."""
    # Whoever holds one of these libraries' objects has imported the library.
    numpy, pandas = sys.modules.get("numpy"), sys.modules.get("pandas")
    if pandas and (value is pandas.NaT or value is pandas.NA):
        return None
    if numpy and isinstance(value, numpy.generic | numpy.ndarray):
        # Finer units than microseconds would come back as bare integers.
        unit = {"M": "datetime64[us]", "m": "timedelta64[us]"}.get(value.dtype.kind)
        return (value.astype(unit) if unit else value).tolist()
    if hasattr(value, "as_py"):
        return value.as_py()
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    if isinstance(value, date) and not isinstance(value, datetime):
        return datetime(value.year, value.month, value.day)
    if isinstance(value, timedelta):
        return value / timedelta(milliseconds=1)
    if isinstance(value, time | UUID | PathLike):
        return fspath(value) if isinstance(value, PathLike) else str(value)
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return value._asdict()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)  # A set's own order follows the hash seed.
    return value
