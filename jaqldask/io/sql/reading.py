"""Reading a table by ranges of a key, or a query in one piece."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise, repeat
from typing import Any

import msgspec
import sqlalchemy as sa

from jaqldask.errors import JaqlError, suggest
from jaqldask.io.base import Batch, Request, Source, Tally
from jaqldask.io.options import option
from jaqldask.io.sql.columns import Holds, as_values, cell_readers, table_columns
from jaqldask.io.sql.conditions import column, long_parameter, predicates
from jaqldask.io.sql.database import Database
from jaqldask.values.types import Record, Value

_BATCH_ROWS = 4096
_BYTES_A_CELL = 16
_MOST_SPLITS = 256
_QUERY_SIZE = 1 << 20
_ROW_ID = "_rowid_"


class KeyRange(msgspec.Struct, frozen=True):
    """From `low` up to but without `high`; None is open."""

    size: int
    low: int | None = None
    high: int | None = None
    #: In place of a range: the rows whose key is null.
    nulls: bool = False


def _batches(
    result: sa.CursorResult[Any],
    names: Sequence[str],
    readers: Mapping[str, Callable[[Value], Value]],
    origin: str,
    tally: Tally,
) -> Iterator[Batch]:
    done = 0
    with result:
        for rows in result.partitions(_BATCH_ROWS):
            columns = [
                as_values(list(map(readers[name], cells)) if name in readers else cells)
                for name, cells in zip(names, zip(*rows, strict=True), strict=True)
            ]
            records = list(map(dict, map(zip, repeat(names), zip(*columns, strict=True))))
            tally.bytes += len(rows) * len(names) * _BYTES_A_CELL
            yield Batch(records, partial(_row_origin, origin, done))
            done += len(rows)


def _row_origin(origin: str, done: int, row: int) -> str:
    return f"{origin}, row {done + row + 1}"


class QuerySource(Source):
    def __init__(self, database: Database, query: str, parameters: Record | None) -> None:
        self._database = database
        self._query = query
        self._parameters = parameters

    @property
    def size(self) -> int:
        return _QUERY_SIZE

    def describe(self) -> str:
        return f"a query of {self._database.name}"

    def splits(self, size: int, request: Request) -> list[KeyRange]:
        return [KeyRange(self.size)]

    def read(self, split: Any, request: Request, facts: Any, tally: Tally) -> Iterator[Batch]:
        with self._database.reading() as connection:
            connection.execution_options(stream_results=True)
            if self._parameters is None:
                connection.execution_options(no_parameters=True)
                result = connection.exec_driver_sql(self._query)
            else:
                result = connection.execute(sa.text(self._query), self._parameters)
            with result:
                names = list(map(str, result.keys()))
                for name in names:
                    if names.count(name) > 1:
                        raise JaqlError(
                            f"the SQL query gives two columns called {name}",
                            hint="rename one with AS",
                        )
                yield from _batches(result, names, {}, self.describe(), tally)


class TableSource(Source):
    def __init__(self, database: Database, table: str, options: Record) -> None:
        self._database = database
        self._name = table
        self._namespace = option(options, "namespace", str, None)
        with database.reading() as connection:
            self._reflect(sa.inspect(connection))
            self._key = self._split_key(option(options, "splitBy", str, None))
            self._measure(connection)

    def _reflect(self, inspector: sa.Inspector) -> None:
        name, namespace = self._name, self._namespace
        if not inspector.has_table(name, namespace):
            known = inspector.get_table_names(namespace) + inspector.get_view_names(namespace)
            raise JaqlError(f"there is no {self.describe()}", hint=suggest(name, known))
        self._columns = table_columns(inspector, self._database, name, namespace)
        self._order = list(
            map(str, inspector.get_pk_constraint(name, namespace)["constrained_columns"])
        )
        if self._database.is_sqlite and not self._order and _ROW_ID not in self._columns:
            views = inspector.get_view_names(namespace)
            self._order = [] if name.lower() in map(str.lower, views) else [_ROW_ID]

    def _split_key(self, chosen: str | None) -> str | None:
        if chosen is None:
            first = self._order[0] if self._order else None
            return first if first and self._columns.get(first) in (Holds.INTEGERS, None) else None
        if self._columns.get(chosen) is not Holds.INTEGERS:
            raise JaqlError(
                f"splitBy must name a column of integers in the {self.describe()}, not '{chosen}'"
            )
        self._order = list(dict.fromkeys([chosen, *self._order]))
        return chosen

    def _measure(self, connection: sa.Connection) -> None:
        table = self._table()
        self._low = self._high = None
        if self._key is None:
            self._rows = connection.execute(
                sa.select(sa.func.count()).select_from(table)
            ).scalar_one()
            return
        key = table.c[self._key]
        figures = sa.select(sa.func.count(), sa.func.min(key), sa.func.max(key))
        self._rows, self._low, self._high = connection.execute(figures).one()

    def _table(self) -> sa.TableClause:
        names = dict.fromkeys([*self._columns, *self._order])
        return sa.table(self._name, *map(column, names), schema=self._namespace)

    @property
    def size(self) -> int:
        return self._rows * len(self._columns) * _BYTES_A_CELL

    def describe(self) -> str:
        return f"table {self._name} in {self._database.name}"

    def splits(self, size: int, request: Request) -> list[KeyRange]:
        if self._key is None:
            return [KeyRange(self.size)]
        cuts: list[int] = []
        # SQLite may hold text among the integers, and it sorts after them.
        if type(low := self._low) is int and type(high := self._high) is int:
            count = min(-(-self.size // size), high - low + 1, self._rows, _MOST_SPLITS)
            cuts = [low + (high - low + 1) * n // count for n in range(1, count)]
        share = self.size // (len(cuts) + 1)
        ranges = [KeyRange(share, *ends) for ends in pairwise([None, *cuts, None])]
        return [KeyRange(0, nulls=True), *ranges] if self._key != _ROW_ID else ranges

    def _select(self, split: KeyRange, request: Request, names: list[str]) -> sa.Select[Any]:
        table = self._table()
        tests = predicates(self._database, table, self._columns, request.conditions)
        if self._key is not None:
            key = table.c[self._key]
            tests.append(key.is_(None) if split.nulls else key.is_not(None))
            if split.low is not None:
                tests.append(key >= long_parameter(split.low))
            if split.high is not None:
                tests.append(key < long_parameter(split.high))
        selected = sa.select(*(table.c[name] for name in names)).where(*tests)
        return selected.order_by(*(table.c[name] for name in self._order))

    def read(self, split: KeyRange, request: Request, facts: Any, tally: Tally) -> Iterator[Batch]:
        used = request.use.columns()
        names = [name for name in self._columns if used is None or name in used]
        names = names or (self._order if self._key in self._columns else list(self._columns))[:1]
        origin = self.describe()
        if split.low is not None:
            origin += f", from {self._key} {split.low}"
        with self._database.reading() as connection:
            connection.execution_options(stream_results=True)
            result = connection.execute(self._select(split, request, names))
            readers = cell_readers(self._database, self._columns)
            yield from _batches(result, names, readers, origin, tally)
