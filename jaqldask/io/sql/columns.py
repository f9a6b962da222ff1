"""What a table's columns hold, and how their cells become Jaql values."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from enum import Enum, auto
from math import isfinite

import sqlalchemy as sa
from sqlalchemy.exc import SAWarning
from sqlalchemy.types import TypeEngine

from jaqldask.errors import JaqlError
from jaqldask.io.sql.database import Database
from jaqldask.values.json_lines import decode_line
from jaqldask.values.python import is_plain, to_value
from jaqldask.values.types import Value


class Holds(Enum):
    BOOLEANS = auto()
    INTEGERS = auto()
    DOUBLES = auto()
    DECIMALS = auto()
    STRINGS = auto()
    DATES = auto()
    ZONED_DATES = auto()
    DAYS = auto()
    JSON = auto()
    ARRAYS = auto()
    OTHER = auto()


# The first class that fits decides: an enum is a string, and a float a numeric, to SQLAlchemy.
_BY_TYPE: list[tuple[type | tuple[type, ...], Holds]] = [
    (sa.Boolean, Holds.BOOLEANS),
    (sa.Integer, Holds.INTEGERS),
    (sa.Double, Holds.DOUBLES),
    ((sa.Float, sa.Enum, sa.CHAR), Holds.OTHER),
    (sa.Numeric, Holds.DECIMALS),
    (sa.String, Holds.STRINGS),
    (sa.DateTime, Holds.DATES),
    (sa.Date, Holds.DAYS),
    (sa.JSON, Holds.JSON),
    (sa.ARRAY, Holds.ARRAYS),
]


def holds(kind: TypeEngine[Value], database: Database) -> Holds:
    if isinstance(kind, sa.DateTime) and kind.timezone:
        return Holds.ZONED_DATES
    if database.is_sqlite and isinstance(kind, sa.Float):
        return Holds.DOUBLES
    # SQLAlchemy calls any type name that SQLite does not know NUMERIC.
    if database.is_sqlite and isinstance(kind, sa.NUMERIC) and kind.precision is None:
        return Holds.OTHER
    return next((held for known, held in _BY_TYPE if isinstance(kind, known)), Holds.OTHER)


def table_columns(
    inspector: sa.Inspector, database: Database, table: str, namespace: str | None
) -> dict[str, Holds]:
    with warnings.catch_warnings():
        # A type that SQLAlchemy does not know is still read, as the driver gives it.
        warnings.simplefilter("ignore", SAWarning)
        described = inspector.get_columns(table, namespace)
    return {str(column["name"]): holds(column["type"], database) for column in described}


def _boolean(cell: Value) -> Value:
    return bool(cell) if type(cell) is int and cell in (0, 1) else cell


def _decimal(cell: Value) -> Value:
    is_number = type(cell) is int or (type(cell) is float and isfinite(cell))
    return Decimal(repr(cell)) if is_number else cell


def _date(cell: Value) -> Value:
    with suppress(ValueError, TypeError):
        return datetime.fromisoformat(cell)
    return cell


def _json(cell: Value) -> Value:
    if type(cell) is str:
        with suppress(ValueError):
            return decode_line(cell.encode())
    return cell


# SQLite lets any column hold any value, so a cell that is not of the declared type stays as it is.
_DECLARED: dict[Holds, Callable[[Value], Value]] = {
    Holds.BOOLEANS: _boolean,
    Holds.DECIMALS: _decimal,
    Holds.DATES: _date,
    Holds.DAYS: _date,
    Holds.JSON: _json,
}


def cell_readers(
    database: Database, columns: Mapping[str, Holds]
) -> dict[str, Callable[[Value], Value]]:
    """For the columns whose declared type the driver does not apply by itself."""
    if database.is_postgresql:
        return {}
    return {name: _DECLARED[held] for name, held in columns.items() if held in _DECLARED}


def as_values(cells: Sequence[Value]) -> Sequence[Value]:
    return cells if is_plain(list(cells)) else list(map(_as_value, cells))


def _as_value(cell: Value) -> Value:
    if type(cell) is list:
        return list(map(_as_value, cell))
    # A network is iterable, but it does not stand for all its addresses.
    if type(cell).__module__ != "ipaddress":
        with suppress(JaqlError):
            return to_value(cell, _no_function)
    return str(cell)


def _no_function(cell: object) -> Value:
    raise JaqlError("a cell cannot be a function")
