"""Reads `group` and `join`, in both the pipe syntax and that of 2008."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jaqldask.errors import JaqlError
from jaqldask.syntax.cursor import Local
from jaqldask.syntax.lexer import Token
from jaqldask.syntax.tree import (
    ArrayOf,
    Expr,
    Group,
    GroupInput,
    Join,
    JoinInput,
    Literal,
    Variable,
)

if TYPE_CHECKING:
    from jaqldask.syntax.expressions import Parser


def _skip_options(p: Parser) -> None:
    if p.at("using"):
        raise p.error("group and join cannot take a comparator", "compute the key that you mean")
    if p.accept("options"):
        p.expression()


def _body(p: Parser, declared: list[Local]) -> Expr:
    """The array that each group or match gives."""
    _skip_options(p)
    if p.accept("return") or p.expect("into", "expand").text == "into":
        value = p.within(*declared)
        return ArrayOf((value,), site=value.site)
    return p.body_or(declared[-1], *declared[:-1])


class _Grouping:
    """The clauses of a group, as its inputs are read."""

    def __init__(self, p: Parser) -> None:
        self.p = p
        self.first = p.advance()
        self.inputs: list[GroupInput] = []
        self.key: Local | None = None
        self.has_keys = False
        self.members: list[Local] = []

    def by(self, item: Local) -> Expr:
        p = self.p
        if not self.inputs:
            self.has_keys = p.at("by")
        if not self.has_keys:
            return Literal(None)
        p.expect("by")
        if p.token.is_word and p.peek().text == "=":
            named = p.declaration()
            p.advance()
            if not self.inputs:
                self.key = named
            elif not self.key or self.key.spelling != named.spelling:
                raise JaqlError("only the first input can give the key its name", site=named.site)
        return p.within(item)

    def add(self, source: Expr, item: Local, key: Expr, members: Local) -> None:
        self.members.append(members)
        self.inputs.append(GroupInput(source, item.variable, key, members.variable, site=key.site))

    def finish(self) -> Group:
        body = _body(self.p, [self.key, *self.members] if self.key else self.members)
        key = self.key.variable if self.key else Variable("key")
        return Group(tuple(self.inputs), key, body, site=self.p.since(self.first))


def group(p: Parser, source: Expr) -> Expr:
    grouping = _Grouping(p)
    item = p.each()
    key = grouping.by(item)
    grouping.add(source, item, key, p.declaration() if p.accept("as") else Local(Variable("$")))
    return grouping.finish()


def _at_declaration(p: Parser) -> bool:
    return p.token.is_name and p.peek().text == "in"


def _plain_variable(p: Parser, first: Token) -> Local | None:
    """A variable named like the input just read, if that was a name alone."""
    return p.local_for(first) if first.is_name and p.peek(-1) is first else None


def cogroup(p: Parser) -> Expr:
    grouping = _Grouping(p)
    is_2008 = _at_declaration(p)
    item = Local(Variable("$"))
    while not grouping.inputs or p.accept(","):
        if is_2008 or (p.at("each") and p.peek(2).text == "in"):
            item = p.declaration() if is_2008 else p.each()
            p.expect("in")
        else:
            item = item._replace(variable=Variable(item.variable.name))
        first = p.token
        source = p.expression()
        members = _plain_variable(p, first)
        key = grouping.by(item)
        if p.accept("as") or (is_2008 and p.expect("into")):
            members = p.declaration()
        if members is None:
            raise p.unexpected("`as`", "name this input's array, as in by $.a as rows")
        grouping.add(source, item, key, members)
    return grouping.finish()


def join(p: Parser) -> Expr:
    first = p.advance()
    inputs: list[JoinInput] = []
    declared: list[Local] = []
    has_keys = first.text == "equijoin"
    while not inputs or p.accept(","):
        start = p.token
        preserve = p.at_keyword("preserve") and not _at_declaration(p) and bool(p.advance())
        local, source = _join_input(p)
        has_keys |= not inputs and p.at("on")
        key = p.within(local) if has_keys and p.expect("on") else None
        declared.append(local)
        inputs.append(JoinInput(source, local.variable, key, preserve, site=p.since(start)))
    if len(inputs) < 2:
        raise p.unexpected("`,` and a second input")
    condition = p.within(*declared) if not has_keys and p.expect("where") else None
    return Join(tuple(inputs), condition, _body(p, declared), site=p.since(first))


def _join_input(p: Parser) -> tuple[Local, Expr]:
    if _at_declaration(p):
        local = p.declaration()
        p.advance()
        return local, p.expression()
    first = p.token
    source = p.expression()
    if (same_name := _plain_variable(p, first)) is None:
        hint = "write it like u in read(...)"
        raise JaqlError("this input of the join needs a name", site=p.since(first), hint=hint)
    return same_name, source
