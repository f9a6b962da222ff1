"""Whole expressions, functions and stages as Python callables."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

from jaqldask.codegen import loops
from jaqldask.codegen.code import ARRAY, NULL, Code, shaped
from jaqldask.codegen.generator import Generator
from jaqldask.errors import JaqlError
from jaqldask.functions.signature import bind
from jaqldask.io.structs import Shape
from jaqldask.plan.stage import Column, Stage
from jaqldask.rewrite.uses import Uses
from jaqldask.syntax.closure import TreeFunction
from jaqldask.syntax.tree import Expand, Expr, Lambda, Literal, Named, Parameter, Var, Variable
from jaqldask.syntax.walk import free_variables
from jaqldask.values.text import describe
from jaqldask.values.types import Array, Value
from jaqldask.values.use import WHOLE, Use

_OMITTED = object()
# A stage that multiplies rows hands its columns on when they reach this length.
_LONGEST_COLUMN = 8192


def evaluate(node: Expr, variables: Mapping[Variable, Value], use: Use = WHOLE) -> Value:
    if isinstance(node, Literal | Named):
        return node.value
    if isinstance(node, Var):
        return variables[node.variable]
    g = Generator(Template, Uses().visit(node, use))
    outer = free_variables(node)
    with g.function("query", *map(g.parameter, outer)):
        g.emit(f"return {g.name(node)}")
    return g.compiled("query")(*[variables[variable] for variable in outer])


def _check_parameter(parameter: Parameter, value: Value) -> None:
    if parameter.schema and not parameter.schema.matches(value):
        wanted = parameter.schema.text()
        raise JaqlError(f"{parameter.variable.name} must be {wanted}, not {describe(value)}")


class Template:
    """A function's tree, compiled once, on its first call, for all of its closures."""

    def __init__(self, tree: Lambda) -> None:
        self.tree = tree
        self.variables = free_variables(tree)
        self.required = sum(parameter.default is None for parameter in tree.parameters)

    def close(self, *values: Value) -> Closure:
        return Closure(self, values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Template, (self.tree,)

    @cached_property
    def factory(self) -> Callable[..., Callable[..., Value]]:
        g = Generator(Template, Uses().visit(self.tree.body))
        g.is_hot = True
        omitted = g.name_of(_OMITTED)
        with g.function("factory", *map(g.parameter, self.variables)):
            names = [g.parameter(parameter.variable) for parameter in self.tree.parameters]
            with g.function("function", *(f"{name}={omitted}" for name in names)):
                for name, parameter in zip(names, self.tree.parameters, strict=True):
                    if parameter.default:
                        with g.branch(f"{name} is {omitted}"):
                            g.emit(f"{name} = {g.name(parameter.default)}")
                    if parameter.schema:
                        g.emit(g.call(_check_parameter, g.name_of(parameter), name))
                g.emit(f"return {g.name(self.tree.body)}")
            g.emit("return function")
        factory: Callable[..., Callable[..., Value]] = g.compiled("factory")
        return factory


class Closure(TreeFunction):
    def __init__(self, template: Template, values: tuple[Value, ...]) -> None:
        super().__init__(template.tree, dict(zip(template.variables, values, strict=True)))
        self._template = template

    @cached_property
    def _code(self) -> Callable[..., Value]:
        return self._template.factory(*self.captured.values())

    def _takes(self, count: int) -> bool:
        return self._template.required <= count <= len(self.tree.parameters)

    def positional(self, count: int) -> Callable[..., Value]:
        return self._code if self._takes(count) else self

    def __call__(self, /, *arguments: Value, **named: Value) -> Value:
        if named or not self._takes(len(arguments)):
            names = self.parameter_names
            bound = bind("fn", names, self._template.required, arguments, named.items())
            arguments = tuple([bound.get(position, _OMITTED) for position in range(len(names))])
        return self._code(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return Closure, (self._template, tuple(self.captured.values()))


#: `(rows, lines, cut-off, its classes, *outer variables)` to batches of columns.
StageFunction = Callable[..., Iterator[tuple[Array, ...]]]


def stage_code(stage: Stage, shape: Shape | None, has_lines: bool) -> Generator:
    """The loop of a stage over rows of one shape, as the function `stage`."""
    g = Generator(Template)
    g.is_hot = True
    outer = map(g.parameter, stage.outer_variables)
    with g.function("stage", "rows", "lines", "cutoff", "cutoff_kinds", *outer):
        columns = [g.fresh("column") for _ in stage.columns]
        everything = f"({''.join(f'{column}, ' for column in columns)})"
        start_afresh = f"{everything} = {'[], ' * len(columns)}"
        g.emit(start_afresh)

        def output(element: Code) -> None:
            g.variables[stage.item] = element
            values = [g.evaluate(column.value) for column in stage.columns]
            test = "True"
            if stage.cuts_off is not None:
                key = g.built(values[0]).name
                test = f"not (type({key}) in cutoff_kinds and {key} {'><'[stage.cuts_off]} cutoff)"
            with g.branch(test):
                built = [_output(g, *pair) for pair in zip(stage.columns, values, strict=True)]
                for column, value in zip(columns, built, strict=True):
                    g.emit(f"{column}.append({value})")

        consume: loops.Consumer = output
        for step in reversed(stage.steps):
            consume = loops.step(g, step, consume)
        header, row = _row(g, stage, shape, has_lines)
        # A limit may need no more than the rows before an error.
        with g.before_failing(f"yield {everything}"), g.loop(header):
            consume(row)
            if any(isinstance(step, Expand) for step in stage.steps):
                with g.branch(f"len({columns[0]}) > {_LONGEST_COLUMN}"):
                    g.emit(f"yield {everything}")
                    g.emit(start_afresh)
        g.emit(f"yield {everything}")
    return g


def _row(g: Generator, stage: Stage, shape: Shape | None, has_lines: bool) -> tuple[str, Code]:
    if stage.width is not None:
        parts = tuple(Code(g.fresh()) for _ in range(stage.width))
        names = "".join(f"{part.name}, " for part in parts)
        return f"for {names} in rows", Code("", ARRAY, elements=parts)
    if shape and has_lines:
        return "for row, line in zip(rows, lines)", Code(
            "row", shape.kinds, shape=shape, line="line"
        )
    return "for row in rows", shaped("row", shape) if shape else Code("row")


def _output(g: Generator, column: Column, code: Code) -> str:
    code = g.built(code, column.use)
    if column.feeds:
        function, site = column.feeds
        steps = function.aggregate()
        if steps.accepts and not code.is_always(steps.accepts | NULL):
            with g.at(site):
                refuse = g.call(steps.partial, f"[{code.name}]")
                g.emit(f"if not {code.test(steps.accepts | NULL)}: {refuse}")
    return code.name
