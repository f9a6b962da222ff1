"""One side of a hash join, in Arrow."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jaqldask.codegen.atoms import key_atoms
from jaqldask.codegen.repeats import require_room
from jaqldask.codegen.vectors import Cells, Unsupported, Vector, VectorChunk, where_true

# The row loop takes more pairs than this, since it never holds them all.
_MOST_PAIRS = 1 << 21
_SLOTS_A_KEY = 8


class Partners:
    def __init__(self, side: VectorChunk) -> None:
        keys, self._rows = side.columns
        encoded = key_atoms(keys).dictionary_encode()
        self._keys = encoded.dictionary
        #: The positions of each key's rows; None if each row has a key of its own.
        self._positions = None
        if len(self._keys) < side.count:
            sizes = np.bincount(encoded.indices.drop_null().to_numpy(), minlength=len(self._keys))
            offsets = pa.array(np.append(0, sizes.cumsum()), pa.int32())
            self._positions = pa.ListArray.from_arrays(offsets, pc.sort_indices(encoded.indices))

    @cached_property
    def _by_offset(self) -> tuple[int, Any] | None:
        """For longs that lie close together: the least, and each one's position by its offset."""
        if self._keys.type != pa.int64() or not len(self._keys):
            return None
        longs = self._keys.to_numpy()
        least, span = int(longs.min()), int(longs.max()) - int(longs.min()) + 1
        if span > _SLOTS_A_KEY * len(longs):
            return None
        positions = np.full(span + 1, -1, np.int32)
        positions[longs - least] = np.arange(len(longs))
        return least, positions

    def _look_up(self, probes: Any) -> Any:
        if self._by_offset is None or probes.null_count:
            # This builds a hash table each time.
            return pc.index_in(probes, self._keys if len(probes) else probes, skip_nulls=True)
        least, positions = self._by_offset
        # Without a sign, the offset of a key below the least is also too large.
        offsets = np.minimum((probes.to_numpy() - least).view(np.uint64), len(positions) - 1)
        found = positions.take(offsets.view(np.int64))
        return pa.array(found, mask=found < 0)

    def pairs(self, keys: Vector, preserve: bool) -> tuple[Any, Vector]:
        """For each pair, the position of its key and its partner: with `preserve`, perhaps null."""
        probes = key_atoms(keys)
        if probes.type != self._keys.type:
            raise Unsupported
        found = self._look_up(probes)
        if self._positions is None:
            at = where_true(pa.repeat(True, len(found)) if preserve else found.is_valid())
            return at, self._taken(found.take(at))
        if (pc.sum(pc.list_value_length(self._positions).take(found)).as_py() or 0) > _MOST_PAIRS:
            raise Unsupported
        lists = self._positions.take(found)
        if preserve:
            lists = lists.fill_null([None])
        return pc.list_parent_indices(lists), self._taken(pc.list_flatten(lists))

    def _taken(self, positions: Any) -> Vector:
        require_room(self._rows.leaves(), positions)
        rows = Cells(self._rows.as_array()) if positions.null_count else self._rows
        return rows.mapped(lambda array: array.take(positions))
