"""Reads record constructors."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

from jaqldask.errors import JaqlError
from jaqldask.syntax import paths
from jaqldask.syntax.constants import folded
from jaqldask.syntax.tree import (
    ArrayOf,
    Binding,
    Block,
    CopiedField,
    Expand,
    Expr,
    Field,
    Literal,
    NamedField,
    RecordOf,
    Splice,
    Var,
    Variable,
    builtin_call,
)

if TYPE_CHECKING:
    from jaqldask.syntax.expressions import Parser

#: The variable that stands for each element of a flattened field, and that field's array.
Flattened: TypeAlias = list[tuple[Variable, Expr]]


def record(p: Parser) -> Expr:
    first = p.expect("{")
    flattened: Flattened = []
    fields = p.loosely_listed(lambda: _field(p, flattened), "}")
    site = p.since(first)
    result = folded(RecordOf(tuple(fields), site=site))
    if not flattened:
        return result
    result = ArrayOf((result,), site=site)
    arrays: list[Binding] = []
    for item, array in reversed(flattened):
        elements = Variable("elements")
        padded = builtin_call("nullElementOnEmpty", array, site=array.site)
        arrays.insert(0, Binding(elements, padded))
        result = Expand(Var(elements), item, result, site=site)
    return Block(tuple(arrays), result, site=site)


def _at_colon(p: Parser, ahead: int) -> bool:
    return p.peek(ahead + (p.peek(ahead).text == "?")).text == ":"


def _field(p: Parser, flattened: Flattened) -> NamedField | CopiedField | Splice:
    first = p.token
    if first.is_word and _at_colon(p, 1):
        name: Expr = Literal(p.advance().name, site=p.site_of(first))
    else:
        with p.nested():
            root = p.calls()
            last = p.peek(-1)
            route = paths.steps(p, first)
        name = paths.follow(p, root, route)
        if p.at("."):
            p.move_to(p.position + 2)  # The steps stop only at `.*`.
            return Splice(name, site=p.since(first))
        if not _at_colon(p, 0):
            if not route and last.is_name:
                label = Literal(last.name.removeprefix("$"))
                return NamedField(label, root, bool(p.accept("?")), site=p.since(first))
            if not route:
                raise p.unexpected("`:`", "this field needs a name, as in {total: a + b}")
            return _unnamed(p, name, route[-1])
    optional = bool(p.accept("?"))
    p.expect(":")
    if p.at_keyword("flatten"):
        p.advance()
        flattened.append((Variable("element"), p.pipe()))
        return NamedField(name, Var(flattened[-1][0]), optional, site=p.since(first))
    return NamedField(name, p.pipe(), optional, site=p.since(first))


def _unnamed(p: Parser, path: Expr, last: paths.PathStep) -> CopiedField | Splice:
    if last.form is not paths.Form.FIELD:
        return Splice(path, site=last.site)
    if not isinstance(path, Field):
        hint = "give it one, as in {prices: r.items[*].price}"
        raise JaqlError("a path over several values has no name", site=last.site, hint=hint)
    return CopiedField(path.record, path.name, bool(p.accept("?")), site=last.site)
