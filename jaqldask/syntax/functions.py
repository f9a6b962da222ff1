"""Reads functions, comparators and calls."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

from jaqldask.errors import JaqlError
from jaqldask.syntax import schemas
from jaqldask.syntax.cursor import Local
from jaqldask.syntax.lexer import Token
from jaqldask.syntax.tree import ArrayOf, Call, Expr, Lambda, Parameter

if TYPE_CHECKING:
    from jaqldask.syntax.expressions import Parser


def function(p: Parser) -> Expr:
    first = p.advance()
    p.expect("(")
    declared = p.listed(lambda: _parameter(p), ")")
    parameters = tuple(parameter for _, parameter in declared)
    for earlier, later in pairwise(parameters):
        if earlier.default and not later.default:
            raise JaqlError("parameters with defaults must come last", site=later.site)
    with p.scope(*[local for local, _ in declared]):
        body, in_braces = _record_or_body(p) if p.at("{") else (p.pipe(), False)
    return Lambda(parameters, body, per_element=in_braces, site=p.since(first))


def _parameter(p: Parser) -> tuple[Local, Parameter]:
    first, schema = p.token, None
    if p.at("schema", "[", "{", *schemas.TYPE_WORDS) and not (
        first.is_word and p.peek().text in (",", ")", "=", ":")
    ):
        schema = schemas.annotation(p)
    local = p.declaration()
    if schema is None and p.accept(":"):
        schema = schemas.annotation(p)
    default = p.pipe() if p.accept("=") else None
    return local, Parameter(local.variable, default, schema, site=p.since(first))


def _offset(error: JaqlError) -> int:
    return error.site.start if error.site else 0


def _record_or_body(p: Parser) -> tuple[Expr, bool]:
    """Braces are a record if they can be, and otherwise the 2008 form of a body."""
    start = p.position
    # Remembered, or nested functions would take exponential time.
    if start not in p.not_records:
        try:
            return p.pipe(), False
        except JaqlError as error:
            p.not_records[start] = error
    as_record = p.not_records[start]
    p.move_to(start + 1)
    try:
        body = p.pipe()
        closer = p.expect("}")
    except JaqlError as as_body:
        raise max(as_body, as_record, key=_offset) from None
    if _offset(as_record) > closer.start:
        raise as_record
    return body, True


def sort_keys(p: Parser) -> tuple[tuple[Expr, ...], tuple[bool, ...]]:
    """`[a desc, b]`, as the keys and whether each descends."""

    def key() -> tuple[Expr, bool]:
        value, direction = p.pipe(), p.accept("asc", "desc")
        return value, direction is not None and direction.text == "desc"

    if not p.accept("["):
        raise p.unexpected("`[`", "the keys go in brackets, as in sort by [$.a desc, $.b]")
    if p.at("]"):
        raise p.unexpected("a key")
    keys, descending = zip(*p.listed(key, "]"), strict=True)
    return keys, descending


def comparator(p: Parser) -> Expr:
    first = p.advance()
    if not p.accept("("):
        return ArrayOf(sort_keys(p)[0], site=p.since(first))
    local = p.declaration()
    p.expect(")")
    with p.scope(local):
        keys, descending = sort_keys(p)
    site = p.since(first)
    return Lambda((Parameter(local.variable),), ArrayOf(keys, site=site), descending, site=site)


def call(p: Parser, first: Token, function: Expr, *piped: Expr) -> Call:
    positional, named = p.arguments()
    return Call(function, (*piped, *positional), tuple(named), site=p.since(first))
