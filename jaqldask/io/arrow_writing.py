"""Jaql values as Arrow columns, in types that hold a whole output without loss."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from math import log10

import pyarrow as pa
import pyarrow.compute as pc

from jaqldask.errors import JaqlError
from jaqldask.io.arrow import WIDE_LONG, table_of, to_values
from jaqldask.io.profile import MAX_DEPTH, MAX_FIELDS, Profile, require_records
from jaqldask.values.types import TYPE_NAMES, Record

_ATOMS = {
    bool: pa.bool_(),
    float: pa.float64(),
    str: pa.string(),
    bytes: pa.binary(),
    datetime: pa.timestamp("ms", "UTC"),
}
_PLAIN = {
    **dict.fromkeys([pa.int8(), pa.int16(), pa.int32(), pa.int64()], int),
    **dict.fromkeys([pa.float32(), pa.float64()], float),
    **dict.fromkeys([pa.string(), pa.large_string()], str),
    pa.bool_(): bool,
}
_HINT = "convert the field with a transform, or write table(...), which holds any value exactly"
_ROW_GROUP_BYTES = 32 << 20


def unified_schema(rows: Profile) -> pa.Schema:
    """A schema for all the records. A missing field becomes null; longs widen to match others."""
    return pa.schema(list(unified_field("", rows, "$").type) if rows.count else [])


def unified_field(name: str, profile: Profile, path: str) -> pa.Field:
    def conflict(problem: str) -> JaqlError:
        place = "the output" if path == "$" else f"the field {path.removeprefix('$.')}"
        return JaqlError(f"{place} holds {problem}", hint=_HINT)

    kinds = profile.value_kinds
    widest = max(-profile.lowest, profile.highest)
    if profile.opaque:
        limits = f"more than {MAX_FIELDS} different fields, or more than {MAX_DEPTH} levels"
        raise conflict(limits)
    if profile.surrogates:
        raise conflict("text with a lone surrogate, which UTF-8 cannot hold")
    if not kinds:
        return pa.field(name, pa.null())
    if kinds == {dict}:
        if not profile.fields:
            raise conflict("only empty records, which a column cannot hold")
        fields = (unified_field(k, field, f"{path}.{k}") for k, field in profile.fields.items())
        return pa.field(name, pa.struct(fields))
    if kinds == {list} and profile.elements:
        return pa.field(name, pa.list_(unified_field("element", profile.elements, f"{path}[*]")))
    if kinds == {int} and profile.fits_64_bits:
        return pa.field(name, pa.int64())
    if kinds == {int} and profile.lowest >= 0 and widest < 2**64:
        return pa.field(name, pa.uint64())
    if kinds == {int, float}:
        if widest > 2**53:
            raise conflict("both doubles and longs past 2**53, which a double would round")
        return pa.field(name, pa.float64())
    if kinds <= {int, Decimal}:
        scale = max({0, *profile.scales})
        precision = max(profile.digits, int(log10(widest)) + 1 if widest else 0) + scale
        if precision > 76:
            raise conflict("numbers that need more than the 76 digits of a decimal column")
        kind = pa.decimal128(38, scale) if precision <= 38 else pa.decimal256(76, scale)
        return pa.field(name, kind, metadata=WIDE_LONG if kinds == {int} else None)
    if len(kinds) == 1 and kinds <= _ATOMS.keys():
        return pa.field(name, _ATOMS[next(iter(kinds))])
    names = " and ".join(sorted(TYPE_NAMES[kind] for kind in kinds))
    raise conflict(f"{names} values, which no one column type holds")


def profile_of(batch: list[Record] | pa.Table, what: str) -> Profile:
    if isinstance(batch, list):
        return Profile.of(require_records(batch, what))
    fields = dict(zip(batch.column_names, map(_column_profile, batch.columns), strict=True))
    return Profile(len(batch), {dict}, records=len(batch), fields=fields)


def _column_profile(column: pa.ChunkedArray) -> Profile:
    """What `unified_field` asks of a profile. Only plain types are spared becoming values."""
    kind = _PLAIN.get(column.type)
    try:
        column.validate(full=True)
    except pa.ArrowInvalid:
        kind = None
    if kind is None or column.null_count == len(column):
        return Profile.of(to_values(column), depth=1)
    least, greatest = pc.min_max(column).as_py().values() if kind is int else (0, 0)
    return Profile(len(column), {kind}, min(least, 0), max(greatest, 0))


def to_table(batch: list[Record] | pa.Table, schema: pa.Schema) -> pa.Table:
    """The rows in a schema that `unified_schema` made for them."""
    if not len(batch):
        return schema.empty_table() if schema else table_of({}, 0)
    if isinstance(batch, list):
        return pa.Table.from_struct_array(pa.array(batch, pa.struct(schema)))

    def column(field: pa.Field) -> pa.Array | pa.ChunkedArray:
        if field.name not in batch.column_names:
            return pa.nulls(len(batch), field.type)
        cells = batch[field.name]
        if cells.type in _PLAIN and field.type in _PLAIN:
            return cells.cast(field.type)
        return pa.array(to_values(cells), field.type)

    return pa.Table.from_arrays(list(map(column, schema)), schema=schema)


class RowGroups:
    """Hands on the rows that it is given in tables of `rows` each, or fewer if they are large."""

    def __init__(self, rows: int, take: Callable[[pa.Table], object]) -> None:
        self._rows = rows
        self._take = take
        self._held: list[pa.Table] = []
        self._count = self._size = 0

    def add(self, table: pa.Table) -> None:
        for_each_row = table.get_total_buffer_size() / max(table.num_rows, 1)
        start = 0
        while start < table.num_rows:
            count = min(self._rows - self._count, table.num_rows - start)
            self._held.append(table.slice(start, count))
            start += count
            self._count += count
            self._size += int(count * for_each_row)
            if self._count == self._rows or self._size >= _ROW_GROUP_BYTES:
                self.flush()

    def flush(self) -> None:
        held, self._held = self._held, []
        self._count = self._size = 0
        if held:
            self._take(pa.concat_tables(held))
