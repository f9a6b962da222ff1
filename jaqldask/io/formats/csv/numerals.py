"""Columns of plainly spelt numbers, checked on their bytes with no pattern for each cell."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

_ZERO, _MINUS, _POINT = b"0-."


def plain_numbers(cells: pa.Array, kind: type) -> pa.Array | None:
    """The longs or doubles, if each cell is like -120 or, for doubles, like 0.5.

    Arrow's cast checks the order of the characters, but would also take 007, 0x1F, inf and `1.`.
    """
    _, offset_buffer, data_buffer = cells.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(cells) + 1, 4 * cells.offset)
    if offsets[0] == offsets[-1]:
        return None
    octets = np.frombuffer(data_buffer, np.uint8, offsets[-1])
    if octets.min() < _MINUS or octets.max() > ord("9"):
        return None
    try:
        numbers = cells.cast(pa.int64() if kind is int else pa.float64())
    except pa.ArrowInvalid:
        return None
    starts, ends = offsets[:-1], offsets[1:]
    if cells.null_count:
        filled = starts < ends
        starts, ends = starts[filled], ends[filled]
    if kind is float and (octets.take(ends - 1) == _POINT).any():
        return None
    signed = octets.take(starts) == _MINUS
    digits = starts + signed
    zeros = np.flatnonzero(octets.take(digits) == _ZERO)
    after = digits[zeros] + 1
    alone = after == ends[zeros]
    # -0 is no long, and a zero may lead only a fraction.
    if (signed[zeros] & alone).any() or (octets.take(after[~alone]) != _POINT).any():
        return None
    return numbers
