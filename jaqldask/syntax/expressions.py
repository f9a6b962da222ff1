"""The grammar of expressions, by precedence. The larger forms have modules of their own."""

from __future__ import annotations

from decimal import Decimal
from typing import Any, cast

from jaqldask.errors import JaqlError, Site
from jaqldask.syntax import control, functions, paths, pipes, records, relations, schemas, tree
from jaqldask.syntax.constants import folded
from jaqldask.syntax.cursor import CLOSERS, Cursor, Local
from jaqldask.syntax.lexer import Kind, Token
from jaqldask.syntax.precedence import BINARY, Level
from jaqldask.syntax.statements import Namespace
from jaqldask.syntax.tree import Expr, Literal, Variable
from jaqldask.syntax.walk import descendants, fresh_copy

_CONSTANTS = {"null": None, "true": True, "false": False}
_CONTROL = {
    "if": control.conditional,
    "for": control.for_loop,
    "while": control.while_loop,
    "group": relations.cogroup,
    "join": relations.join,
    "equijoin": relations.join,
    "unroll": paths.unroll,
}


class Parser(Cursor):
    def __init__(self, tokens: list[Token], text: str, name: str, namespace: Namespace) -> None:
        super().__init__(tokens, text, name, namespace)
        #: By position, why the braces after `fn(...)` are not a record.
        self.not_records: dict[int, JaqlError] = {}

    def pipe(self) -> Expr:
        """Any expression: a function, a pipe, or what `expression` reads."""
        if self.at("fn"):
            with self.nested():
                return functions.function(self)
        if self.at("->"):
            first, rows = self.token, Variable("input")
            body = pipes.stages(self, tree.Var(rows, site=self.site_of(first)))
            return tree.Lambda((tree.Parameter(rows),), body, site=self.since(first))
        return pipes.stages(self, self.expression())

    def expression(self) -> Expr:
        """An expression that stops at `->`."""
        with self.nested():
            self.skip_annotations()
            if self.token.text in _CONTROL and self.at_keyword(self.token.text):
                return _CONTROL[self.token.text](self)
            return self._operators(Level.OR)

    def within(self, *declared: Local) -> Expr:
        with self.scope(*declared):
            return self.expression()

    def body_or(self, default: Local, *others: Local) -> Expr:
        """The body of an `expand`, which may be left out."""
        if self.at_end() or self.at("->", ",", *CLOSERS):
            return tree.Var(default.variable, site=self.site_of(self.peek(-1)))
        return self.within(*others, default)

    def skip_annotations(self) -> None:
        while self.accept("@"):
            records.record(self)

    def _operators(self, lowest: int) -> Expr:
        first = self.token
        if lowest <= Level.NOT and (self.at("not") or self.at_keyword("isnull", "isdefined")):
            left, highest = self._test(), Level.NOT
        else:
            left, highest = self._signed(), Level.ATOM
        while lowest <= (level := BINARY.get(self.token.text, Level.FUNCTION)) < highest:
            if level is Level.COMPARE:
                left = self._comparisons(first, left)
            else:
                symbol = self.advance().text
                right = self._operators(level + 1)
                left = _binary(symbol, left, right, self.since(first))
            highest = level if level in (Level.IN, Level.INSTANCE) else Level(level + 1)
        return left

    def _test(self) -> Expr:
        first = self.advance()
        if first.text == "isdefined":
            path = paths.path(self)
            if not isinstance(path, tree.Field):
                raise JaqlError("isdefined takes a field, as in isdefined r.a", site=path.site)
            return tree.IsDefined(path.record, path.name, site=self.since(first))
        with self.nested():
            operand = self._operators(Level.NOT)
        return (tree.Not if first.text == "not" else tree.IsNull)(operand, site=self.since(first))

    def _comparisons(self, first: Token, left: Expr) -> Expr:
        """`a < b <= c` is `a < b and b <= c`."""
        symbol = self.advance().text
        middle = self.token
        right = self._operators(Level.COMPARE + 1)
        site = self.since(first)
        if BINARY.get(self.token.text) is not Level.COMPARE:
            return _binary(symbol, left, right, site)
        bindings: tuple[tree.Binding, ...] = ()
        # A copy keeps the equalities visible to a join, but a call must run only once.
        if any(isinstance(part, tree.Call | tree.Logical) for part in descendants(right)):
            names = Variable("left"), Variable("middle")
            bindings = tuple(map(tree.Binding, names, (left, right)))
            left, right = map(tree.Var, names)
        with self.nested():
            rest = self._comparisons(middle, fresh_copy(right))
        both = tree.Logical("and", _binary(symbol, left, right, site), rest, site=self.since(first))
        return tree.Block(bindings, both, site=both.site) if bindings else both

    def _signed(self) -> Expr:
        first = self.token
        if schemas.at_literal(self):
            self.advance()
            return Literal(schemas.schema(self), site=self.since(first))
        if not self.accept("-", "+"):
            return paths.path(self)
        with self.nested():
            operand = self._signed()
        site = self.since(first)
        if first.text == "+":
            return operand
        if isinstance(operand, Literal) and type(operand.value) in (int, float):
            return Literal(-operand.value, site=site)
        if isinstance(operand, Literal) and type(operand.value) is Decimal and operand.value:
            return Literal(operand.value.copy_negate(), site=site)
        return tree.Arithmetic("-", Literal(0), operand, site=site)

    def calls(self) -> Expr:
        first = self.token
        function = self.primary()
        while self.at("("):
            function = functions.call(self, first, function)
        return function

    def arguments(self) -> tuple[list[Expr], list[tree.Argument]]:
        positional: list[Expr] = []
        named: list[tree.Argument] = []

        def argument() -> None:
            first = self.token
            if first.is_word and self.peek().text == "=":
                if any(each.name == first.name for each in named):
                    raise self.error(f"the argument {first.name} is given twice")
                self.move_to(self.position + 2)
                named.append(tree.Argument(first.name, self.pipe(), site=self.since(first)))
            elif named:
                raise self.unexpected("a named argument", "arguments with names come last")
            else:
                positional.append(self.pipe())

        self.expect("(")
        self.listed(argument, ")")
        return positional, named

    def primary(self) -> Expr:
        token = self.token
        if token.kind is Kind.LITERAL or token.text in _CONSTANTS:
            self.advance()
            return Literal(_CONSTANTS.get(token.text, token.value), site=self.site_of(token))
        match token.text:
            case "(":
                return control.block(self)
            case "[":
                self.advance()
                elements = self.loosely_listed(self.pipe, "]")
                return folded(tree.ArrayOf(tuple(elements), site=self.since(token)))
            case "{":
                return records.record(self)
            case "cmp":
                return functions.comparator(self)
        if self.at("fn", "not") or self.at_keyword(*_CONTROL, "isnull", "isdefined"):
            raise self.error(f"`{token.text} ...` needs parentheses around it here")
        if not token.is_name and not self.at("::"):
            raise self.unexpected("an expression")
        return self.reference()


def _binary(symbol: str, left: Expr, right: Expr, site: Site) -> Expr:
    operator = cast("Any", symbol)
    match BINARY[symbol]:
        case Level.OR | Level.AND:
            return tree.Logical(operator, left, right, site=site)
        case Level.IN:
            return tree.In(left, right, site=site)
        case Level.COMPARE:
            return tree.Compare(operator, left, right, site=site)
        case Level.INSTANCE:
            return tree.InstanceOf(left, right, site=site)
    return tree.Arithmetic(operator, left, right, site=site)
