"""A bound on repeating rows: Arrow copies a value each time, where the row loop shares it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from jaqldask.codegen.vectors import Unsupported, chunks_of
from jaqldask.io.arrow import is_list

_MOST_BYTES = 128 << 20
_OF_ANY_LENGTH = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def require_room(arrays: Iterable[Any], positions: Any) -> None:
    """Refuse to take these positions from the arrays if the copies would be too large."""
    if sum(_size_taken(array, positions) for array in arrays) > _MOST_BYTES:
        raise Unsupported


def _size_taken(array: Any, positions: Any) -> int:
    if types.is_primitive(array.type) or not len(array):
        return 8 * len(positions)
    sizes = pa.chunked_array(list(map(_cell_sizes, chunks_of(array))), pa.int64())
    return pc.sum(sizes.take(positions)).as_py() or 0


def _cell_sizes(array: Any) -> Any:
    """About how many bytes each cell holds."""
    kind = array.type
    if kind in _OF_ANY_LENGTH:
        return _longs(pc.binary_length(array))
    if types.is_dictionary(kind):
        return _longs(pa.array(_cell_sizes(array.dictionary)).take(array.indices))
    if types.is_struct(kind):
        return sum(map(_cell_sizes, array.flatten()), np.zeros(len(array), np.int64))
    if is_list(kind):
        ends = np.append(0, _longs(pc.list_value_length(array)).cumsum())
        return np.diff(np.append(0, _cell_sizes(array.flatten()).cumsum())[ends])
    return np.full(len(array), array.nbytes // max(len(array), 1), np.int64)


def _longs(array: Any) -> Any:
    return array.fill_null(0).to_numpy().astype(np.int64)
