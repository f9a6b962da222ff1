"""Sorting one part's records into partitions, with little memory and one open file."""

from __future__ import annotations

import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from jaqldask.errors import JaqlError
from jaqldask.io.partitions import folder_for
from jaqldask.values.text import describe
from jaqldask.values.types import Array, Value

MOST_PARTITIONS = 100_000
_ROWS_IN_MEMORY = 65_536
_BYTES_IN_MEMORY = 16 << 20


def without_keys(rows: Array, keys: Sequence[str]) -> Array:
    for row in rows:
        if type(row) is not dict:
            raise JaqlError(f"the option partitionBy needs records, not {describe(row)}")
    return [{name: value for name, value in row.items() if name not in keys} for row in rows]


def by_partition(
    batches: Iterable[Array], keys: Sequence[str]
) -> Iterator[tuple[str, str, Iterable[Array]]]:
    """Each partition's folder, the end of its parts' names, and its records without the keys."""
    from tempfile import SpooledTemporaryFile

    places: dict[str, tuple[str, str]] = {}
    held: defaultdict[str, Array] = defaultdict(list)
    offsets: defaultdict[str, list[int]] = defaultdict(list)
    count = 0
    with SpooledTemporaryFile(_BYTES_IN_MEMORY) as spill:
        for rows in batches:
            for rest, row in zip(without_keys(rows, keys), rows, strict=True):
                values: list[Value] = [row.get(key) for key in keys]
                # Unlike the values themselves, their text tells 1 from 1.0 and from true.
                if (name := repr(values)) not in places:
                    places[name] = folder_for(keys, values)
                held[name].append(rest)
            if len(places) > MOST_PARTITIONS:
                raise JaqlError(f"partitionBy would make more than {MOST_PARTITIONS:,} folders")
            if (count := count + len(rows)) >= _ROWS_IN_MEMORY:
                for name, records in held.items():
                    offsets[name].append(spill.tell())
                    pickle.dump(records, spill)
                held.clear()
                count = 0
        for name, (folder, tag) in places.items():
            yield folder, tag, _gathered(spill, offsets[name], held[name])


def _gathered(spill: IO[bytes], offsets: list[int], last: Array) -> Iterator[Array]:
    for offset in offsets:
        spill.seek(offset)
        yield pickle.load(spill)
    if last:
        yield last
