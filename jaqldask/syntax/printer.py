"""A tree as Jaql text that parses to the same tree."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import TypeAlias, assert_never

from jaqldask.syntax import tree
from jaqldask.syntax.limits import allow_deep_trees
from jaqldask.syntax.precedence import BINARY, Level
from jaqldask.syntax.spelling import Spelling, is_word
from jaqldask.syntax.tree import Expr, Literal, Var, Variable, builtin_call
from jaqldask.syntax.walk import count_uses
from jaqldask.values.schema import atom_literal
from jaqldask.values.text import quote
from jaqldask.values.types import Function, Regex, Schema, Span, Value

#: Text, and how tightly it binds.
Printed: TypeAlias = tuple[str, Level]
_WIDTH = 72
# Stands before each `->` until the whole pipe is known. No printed string holds this character.
_JOINT = "\0"


def to_text(expr: Expr, multiline: bool = False, shadowed: Iterable[str] = ()) -> str:
    """`shadowed` names the global variables, which hide built-ins and keywords of their names."""
    allow_deep_trees()
    printer = _Printer(Spelling(shadowed), multiline)
    text = printer.text(expr)
    return printer.text(expr) if printer.names.tags else text


def _indented(text: str) -> str:
    return text.replace("\n", "\n  ")


def _piped(source: Printed, stage: str) -> Printed:
    text, level = source
    return f"{text if level >= Level.PIPE else f'({text})'}{_JOINT}-> {stage}", Level.PIPE


def _variable(name: str) -> Printed:
    # Before a bracket, the word `schema` would start a type.
    return f"({name})" if name == "schema" else name, Level.ATOM


class _Printer:
    def __init__(self, names: Spelling, multiline: bool) -> None:
        self.names = names
        self.multiline = multiline

    def text(self, node: Expr, lowest: int = Level.FUNCTION) -> str:
        text, level = self.printed(node)
        return self.laid_out(text) if level >= lowest else f"({self.laid_out(text)})"

    def laid_out(self, text: str) -> str:
        return text.replace(_JOINT, "\n" if self.breaks([text]) else " ")

    def within(self, node: Expr, *variables: Variable, lowest: int = Level.CONTROL) -> str:
        with self.names.scope(*variables):
            return self.text(node, lowest)

    def breaks(self, parts: Sequence[str]) -> bool:
        return self.multiline and (sum(map(len, parts)) > _WIDTH or "\n" in "".join(parts))

    def enclosed(self, opener: str, parts: Sequence[str], closer: str) -> str:
        if not self.breaks(parts) or (len(parts) == 1 and parts[0][0] in "[{"):
            return opener + ", ".join(parts) + closer
        return opener + _indented("\n" + ",\n".join(parts)) + "\n" + closer

    def clauses(self, *parts: str) -> str:
        return _indented("\n".join(parts)) if self.breaks(parts) else " ".join(parts)

    def stage(self, source: Expr, word: str, rest: str) -> Printed:
        return _piped(self.printed(source), f"{self.names.keyword(word)} {rest}")

    def each(self, item: Variable) -> str:
        name = self.names.declaration(item)
        return "" if name == "$" and not self.names.is_taken("each") else f"each {name} "

    def printed(self, node: Expr) -> Printed:
        keyword = self.names.keyword
        match node:
            case Literal(value):
                return self.literal(value)
            case tree.Named(name):
                return _variable(self.names.outside(name))
            case Var(variable):
                return _variable(self.names.use(variable))
            case tree.BuiltinName(name):
                return self.names.builtin(name), Level.ATOM
            case tree.ArrayOf(elements):
                return self.enclosed("[", [self.text(each) for each in elements], "]"), Level.ATOM
            case tree.RecordOf(fields):
                return self.enclosed("{", [self.field(each) for each in fields], "}"), Level.ATOM
            case tree.Field(record, key):
                return self.text(record, Level.PATH) + self.dot(key), Level.PATH
            case tree.Index(array, index):
                return f"{self.text(array, Level.PATH)}[{self.text(index)}]", Level.PATH
            case tree.Slice(source, low, high):
                ends = " : ".join([self.text(end, Level.OR) if end else "*" for end in (low, high)])
                # Not part of a path, in which a slice treats null and later steps differently.
                return f"{self.text(source, Level.ATOM)}[{ends}]", Level.SIGN
            case tree.Project():
                return self.projection(node), Level.SIGN
            case tree.Unroll(root, path):
                steps = [self.dot(s.key) if s.is_field else f"[{self.text(s.key)}]" for s in path]
                text = f"{keyword('unroll')} {self.text(root, Level.ATOM)}{''.join(steps)}"
                return text, Level.CONTROL
            case tree.Arithmetic() | tree.Compare() | tree.Logical():
                return self.binary(node.operator, node.left, node.right)
            case tree.In(element, array):
                return self.binary("in", element, array)
            case tree.InstanceOf(operand, schema):
                return self.binary("instanceof", operand, schema)
            case tree.Not(operand):
                return f"not {self.text(operand, Level.NOT)}", Level.NOT
            case tree.IsNull(operand):
                return f"{keyword('isnull')} {self.text(operand, Level.NOT)}", Level.NOT
            case tree.IsDefined(record, key):
                return f"{keyword('isdefined')} {self.text(tree.Field(record, key))}", Level.NOT
            case tree.If():
                return self.conditional(node), Level.CONTROL
            case tree.Block():
                return self.block(node), Level.ATOM
            case tree.While(variable, initial, test, body):
                start = f"{self.names.declaration(variable)} = {self.text(initial)}"
                header = f"{keyword('while')} ({start}, {self.within(test, variable)})"
                return self.clauses(header, self.within(body, variable)), Level.CONTROL
            case tree.Lambda():
                return self.function(node)
            case tree.Call():
                return self.call(node)
            case tree.Filter() | tree.Transform() | tree.Expand():
                rest = self.each(node.item) + self.within(node.body, node.item)
                return self.stage(node.source, type(node).__name__.lower(), rest)
            case tree.Sort(source, item, keys, descending):
                rest = f"{self.each(item)}by {self.keys(item, keys, descending)}"
                return self.stage(source, "sort", rest)
            case tree.SortUsing(source, comparator):
                text = self.text(comparator, Level.OR)
                return self.stage(
                    source, "sort", f"using ({text})" if text[0] == "[" else f"using {text}"
                )
            case tree.Top(source, count):
                return self.stage(source, "top", self.text(count, Level.OR))
            case tree.Group():
                return self.group(node)
            case tree.Join():
                return self.join(node), Level.CONTROL
            case _:
                assert_never(node)

    def literal(self, value: Value) -> Printed:
        match value:
            case list():
                return self.printed(tree.ArrayOf(tuple(map(Literal, value))))
            case dict():
                fields = [tree.NamedField(Literal(name), Literal(value[name])) for name in value]
                return self.printed(tree.RecordOf(tuple(fields)))
            case Regex(pattern, flags):
                return self.printed(builtin_call("regex", Literal(pattern), Literal(flags)))
            case Span(begin, end):
                return self.printed(builtin_call("span", Literal(begin), Literal(end)))
            case Function():
                return value.text(), Level.FUNCTION
        text = atom_literal(value)
        if type(value) is float and "/" in text:
            return text, Level.PRODUCT
        return text, Level.SIGN if text[0] == "-" or isinstance(value, Schema) else Level.ATOM

    def name(self, name: Expr) -> str:
        if isinstance(name, Literal) and type(name.value) is str:
            return name.value if is_word(name.value) else quote(name.value)
        return f"({self.text(name)})"

    def dot(self, name: Expr) -> str:
        return "." + self.name(name)

    def field(self, field: tree.NamedField | tree.CopiedField | tree.Splice) -> str:
        if isinstance(field, tree.NamedField):
            return f"{self.name(field.name)}{'?' * field.optional}: {self.text(field.value)}"
        end = (
            ".*" if isinstance(field, tree.Splice) else self.dot(field.name) + "?" * field.optional
        )
        return self.text(field.record, Level.PATH) + end

    def projection(self, node: tree.Project) -> str:
        entries = [(self.dot(kept.name), kept.value) for kept in node.kept]
        if node.others:
            excluded = ", ".join([self.dot(name) for name in node.excluded])
            entries.append((f"* - {excluded}" if excluded else "*", node.others))
        parts, each = [], ""
        for entry, value in entries:
            if not (isinstance(value, Var) and value.variable is node.item):
                entry += f": {self.within(value, node.item, lowest=Level.OR)}"
                each = f"each {self.names.declaration(node.item)} "
            parts.append(entry)
        return f"{self.text(node.record, Level.PATH)}{{{each}{', '.join(parts)}}}"

    def binary(self, symbol: str, left: Expr, right: Expr) -> Printed:
        level = BINARY[symbol]
        chains = level not in (Level.IN, Level.COMPARE, Level.INSTANCE)
        first = self.text(left, level if chains else level + 1)
        return f"{first} {symbol} {self.text(right, level + 1)}", level

    def conditional(self, node: tree.If) -> str:
        parts = [
            f"{self.names.keyword('if')} ({self.text(node.test)}) {self.text(node.then, Level.OR)}"
        ]
        if not (isinstance(node.otherwise, Literal) and node.otherwise.value is None):
            parts.append(f"else {self.text(node.otherwise, Level.CONTROL)}")
        return ("\n" if self.breaks(parts) else " ").join(parts)

    def block(self, node: tree.Block) -> str:
        parts = []
        with ExitStack() as scopes:
            for binding in node.bindings:
                text = self.text(binding.value)
                if binding.variable:
                    text = f"{self.names.declaration(binding.variable)} = {_indented(text)}"
                    scopes.enter_context(self.names.scope(binding.variable))
                parts.append(text)
            return self.enclosed("(", [*parts, self.text(node.result)], ")")

    def keys(self, item: Variable, keys: Sequence[Expr], descending: Sequence[bool]) -> str:
        pairs = zip(keys, descending, strict=True)
        parts = [self.within(key, item, lowest=Level.OR) + " desc" * down for key, down in pairs]
        return self.enclosed("[", parts, "]")

    def function(self, node: tree.Lambda) -> Printed:
        variables = [parameter.variable for parameter in node.parameters]
        parts = [
            self.names.declaration(each.variable)
            + (f": {each.schema.text()}" if each.schema else "")
            + (f" = {self.text(each.default)}" if each.default else "")
            for each in node.parameters
        ]
        if node.descending is not None and isinstance(node.body, tree.ArrayOf):
            keys = self.keys(variables[0], node.body.elements, node.descending)
            return f"cmp({parts[0]}) {keys}", Level.ATOM
        body = self.within(node.body, *variables, lowest=Level.FUNCTION)
        if node.per_element:
            body = f"{{ ({body}) }}"  # Without the parentheses, it might be a record.
        return (
            f"fn({', '.join(parts)}) {body if body[0] in '([{' else _indented(body)}",
            Level.FUNCTION,
        )

    def call(self, node: tree.Call) -> Printed:
        function = self.text(node.function, Level.ATOM)
        printed = [self.printed(argument) for argument in node.arguments]
        parts = [self.laid_out(text) for text, _ in printed]
        parts += [f"{each.name} = {self.text(each.value)}" for each in node.named]
        is_name = isinstance(node.function, tree.BuiltinName | tree.Named | Var)
        if is_name and printed and (printed[0][1] is Level.PIPE or _reads_as_pipe(node)):
            return _piped(printed[0], function + self.enclosed("(", parts[1:], ")"))
        return function + self.enclosed("(", parts, ")"), Level.ATOM

    def result(self, body: Expr, *variables: Variable) -> str:
        if isinstance(body, tree.ArrayOf) and len(body.elements) == 1:
            return f"into {self.within(body.elements[0], *variables)}"
        return f"{self.names.keyword('expand')} {self.within(body, *variables)}"

    def group(self, node: tree.Group) -> Printed:
        declaration = self.names.declaration
        keys = [node.key] if count_uses(node.body, node.key) else []
        by = f"by {declaration(node.key)} =" if keys else "by"
        result = self.result(node.body, *keys, *[side.members for side in node.inputs])
        sides = []
        for side in node.inputs:
            clause = f"{by} {self.within(side.key, side.item, lowest=Level.OR)}"
            members = declaration(side.members)
            if len(node.inputs) == 1:
                clause = self.each(side.item) + clause + f" as {members}" * (members != "$")
                return self.stage(side.source, "group", self.clauses(clause, result))
            source = self.text(side.source, Level.OR)
            sides.append(f"each {declaration(side.item)} in {source} {clause} as {members}")
        return self.inputs("group", sides, result), Level.CONTROL

    def join(self, node: tree.Join) -> str:
        sides = [
            f"{self.names.keyword('preserve')} " * side.preserve
            + f"{self.names.declaration(side.item)} in {self.text(side.source, Level.OR)}"
            + (f" on {self.within(side.key, side.item, lowest=Level.OR)}" if side.key else "")
            for side in node.inputs
        ]
        items = [side.item for side in node.inputs]
        result = self.result(node.body, *items)
        if node.condition is None:
            return self.inputs("equijoin", sides, result)
        condition = self.within(node.condition, *items, lowest=Level.OR)
        return self.inputs("join", sides, f"where {condition}", result)

    def inputs(self, word: str, sides: list[str], *rest: str) -> str:
        listed = [f"{side}," for side in sides[:-1]]
        return self.clauses(self.names.keyword(word), *listed, sides[-1], *rest)


def _reads_as_pipe(call: tree.Call) -> bool:
    """A write does, and so does a long run of calls, which would otherwise nest too deeply."""
    if isinstance(call.function, tree.BuiltinName) and call.function.name == "write":
        return True
    inner: Expr = call
    for _ in range(4):
        if not isinstance(inner, tree.Call) or not inner.arguments:
            return False
        inner = inner.arguments[0]
    return True
