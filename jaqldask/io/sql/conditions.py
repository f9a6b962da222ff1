"""A query's conditions as SQL, only where the database keeps every row that Jaql would."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from decimal import Decimal
from math import isfinite
from typing import Any

import sqlalchemy as sa

from jaqldask.io.sql.columns import Holds
from jaqldask.io.sql.database import Database
from jaqldask.values.operators import COMPARISONS
from jaqldask.values.types import Value
from jaqldask.values.use import Condition

_MOST_PARAMETERS = 900
_UNSENDABLE = re.compile("[\0\ud800-\udfff]")


def column(name: str) -> sa.ColumnClause[Any]:
    """Untyped, so that SQLAlchemy leaves its cells alone."""
    return sa.column(sa.quoted_name(name, True))


def long_parameter(number: int) -> sa.BindParameter[int]:
    return sa.literal(number, sa.BigInteger())


def predicates(
    database: Database,
    table: sa.TableClause,
    columns: Mapping[str, Holds],
    all_of: Iterable[Condition],
) -> list[sa.ColumnElement[bool]]:
    found: list[sa.ColumnElement[bool]] = []
    room = _MOST_PARAMETERS
    for condition in all_of:
        constants = condition.constant if condition.operator == "in" else [condition.constant]
        if len(condition.path) != 1 or (name := condition.path[0]) not in columns:
            continue
        if type(constants) is not list or not 0 < len(constants) <= room:
            continue
        is_equality = condition.operator in ("==", "in")
        bound = [_parameter(database, columns[name], each, is_equality) for each in constants]
        if any(parameter is None for parameter in bound):
            continue
        room -= len(bound)
        if condition.operator == "in":
            found.append(table.c[name].in_(bound))
        else:
            compare: Any = COMPARISONS[condition.operator]  # On a column it builds SQL.
            found.append(compare(table.c[name], bound[0]))
    return found


def _parameter(
    database: Database, held: Holds, constant: Value, is_equality: bool
) -> sa.BindParameter[Any] | None:
    kind = type(constant)
    if held is Holds.INTEGERS and kind is int and -(2**63) <= constant < 2**63:
        return long_parameter(constant)
    if not (database.is_sqlite or database.is_postgresql):
        return None
    is_double = isfinite(constant) if kind is float else kind is int and abs(constant) <= 2**53
    if held is Holds.DOUBLES and is_double:
        return sa.literal(float(constant), sa.Double())
    if held is Holds.BOOLEANS and kind is bool and is_equality:
        return sa.literal(constant, sa.Boolean())
    # A collation may order strings differently, and find more of them equal, but never fewer.
    if held is Holds.STRINGS and kind is str and is_equality and not _UNSENDABLE.search(constant):
        return sa.literal(constant, sa.String())
    if database.is_sqlite:  # It keeps dates as text in any spelling, and decimals as doubles.
        return None
    if held is Holds.DECIMALS and kind in (int, Decimal):
        return sa.literal(Decimal(constant), sa.Numeric())
    if held is Holds.ZONED_DATES and kind is datetime:
        return sa.literal(constant, sa.DateTime(timezone=True))
    if held in (Holds.DATES, Holds.DAYS) and kind is datetime:
        return sa.literal(constant.replace(tzinfo=None), sa.DateTime())
    return None
