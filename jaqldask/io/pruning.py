"""Which columns and row groups of a Parquet file a query can leave unread."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import types

from jaqldask.errors import JaqlError
from jaqldask.io.parquet_footer import Footer
from jaqldask.values.dates import from_millis
from jaqldask.values.order import sort_key
from jaqldask.values.types import NUMBER_TYPES, Value
from jaqldask.values.use import Condition, Use

_COMPARABLE = NUMBER_TYPES | {str, bool, bytes, datetime}
_STRING = pa.string()
_BYTES_FOR_A_REPEATED_STRING = 4
_DAY = 86_400_000
_PER_MILLISECOND = {"milliseconds": 1, "microseconds": 1000, "nanoseconds": 10**6}


def may_pass(condition: Condition, lowest: Value, highest: Value) -> bool:
    """False only if no value from `lowest` to `highest`, in the total order, passes."""
    operator, constant = condition.operator, condition.constant
    if operator == "in":
        return type(constant) is not list or any(
            may_pass(Condition(condition.path, "==", one), lowest, highest) for one in constant
        )
    if type(constant) not in _COMPARABLE or constant != constant:
        return True
    low, key, high = sort_key(lowest), sort_key(constant), sort_key(highest)
    return {
        "==": low <= key <= high,
        "<": low < key,
        "<=": low <= key,
        ">": high > key,
        ">=": high >= key,
    }.get(operator, True)


class Leaves:
    """The primitive columns of a Parquet file, which are what it stores and has statistics for."""

    def __init__(self, footer: Footer, schema: pa.Schema) -> None:
        self._footer = footer
        self._schema = schema
        #: By the path of each field that is reached through records only: its leaves.
        self._ranges: dict[tuple[str, ...], range] = {}
        self._types: dict[tuple[str, ...], pa.DataType] = {}
        self._number(self._schema, (), 0)

    def _number(self, fields: Sequence[pa.Field], path: tuple[str, ...], start: int) -> None:
        for field in fields:
            place, stop = (*path, field.name), start + _leaf_count(field.type)
            self._ranges[place], self._types[place] = range(start, stop), field.type
            if types.is_struct(field.type):
                self._number(field.type, place, start)
            start = stop

    def of_rows(self, use: Use) -> list[int]:
        """The leaves that give this much of each row. Of two columns with one name, the last."""
        names = dict.fromkeys(self._schema.names) if use.whole else use.fields
        return sorted(leaf for name in names for leaf in self.of_column(name, use.field(name)))

    def of_column(self, name: str, use: Use | None) -> list[int]:
        """The leaves that give this much of one column; none if there is no such column."""
        leaves = self._ranges.get((name,))
        if use is None or leaves is None:
            return []
        return [leaves[offset] for offset in _used_offsets(self._types[name,], use)]

    def repetitive_strings(self) -> list[int]:
        """The string leaves that the first row group stores in very little room for each row."""
        if not self._footer.metadata.num_row_groups:
            return []
        strings = [self._ranges[path][0] for path, kind in self._types.items() if kind == _STRING]
        most = self._footer.metadata.row_group(0).num_rows * _BYTES_FOR_A_REPEATED_STRING
        chunks = zip(strings, self._footer.chunks(0, strings), strict=True)
        return [leaf for leaf, chunk in chunks if chunk.total_uncompressed_size < most]

    def may_match(self, row_group: int, condition: Condition) -> bool:
        """False only if the statistics prove that no row of the group passes."""
        kind = self._types.get(condition.path)
        if kind is None or kind.num_fields:
            return True
        statistics = self._footer.chunks(row_group, [self._ranges[condition.path][0]])[0].statistics
        if statistics is None or not statistics.has_min_max:
            return True
        kind = kind.value_type if types.is_dictionary(kind) else kind
        if types.is_string(kind) or types.is_large_string(kind):
            # A writer may cut a bound short, even inside a character, so compare the bytes.
            condition = Condition(condition.path, condition.operator, _utf8(condition.constant))
            return may_pass(condition, statistics.min_raw, statistics.max_raw + b"\xff")
        try:
            bounds = _bounds(kind, statistics)
        except JaqlError:  # A date that Jaql cannot hold.
            return True
        return bounds is None or may_pass(condition, *bounds)


def _utf8(constant: Value) -> Value:
    if type(constant) is list:
        return list(map(_utf8, constant))
    return constant.encode("utf-8", "surrogatepass") if type(constant) is str else constant


def _bounds(kind: pa.DataType, statistics: pq.Statistics) -> tuple[Value, Value] | None:
    """A range that holds every value of a column chunk, or None if that is unknown."""
    if types.is_integer(kind) or types.is_boolean(kind) or types.is_decimal(kind):
        return statistics.min, statistics.max
    low, high = statistics.min_raw, statistics.max_raw
    if types.is_float64(kind) or types.is_float32(kind):
        # Statistics leave out NaN, which passes only `!=`; but some writers let it spoil them.
        return (low, high) if low <= high else None
    if types.is_date32(kind):
        return from_millis(low * _DAY), from_millis(high * _DAY)
    if types.is_timestamp(kind) and statistics.physical_type == "INT64":
        unit = json.loads(statistics.logical_type.to_json()).get("timeUnit")
        if rate := _PER_MILLISECOND.get(unit):
            return from_millis(low // rate), from_millis(high // rate)
    return None


def _leaf_count(kind: pa.DataType) -> int:
    kind = getattr(kind, "storage_type", kind)
    return sum(_leaf_count(kind.field(i).type) for i in range(kind.num_fields)) or 1


def _used_offsets(kind: pa.DataType, use: Use) -> Iterator[int]:
    if not use.whole and (types.is_list(kind) or types.is_large_list(kind)) and not use.fields:
        yield from _used_offsets(kind.value_type, use.element())
    elif not use.whole and types.is_struct(kind):
        # With no field in use, one is still read: it tells which records are null.
        wanted = {field.name for field in kind} & use.fields.keys() or {kind.field(0).name}
        start = 0
        for field in kind:
            if field.name in wanted:
                inner = _used_offsets(field.type, use.fields.get(field.name, Use()))
                yield from (start + offset for offset in inner)
            start += _leaf_count(field.type)
    else:
        yield from range(_leaf_count(kind))
