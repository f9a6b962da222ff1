"""Turns text into statements and trees, with every name resolved."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

from jaqldask.errors import JaqlError
from jaqldask.syntax import schemas
from jaqldask.syntax.expressions import Parser
from jaqldask.syntax.lexer import IncompleteQuery, Kind, statements_of
from jaqldask.syntax.limits import allow_deep_trees, check_depth
from jaqldask.syntax.statements import (
    Assign,
    Evaluate,
    Explain,
    Extern,
    Import,
    Materialize,
    Namespace,
    Quit,
    Statement,
)
from jaqldask.syntax.tree import Expr, Node

__all__ = ["IncompleteQuery", "parse_expression", "parse_statements"]

N = TypeVar("N", bound=Node)
_ASSIGNING = ("=", ":=", ":")


def parse_statements(
    text: str, namespace: Namespace, name: str | None = None
) -> Iterator[Statement]:
    """Each statement is read only when asked for, since those before it may define its names."""
    for p in _parsers(text, namespace, name or "query"):
        yield _whole(p, _statement)


def parse_expression(text: str, namespace: Namespace) -> Expr:
    parsers = _parsers(text, namespace, "query")
    if (p := next(parsers, None)) is None:
        raise IncompleteQuery("expected an expression, but found the end of the query")
    expression = _whole(p, Parser.pipe)
    if second := next(parsers, None):
        raise second.unexpected("only one expression")
    return expression


def _parsers(text: str, namespace: Namespace, name: str) -> Iterator[Parser]:
    allow_deep_trees()
    for tokens in statements_of(text, name):
        if len(tokens) > 1:
            yield Parser(tokens, text, name, namespace)


def _whole(p: Parser, read: Callable[[Parser], N]) -> N:
    try:
        node = read(p)
    except RecursionError:
        raise JaqlError("this expression is too deep", site=p.site_of(p.token)) from None
    if not p.at_end():
        raise p.unexpected("`;`")
    check_depth(node)
    return node


def _statement(p: Parser) -> Statement:
    first, second = p.token, p.peek()
    if first.is_word and second.text in _ASSIGNING:
        return _assignment(p)
    if first.text in _DECLARING and (
        first.kind is Kind.KEYWORD or second.is_name or second.text == "::"
    ):
        return _DECLARING[first.text](p)
    if p.at_keyword("explain"):
        p.advance()
        return Explain(p.pipe(), site=p.since(first))
    if p.at_keyword("quit"):
        return Quit(site=p.site_of(p.advance()))
    return Evaluate(p.pipe(), site=p.since(first))


def _assignment(p: Parser, *, eager: bool = False) -> Assign:
    first = p.name()
    schema = schemas.annotation(p) if p.accept(":") else None
    eager |= p.expect("=", ":=").text == ":="
    return Assign(first.name, p.pipe(), eager, schema, first.tag, site=p.since(first))


def _extern(p: Parser) -> Statement:
    first, name = p.advance(), p.name().name
    schema = schemas.annotation(p) if p.accept(":") else None
    if p.at("="):
        raise p.error("an extern takes its default with :=")
    return Extern(name, schema, p.pipe() if p.accept(":=") else None, site=p.since(first))


def _materialize(p: Parser) -> Statement:
    first = p.advance()
    if p.peek().text in _ASSIGNING:
        return _assignment(p, eager=True)
    return Materialize(p.reference(), site=p.since(first))


def _import(p: Parser) -> Statement:
    first = p.advance()
    absolute = bool(p.accept("::"))
    path = [p.name("a module's name").text]
    while p.accept("::"):
        path.append(p.name("a module's name").text)
    alias = p.name("a name for the module").text if p.accept("as") else None
    names, everything = [], False
    if p.accept("("):
        everything = bool(p.accept("*"))
        names = [] if everything else p.separated(lambda: p.name().text)
        p.expect(")")
    return Import(tuple(path), alias, tuple(names), everything, absolute, site=p.since(first))


_DECLARING = {"extern": _extern, "materialize": _materialize, "import": _import}
