"""Writing records to a table, in one transaction."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from functools import partial
from itertools import chain
from typing import Any

import sqlalchemy as sa
from sqlalchemy.types import TypeEngine

from jaqldask.errors import JaqlError, suggest
from jaqldask.io.options import option
from jaqldask.io.spool import SpoolingSink
from jaqldask.io.sql.columns import Holds, table_columns
from jaqldask.io.sql.conditions import column
from jaqldask.io.sql.database import Database
from jaqldask.values.json_lines import encode_lines
from jaqldask.values.text import describe
from jaqldask.values.types import Array, NoneType, Record, Value

_SCALARS = {NoneType, bool, int, float, Decimal, str, bytes, datetime}
# A new column has the first type that holds all its values; failing those, JSON.
_NEW_COLUMNS: list[tuple[set[type], TypeEngine[Any]]] = [
    ({str}, sa.Text()),
    ({bool}, sa.Boolean()),
    ({int}, sa.BigInteger()),
    ({int, float}, sa.Double()),
    ({int, Decimal}, sa.DECIMAL()),
    ({bytes}, sa.LargeBinary()),
    ({datetime}, sa.DateTime(timezone=True)),
]


class TableSink(SpoolingSink):
    def __init__(self, database: Database, table: str, options: Record) -> None:
        self._database = database
        self._name = table
        self._namespace = option(options, "namespace", str, None)
        self._appends = option(options, "append", bool, False)
        self._replaces = option(options, "replace", bool, False)
        if self._appends and self._replaces:
            raise JaqlError("the options append and replace cannot both be true")
        self._kinds: dict[str, set[type]] = defaultdict(set)
        #: The most bits in an integer of each field.
        self._bits: dict[str, int] = defaultdict(int)

    def describe(self) -> str:
        return f"table {self._name} in {self._database.name}"

    def prepare(self) -> None:
        if not self._database.is_missing:
            with self._database.reading() as connection:
                self._exists(connection)

    def _exists(self, connection: sa.Connection) -> bool:
        exists = sa.inspect(connection).has_table(self._name, self._namespace)
        if exists and not (self._appends or self._replaces):
            raise JaqlError(
                f"the {self.describe()} exists already",
                hint="append: true adds rows to it, and replace: true deletes its rows first",
            )
        return exists

    def accept(self, records: list[Record]) -> Array:
        for name in dict.fromkeys(chain.from_iterable(records)):
            cells: Array = [record.get(name) for record in records]
            kinds = set(map(type, cells))
            self._kinds[name] |= kinds - {NoneType}
            if int in kinds:
                longs = cells if len(kinds) == 1 else [c for c in cells if type(c) is int]
                bits = max(max(longs), ~min(longs)).bit_length()
                self._bits[name] = max(self._bits[name], bits)
        return records

    def _new_type(self, name: str) -> TypeEngine[Any]:
        kinds = self._kinds[name]
        if self._bits[name] > (53 if float in kinds else 63):
            kinds = kinds | {Decimal}
        return next((new for held, new in _NEW_COLUMNS if kinds <= held), sa.JSON())

    def _create(self, connection: sa.Connection) -> None:
        if not self._kinds:
            raise JaqlError(f"cannot make the {self.describe()}: no record has a field")
        longest = connection.dialect.max_identifier_length
        for name in (self._name, *self._kinds):
            # PostgreSQL would shorten the name silently.
            if not 0 < len(name.encode()) <= longest:
                raise JaqlError(f"a table or column name takes 1 to {longest} bytes, not '{name}'")
        columns = (sa.Column(name, self._new_type(name), quote=True) for name in self._kinds)
        sa.Table(self._name, sa.MetaData(), *columns, schema=self._namespace).create(connection)

    def load(self, blocks: Iterator[Array]) -> None:
        names = list(self._kinds)
        table = sa.table(self._name, *map(column, names), schema=self._namespace)
        with self._database.transaction() as connection:
            if not self._exists(connection):
                self._create(connection)
            elif self._replaces:
                connection.execute(sa.delete(table))
            inspector = sa.inspect(connection)
            columns = table_columns(inspector, self._database, self._name, self._namespace)
            for name in names:
                if name not in columns:
                    raise JaqlError(
                        f"the {self.describe()} has no column {name}", hint=suggest(name, columns)
                    )
            writers = [self._cell_writer(name, columns[name]) for name in names]
            rows = (_rows(block, names, writers) for block in blocks)
            (_copy if connection.dialect.driver == "psycopg" else _insert)(connection, table, rows)

    def _cell_writer(self, name: str, held: Holds) -> Callable[[Value], Value] | None:
        """What makes a value, other than null, fit for the driver; None if each one is."""
        kinds = self._kinds[name]
        if held is Holds.JSON:
            return partial(_sqlite_json, name) if self._database.is_sqlite else _json
        if held is Holds.ARRAYS:
            return None
        if not self._database.is_sqlite:
            return None if kinds <= _SCALARS else _scalar
        if kinds <= {bool, int, str, bytes} and self._bits[name] < 64:
            return None
        return partial(_sqlite_cell, name)


def _json(value: Value) -> str:
    return encode_lines([value]).decode().rstrip("\n")


def _scalar(value: Value) -> Value:
    return value if type(value) in _SCALARS else _json(value)


def _sqlite_json(name: str, value: Value) -> Value:
    # SQLite would turn a number's text into a number anyway, exactly or not.
    return _sqlite_cell(name, value) if type(value) in (int, float, Decimal) else _json(value)


def _sqlite_cell(name: str, value: Value) -> Value:
    kind = type(value)
    if kind is datetime:
        return value.replace(tzinfo=None).isoformat(" ")
    if kind is int or kind is Decimal:
        if -(2**63) <= value < 2**63 and value == int(value):
            return int(value)
        if kind is Decimal and Decimal(repr(float(value))) == value:
            return float(value)
    elif value == value:  # SQLite would store NaN as null.
        return _scalar(value)
    raise JaqlError(
        f"SQLite cannot hold {describe(value)} exactly, in the field {name}",
        hint="write it as a string",
    )


def _rows(
    records: list[Record], names: list[str], writers: Sequence[Callable[[Value], Value] | None]
) -> list[tuple[Value, ...]]:
    if not names:
        raise JaqlError("records with no fields cannot be written to a table")
    columns = []
    for name, write in zip(names, writers, strict=True):
        cells = [record.get(name) for record in records]
        columns.append([None if c is None else write(c) for c in cells] if write else cells)
    return list(zip(*columns, strict=True))


def _copy(
    connection: sa.Connection, table: sa.TableClause, blocks: Iterator[list[tuple[Value, ...]]]
) -> None:
    """PostgreSQL's COPY, which is some forty times faster than INSERT."""
    from psycopg.sql import SQL, Identifier

    target = Identifier(*filter(None, (table.schema, table.name)))
    names = SQL(", ").join(Identifier(each.name) for each in table.c)
    driver: Any = connection.connection.driver_connection
    with driver.cursor() as cursor:
        for rows in blocks:
            with cursor.copy(SQL("COPY {} ({}) FROM STDIN").format(target, names)) as copy:
                for row in rows:
                    copy.write_row(row)


def _insert(
    connection: sa.Connection, table: sa.TableClause, blocks: Iterator[list[tuple[Value, ...]]]
) -> None:
    # Numbered, since a parameter's name cannot hold every character that a column's can.
    labels = [f"jaql_cell_{number}" for number in range(len(table.c))]
    insert = sa.insert(table).values(dict(zip(table.c, map(sa.bindparam, labels), strict=True)))
    for rows in blocks:
        if connection.dialect.positional:
            connection.exec_driver_sql(str(insert.compile(connection)), rows)
        else:
            connection.execute(insert, [dict(zip(labels, row, strict=True)) for row in rows])
