"""Reads the types that follow the word `schema`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jaqldask.errors import JaqlError, suggest
from jaqldask.functions.signature import bind
from jaqldask.syntax.lexer import Kind
from jaqldask.syntax.tree import Expr, Literal
from jaqldask.syntax.walk import free_variables
from jaqldask.values.schema import (
    ANY,
    NONNULL,
    NULL,
    TYPE_ARGUMENTS,
    ArraySchema,
    AtomSchema,
    RecordSchema,
    SchemaField,
    union,
)
from jaqldask.values.types import TYPE_NAMES, Schema, Value

if TYPE_CHECKING:
    from jaqldask.syntax.expressions import Parser

_WIDE = {"any": ANY, "nonnull": NONNULL}
_ATOMS = {TYPE_NAMES[kind]: kind for kind in TYPE_ARGUMENTS}
TYPE_WORDS = (*_WIDE, *_ATOMS)


def at_literal(p: Parser) -> bool:
    if not p.at("schema"):
        return False
    following = p.peek()
    if p.token.kind is Kind.KEYWORD or following.text in ("[", "{", *TYPE_WORDS):
        return True
    return following.is_name and not p.has("schema")


def annotation(p: Parser) -> Schema:
    """The type of a variable, where the word `schema` is optional."""
    p.accept("schema")
    return schema(p)


def schema(p: Parser) -> Schema:
    options: list[Schema] = []
    with p.nested():
        while not options or p.accept("|"):
            options.append(_array(p) if p.at("[") else _record(p) if p.at("{") else _atom(p))
            if p.accept("?"):
                options.append(NULL)
    return union(options)


def _atom(p: Parser) -> Schema:
    first = p.token
    if not p.at(*TYPE_WORDS):
        known = f"the types are {', '.join(TYPE_WORDS)}, [...] and {{...}}"
        raise p.unexpected("a type", suggest(first.text[:40], TYPE_WORDS) or known)
    p.advance()
    if first.text in _WIDE:
        return _WIDE[first.text]
    kind = _ATOMS[first.text]
    names = TYPE_ARGUMENTS[kind]
    positional, named = p.arguments() if p.at("(") else ([], [])
    try:
        given = bind(first.text, names, 0, positional, [(each.name, each.value) for each in named])
        return AtomSchema(kind, **{names[at]: _constant(p, value) for at, value in given.items()})
    except JaqlError as error:
        error.site = error.site or p.since(first)
        raise


def _constant(p: Parser, argument: Expr) -> Value:
    if isinstance(argument, Literal):
        return argument.value
    if any(map(p.is_local, free_variables(argument))):
        raise JaqlError("the argument of a type must be a constant", site=argument.site)
    return p.namespace.constant(argument)


def _array(p: Parser) -> Schema:
    p.advance()
    head: list[Schema] = []
    while not p.accept("]"):
        element = ANY if p.at("*", "...") else schema(p)
        if p.accept("*", "..."):
            p.expect("]")
            return ArraySchema(head, element)
        head.append(element)
        if not p.at("]"):
            p.expect(",", "*", "]")
    return ArraySchema(head)


def _record(p: Parser) -> Schema:
    fields: dict[str, SchemaField] = {}
    rest: list[Schema] = []

    def type_or_any() -> Schema:
        return schema(p) if p.accept(":") else ANY

    def field() -> None:
        if p.at("*"):
            if rest:
                raise p.error("a record schema can hold only one *")
            p.advance()
            rest.append(type_or_any())
            return
        name = p.token.name if p.token.is_word else p.token.value
        if type(name) is not str:
            raise p.unexpected("a field's name")
        if name in fields:
            raise p.error(f"the field {name} is listed twice")
        p.advance()
        optional = bool(p.accept("?"))
        fields[name] = SchemaField(name, type_or_any(), optional)

    p.advance()
    p.listed(field, "}")
    return RecordSchema(fields.values(), *rest)
