"""Reads the operators that follow `->`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jaqldask.errors import JaqlError
from jaqldask.syntax import functions, relations
from jaqldask.syntax.control import block, condition
from jaqldask.syntax.cursor import Local
from jaqldask.syntax.lexer import Kind
from jaqldask.syntax.tree import (
    ArrayOf,
    Binding,
    Block,
    Call,
    Compare,
    Expand,
    Expr,
    Filter,
    If,
    Index,
    Literal,
    Sort,
    SortUsing,
    Top,
    Transform,
    Var,
    Variable,
    builtin_call,
)

if TYPE_CHECKING:
    from jaqldask.syntax.expressions import Parser

_STEPS = {"initial": "aggregateInitial", "partial": "aggregateMerge", "final": "aggregateFinal"}
#: These two are operators only before one of their own words; otherwise they name functions.
_CLAUSES = {"sort": ("each", "by", "using"), "aggregate": ("as", "into", "full", *_STEPS)}


def stages(p: Parser, source: Expr) -> Expr:
    while p.accept("->"):
        p.skip_annotations()
        source = _OPERATORS[p.token.text](p, source) if _at_operator(p) else _call(p, source)
    return source


def _at_operator(p: Parser) -> bool:
    if p.token.text in _CLAUSES:
        return p.token.kind is Kind.KEYWORD or p.peek().text not in ("(", "::")
    return p.at_keyword(*_OPERATORS)


def _call(p: Parser, source: Expr) -> Expr:
    first = p.token
    if not first.is_name and not p.at("(", "::"):
        raise p.unexpected("an operator or a function after ->")
    function = block(p) if p.at("(") else p.reference(tuple(_OPERATORS))
    if not p.at("("):
        hint = "a function after -> needs parentheses, as in -> count()"
        if first.text in _OPERATORS:
            hint = f"the variable {first.text} hides the operator; write #{first.text}"
        raise p.unexpected("`(`", hint)
    with p.nested():
        return functions.call(p, first, function, source)


def _per_element(p: Parser, source: Expr) -> Expr:
    first, local = p.advance(), p.each()
    if first.text == "expand":
        return Expand(source, local.variable, p.body_or(local), site=p.since(first))
    node = Filter if first.text == "filter" else Transform
    return node(source, local.variable, p.within(local), site=p.since(first))


def _ordered(p: Parser, source: Expr) -> Expr:
    first, local = p.token, p.each()
    if p.expect("by", "using").text == "using" and not p.at("["):
        return SortUsing(source, p.expression(), site=p.since(first))
    with p.scope(local):
        return Sort(source, local.variable, *functions.sort_keys(p), site=p.since(first))


def _sort(p: Parser, source: Expr) -> Expr:
    p.advance()
    return _ordered(p, source)


def _top(p: Parser, source: Expr) -> Expr:
    first = p.advance()
    count = p.expression()
    if p.at(*_CLAUSES["sort"]):
        source = _ordered(p, source)
    return Top(source, count, site=p.since(first))


def _aggregate(p: Parser, source: Expr) -> Expr:
    first = p.advance()
    local = p.declaration() if p.accept("as") else Local(Variable("$"))
    form = p.expect("into", "full", *_STEPS).text
    body = p.within(local)
    if form != "into" and not isinstance(body, ArrayOf):
        raise JaqlError(f"aggregate {form} takes an array of aggregates", site=body.site)
    if form in _STEPS and isinstance(body, ArrayOf):
        calls = [_step(form, call, local.variable, at) for at, call in enumerate(body.elements)]
        body = ArrayOf(tuple(calls), site=body.site)
    site = p.since(first)
    rows = Binding(local.variable, builtin_call("asArray", source, site=site))
    return Block((rows,), body, site=site)


def _step(form: str, call: Expr, rows: Variable, position: int) -> Expr:
    """One step of an aggregate. After `initial`, each row holds a state for each aggregate."""
    if not isinstance(call, Call) or not call.arguments or call.named:
        raise JaqlError("expected an aggregate with no named arguments, as sum($)", site=call.site)
    values, *settings = call.arguments
    if form != "initial":
        states = Variable("states")
        state = Index(Var(states), Literal(position), site=call.site)
        values = Expand(Var(rows), states, ArrayOf((state,)), site=call.site)
    return builtin_call(_STEPS[form], call.function, values, *settings, site=call.site)


def _split(p: Parser, source: Expr) -> Expr:
    """Each element is paired with the number of its branch, so that its tests run once."""
    first, local = p.advance(), p.each()
    tests: list[Expr] = []
    branches: list[Expr] = []
    while not tests or p.at("if"):
        p.expect("if")
        with p.scope(local):
            tests.append(condition(p))
        branches.append(p.expression())
    if p.accept("else"):
        branches.append(p.expression())
    site = p.since(first)
    number: Expr = Literal(len(tests))
    for position, test in reversed(list(enumerate(tests))):
        number = If(test, Literal(position), number, site=test.site)
    pairs = Variable("numbered")
    numbered = ArrayOf((ArrayOf((number, Var(local.variable))),))
    bindings = [Binding(pairs, Expand(source, local.variable, numbered, site=site))]
    for position, branch in enumerate(branches):
        pair = Variable("pair")
        is_chosen = Compare("==", Index(Var(pair), Literal(0)), Literal(position))
        chosen = If(is_chosen, ArrayOf((Index(Var(pair), Literal(1)),)), Literal(None))
        rows = Expand(Var(pairs), pair, chosen, site=site)
        bindings.append(Binding(None, Call(branch, (rows,), site=branch.site)))
    return Block(tuple(bindings), Literal(None), site=site)


_OPERATORS = {
    "filter": _per_element,
    "transform": _per_element,
    "expand": _per_element,
    "group": relations.group,
    "sort": _sort,
    "top": _top,
    "aggregate": _aggregate,
    "split": _split,
}
