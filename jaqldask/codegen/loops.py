"""Array operators. A chain of them is one loop, with no list between its steps."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeAlias

from jaqldask.codegen.code import ARRAY, NULL, Code, shaped
from jaqldask.plan.datasets import is_job
from jaqldask.syntax.tree import (
    ArrayOf,
    Block,
    Expand,
    Expr,
    Filter,
    Group,
    If,
    Join,
    Literal,
    Slice,
    Sort,
    Top,
    Transform,
    Var,
    Variable,
    While,
)
from jaqldask.values import operators, relational

if TYPE_CHECKING:
    from jaqldask.codegen.generator import Generator

#: Emits what is done with one element. It is called once, inside the loop.
Consumer: TypeAlias = Callable[[Code], None]


@contextmanager
def _hot_loop(g: Generator, header: str, *assigned: str) -> Iterator[None]:
    was_hot, g.is_hot = g.is_hot, True
    with g.loop(header, *assigned):
        yield
    g.is_hot = was_hot


def step(g: Generator, node: Filter | Transform | Expand, consume: Consumer) -> Consumer:
    """The consumer of an operator's input, given that of its output."""

    def apply(element: Code) -> None:
        g.variables[node.item] = element
        if isinstance(node, Filter):
            with g.branch(g.truth(node.body).name):
                consume(element)
        elif isinstance(node, Transform):
            consume(g.evaluate(node.body))
        else:
            each(g, node.body, consume)

    return apply


def each(g: Generator, node: Expr, consume: Consumer) -> None:
    """Emit a loop over the elements of an array expression."""
    match None if is_job(node) else node:
        case Filter() | Transform() | Expand() as operator:
            each(g, operator.source, step(g, operator, consume))
        case ArrayOf((only,)):
            consume(g.evaluate(only))
        case Block(bindings, result):
            g.bind(bindings)
            each(g, result, consume)
        case If(test, then, Literal(None) | ArrayOf(())):
            with g.branch(g.truth(test).name):
                each(g, then, consume)
        case If(test, Literal(None) | ArrayOf(()), otherwise):
            with g.branch(f"not {g.truth(test).name}"):
                each(g, otherwise, consume)
        case Group(inputs, key, body):
            sides = [_keyed(g, side.source, side.item, side.key) for side in inputs]
            variables = [key, *(side.members for side in inputs)]
            with _over_tuples(g, node, variables, g.call(relational.group_columns, *sides)):
                each(g, body, consume)
        case Join(pair, _, body):
            sides = [_keyed(g, side.source, side.item, side.key or Literal(None)) for side in pair]
            pairs = g.call(relational.join_columns, *sides, *(str(side.preserve) for side in pair))
            with _over_tuples(g, node, [side.item for side in pair], pairs):
                each(g, body, consume)
        case _:
            array = g.evaluate(node)
            with g.at(node.site):
                _over_elements(g, array, consume)


def _over_elements(g: Generator, array: Code, consume: Consumer) -> None:
    shape = array.shape and array.shape.elements
    array = array if shape else g.built(array)
    element = g.fresh()
    if array.is_always(ARRAY | NULL):
        elements = f"{array.name} or ()"
    else:
        checked = g.call(operators.as_array, array.name)
        elements = f"({array.name} if {array.test(ARRAY)} else {checked})"
    with _hot_loop(g, f"for {element} in {elements}"):
        consume(shaped(element, shape) if shape else Code(element))


@contextmanager
def _over_tuples(g: Generator, node: Expr, variables: list[Variable], rows: str) -> Iterator[None]:
    with g.at(node.site), _hot_loop(g, f"for {', '.join(map(g.parameter, variables))} in {rows}"):
        yield


def _columns(g: Generator, source: Expr, item: Variable, values: Sequence[Expr]) -> list[str]:
    """A list for each of `values`, and a last one of the elements themselves."""
    columns = [g.assign("[]") for _ in range(len(values) + 1)]

    def append(element: Code) -> None:
        g.variables[item] = element
        for column, value in zip(columns, [*values, Var(item)], strict=True):
            g.emit(f"{column}.append({g.name(value)})")

    each(g, source, append)
    return columns


def _keyed(g: Generator, source: Expr, item: Variable, key: Expr) -> str:
    return f"({', '.join(_columns(g, source, item, [key]))})"


def collect(g: Generator, node: Expr) -> Code:
    result = g.assign("[]")
    each(g, node, lambda element: g.emit(f"{result}.append({g.built(element).name})"))
    return Code(result, ARRAY)


def sort(g: Generator, node: Sort) -> Code:
    source = Variable("source")
    g.variables[source] = array = g.evaluate(node.source)
    *keys, rows = _columns(g, Var(source), node.item, node.keys)
    ordered = g.call(relational.sort_rows, f"[{', '.join(keys)}]", g.name_of(node.descending), rows)
    return Code(g.assign(f"None if {g.is_null(array)} else {ordered}"), ARRAY | NULL)


def cut(g: Generator, node: Top | Slice) -> Code:
    array = g.assign(g.call(operators.as_array, g.name(node.source)))
    if isinstance(node, Top):
        bounds = f":{g.call(operators.top_count, g.name(node.count))}"
    else:
        ends = [g.name(end) for end in (node.low or Literal(0), node.high) if end]
        bounds = f"slice(*{g.call(operators.slice_bounds, *ends)})"
    return Code(g.assign(f"{array}[{bounds}]"), ARRAY)


def repeat(g: Generator, node: While) -> Code:
    state = g.assign(g.name(node.initial))
    g.variables[node.variable] = Code(state)
    with _hot_loop(g, "while True", state):
        g.emit(f"if not {g.truth(node.test).name}: break")
        g.emit(f"{state} = {g.name(node.body)}")
    return Code(state)
