"""Reads blocks, conditionals and loops."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jaqldask.syntax.tree import (
    Binding,
    Block,
    Expand,
    Expr,
    Filter,
    If,
    Literal,
    Transform,
    Var,
    Variable,
    While,
)
from jaqldask.syntax.walk import substitute

if TYPE_CHECKING:
    from jaqldask.syntax.expressions import Parser

_AFTER_A_TEST = frozenset({"if", "else", ",", "->"})


def block(p: Parser) -> Expr:
    def item() -> Binding:
        first = p.token
        if not (first.is_word and p.peek().text in ("=", ":=")):
            return Binding(None, p.pipe(), site=p.since(first))
        local = p.declaration()
        p.advance()
        value = p.pipe()
        p.declare(local)
        return Binding(local.variable, value, site=p.since(first))

    first = p.expect("(")
    if p.at(")"):
        raise p.unexpected("an expression")
    with p.scope():
        items = p.listed(item, ")")
    result = Literal(None) if items[-1].variable else items.pop().value
    return Block(tuple(items), result, site=p.since(first)) if items else result


def condition(p: Parser) -> Expr:
    """`(test)`. It is not a block, in which `a = b` for `a == b` would go unnoticed."""
    p.expect("(")
    test = p.pipe()
    p.expect(")")
    return test


def _test(p: Parser) -> Expr:
    """`(test)`, or the 2008 form, `test then`."""
    if p.at("(") and (not p.comes_before("then", _AFTER_A_TEST) or p.has("then")):
        return condition(p)
    test = p.expression()
    if not p.accept("then"):
        raise p.unexpected("`then`", "write if (test) value else other")
    return test


def conditional(p: Parser) -> Expr:
    # A loop, so that a long run of `else if` does not count as nesting.
    branches = []
    result: Expr = Literal(None)
    while True:
        branches.append((p.advance(), _test(p), p.expression()))
        if not p.accept("else"):
            break
        if not p.at_keyword("if"):
            result = p.expression()
            break
    for first, test, then in reversed(branches):
        result = If(test, then, result, site=p.since(first))
    return result


def for_loop(p: Parser) -> Expr:
    """`for (x in a, ...) body`, or the 2008 form, `for x in a, ... where test return value`."""
    first = p.advance()
    has_header = p.accept("(")

    def loop() -> tuple[Expr, Variable]:
        local = p.declaration()
        p.expect("in")
        source = p.pipe() if has_header else p.expression()
        p.declare(local)
        return source, local.variable

    with p.scope():
        loops = p.separated(loop)
        if has_header:
            p.expect(")")
            body = p.expression()
        else:
            source, item = loops.pop()
            if p.accept("where"):
                own = Variable(item.name)
                test = substitute(p.expression(), {item: Var(own)})
                source = Filter(source, own, test, site=p.since(first))
            p.expect("return")
            body = Transform(source, item, p.expression(), site=p.since(first))
    for source, item in reversed(loops):
        body = Expand(source, item, body, site=p.since(first))
    return body


def while_loop(p: Parser) -> Expr:
    first = p.advance()
    p.expect("(")
    local = p.declaration()
    p.expect("=")
    initial = p.pipe()
    p.expect(",")
    with p.scope(local):
        test = p.pipe()
        p.expect(")")
        return While(local.variable, initial, test, p.expression(), site=p.since(first))
