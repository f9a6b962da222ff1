"""Partial tables from Arrow's hash aggregation, for the aggregates that have an Arrow form."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from jaqldask.codegen.vectors import (
    FALLBACKS,
    Cells,
    Constant,
    Unsupported,
    Vector,
    VectorChunk,
    atom_class,
    atoms,
    cells_of,
    require_ordinary,
)
from jaqldask.io.arrow import to_values
from jaqldask.values.order import to_keys
from jaqldask.values.types import Array

if TYPE_CHECKING:
    from jaqldask.runtime.tables import Folds

_LONGS = 1 << 63
States = tuple[Array, list[Array]]


def states_of_lists(folds: Folds, keys: Array, values: list[Array]) -> States | None:
    try:
        vectors: list[Vector] = [cells_of(column) for column in (keys, *values)]
    except FALLBACKS:
        return None
    return states_of_vectors(folds, VectorChunk(vectors, len(keys)))


def states_of_vectors(folds: Folds, chunk: VectorChunk) -> States | None:
    """As `Folds.states`, or None if the row form must do it."""
    try:
        return _states(folds, chunk)
    except FALLBACKS:
        return None


def _key_array(array: Any) -> Any:
    if atom_class(array.type) is float:
        array = atoms(Cells(array))[0]
        require_ordinary(array)
    return array


def _input_array(vector: Vector, names: tuple[str, ...]) -> Any:
    array, kind = atoms(vector)
    if isinstance(vector, Constant) or ("sum" in names and kind not in (int, float)):
        raise Unsupported
    if kind is float and {"min", "max"} & set(names):
        require_ordinary(array)
    if kind is int and "sum" in names:
        ends = pc.min_max(array).as_py().values()
        if max(abs(end or 0) for end in ends) * len(array) >= _LONGS:
            raise Unsupported  # Arrow's sum would wrap.
    return array


def _states(folds: Folds, chunk: VectorChunk) -> States:
    key, *values = chunk.columns
    arrays = {f"key{at}": _key_array(array) for at, array in enumerate(key.leaves())}
    keys, inputs = list(arrays), iter(values)
    wanted: list[tuple[Any, str]] = [([], "count_all")]
    for at, (fold, steps) in enumerate(zip(folds.folds, folds.steps, strict=True)):
        if not fold.counts:
            if not steps.arrow_parts:
                raise Unsupported
            arrays[f"v{at}"] = _input_array(next(inputs), steps.arrow_parts)
            wanted += [(f"v{at}", name) for name in steps.arrow_parts]
    if not arrays or not chunk.count:
        count = min(chunk.count, 1)
        return to_keys(key.values(count)), [[chunk.count] * count for _ in folds.folds]
    table = pa.table(arrays).unify_dictionaries()
    result = table.group_by(keys, use_threads=False).aggregate(wanted)
    distinct: Iterator[Any] = map(result.column, keys)
    columns = [
        to_values(result["count_all"])
        if fold.counts
        else steps.from_arrow(*(to_values(result[f"v{at}_{name}"]) for name in steps.arrow_parts))
        for at, (fold, steps) in enumerate(zip(folds.folds, folds.steps, strict=True))
    ]
    return to_keys(key.mapped(lambda _: next(distinct)).values(result.num_rows)), columns
