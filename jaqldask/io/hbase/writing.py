"""Putting records into an HBase table. HBase has no transactions, so all are checked first."""

from __future__ import annotations

from collections.abc import Iterator

from jaqldask.errors import JaqlError
from jaqldask.io.hbase.table import DEFAULT_FAMILY, KEY, HBaseTable, column_of, family_of, raw_bytes
from jaqldask.io.spool import SpoolingSink
from jaqldask.values.text import describe
from jaqldask.values.types import Array, Record

_LONGEST_KEY = 2**15 - 1


class HBaseSink(SpoolingSink):
    def __init__(self, table: HBaseTable) -> None:
        self._table = table
        self._families: set[bytes] = set()

    def describe(self) -> str:
        return self._table.describe()

    def prepare(self) -> None:
        with self._table.connection("write") as connection:
            self._table.is_in(connection)

    def accept(self, records: list[Record]) -> Array:
        """Each record as its key, its columns and their cells."""
        encode, keeps_nulls = self._table.encode, self._table.cells == "jaql"
        puts: Array = []
        for record in records:
            key = raw_bytes(record.get(KEY), "record's field key")
            fields = [f for f in record if f != KEY and (keeps_nulls or record[f] is not None)]
            if not fields or not 0 < len(key) <= _LONGEST_KEY:
                raise JaqlError(
                    f"an HBase row needs a key of 1 to {_LONGEST_KEY:,} bytes and another field, "
                    f"unlike {describe(record)}"
                )
            puts.append([key, list(map(column_of, fields)), [encode(record[f]) for f in fields]])
        self._families.update(map(family_of, set().union(*(put[1] for put in puts))))
        return puts

    def load(self, blocks: Iterator[Array]) -> None:
        name = self._table.name
        with self._table.connection("write") as connection:
            if not self._table.is_in(connection):
                families = sorted(map(bytes.decode, self._families)) or [DEFAULT_FAMILY]
                connection.create_table(name, {family: {} for family in families})
            table = connection.table(name)
            if missing := self._families - set(table.families()):
                raise JaqlError(
                    f"the {self.describe()} has no column family {min(missing).decode()}",
                    hint="a field called family#column goes to that family",
                )
            for puts in blocks:
                rows: dict[bytes, dict[bytes, bytes]] = {}
                for key, columns, cells in puts:
                    rows.setdefault(key, {}).update(zip(columns, cells, strict=True))
                batch = table.batch()
                for key, row in rows.items():
                    batch.put(key, row)
                batch.send()
