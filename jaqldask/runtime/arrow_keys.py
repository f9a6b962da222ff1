"""Sorting and hashing of keys that are in Arrow, with the results of `values.order`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any
from zlib import crc32

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jaqldask.codegen.atoms import atoms, key_atoms
from jaqldask.codegen.vectors import FALLBACKS, Cells, Vector, VectorChunk, where_true
from jaqldask.values.order import bucket_of, stable_hashes, to_keys


def sorted_positions(keys: Sequence[Vector], descending: Sequence[bool]) -> Any:
    """An array of positions, or None if Arrow might order these keys in its own way."""
    arrays: list[Any] = []
    orders = []
    try:
        for array, reverse in zip(map(key_atoms, keys), descending, strict=True):
            # Null is the least of all keys, in either direction.
            for part in [array.is_valid(), array] if array.null_count else [array]:
                orders.append((str(len(arrays)), "descending" if reverse else "ascending"))
                arrays.append(part)
        return pc.sort_indices(pa.record_batch(arrays, [name for name, _ in orders]), orders)
    except FALLBACKS:
        return None


def within_cutoff(chunk: VectorChunk, descending: bool, limit: int) -> VectorChunk:
    """Without rows whose first key is worse than that of `limit` others."""
    try:
        keys, kind = atoms(chunk.columns[0])
        if not 0 < limit < chunk.count or not isinstance(chunk.columns[0], Cells):
            return chunk
        if kind is float and pc.any(pc.is_nan(keys)).as_py():
            return chunk
        best = keys.take((pc.top_k_unstable if descending else pc.bottom_k_unstable)(keys, limit))
        if len(best) - best.null_count < limit:
            return chunk
        within = (
            pc.greater_equal(keys, pc.min(best))
            if descending
            else pc.less_equal(keys, pc.max(best))
        )
        # Null is the least of all keys.
        return chunk.take(where_true(pc.fill_null(within, not descending)))
    except FALLBACKS:
        return chunk


def _hashes(keys: Vector, count: int) -> Any:
    if isinstance(keys, Cells) and not keys.array.null_count:
        if keys.kind == pa.string():
            texts = keys.array.cast(pa.binary()).to_pylist()
            return np.fromiter(map(crc32, texts), np.int64, count)
        if keys.kind == pa.int64():
            longs, limit = keys.array.to_numpy(), sys.hash_info.modulus
            if -limit < longs.min() and longs.max() < limit:
                return np.where(longs == -1, hash(-1), longs)
    return np.fromiter(stable_hashes(to_keys(keys.values(count))), np.int64, count)


def positions_by_bucket(chunk: VectorChunk, count: int) -> dict[int, Any]:
    """The rows in each bucket that has any, by the key in the first column."""
    buckets = bucket_of(_hashes(chunk.columns[0], chunk.count), count).astype(np.uint16)
    parts = np.split(buckets.argsort(kind="stable"), np.bincount(buckets).cumsum())
    return {bucket: pa.array(part) for bucket, part in enumerate(parts) if len(part)}
