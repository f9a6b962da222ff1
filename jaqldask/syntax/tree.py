"""The immutable tree of a query. Every syntax, the 2008 one included, parses to these nodes."""

from __future__ import annotations

from typing import Literal as OneOf
from typing import TypeAlias

import msgspec

from jaqldask.errors import Site
from jaqldask.values.types import Schema, Value


class Variable:
    """One object a binding, so that moving an expression captures no name."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name


class Node(msgspec.Struct, frozen=True, eq=False, kw_only=True):
    """A field that holds a `Variable` binds it, in every node but `Var`."""

    site: Site | None = None


class Literal(Node, frozen=True):
    """A value written in the query."""

    value: Value


class Named(Node, frozen=True):
    """A value from outside the query's text. It prints as its name, and is never folded."""

    name: str
    value: Value


class Var(Node, frozen=True):
    variable: Variable


class BuiltinName(Node, frozen=True):
    """`system::name`"""

    name: str


class ArrayOf(Node, frozen=True):
    """`[a, b]`"""

    elements: tuple[Expr, ...]


class NamedField(Node, frozen=True):
    """`name: value`, or if optional `name?: value`"""

    name: Expr
    value: Expr
    optional: bool = False


class CopiedField(Node, frozen=True):
    """`record.name`, left out when missing; or if optional `record.name?`"""

    record: Expr
    name: Expr
    optional: bool = False


class Splice(Node, frozen=True):
    """`record.*`"""

    record: Expr


class RecordOf(Node, frozen=True):
    """`{a: 1, r.b, s.*}`"""

    fields: tuple[NamedField | CopiedField | Splice, ...]


class Field(Node, frozen=True):
    """`record.name`"""

    record: Expr
    name: Expr


class Index(Node, frozen=True):
    """`array[index]`"""

    array: Expr
    index: Expr


class Slice(Node, frozen=True):
    """`source[low:high]`, both ends included; None is `*`."""

    source: Expr
    low: Expr | None
    high: Expr | None


class Kept(Node, frozen=True):
    """A field that a `Project` lists, and the expression of its `item` that replaces the value."""

    name: Expr
    value: Expr


class Project(Node, frozen=True):
    """`record{.a, .b.c, * - .d}`. `others` is None without a `*`."""

    record: Expr
    item: Variable
    kept: tuple[Kept, ...]
    others: Expr | None = None
    excluded: tuple[Expr, ...] = ()


class Step(Node, frozen=True):
    """`.key` or `[key]` in the path of an `Unroll`."""

    key: Expr
    is_field: bool


class Unroll(Node, frozen=True):
    """`unroll root.a[0]`"""

    root: Expr
    path: tuple[Step, ...]


class Arithmetic(Node, frozen=True):
    operator: OneOf["+", "-", "*", "/"]
    left: Expr
    right: Expr


class Compare(Node, frozen=True):
    operator: OneOf["==", "!=", "<", "<=", ">", ">="]
    left: Expr
    right: Expr


class Logical(Node, frozen=True):
    operator: OneOf["and", "or"]
    left: Expr
    right: Expr


class Not(Node, frozen=True):
    operand: Expr


class IsNull(Node, frozen=True):
    operand: Expr


class IsDefined(Node, frozen=True):
    """`isdefined record.name`"""

    record: Expr
    name: Expr


class In(Node, frozen=True):
    element: Expr
    array: Expr


class InstanceOf(Node, frozen=True):
    operand: Expr
    schema: Expr


class If(Node, frozen=True):
    test: Expr
    then: Expr
    otherwise: Expr


class Binding(Node, frozen=True):
    """An item of a block: `variable = value`, or a value alone."""

    variable: Variable | None
    value: Expr


class Block(Node, frozen=True):
    """`(a = 1, b = 2, result)`"""

    bindings: tuple[Binding, ...]
    result: Expr


class While(Node, frozen=True):
    """`while (variable = initial, test) body`"""

    variable: Variable
    initial: Expr
    test: Expr
    body: Expr


class Parameter(Node, frozen=True):
    variable: Variable
    default: Expr | None = None
    schema: Schema | None = None


class Lambda(Node, frozen=True):
    """`fn(parameters) body`. With `descending` it is `cmp(x) [...]`, and its body an `ArrayOf`."""

    parameters: tuple[Parameter, ...]
    body: Expr
    descending: tuple[bool, ...] | None = None
    per_element: bool = False  # The 2008 form, `fn($x) { body }`.


class Argument(Node, frozen=True):
    """`name = value` in a call."""

    name: str
    value: Expr


class Call(Node, frozen=True):
    """`function(arguments, named)`, and `arguments[0] -> function(...)`"""

    function: Expr
    arguments: tuple[Expr, ...]
    named: tuple[Argument, ...] = ()


class Filter(Node, frozen=True):
    """`source -> filter each item body`"""

    source: Expr
    item: Variable
    body: Expr


class Transform(Node, frozen=True):
    """`source -> transform each item body`"""

    source: Expr
    item: Variable
    body: Expr


class Expand(Node, frozen=True):
    """`source -> expand each item body`, `for (item in source) body`, and paths with `[*]`."""

    source: Expr
    item: Variable
    body: Expr


class Sort(Node, frozen=True):
    """`source -> sort each item by [keys]`"""

    source: Expr
    item: Variable
    keys: tuple[Expr, ...]
    descending: tuple[bool, ...]


class SortUsing(Node, frozen=True):
    """`source -> sort using comparator`"""

    source: Expr
    comparator: Expr


class Top(Node, frozen=True):
    """`source -> top count`. With an order, the source is a sort."""

    source: Expr
    count: Expr


class GroupInput(Node, frozen=True):
    """`each item in source by key as members`. Without `by`, the key is the literal null."""

    source: Expr
    item: Variable
    key: Expr
    members: Variable


class Group(Node, frozen=True):
    """`group inputs expand body`. `into e` has the body `[e]`."""

    inputs: tuple[GroupInput, ...]
    key: Variable
    body: Expr


class JoinInput(Node, frozen=True):
    """`preserve item in source on key`. Only an `equijoin` has keys."""

    source: Expr
    item: Variable
    key: Expr | None = None
    preserve: bool = False


class Join(Node, frozen=True):
    """`join inputs where condition expand body`, or without a condition an `equijoin`."""

    inputs: tuple[JoinInput, ...]
    condition: Expr | None
    body: Expr


Expr: TypeAlias = (
    Literal
    | Named
    | Var
    | BuiltinName
    | ArrayOf
    | RecordOf
    | Field
    | Index
    | Slice
    | Project
    | Unroll
    | Arithmetic
    | Compare
    | Logical
    | Not
    | IsNull
    | IsDefined
    | In
    | InstanceOf
    | If
    | Block
    | While
    | Lambda
    | Call
    | Filter
    | Transform
    | Expand
    | Sort
    | SortUsing
    | Top
    | Group
    | Join
)


def builtin_call(name: str, *arguments: Expr, site: Site | None = None) -> Call:
    return Call(BuiltinName(name, site=site), arguments, site=site)
