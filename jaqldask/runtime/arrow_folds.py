"""Partial tables from Arrow's hash aggregation, for the aggregates that have an Arrow form.

Such a table is a `VectorChunk`: the key, then each of each aggregate's `arrow_parts`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from jaqldask.codegen.atoms import atom_class, atoms, key_atoms, require_ordinary
from jaqldask.codegen.vectors import FALLBACKS, Cells, Constant, Unsupported, Vector, VectorChunk
from jaqldask.runtime.pieces import Lists, keyed_lists
from jaqldask.values.types import Array

if TYPE_CHECKING:
    from jaqldask.runtime.folds import Folds

_LONGS = 1 << 63
_MERGED_BY = {"count_all": "sum", "count": "sum", "sum": "sum", "min": "min", "max": "max"}


def folded(folds: Folds, chunk: VectorChunk) -> VectorChunk | None:
    """The table of a key column and the aggregates' inputs; None if the row form must make it."""
    key, *values = chunk.columns
    inputs, wanted = iter(values), list[tuple[Vector, str]]()
    for fold, names in zip(folds.folds, folds.arrow_parts, strict=True):
        column = key if fold.counts else next(inputs)
        wanted += [(column, name) for name in names]
    return _grouped(key, wanted, chunk.count) if all(folds.arrow_parts) else None


def merged(folds: Folds, tables: Sequence[VectorChunk]) -> VectorChunk | None:
    if len(tables) == 1:
        return tables[0]
    try:
        whole = VectorChunk.concatenated(tables)
    except FALLBACKS:
        return None
    key, *parts = whole.columns
    names = [_MERGED_BY[name] for names in folds.arrow_parts for name in names]
    return _grouped(key, list(zip(parts, names, strict=True)), whole.count)


def as_states(folds: Folds, table: VectorChunk) -> Lists:
    """The keys, and a column of states for each aggregate."""
    keys, *columns = keyed_lists(table)
    parts: Iterator[Array] = iter(columns)
    pairs = zip(folds.steps, folds.arrow_parts, strict=True)
    return Lists([keys, *(steps.from_arrow(*islice(parts, len(names))) for steps, names in pairs)])


def _key_array(array: Any) -> Any:
    """Strings stay in their dictionary, which is quicker to group by."""
    return key_atoms(Cells(array)) if atom_class(array.type) is float else array


def _decoded_keys(keys: Cells) -> Any:
    if pa.types.is_dictionary(keys.kind):
        # Arrow groups by position in the dictionary, which may hold one value twice, or null.
        used = keys.array.dictionary.take(keys.array.indices.unique())
        if len(used.unique()) < len(used):
            raise Unsupported
    return atoms(keys)[0]


def _input_array(vector: Vector, name: str) -> Any:
    array, kind = atoms(vector)
    if isinstance(vector, Constant) or (name == "sum" and kind not in (int, float)):
        raise Unsupported
    if kind is float and name in ("min", "max"):
        require_ordinary(array)
    if kind is int and name == "sum":
        ends = pc.min_max(array).as_py().values()
        if max(abs(end or 0) for end in ends) * len(array) >= _LONGS:
            raise Unsupported  # Arrow's sum would wrap.
    return array


def _grouped(key: Vector, wanted: list[tuple[Vector, str]], count: int) -> VectorChunk | None:
    try:
        key = key.opened()
        arrays = {f"key{at}": _key_array(array) for at, array in enumerate(key.leaves())}
        keys, calls = list(arrays), list[tuple[Any, str]]()
        for at, (vector, name) in enumerate(wanted):
            if name != "count_all":
                arrays[f"v{at}"] = _input_array(vector, name)
            calls.append(([] if name == "count_all" else f"v{at}", name))
        if not arrays:
            return VectorChunk([key, *(Cells(pa.array([count])) for _ in wanted)], 1)
        table = pa.table(arrays).unify_dictionaries()
        result = table.group_by(keys, use_threads=False).aggregate(calls)
        columns = [Cells(column.combine_chunks()) for column in result.columns]
        distinct = map(_decoded_keys, columns[: len(keys)])
        return VectorChunk(
            [key.mapped(lambda _: next(distinct)), *columns[len(keys) :]], len(result)
        )
    except FALLBACKS:
        return None
