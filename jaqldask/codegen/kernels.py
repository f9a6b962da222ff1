"""A stage's steps on Arrow columns, for operators whose Arrow form agrees with their row form."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, cast

import pyarrow as pa
import pyarrow.compute as pc

from jaqldask.codegen.atoms import atoms
from jaqldask.codegen.repeats import require_room
from jaqldask.codegen.vectors import (
    FALLBACKS,
    Arrays,
    Cells,
    Constant,
    Records,
    Unsupported,
    Vector,
    VectorChunk,
    where_true,
)
from jaqldask.functions.strings import PLAIN_CHARACTERS
from jaqldask.io.arrow import is_list
from jaqldask.plan.stage import Stage
from jaqldask.rewrite.evaluation import called_builtin
from jaqldask.syntax import tree
from jaqldask.syntax.tree import Expr, Literal, Named, Variable
from jaqldask.values.types import Value

_COMPARISONS = {
    "==": "equal",
    "!=": "not_equal",
    "<": "less",
    "<=": "less_equal",
    ">": "greater",
    ">=": "greater_equal",
}
# The checked forms fail where a long would wrap, or a divisor is zero.
_ARITHMETIC = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide"}
_STRING_TESTS = {
    "startsWith": "starts_with",
    "endsWith": "ends_with",
    "contains": "match_substring",
}


def _result(datum: Any) -> Vector:
    return Constant(datum.as_py()) if isinstance(datum, pa.Scalar) else Cells(datum)


def _alike(left: Vector, right: Vector) -> tuple[Any, Any, type]:
    (first, kind), (second, other) = atoms(left), atoms(right)
    if kind is other:
        return first, second, kind
    if {kind, other} != {int, float}:
        raise Unsupported
    # The cast refuses a long that a double cannot hold.
    return first.cast(pa.float64()), second.cast(pa.float64()), float


def _of_class(vector: Vector, wanted: type) -> Any:
    array, kind = atoms(vector)
    if kind is not wanted:
        raise Unsupported
    return array


class _Selected(Cells):
    """Some cells of a column, copied only if a later step looks at them."""

    def __init__(self, source: Cells, positions: Any, is_subset: bool) -> None:
        self._source = source
        self._positions = positions
        self._is_subset = is_subset

    @cached_property
    def array(self) -> Any:
        if not self._is_subset:
            require_room([self._source.array], self._positions)
        return self._source.array.take(self._positions)

    @property
    def kind(self) -> pa.DataType:
        return self._source.kind


class _Frame:
    """The variables' values for the rows that have come this far."""

    def __init__(self, count: int, outer: Mapping[Variable, Value]) -> None:
        self.count = count
        self.variables: dict[Variable, Vector] = {v: Constant(value) for v, value in outer.items()}

    def step(self, node: tree.Filter | tree.Transform | tree.Expand, row: Vector) -> Vector:
        self.variables[node.item] = row
        if isinstance(node, tree.Transform):
            return self.evaluate(node.body)
        if isinstance(node, tree.Expand):
            return self._elements(node.body)
        self._select(self.passing(node.body))
        return self.variables[node.item]

    def passing(self, condition: Expr) -> Any:
        """The positions of the rows for which it is true."""
        mask = _of_class(self.evaluate(condition), bool)
        if isinstance(mask, pa.Scalar):
            raise Unsupported
        return where_true(mask)

    def _select(self, positions: Any, is_subset: bool = True) -> None:
        if len(positions) == self.count and is_subset:
            return
        taken: dict[int, Cells] = {}

        def select(vector: Vector) -> Vector:
            if isinstance(vector := vector.opened(), Records):
                return Records({name: select(part) for name, part in vector.fields.items()})
            if isinstance(vector, Arrays):
                return Arrays(list(map(select, vector.elements)))
            if isinstance(vector, Cells):
                return taken.setdefault(id(vector), _Selected(vector, positions, is_subset))
            return vector

        self.variables = {name: select(vector) for name, vector in self.variables.items()}
        self.count = len(positions)

    def _elements(self, node: Expr) -> Vector:
        """Each row becomes one row for each element of its array."""
        match node:
            case tree.Filter() | tree.Transform() | tree.Expand():
                return self.step(node, self._elements(node.source))
            case tree.ArrayOf((only,)):
                return self.evaluate(only)
            case tree.Block(bindings, result):
                self._bind(bindings)
                return self._elements(result)
            case tree.If(test, then, Literal(None) | tree.ArrayOf(())):
                self._select(self.passing(test))
                return self._elements(then)
            case tree.Call(tree.BuiltinName("matches"), (tree.Var(table), key, Literal(otherwise))):
                side = self.variables[table]
                if not isinstance(side, Constant) or not getattr(side.value, "partners", None):
                    raise Unsupported
                positions, partners = side.value.partners.pairs(self.evaluate(key), bool(otherwise))
                self._select(positions, is_subset=False)
                return cast("Vector", partners)
        lists = self.evaluate(node)
        if not isinstance(lists, Cells) or not is_list(lists.array.type):
            raise Unsupported
        elements, parents = pc.list_flatten(lists.array), pc.list_parent_indices(lists.array)
        if len(elements) != len(parents):
            raise Unsupported
        self._select(parents, is_subset=False)
        return Cells(elements)

    def _bind(self, bindings: tuple[tree.Binding, ...]) -> None:
        for each in bindings:
            self.variables[each.variable or Variable("_")] = self.evaluate(each.value)

    def evaluate(self, node: Expr) -> Vector:
        match node:
            case Literal(value) | Named(_, value):
                return Constant(value)
            case tree.Var(variable):
                return self.variables[variable]
            case tree.Field(record, Literal(str() as name)):
                return _field(self.evaluate(record), name)
            case tree.Index(array, Literal(position)) if type(position) is int:
                if isinstance(parts := self.evaluate(array), Arrays) and position >= 0:
                    return [*parts.elements[position : position + 1], Constant(None)][0]
            case tree.RecordOf():
                return self._record(node)
            case tree.ArrayOf(elements) if elements:
                return Arrays(list(map(self.evaluate, elements)))
            case tree.Block(bindings, result):
                self._bind(bindings)
                return self.evaluate(result)
            case tree.Compare(symbol, left, right):
                first, second, _ = _alike(self.evaluate(left), self.evaluate(right))
                return _result(pc.call_function(_COMPARISONS[symbol], [first, second]))
            case tree.Arithmetic(symbol, left, right):
                first, second, kind = _alike(self.evaluate(left), self.evaluate(right))
                if kind in (int, float):
                    name = f"{_ARITHMETIC[symbol]}_checked"
                    return _result(pc.call_function(name, [first, second]))
            case tree.Logical(symbol, left, right):
                truths = [_of_class(self.evaluate(side), bool) for side in (left, right)]
                return _result(pc.call_function(f"{symbol}_kleene", truths))
            case tree.Not(operand):
                return _result(pc.invert(_of_class(self.evaluate(operand), bool)))
            case tree.IsNull(operand):
                return _result(pc.is_null(atoms(self.evaluate(operand))[0]))
            case tree.If(test, then, otherwise):
                truth = pc.fill_null(_of_class(self.evaluate(test), bool), False)
                first, kind = atoms(self.evaluate(then))
                return _result(pc.if_else(truth, first, _of_class(self.evaluate(otherwise), kind)))
            case tree.In(element, array):
                return _membership(self.evaluate(element), self.evaluate(array))
            case tree.Call(_, arguments) if function := called_builtin(node):
                return self._call(function.name, arguments)
        raise Unsupported

    def _record(self, node: tree.RecordOf) -> Vector:
        fields: dict[str, Vector] = {}
        for part in node.fields:
            match part:
                case tree.NamedField(Literal(str() as name), value, False) if name not in fields:
                    fields[name] = self.evaluate(value)
                case tree.CopiedField(record, Literal(str() as name), False) if name not in fields:
                    if not isinstance(source := self.evaluate(record).opened(), Records):
                        raise Unsupported
                    if name in source.fields:
                        fields[name] = source.fields[name]
                case _:
                    raise Unsupported
        return Records(fields)

    def _call(self, name: str, arguments: tuple[Expr, ...]) -> Vector:
        if name not in (*_STRING_TESTS, "strLen", "strSplit", "mayPass"):
            raise Unsupported
        subject, *rest = map(self.evaluate, arguments)
        if name == "mayPass":
            return _result(pc.fill_null(_of_class(subject, bool), False))
        if name == "strLen":
            return _result(pc.utf8_length(_of_class(subject, str)))
        if not isinstance(rest[0], Constant) or type(rest[0].value) is not str:
            raise Unsupported
        texts, other = _of_class(subject, str), rest[0].value
        if name == "strSplit":
            return _pieces(texts, other)
        return _result(getattr(pc, _STRING_TESTS[name])(texts, other))


def _pieces(texts: Any, separator: str) -> Vector:
    if separator not in PLAIN_CHARACTERS or isinstance(texts, pa.Scalar):
        raise Unsupported
    # Empty pieces at the end are dropped, which leaves none of a text of separators alone.
    trimmed = pc.utf8_rtrim(texts, separator)
    if pc.any(pc.and_(pc.equal(trimmed, ""), pc.not_equal(texts, ""))).as_py():
        raise Unsupported
    return Cells(pc.split_pattern(trimmed, separator))


def _field(record: Vector, name: str) -> Vector:
    if isinstance(record, Records):
        return record.fields.get(name, Constant(None))
    if not isinstance(record, Cells) or not pa.types.is_struct(record.array.type):
        raise Unsupported
    at = record.array.type.get_field_index(name)
    return Constant(None) if at < 0 else Cells(pc.struct_field(record.array, at))


def _membership(element: Vector, array: Vector) -> Vector:
    cells, kind = atoms(element)
    members = array.values(1)[0] if not any(True for _ in array.leaves()) else None
    if kind not in (int, str) or type(members) is not list or set(map(type, members)) != {kind}:
        raise Unsupported
    found = pc.is_in(cells, value_set=pa.array(members, cells.type))
    return _result(pc.if_else(pc.is_valid(cells), found, None))


def _same(array: Any) -> Any:
    return array


def _check_feed(vector: Vector, accepted: frozenset[type] | None) -> None:
    """A value that an aggregate refuses must fail in the row loop, which knows its record."""
    if accepted and atoms(vector)[1] not in accepted:
        raise Unsupported


def run_on_columns(
    stage: Stage, rows: pa.Table | VectorChunk, outer: Mapping[Variable, Value]
) -> VectorChunk | None:
    """The stage's columns, or None if the row loop must make them."""
    try:
        if not isinstance(rows, VectorChunk):
            rows = VectorChunk([Records.of(rows)], rows.num_rows)
        frame = _Frame(rows.count, outer)
        row = Arrays(rows.columns) if stage.width else rows.columns[0]
        for step in stage.steps:
            row = frame.step(step, row)
        frame.variables[stage.item] = row
        # Mapping makes the selections, here where one that fails can still fall back.
        columns = [frame.evaluate(column.value).mapped(_same) for column in stage.columns]
        for column, vector in zip(stage.columns, columns, strict=True):
            _check_feed(vector, column.feeds[0].aggregate().accepts if column.feeds else None)
    except FALLBACKS:
        return None
    return VectorChunk(columns, frame.count)


def prefiltered(
    stage: Stage, table: pa.Table, outer: Mapping[Variable, Value]
) -> tuple[pa.Table, Callable[[int], int]]:
    """Without the rows that the first step drops, and each remaining row's former position."""
    match stage.steps:
        case [tree.Filter(_, item, body), *_] if table.num_columns:
            try:
                frame = _Frame(table.num_rows, outer)
                frame.variables[item] = Records.of(table)
                positions = frame.passing(body)
                return table.take(positions), lambda at: positions[at].as_py()
            except FALLBACKS:
                pass
    return table, int
