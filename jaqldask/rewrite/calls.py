"""Checks calls before any data is read, and gives built-ins their arguments by position."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar, cast

from jaqldask.errors import JaqlError
from jaqldask.functions.library import BUILTINS
from jaqldask.functions.python import PythonFunction
from jaqldask.functions.signature import bind
from jaqldask.syntax.closure import TreeFunction
from jaqldask.syntax.tree import (
    Binding,
    BuiltinName,
    Call,
    Expr,
    Lambda,
    Literal,
    Named,
    Node,
    Var,
    Variable,
)
from jaqldask.syntax.walk import map_children

T = TypeVar("T")


def bind_to_lambda(
    name: str, function: Lambda, arguments: Sequence[T], named: Sequence[tuple[str, T]]
) -> dict[int, T]:
    names = [parameter.variable.name for parameter in function.parameters]
    required = sum(parameter.default is None for parameter in function.parameters)
    return bind(name, names, required, arguments, named)


def by_position(call: Call, name: str) -> Call:
    """A call of a built-in under its main name, with no named arguments."""
    function = BUILTINS[name]
    signature = function.signature
    bound = signature.bind(call.arguments, [(each.name, each.value) for each in call.named])
    arguments = [
        bound.get(position) or Literal(signature.parameter(position).default)
        for position in range(max(bound, default=-1) + 1)
    ]
    return Call(BuiltinName(function.name), tuple(arguments), site=call.site)


def check_calls(expression: Expr) -> Expr:
    known: dict[Variable, Expr] = {}

    def check(call: Call) -> Call:
        function, name = call.function, "the function"
        if isinstance(function, Var):
            name = function.variable.name
            function = known.get(function.variable, function)
        if isinstance(function, BuiltinName):
            return by_position(call, function.name)
        if isinstance(function, Named) and isinstance(function.value, TreeFunction):
            name = function.name
            function = function.value.tree
        if isinstance(function, Named) and isinstance(function.value, PythonFunction):
            function.value.check_arguments(len(call.arguments), [a.name for a in call.named])
        if isinstance(function, Lambda):
            bind_to_lambda(name, function, call.arguments, [(a.name, a.value) for a in call.named])
        return call

    def visit(node: Node) -> Node:
        node = map_children(node, visit)
        if isinstance(node, Binding) and node.variable:
            known[node.variable] = node.value
        try:
            return check(node) if isinstance(node, Call) else node
        except JaqlError as error:
            error.site = node.site
            raise

    return cast("Expr", visit(expression))
