"""Python values as Arrow arrays, where an array gives exactly those values back."""

from __future__ import annotations

from itertools import accumulate, chain
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import UnsetType

from jaqldask.codegen.atoms import ARROW_TYPES
from jaqldask.codegen.vectors import Arrays, Cells, Unsupported, Vector
from jaqldask.io.structs import Shape
from jaqldask.values.types import Array, NoneType

_TYPES = ARROW_TYPES | {bytes: pa.large_binary(), NoneType: pa.null()}
# Past these, the cost of each array outweighs what its cells save.
_WIDEST = 32
_DEEPEST = 4


def vector_of(values: Array, shape: Shape | None = None) -> Vector:
    """One or more values. With a `shape`, Structs stand for their records."""
    if type(values[0]) is list and _class_of(values) == (list, False):
        # The parts of a compound key may differ in class.
        lengths = set(map(len, values))
        if shape is None and len(lengths) == 1 and 0 < max(lengths) <= _WIDEST:
            return Arrays([Cells(_array(list(part), None, 1)) for part in zip(*values)])  # noqa: B905 - one length
    return Cells(_array(values, shape, 0))


def lines_of(text: bytes) -> Vector:
    """Each line with its line end, and no copy."""
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
    buffers = [None, pa.py_buffer(np.append(0, ends).astype(np.int64)), pa.py_buffer(text)]
    return Cells(pa.Array.from_buffers(pa.large_binary(), len(ends), buffers))


def _class_of(values: Array) -> tuple[type, bool]:
    """The one class of the values other than null, and whether there are nulls."""
    kinds = set(map(type, values))
    has_nulls = NoneType in kinds
    kinds.discard(NoneType)
    if len(kinds) > 1:
        raise Unsupported
    return kinds.pop() if kinds else NoneType, has_nulls


def _array(values: Array, shape: Shape | None, depth: int) -> Any:
    kind, has_nulls = _class_of(values)
    if kind in _TYPES:
        return pa.array(values, _TYPES[kind])
    if depth == _DEEPEST or kind is UnsetType:
        raise Unsupported
    if has_nulls:
        present = _array([value for value in values if value is not None], shape, depth)
        positions = iter(range(len(values)))
        return present.take(pa.array([v if v is None else next(positions) for v in values]))
    if kind is list:
        offsets = pa.array(list(accumulate(map(len, values), initial=0)), pa.int32())
        elements = list(chain.from_iterable(values))
        return pa.ListArray.from_arrays(
            offsets, _array(elements, shape and shape.elements, depth + 1)
        )
    fields = {
        name: _array(column, inner, depth + 1)
        for name, column, inner in _fields(values, kind, shape)
    }
    return pa.StructArray.from_arrays(list(fields.values()), list(fields))


def _fields(records: Array, kind: type, shape: Shape | None) -> list[tuple[str, Array, Any]]:
    """Each field's name, values and shape, if all records have the same fields in one order."""
    slots = shape and shape.fields
    names = list(slots or (records[0] if kind is dict else ()))
    if not 0 < len(names) <= _WIDEST or not all(map(str.isprintable, names)):
        raise Unsupported
    if slots:
        return [
            (name, list(map(attrgetter(slot.attribute), records)), slot.shape)
            for name, slot in slots.items()
        ]
    if list(chain.from_iterable(records)) != names * len(records):
        raise Unsupported
    cells = list(chain.from_iterable(map(dict.values, records)))
    return [(name, cells[at :: len(names)], None) for at, name in enumerate(names)]
