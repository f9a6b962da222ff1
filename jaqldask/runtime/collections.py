"""Python objects as variables. Dask's collections and Arrow's tables stay in partitions."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from jaqldask.functions.python import PythonFunction, from_python
from jaqldask.io.base import Batch, ColumnBatch, Request
from jaqldask.runtime.engines.base import Partition, Ref
from jaqldask.runtime.flows import Dataset, Flow, Opened, Origin, flow_from, in_batches
from jaqldask.runtime.work import Reader, Task
from jaqldask.syntax.tree import Expr, Index, Literal, Named, builtin_call
from jaqldask.values.relational import records
from jaqldask.values.types import Array, Function
from jaqldask.values.use import Use

if TYPE_CHECKING:
    from jaqldask.runtime.planner import Planner

# A Dask partition's size is not known before it is computed.
_ASSUMED_PARTITION = 16 << 20
# Whole rows that a bag makes as they are asked for should still be in cache when they are freed.
_OBJECTS_AT_ONCE = 32


def _content(task: Task) -> Any:
    return task.inputs[0][0] if task.inputs else task.piece


class _ObjectReader(Reader):
    def __init__(self, use: Use, is_one_value: bool) -> None:
        self.use = use
        self.is_one_value = is_one_value

    def batches(self, task: Task) -> Iterator[Batch]:
        objects = [_content(task)] if self.is_one_value else _content(task)
        parts = (_used_parts(few.rows, self.use) for few in in_batches(objects, _OBJECTS_AT_ONCE))
        return in_batches(chain.from_iterable(parts), _OBJECTS_AT_ONCE * 16)


def _used_parts(objects: list[Any], use: Use) -> Array:
    """As Jaql values, without the fields that the query does not use, which need no checking."""
    names = use.columns()
    if names and set(map(type, objects)) == {dict}:
        try:
            columns = [list(map(itemgetter(name), objects)) for name in names]
        except KeyError:
            objects = [{name: row[name] for name in names if name in row} for row in objects]
        else:
            return records(
                names, list(map(_used_parts, columns, use.fields.values())), len(objects)
            )
    values: Array = from_python(objects)
    return values


class _FrameReader(Reader):
    """Reads a pandas DataFrame or an Arrow table."""

    def batches(self, task: Task) -> Iterator[Batch | ColumnBatch]:
        import pyarrow as pa

        frame = _content(task)
        if isinstance(frame, pa.Table):
            yield ColumnBatch(frame)
            return
        from jaqldask.io.arrow import table_of

        names = list(map(str, frame.columns))
        columns = [frame.iloc[:, at] for at in range(len(names))]
        if all(column.dtype != object and column.dtype.kind not in "mc" for column in columns):
            try:
                arrays = dict(zip(names, map(pa.Array.from_pandas, columns), strict=True))
                table = table_of(arrays, len(frame))
            except (pa.ArrowException, UnicodeError):
                pass
            else:
                yield ColumnBatch(table)
                return
        # Arrow would make one type of a column's mixed values, or has no type for them.
        values = [from_python(c.astype(object).where(c.notna(), None).tolist()) for c in columns]
        yield from in_batches(records(names, values, len(frame)))


def _of_class(value: Any, module: str, *names: str) -> bool:
    # Whoever holds one of a library's objects has imported the library.
    classes = (getattr(sys.modules.get(module), name, None) for name in names)
    return isinstance(value, tuple(filter(None, classes)))


def _table_size(table: Any) -> int:
    try:
        return int(table.nbytes)
    except TypeError:  # Older pyarrow cannot measure the part of a view type that is in use.
        return int(table.get_total_buffer_size())


def _held_by_dask(collection: Any) -> Partition:
    return Partition(inputs=[[Ref(collection.key, owner=collection)]])


class Collection(Dataset, Origin):
    name = "input"
    is_input = True

    def __init__(self, content: Any) -> None:
        self.content = content
        if _of_class(content, "pyarrow", "Table"):
            self.size = _table_size(content)
        elif _of_class(content, "pandas", "DataFrame"):
            self.size = int(content.memory_usage().sum())
        else:
            self.size = 0 if _is_one_value(content) else _ASSUMED_PARTITION * content.npartitions

    def flow(self, planner: Planner, use: Use) -> Flow:
        return flow_from(self)

    def open(self, planner: Planner, request: Callable[[], Request], may_guess: bool) -> Opened:
        content, use = self.content, request().use
        if _of_class(content, "dask.bag", "Bag"):
            refs = [Ref(key, owner=content) for key in content.__dask_keys__()]
            return Opened(_ObjectReader(use, False), [Partition(inputs=[[ref]]) for ref in refs])
        if _is_one_value(content):
            return Opened(_ObjectReader(use, True), [_held_by_dask(content)])
        is_arrow = _of_class(content, "pyarrow", "Table")
        if (wanted := use.columns()) is not None:
            names = content.column_names if is_arrow else content.columns
            if is_arrow:
                content = content.select([at for at, name in enumerate(names) if name in wanted])
            else:
                content = content[[name for name in dict.fromkeys(names) if str(name) in wanted]]
        if hasattr(content, "to_delayed"):
            return Opened(_FrameReader(), list(map(_held_by_dask, content.to_delayed())))
        reader = _FrameReader()
        # Sending a frame to other processes costs more than most queries over it.
        reader.client_only = not planner.engine.is_lazy
        step = max(1, len(content) * planner.split_size(self.size) // max(self.size, 1))
        rows = content if is_arrow else content.iloc
        starts = range(0, max(len(content), 1), step)
        return Opened(reader, [Partition(rows[start : start + step]) for start in starts])


def _is_one_value(value: Any) -> bool:
    return _of_class(value, "dask.delayed", "Delayed") or _of_class(value, "distributed", "Future")


def bind(name: str, value: Any) -> Expr:
    """The tree that stands for a variable passed from Python."""
    if _of_class(value, "pyarrow", "RecordBatch"):
        value = sys.modules["pyarrow"].Table.from_batches([value])
    elif _of_class(value, "dask.bag", "Item"):
        value = value.to_delayed()
    elif _of_class(value, "dask.dataframe", "Series"):
        value = value.to_bag()
    if _is_one_value(value):
        return Index(builtin_call("unspool", Named(name, Collection(value))), Literal(0))
    kinds = {
        "dask.bag": "Bag",
        "dask.dataframe": "DataFrame",
        "pandas": "DataFrame",
        "pyarrow": "Table",
    }
    if any(_of_class(value, module, kind) for module, kind in kinds.items()):
        return builtin_call("unspool", Named(name, Collection(value)))
    if callable(value) and not isinstance(value, Function):
        return Named(name, PythonFunction(value, name))
    return Named(name, from_python(value))
