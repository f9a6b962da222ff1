"""Rules that fold constants and put equal things in one form."""

from __future__ import annotations

from msgspec.structs import replace

from jaqldask.errors import JaqlError
from jaqldask.functions.library import BUILTINS
from jaqldask.rewrite.evaluation import called_builtin, may_skip
from jaqldask.rewrite.inline import block
from jaqldask.syntax.tree import (
    Arithmetic,
    ArrayOf,
    Binding,
    Block,
    BuiltinName,
    Call,
    Compare,
    CopiedField,
    Expand,
    Expr,
    Field,
    Filter,
    Group,
    If,
    Index,
    IsNull,
    Join,
    Lambda,
    Literal,
    NamedField,
    RecordOf,
    Slice,
    Sort,
    Top,
    Transform,
    Var,
    Variable,
    builtin_call,
)
from jaqldask.syntax.walk import count_uses, substitute
from jaqldask.values.numbers import OPERATORS
from jaqldask.values.operators import comparison

# Built-ins that spell a constant. Others may be slow or give huge values, so they are not folded.
_CONSTRUCTORS = frozenset({"date", "regex", "hex", "long", "double", "decfloat"})


def is_array(node: Expr) -> bool:
    """Whether the expression can only give an array, never null."""
    match node:
        case Sort(source) | Block(_, source):
            return is_array(source)
        case Call(BuiltinName("read" | "unspool" | "union" | "append" | "merge" | "asArray")):
            return True
    return isinstance(node, ArrayOf | Filter | Transform | Expand | Slice | Top | Group | Join)


def root_of_chain(node: Expr) -> Expr:
    """What a chain of per-element operators starts from."""
    while isinstance(node, Filter | Transform | Expand):
        node = node.source
    return node


def static_fields(record: RecordOf) -> dict[str, Expr] | None:
    """The value that `.name` gives for each field, if the names are known and distinct."""
    values: dict[str, Expr] = {}
    for field in record.fields:
        match field:
            case NamedField(Literal(str() as name), value):
                values[name] = value
            case CopiedField(source, Literal(str() as name) as key):
                values[name] = Field(source, key, site=field.site)
    return values if len(values) == len(record.fields) else None


def fold_constants(node: Expr) -> Expr | None:
    """An operation that fails is left alone, to fail only if it is reached."""
    try:
        match node:
            case Arithmetic(symbol, Literal(left), Literal(right)):
                return Literal(OPERATORS[symbol](left, right), site=node.site)
            case Compare(symbol, Literal(left), Literal(right)):
                return Literal(comparison(symbol, left, right), site=node.site)
            case IsNull(Literal(value)):
                return Literal(value is None, site=node.site)
            case If(Literal(True | False | None as test), then, otherwise):
                return then if test else otherwise
            case Call(BuiltinName(name), arguments) if name in _CONSTRUCTORS:
                values = [each.value for each in arguments if isinstance(each, Literal)]
                if len(values) == len(arguments):
                    return Literal(BUILTINS[name](*values), site=node.site)
    except JaqlError:
        pass
    return None


def select_from_constructor(node: Expr) -> Expr | None:
    """`{a: x, b: y}.a` is `x`: nothing needs `y`."""
    match node:
        case Field(RecordOf() as record, Literal(str() as name)) if may_skip(record):
            fields = static_fields(record)
            return None if fields is None else fields.get(name, Literal(None))
        case Index(ArrayOf(elements) as array, Literal(at)) if type(at) is int and may_skip(array):
            return elements[at] if 0 <= at < len(elements) else Literal(None)
    return None


def expand_of_one(node: Expr) -> Expr | None:
    match node:
        case Expand(source, item, ArrayOf((element,))):
            return Transform(source, item, element, site=node.site)
        case Transform(source, item, Var(same)) if same is item and is_array(source):
            return source
    return None


def operators_for_calls(node: Expr) -> Expr | None:
    """Built-ins that are other spellings of operators, which the planner can run in parallel."""
    site = node.site
    match node:
        case Call(BuiltinName("asArray" | "toArray"), (array,)) if is_array(array):
            return array
        case IsNull(array) if is_array(array) and may_skip(array):
            return Literal(False)
        case Call(BuiltinName("index"), (array, position)):
            return Index(array, position, site=site)
        case Call(BuiltinName("slice"), (array, Literal(int()) as low, Literal(int()) as high)):
            return Slice(array, low, high, site=site) if is_array(array) else None
        case Call(BuiltinName("fence"), (array, Lambda() as function)) if is_array(array):
            item = Variable("$")
            return Transform(array, item, Call(function, (Var(item),), site=site), site=site)
        case Call(BuiltinName("tee"), (array, *functions)) if is_array(array):
            rows = Variable("rows")
            calls = [Binding(None, Call(each, (Var(rows),), site=site)) for each in functions]
            return block([Binding(rows, array), *calls], Var(rows))
        case Call(BuiltinName("count"), (Call(BuiltinName("distinct"), (array,)),)):
            if isinstance(root_of_chain(array), Var):
                # Boxed, because null is an element to `distinct` but not to `countDistinct`.
                item = Variable("$")
                boxed = Transform(array, item, ArrayOf((Var(item),)), site=site)
                return builtin_call("countDistinct", boxed, site=site)
    return None


def per_element_partitions(node: Expr) -> Expr | None:
    """A function that treats each element alone does not need whole partitions."""
    match node:
        case Call(BuiltinName("perPartition"), (array, Lambda((parameter,), body))):
            root, rows = root_of_chain(body), parameter.variable
            if isinstance(root, Var) and root.variable is rows and root is not body:
                alone = parameter.schema is None and count_uses(body, rows) == 1
                return substitute(body, {rows: array}) if alone else None
    return None


def block_around_pipeline(node: Expr) -> Expr | None:
    """Bindings in an operator's input run first anyway; outside it, the chain is unbroken."""
    if isinstance(node, Filter | Transform | Expand | Sort | Top | Slice):
        if isinstance(inner := node.source, Block):
            return replace(inner, result=replace(node, source=inner.result))
    elif (
        isinstance(node, Call)
        and (function := called_builtin(node))
        and node.arguments
        and isinstance(inner := node.arguments[0], Block)
        and function.signature.parameter(0).classes == frozenset({list})
    ):
        return replace(inner, result=replace(node, arguments=(inner.result, *node.arguments[1:])))
    return None


SIMPLIFYING = (
    fold_constants,
    select_from_constructor,
    expand_of_one,
    operators_for_calls,
    per_element_partitions,
    block_around_pipeline,
)
