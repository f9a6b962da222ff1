"""Calls of built-ins, of function values, and of the runtime."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, Protocol, cast

from jaqldask.codegen.code import ARRAY, BOOLEAN, NULL, Code, Kinds, all_of
from jaqldask.errors import located
from jaqldask.functions.declare import Builtin, BuiltinAggregate
from jaqldask.functions.internal import Failure
from jaqldask.functions.library import BUILTINS
from jaqldask.functions.signature import REQUIRED
from jaqldask.rewrite.evaluation import called_builtin
from jaqldask.syntax.tree import BuiltinName, Call, Expr, Lambda, Variable
from jaqldask.syntax.walk import free_variables
from jaqldask.values.context import FAULTS, current_context
from jaqldask.values.operators import as_array, as_function
from jaqldask.values.order import to_key
from jaqldask.values.types import Function, NoneType, Value
from jaqldask.values.use import Use

if TYPE_CHECKING:
    from jaqldask.codegen.generator import Generator

_STRING: Kinds = frozenset({str})
_LONG: Kinds = frozenset({int})


class JobRunner(Protocol):
    """The part of a context that only generated code needs."""

    def run_job(self, job: Expr, variables: dict[Variable, Value], use: Use) -> Value: ...


def run_job(node: Expr, variables: list[Variable], use: Use, *values: Value) -> Value:
    runner = cast("JobRunner", current_context())
    return runner.run_job(node, dict(zip(variables, values, strict=True)), use)


def _captured(g: Generator, variables: list[Variable]) -> list[str]:
    return [g.built(g.variables[variable]).name for variable in variables]


def job(g: Generator, node: Expr) -> Code:
    variables = free_variables(node)
    fixed = map(g.name_of, (node, variables, g.use_of(node)))
    return Code(g.assign(g.call(run_job, *fixed, *_captured(g, variables))))


def function(g: Generator, node: BuiltinName | Lambda) -> Code:
    if isinstance(node, BuiltinName):
        return g.constant(BUILTINS[node.name])
    template = g.template(node)
    return Code(g.assign(g.call(template.close, *_captured(g, template.variables))))


def call(g: Generator, node: Call) -> Code:
    if declared := called_builtin(node):
        special = _SPECIAL.get(declared.name)
        return special(g, *node.arguments) if special else _builtin(g, node, declared)
    target = g.value(node.function)
    arguments = [g.name(argument) for argument in node.arguments]
    if isinstance(target.constant, Function) and not node.named:
        return Code(g.assign(g.call(target.constant.positional(len(arguments)), *arguments)))
    if node.named:
        pairs = [f"{g.name_of(each.name)}: {g.name(each.value)}" for each in node.named]
        arguments.append(f"**{{{', '.join(pairs)}}}")
    callee = g.call(as_function, target.name)
    # Python to Python, which is quicker than `__call__` and keeps recursion off the C stack.
    callee += "" if node.named else f".positional({len(arguments)})"
    called = f"{callee}({', '.join(arguments)})"
    return Code(g.assign(f"None if {g.is_null(target)} else {called}"))


def _builtin(g: Generator, node: Call, declared: Builtin) -> Code:
    """A direct call where the arguments have the declared classes, else one that checks them."""
    signature = declared.signature
    arguments: list[Code] = []
    tests: list[tuple[Code, Kinds, str]] = []
    for position, argument in enumerate(node.arguments):
        parameter = signature.parameter(position)
        code = _thunk(g, argument) if parameter.lazy else g.value(argument)
        if classes := parameter.classes:
            if float in classes and int not in classes and code.may_be(int):
                small = f"{code.test(frozenset({int}))} and abs({code.name}) < 1e300"
                code = Code(g.assign(f"float({code.name}) if {small} else {code.name}"))
            if (test := g.test(code, classes)) != "True":
                tests.append((code, classes, test))
        arguments.append(code)
    names = [argument.name for argument in arguments]
    can_fit = all(any(map(code.may_be, classes)) for code, classes, _ in tests)
    # Python warns of an inlined `None[0]`, even where it never runs.
    value = _direct(g, declared, names, node) if can_fit else "None"
    kinds = signature.result
    if tests:
        site = g.name_of(node.site)
        checked = g.call(signature.apply, g.name_of(declared.implementation), site, *names)
        if len(tests) == 1 and tests[0][1].isdisjoint({list, NoneType}):
            checked = f"None if {g.is_null(tests[0][0])} else {checked}"
        value = f"{value} if {all_of(*(test for *_, test in tests))} else {checked}"
        kinds = kinds and kinds | NULL
    return Code(g.assign(value), kinds)


def _direct(g: Generator, declared: Builtin, arguments: list[str], node: Call) -> str:
    signature = declared.signature
    if isinstance(declared, BuiltinAggregate) and len(signature.parameters) == 1:
        steps = declared.aggregate()
        return g.call(steps.finish, g.call(steps.partial, *arguments))
    if declared.inline and g.is_hot and signature.rest is None:
        defaults = [each.default for each in signature.parameters[len(arguments) :]]
        assert REQUIRED not in defaults
        if text := _inlined(g, declared.implementation, arguments + list(map(g.name_of, defaults))):
            return f"({text})"
    site = [f"site={g.name_of(node.site)}"] * signature.wants_site
    value = g.call(declared.implementation, *arguments, *site)
    if signature.yields and NoneType in (signature.result or ()):
        checked = g.name_of(declared.implementation), g.name_of(node.site), *arguments
        return g.call(signature.apply, *checked)  # It may give null in place of elements.
    return f"list({value})" if signature.yields else value


@cache
def _expression_of(implementation: Callable[..., Any]) -> str | None:
    try:
        definition: Any = ast.parse(inspect.getsource(implementation)).body[0]
    except OSError:
        return None  # Installed without its source.
    return ast.unparse(definition.body[-1].value)


def _inlined(g: Generator, implementation: Callable[..., Any], arguments: list[str]) -> str | None:
    """The function's own expression, over these arguments."""
    if (text := _expression_of(implementation)) is None:
        return None
    parameters = dict(zip(implementation.__code__.co_varnames, arguments, strict=True))
    expression = ast.parse(text, mode="eval")
    for name in [part for part in ast.walk(expression) if isinstance(part, ast.Name)]:
        if name.id in parameters:
            name.id = parameters[name.id]
        elif name.id in implementation.__globals__:
            name.id = g.name_of(implementation.__globals__[name.id])
    return ast.unparse(expression)


def _thunk(g: Generator, node: Expr) -> Code:
    name = g.fresh("lazy")
    with g.function(name):
        g.emit(f"return {g.name(node)}")
    return Code(name)


def _count(g: Generator, array: Expr) -> Code:
    code = g.evaluate(array)
    code = code if code.shape and code.shape.elements else g.built(code)
    elements = f"{code.name} if {code.test(ARRAY)} else {g.call(as_array, code.name)}"
    return Code(g.assign(f"len({elements})"), frozenset({int}))


def _attempt(g: Generator, node: Expr) -> Code:
    result = g.fresh()
    with g.attempt(FAULTS, result, g.call(Failure, g.call(located, "error"))):
        g.emit(f"{result} = {g.name(node)}")
    return Code(result)


def _may_pass(g: Generator, condition: Expr) -> Code:
    result = g.fresh()
    with g.attempt(FAULTS, result, "True"):
        g.emit(f"{result} = {g.truth(condition).name} is True")
    return Code(result, BOOLEAN)


def _matches(g: Generator, table: Expr, key: Expr, otherwise: Expr) -> Code:
    code = g.value(key)
    hashable = f"{code.name} if {code.test(frozenset({str, int}))} else {g.call(to_key, code.name)}"
    return Code(g.assign(f"{g.name(table)}.get({hashable}, {g.name(otherwise)})"), ARRAY)


def _strcat(g: Generator, *parts: Expr) -> Code:
    codes = [g.value(part) for part in parts]
    value = g.call(BUILTINS["strcat"].implementation, *[code.name for code in codes])
    # An f-string spells strings and, short of Python's limit on digits, longs as Jaql does.
    tests = [
        f"({code.test(_STRING)} or {code.test(_LONG)} and -1e18 < {code.name} < 1e18)"
        for code in codes
        if not code.is_always(_STRING)
    ]
    quick = "".join(f"{{{code.name}}}" for code in codes)
    return Code(g.assign(f"f'{quick}' if {all_of(*tests)} else {value}"), _STRING)


#: Built-ins whose work is mostly the call itself, or building their argument.
_SPECIAL: dict[str, Callable[..., Code]] = {
    "count": _count,
    "strcat": _strcat,
    "attempt": _attempt,
    "mayPass": _may_pass,
    "matches": _matches,
}
