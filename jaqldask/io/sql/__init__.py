"""The descriptor type `sql`: a table or a query of any database that SQLAlchemy knows."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING

from jaqldask.errors import JaqlError
from jaqldask.io.base import Sink, Source
from jaqldask.io.options import option
from jaqldask.io.registry import Connector, missing_extra
from jaqldask.values.types import Record, Value

if TYPE_CHECKING:
    from jaqldask.io.sql.database import Database


class Sql(Connector):
    def source(self, location: Value, options: Record) -> Source:
        database = _database(location)
        from jaqldask.io.sql.reading import QuerySource, TableSource

        table, query = option(options, "table", str, None), option(options, "query", str, None)
        if table is not None and query is None:
            return TableSource(database, table, options)
        if query is not None and table is None:
            return QuerySource(database, query, option(options, "parameters", dict, None))
        raise JaqlError("reading sql needs one of the options table and query")

    def sink(self, location: Value, options: Record) -> Sink:
        database = _database(location)
        from jaqldask.io.sql.writing import TableSink

        if (table := option(options, "table", str, None)) is None:
            raise JaqlError("writing sql needs the option table")
        return TableSink(database, table, options)


def _database(location: Value) -> Database:
    if not find_spec("sqlalchemy"):
        raise missing_extra("sql()", "sql")
    from jaqldask.io.sql.database import Database

    return Database(location)
