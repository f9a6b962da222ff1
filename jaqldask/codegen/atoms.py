"""Vectors of longs, doubles, strings or booleans, in the one Arrow type that each computes in."""

from __future__ import annotations

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from jaqldask.codegen.vectors import Cells, Constant, Unsupported, Vector, chunks_of

_NEGATIVE_ZERO = -(1 << 63)
ARROW_TYPES = {int: pa.int64(), float: pa.float64(), str: pa.string(), bool: pa.bool_()}


def atom_class(kind: pa.DataType) -> type:
    if types.is_dictionary(kind):
        return atom_class(kind.value_type)
    if types.is_integer(kind):
        return int
    if types.is_float64(kind) or types.is_float32(kind):
        return float
    if types.is_string(kind) or types.is_large_string(kind):
        return str
    if types.is_boolean(kind):
        return bool
    raise Unsupported


def atoms(vector: Vector) -> tuple[Any, type]:
    """An array or scalar of longs, doubles, strings or booleans, and that class."""
    if isinstance(vector, Constant) and (kind := type(vector.value)) in ARROW_TYPES:
        return pa.scalar(vector.value, ARROW_TYPES[kind]), kind
    if not isinstance(vector, Cells):
        raise Unsupported
    array, kind = vector.array, atom_class(vector.array.type)
    return array if array.type == ARROW_TYPES[kind] else array.cast(ARROW_TYPES[kind]), kind


def key_atoms(vector: Vector) -> Any:
    """An array whose cells Arrow orders and tells apart as Jaql does."""
    if not isinstance(vector, Cells):
        raise Unsupported
    array, kind = atoms(vector)
    if kind is float:
        require_ordinary(array)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def require_ordinary(doubles: Any) -> None:
    """Arrow orders and groups NaN and -0.0 in its own way."""
    for part in chunks_of(doubles):
        if (
            pc.any(pc.is_nan(part)).as_py()
            or pc.min(part.view(pa.int64())).as_py() == _NEGATIVE_ZERO
        ):
            raise Unsupported
