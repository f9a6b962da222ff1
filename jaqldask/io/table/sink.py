"""Writing tables: checking rows, routing them, and a file a part for each column group."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import permutations, repeat

from jaqldask.errors import JaqlError
from jaqldask.io.base import Sink
from jaqldask.io.options import option
from jaqldask.io.parquet_files import WriteSettings
from jaqldask.io.profile import Profile, require_records
from jaqldask.io.stores.base import WritableStore, child
from jaqldask.io.table.assembly import KeyColumn
from jaqldask.io.table.declared import Declared
from jaqldask.io.table.folder import Output, close_all
from jaqldask.io.table.grammar import parse_sort, parse_storage
from jaqldask.io.table.layout import Layout, choose_layout
from jaqldask.io.table.manifest import FORMAT, VERSION, Manifest, Part, SortKey
from jaqldask.io.table.part_writer import PartWriter
from jaqldask.io.table.tagged import tag
from jaqldask.values.context import current_context
from jaqldask.values.relational import add_to_groups
from jaqldask.values.text import describe, quote
from jaqldask.values.types import Array, Function, Record, Value

_ROW_GROUP_ROWS = 1 << 16
# A lookup reads a whole row group.
_SORTED_ROW_GROUP_ROWS = 1 << 14


class TableSink(Sink):
    needs_survey = True

    def __init__(self, places: Sequence[tuple[WritableStore, str]], options: Record) -> None:
        self._id = os.urandom(8).hex()
        self._outputs = [Output(store, path, self._id) for store, path in places]
        self._overwrite = option(options, "overwrite", bool, False)
        self._declared = Declared.of(options.get("schema"))
        self._schema = tag(options.get("schema"))
        self._hint = option(options, "storage", str, "")
        self._storage = parse_storage(self._hint)
        self._keys, self._comparator, self.arrange = _sorting(options.get("sort"))
        usual_rows = _SORTED_ROW_GROUP_ROWS if self._keys else _ROW_GROUP_ROWS
        self._settings = WriteSettings.of(options, usual_rows)
        self._router = _Router(options, len(places))
        for path in (path for group in self._storage for path in group):
            self._declared.require(path, "storage")
        for key in self._keys:
            self._declared.require(key.path, "sort")
        for first, second in permutations(self._outputs, 2):
            if child(second.url, "").startswith(child(first.url, "")):
                raise JaqlError(f"the outputs {first.url} and {second.url} overlap")

    def describe(self) -> str:
        return ", ".join(output.url for output in self._outputs)

    def prepare(self) -> None:
        for output in self._outputs:
            output.prepare(self._overwrite)

    def _fitted(self, batches: Iterable[Array]) -> Iterator[list[Record]]:
        return (self._declared.fit(require_records(rows, "a table")) for rows in batches if rows)

    def survey(self, batches: Iterable[Array]) -> Profile:
        return Profile.merged(map(Profile.of, self._fitted(batches)))

    def conclude(self, surveys: list[Profile]) -> Layout:
        paths = [key.path for key in self._keys]
        return choose_layout(Profile.merged(surveys), self._declared, self._storage, paths)

    def write(self, part: int, batches: Iterable[Array], facts: Layout) -> dict[int, Part]:
        # A part that is written again gets another name, so the two attempts cannot mix.
        name = f"part-{part:05}-{self._id}-{os.urandom(4).hex()}.parquet"
        key = KeyColumn(facts.row, self._keys[0].path) if self._keys else None
        writers: dict[int, PartWriter] = {}
        with ExitStack() as held:
            for batch in self._fitted(batches):
                for index, rows in self._router.route(batch).items():
                    if index not in writers:
                        writer = PartWriter(self._outputs[index], name, facts, self._settings, key)
                        writers[index] = held.enter_context(writer)
                    writers[index].add(rows)
        return {index: Part(name, tuple(writer.written)) for index, writer in writers.items()}

    def commit(self, receipts: list[dict[int, Part]], facts: Layout) -> None:
        tables = [
            (output, self._manifest([each[index] for each in receipts if index in each], facts))
            for index, output in enumerate(self._outputs)
        ]
        close_all(tables, list(facts.groups))

    def _manifest(self, parts: list[Part], layout: Layout) -> Manifest:
        return Manifest(
            format=FORMAT,
            version=VERSION,
            id=self._id,
            schema=self._schema,
            storage=self._hint,
            sort=self._keys,
            comparator=self._comparator,
            rows=sum(group.rows for part in parts for group in part.row_groups),
            row=layout.row,
            parts=tuple(parts),
        )

    def abort(self) -> None:
        for output in self._outputs:
            output.abort()


def _sorting(order: Value) -> tuple[tuple[SortKey, ...], str | None, Function | None]:
    """The option `sort` as keys or as a comparator's text, and the function that sorts."""
    if isinstance(order, Function) and order.descending is not None:
        sort = current_context().query("fn(rows) (rows -> sort using order)", order=order)
        return (), order.text(), sort
    if order is not None and type(order) is not str:
        raise JaqlError(
            f"the option sort must be a list of columns or a comparator, not {describe(order)}",
            hint="write 'Name, Age desc' or cmp(row) [strToLowerCase(row.Name)]",
        )
    if not (keys := parse_sort(order or "")):
        return (), None, None
    terms = ", ".join(
        "$" + "".join(f".{quote(name)}" for name in key.path) + " desc" * key.descending
        for key in keys
    )
    return keys, None, current_context().literal(f"fn(rows) (rows -> sort by [{terms}])")


class _Router:
    def __init__(self, options: Record, outputs: int) -> None:
        self._outputs = outputs
        self._partitioner = option(options, "partitioner", Function, None)  # type: ignore[type-abstract]  # Only compared.
        if self._partitioner is None and outputs > 1:
            raise JaqlError(
                "a write to several tables needs the option partitioner",
                hint="it gives each row's output, as in partitioner: fn(row, args) row.Age / 40",
            )
        takes_two = self._partitioner and len(self._partitioner.parameter_names) > 1
        self._arguments = [options.get("args")] if takes_two or "args" in options else []

    def route(self, rows: Array) -> dict[int, Array]:
        if self._partitioner is None:
            return {0: rows}
        call = self._partitioner.positional(1 + len(self._arguments))
        indices = list(map(call, rows, *map(repeat, self._arguments)))
        for index in indices:
            if type(index) is not int or not 0 <= index < self._outputs:
                raise JaqlError(
                    f"the partitioner's index is out of range: it gave {describe(index)}, "
                    f"not a long from 0 to {self._outputs - 1}"
                )
        return add_to_groups(defaultdict(list), indices, rows)
