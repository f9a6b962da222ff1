"""Scanning an HBase table, a split a region."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from heapq import merge
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

import msgspec

from jaqldask.errors import JaqlError
from jaqldask.io.base import Batch, Request, Source, Tally
from jaqldask.io.hbase.table import KEY, HBaseTable, column_of, family_of, field_of, raw_bytes
from jaqldask.values.types import Record
from jaqldask.values.use import Condition

_BATCH_ROWS = 1000
# Thrift does not tell a region's size.
_REGION_SIZE = 64 << 20
_KEYS_ONLY = b"FirstKeyOnlyFilter() AND KeyOnlyFilter()"

Row = tuple[bytes, dict[bytes, bytes]]


class Keys(msgspec.Struct, frozen=True):
    """From `start` up to but without `stop`. As in HBase, an empty `stop` is open."""

    start: bytes = b""
    stop: bytes = b""

    @property
    def size(self) -> int:
        return _REGION_SIZE

    @property
    def is_empty(self) -> bool:
        return b"" < self.stop <= self.start

    def __and__(self, other: Keys) -> Keys:
        stop = min(filter(None, (self.stop, other.stop)), default=b"")
        return Keys(max(self.start, other.start), stop)


def _keys_passing(condition: Condition) -> Keys:
    """Strings sort by code point, which is the order of their UTF-8 bytes."""
    constants = condition.constant if condition.operator == "in" else [condition.constant]
    if condition.path != (KEY,) or type(constants) is not list:
        return Keys()
    if set(map(type, constants)) not in ({str}, {bytes}):
        return Keys()
    keys = [c if type(c) is bytes else c.encode("utf-8", "surrogatepass") for c in constants]
    low, high = min(keys), max(keys)
    return {
        "<": Keys(stop=high),
        "<=": Keys(stop=high + b"\0"),
        ">": Keys(low + b"\0"),
        ">=": Keys(low),
        "!=": Keys(),
    }.get(condition.operator, Keys(low, high + b"\0"))


class HBaseSource(Source):
    def __init__(self, table: HBaseTable, options: Record) -> None:
        self._table = table
        low, high = options.get("lowKey"), options.get("highKey")
        wanted = Keys(
            b"" if low is None else raw_bytes(low, "key"),
            b"" if high is None else raw_bytes(high, "key") + b"\0",
        )
        with table.connection("read") as connection:
            if not table.is_in(connection):
                raise JaqlError(f"there is no {table.describe()}")
            found = connection.table(table.name)
            self._families = set(found.families())
            starts = sorted({b"", *(region["start_key"] for region in found.regions())})
        # Cut at the starts alone: while a region splits, the listing may overlap or leave a gap.
        self._regions = _within(map(Keys, starts, [*starts[1:], b""]), wanted)

    @property
    def size(self) -> int:
        return len(self._regions) * _REGION_SIZE

    def describe(self) -> str:
        return self._table.describe()

    def splits(self, size: int, request: Request) -> list[Keys]:
        regions = self._regions
        for condition in request.conditions:
            regions = _within(regions, _keys_passing(condition))
        return regions

    def _column(self, field: str) -> bytes | None:
        """The column that is read as this field, if the table can have one."""
        with suppress(JaqlError):
            column = column_of(field)
            if field_of(column) == field and family_of(column) in self._families:
                return column
        return None

    def _equalities(self, conditions: Iterable[Condition]) -> Iterator[tuple[bytes, bytes]]:
        """Columns that must equal a string, which has one encoding; each with its filter."""
        for condition in conditions:
            if condition.operator != "==" or type(condition.constant) is not str:
                continue
            column = self._column(condition.path[0]) if len(condition.path) == 1 else None
            if column is None or not condition.constant.isascii():
                continue
            family, _, qualifier = column.replace(b"'", b"''").partition(b":")
            cell = self._table.encode(condition.constant).replace(b"'", b"''")
            test = b"SingleColumnValueFilter('%s', '%s', =, 'binary:%s', true, true)"
            # Servers differ in how they decode other bytes in a filter.
            if (test := test % (family, qualifier, cell)).isascii():
                yield column, test

    def _scans(self, request: Request) -> list[dict[str, Any]]:
        tests = dict(self._equalities(request.conditions))
        test = b" AND ".join(tests.values()) or None
        if (fields := request.use.columns()) is None:
            return [{"filter": test}]
        columns = sorted({*tests, *filter(None, map(self._column, fields))})
        scans: list[dict[str, Any]] = [{"columns": columns, "filter": test}] if columns else []
        # A scan of some columns misses the rows that have none of them, which still count.
        return scans if tests else [*scans, {"filter": _KEYS_ONLY}]

    def read(self, split: Keys, request: Request, facts: Any, tally: Tally) -> Iterator[Batch]:
        with self._table.connection("read") as connection, ExitStack() as scanners:
            table = connection.table(self._table.name)
            scans: list[Iterable[Row]] = []
            for settings in self._scans(request):
                scan = table.scan(split.start, split.stop or None, **settings)
                scanners.enter_context(closing(scan))
                is_bare = settings["filter"] == _KEYS_ONLY
                scans.append(((key, {}) for key, _ in scan) if is_bare else scan)
            by_key = groupby(merge(*scans, key=itemgetter(0)), itemgetter(0))
            rows = (next(same_key) for _, same_key in by_key)
            while block := list(islice(rows, _BATCH_ROWS)):
                tally.bytes += sum(len(key) + sum(map(len, row.values())) for key, row in block)
                records: list[Record] = []
                origin = partial(self._origin, [key for key, _ in block])
                try:
                    records.extend(map(self._record, block))
                except JaqlError as error:
                    yield Batch(records, origin)
                    error.origin = origin(len(records))
                    error.hint = "the option cells: 'string' or 'binary' reads what others wrote"
                    raise
                yield Batch(records, origin)

    def _record(self, row: Row) -> Record:
        key, cells = row
        decode = self._table.decode
        record: Record = {KEY: key}
        if self._table.cells != "binary":
            with suppress(UnicodeError):
                record[KEY] = key.decode()
        for column in sorted(cells):
            record[field_of(column)] = decode(cells[column])
        return record

    def _origin(self, keys: list[bytes], row: int) -> str:
        return f"{self.describe()}, row {keys[row].decode(errors='backslashreplace')}"


def _within(regions: Iterable[Keys], wanted: Keys) -> list[Keys]:
    return [part for region in regions if not (part := region & wanted).is_empty]
