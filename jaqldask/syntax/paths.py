"""Reads paths. Steps over every element, such as `[*]`, become loops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from jaqldask.errors import JaqlError, Site
from jaqldask.syntax.cursor import Local
from jaqldask.syntax.lexer import Token
from jaqldask.syntax.tree import (
    ArrayOf,
    Binding,
    Block,
    Expand,
    Expr,
    Field,
    If,
    Index,
    IsNull,
    Kept,
    Literal,
    Project,
    Slice,
    Step,
    Unroll,
    Var,
    Variable,
    builtin_call,
)

if TYPE_CHECKING:
    from jaqldask.syntax.expressions import Parser


class Form(Enum):
    FIELD = auto()  # .a
    INDEX = auto()  # [i]
    PROJECT = auto()  # {.a}
    RANGE = auto()  # [*] and [i:j]
    COERCE = auto()  # [?]
    FLATTEN = auto()  # []


class PathStep(NamedTuple):
    form: Form
    site: Site
    #: Takes this step alone from a value.
    take: Callable[[Expr], Expr]

    @property
    def is_single(self) -> bool:
        """Whether later steps apply to this step's result, not to each of its parts."""
        return self.form in (Form.FIELD, Form.INDEX)


def path(p: Parser) -> Expr:
    first = p.token
    return follow(p, p.calls(), steps(p, first))


def steps(p: Parser, first: Token) -> list[PathStep]:
    found: list[PathStep] = []
    while True:
        if p.at(".") and p.peek().text != "*":
            found.append(_field(p, first))
        elif p.at("["):
            found.append(_brackets(p, first))
        elif p.at("{") and p.peek().text in (".", "*", "each"):
            with p.nested():
                found.append(_projection(p, first))
        elif found and p.at("("):
            raise p.error("a call cannot follow a path", "write (r.f)(x), or x -> f()")
        else:
            return found


def _field_name(p: Parser) -> Expr:
    p.expect(".")
    token = p.token
    if token.is_word:
        return Literal(p.advance().name, site=p.site_of(token))
    if type(token.value) is str or p.at("("):
        return p.primary()
    raise p.unexpected("a field's name")


def _field(p: Parser, first: Token) -> PathStep:
    name = _field_name(p)
    site = p.since(first)
    return PathStep(Form.FIELD, site, lambda record: Field(record, name, site=site))


def _brackets(p: Parser, first: Token) -> PathStep:
    p.advance()
    if p.at("]", "?"):
        form = Form.COERCE if p.accept("?") else Form.FLATTEN
        p.expect("]")
        site = p.since(first)
        return PathStep(form, site, lambda value: builtin_call("toArray", value, site=site))
    low = None if p.accept("*") else p.pipe()
    is_slice = p.accept(":")
    high = p.pipe() if is_slice and not p.accept("*") else None
    p.expect("]")
    site = p.since(first)
    if low and not is_slice:
        return PathStep(Form.INDEX, site, lambda array: Index(array, low, site=site))
    if low or high:
        return PathStep(Form.RANGE, site, lambda array: Slice(array, low, high, site=site))
    return PathStep(Form.RANGE, site, lambda array: builtin_call("asArray", array, site=site))


def _projection(p: Parser, first: Token) -> PathStep:
    """`{.a, .b.c, * - .d}`. After `{each v`, an entry may end in `: value`, as plans print it."""
    p.advance()
    is_named = p.at("each")
    local = p.each() if is_named else Local(Variable("value"))
    item = local.variable

    def value() -> Expr:
        if is_named and p.accept(":"):
            return p.within(local)
        return follow(p, Var(item), steps(p, first))

    kept: list[Kept] = []
    while not p.at("*", "}"):
        kept.append(Kept(_field_name(p), value(), site=p.since(first)))
        if not p.at("}"):
            p.expect(",", "}")
    others, excluded = None, []
    if p.accept("*"):
        excluded = p.separated(lambda: _field_name(p)) if p.accept("-") else []
        others = value()
    p.expect("}")
    site = p.since(first)
    parts = item, tuple(kept), others, tuple(excluded)
    return PathStep(Form.PROJECT, site, lambda record: Project(record, *parts, site=site))


def follow(p: Parser, value: Expr, route: Sequence[PathStep]) -> Expr:
    for position, step in enumerate(route):
        following = route[position + 1 : position + 2]
        if not step.is_single:
            return _spread(p, value, step, route[position + 1 :])
        if following and following[0].form in (Form.RANGE, Form.FLATTEN):
            # These give [] for null, but a step that has met null has already ended the path.
            known = _known(value)
            rest = _spread(p, step.take(known), following[0], route[position + 2 :])
            return _unless_null(value, known, rest)
        value = step.take(value)
    return value


def _spread(p: Parser, value: Expr, step: PathStep, rest: Sequence[PathStep]) -> Expr:
    """Take a step, and then the rest of the path from each part of its result."""
    if not rest and step.form is not Form.FLATTEN:
        return step.take(value)
    item, site = Variable("item"), (rest[-1] if rest else step).site
    with p.nested():
        each = follow(p, Var(item, site=step.site), rest)
    parts = step.take(value)
    if step.form is Form.PROJECT:
        return Project(parts, item, (), each, site=site)
    if step.form is Form.FLATTEN:
        return Expand(parts, item, builtin_call("toArray", each, site=site), site=site)
    # Not a Transform, which would give its errors to a registered handler.
    if step.form is Form.COERCE:
        known = _known(parts)
        return _unless_null(parts, known, Expand(known, item, ArrayOf((each,)), site=site))
    # The loop makes the same check as asArray.
    source = parts if isinstance(parts, Slice) else value
    return Expand(source, item, ArrayOf((each,)), site=site)


def _known(value: Expr) -> Var:
    return value if isinstance(value, Var) else Var(Variable("value"), site=value.site)


def _unless_null(value: Expr, known: Var, result: Expr) -> Expr:
    """Null if `value` is. `result` calls it `known`."""
    guarded = If(IsNull(Var(known.variable)), Literal(None), result, site=result.site)
    if known is value:
        return guarded
    return Block((Binding(known.variable, value),), guarded, site=result.site)


def unroll(p: Parser) -> Expr:
    first = p.advance()
    root = p.calls()
    route = []
    for step in steps(p, first):
        match step.take(root):
            case Field(_, key) | Index(_, key):
                route.append(Step(key, step.form is Form.FIELD, site=step.site))
            case _:
                raise JaqlError("unroll takes only fields and indexes", site=step.site)
    if not route:
        raise p.unexpected("a path to an array", "write it like unroll $.items")
    return Unroll(root, tuple(route), site=p.since(first))
