"""Arrow columns as Jaql values. `io.arrow_writing` goes the other way."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from itertools import accumulate, chain, pairwise, starmap
from uuid import UUID

import pyarrow as pa
from pyarrow import types

from jaqldask.errors import JaqlError
from jaqldask.values.relational import records
from jaqldask.values.types import Array, Record

#: The metadata of a decimal field that holds longs too wide for 64 bits.
WIDE_LONG = {b"jaqldask.type": b"long"}

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PER_SECOND = {"s": 1, "ms": 1000, "us": 10**6, "ns": 10**9}
_PLAIN = (
    types.is_integer,
    types.is_float64,
    types.is_string,
    types.is_boolean,
    types.is_null,
    types.is_float32,
    types.is_decimal,
    types.is_large_string,
    types.is_string_view,
    types.is_binary,
    types.is_large_binary,
    types.is_binary_view,
    types.is_fixed_size_binary,
)
_LISTS = (
    types.is_list,
    types.is_large_list,
    types.is_fixed_size_list,
    types.is_list_view,
    types.is_large_list_view,
)


def to_rows(table: pa.Table | pa.RecordBatch) -> list[Record]:
    """A record for each row. A null cell is a field whose value is null."""
    columns = map(_field_values, table.schema, table.columns)
    return records(table.schema.names, list(columns), table.num_rows)


def to_values(column: pa.Array | pa.ChunkedArray) -> Array:
    """The value of each cell. Times finer than a millisecond are rounded down."""
    if isinstance(column, pa.ChunkedArray):
        if column.num_chunks != 1:
            return list(chain.from_iterable(map(to_values, column.chunks)))
        column = column.chunk(0)
    try:
        return _values(column)
    except UnicodeDecodeError:
        raise JaqlError("a string column holds bytes that are not UTF-8") from None
    except OverflowError:
        raise JaqlError("a date column holds a year outside 1 to 9999") from None


def table_of(columns: dict[str, pa.Array | pa.ChunkedArray], count: int) -> pa.Table:
    """A table that has `count` rows even if it has no columns."""
    if columns:
        return pa.Table.from_arrays(list(columns.values()), names=list(columns))
    return pa.Table.from_arrays([pa.nulls(count)], names=[""]).select([])


def record_origin(url: str, start: int, position: int) -> str:
    """With `partial`, the `origin` of a batch that begins after `start` records."""
    return f"{url}, record {start + position + 1}"


def is_list(kind: pa.DataType) -> bool:
    return any(test(kind) for test in _LISTS)


def holds_wide_longs(field: pa.Field) -> bool:
    """Whether the values here depend on metadata, which Arrow's own operators would not heed."""
    inner = map(field.type.field, range(field.type.num_fields))
    return _is_wide_long(field) or any(map(holds_wide_longs, inner))


def _is_wide_long(field: pa.Field) -> bool:
    return types.is_decimal(field.type) and WIDE_LONG.items() <= (field.metadata or {}).items()


def _field_values(field: pa.Field, column: pa.Array | pa.ChunkedArray) -> Array:
    try:
        values = to_values(column)
    except JaqlError as error:
        raise JaqlError(f"in the field {field.name}: {error.message}", hint=error.hint) from None
    if _is_wide_long(field):
        return [None if value is None else int(value) for value in values]
    return values


def _is_plain(kind: pa.DataType) -> bool:
    """Whether `to_pylist`, which is as quick as going through numpy, gives Jaql's values."""
    return any(test(kind) for test in _PLAIN)


def _values(column: pa.Array) -> Array:
    kind = column.type
    values: Array
    if _is_plain(kind):
        values = column.to_pylist()
    elif types.is_dictionary(kind):
        values = _looked_up(column)
    elif types.is_struct(kind):
        fields = map(_field_values, kind, column.flatten())
        names = [field.name for field in kind]
        values = _with_nulls(records(names, list(fields), len(column)), column)
    elif types.is_map(kind):
        values = _maps(column)
    elif is_list(kind):
        values = _lists(column)
    elif types.is_timestamp(kind) or types.is_date(kind):
        values = _dates(column)
    elif types.is_float16(kind):
        values = column.cast(pa.float64()).to_pylist()
    elif types.is_time(kind):
        values = column.cast(pa.string()).to_pylist()
    elif types.is_duration(kind):
        rate, ticks = _PER_SECOND[kind.unit], column.view(pa.int64()).to_pylist()
        values = [None if count is None else count * 1000 / rate for count in ticks]
    elif isinstance(kind, pa.BaseExtensionType):
        values = _extended(kind.extension_name, _values(column.storage))
    elif types.is_run_end_encoded(kind):
        import pyarrow.compute as pc

        values = _values(pc.run_end_decode(column))
    elif types.is_union(kind):
        members = (cell.value for cell in column)
        values = [None if cell is None else _values(pa.repeat(cell, 1))[0] for cell in members]
    else:
        raise JaqlError(
            f"Jaql has no value for the type {kind}",
            hint="name the other fields in the query, and this one is not read",
        )
    return values


def _with_nulls(values: Array, column: pa.Array) -> Array:
    if not column.null_count:
        return values
    valid = column.is_valid().to_pylist()
    return [value if present else None for value, present in zip(values, valid, strict=True)]


def _looked_up(column: pa.DictionaryArray) -> Array:
    if len(column.dictionary) > len(column):
        return _values(column.dictionary_decode())
    entries, positions = _values(column.dictionary), column.indices.to_pylist()
    if column.indices.null_count:
        return [None if position is None else entries[position] for position in positions]
    return list(map(entries.__getitem__, positions))


def _lists(column: pa.Array) -> Array:
    import pyarrow.compute as pc

    field = column.type.value_field
    if _is_plain(field.type) and not _is_wide_long(field):
        return list(column.to_pylist())
    elements = _field_values(field, column.flatten())
    lengths = [length or 0 for length in pc.list_value_length(column).to_pylist()]
    ranges = starmap(slice, pairwise(accumulate(lengths, initial=0)))
    return _with_nulls(list(map(elements.__getitem__, ranges)), column)


def _maps(column: pa.MapArray) -> Array:
    """Records where the keys are text, and otherwise arrays of `{key, value}`."""
    kind = column.type
    entry = pa.struct([kind.key_field.with_name("key"), kind.item_field.with_name("value")])
    maps = _lists(column.view(pa.list_(pa.field("entries", entry, nullable=False))))
    if kind.key_type not in (pa.string(), pa.large_string(), pa.string_view()):
        return maps
    return [
        None if entries is None else {entry["key"]: entry["value"] for entry in entries}
        for entries in maps
    ]


def _dates(column: pa.Array) -> Array:
    kind = column.type
    if types.is_date32(kind):
        ticks, tick = column.view(pa.int32()).to_pylist(), timedelta(days=1)
    else:
        ticks = column.view(pa.int64()).to_pylist()
        unit = "ms" if types.is_date64(kind) else kind.unit
        if (rate := _PER_SECOND[unit] // 1000) > 1:
            ticks = [count and count // rate for count in ticks]
        tick = timedelta(milliseconds=1000 if unit == "s" else 1)
    if column.null_count:
        return [None if count is None else _EPOCH + tick * count for count in ticks]
    return list(map(_EPOCH.__add__, map(tick.__mul__, ticks)))


def _extended(name: str, stored: Array) -> Array:
    if name == "arrow.uuid":
        return [None if value is None else str(UUID(bytes=value)) for value in stored]
    if name == "arrow.bool8":
        return [None if value is None else bool(value) for value in stored]
    return stored
