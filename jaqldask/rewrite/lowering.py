"""Rules that reduce the forms that later passes must know. They run with the optimiser off too."""

from __future__ import annotations

from jaqldask.rewrite.inline import block
from jaqldask.rewrite.joins import lower_join
from jaqldask.syntax.tree import (
    ArrayOf,
    Binding,
    BuiltinName,
    Call,
    Expand,
    Expr,
    Filter,
    If,
    IsNull,
    Lambda,
    Literal,
    NamedField,
    RecordOf,
    Sort,
    SortUsing,
    Transform,
    Var,
    Variable,
    builtin_call,
)

# Each alternative nests the tree deeper, so a longer list stays a call.
_MAX_ALTERNATIVES = 50


def record_of(**fields: Expr) -> RecordOf:
    return RecordOf(tuple(NamedField(Literal(name), value) for name, value in fields.items()))


def plain_io(node: Expr) -> Expr | None:
    """The other names for reading and writing, as `read` and `write`."""
    site = node.site
    match node:
        case Call(BuiltinName("stRead" | "localRead"), (descriptor,)):
            return builtin_call("read", descriptor, site=site)
        case Call(BuiltinName("hdfsRead" | "hbaseRead" as name), arguments):
            return builtin_call("read", builtin_call(name[:-4], *arguments, site=site), site=site)
        case Call(BuiltinName("arrayRead"), (array,)):
            tasks = record_of(type=Literal("array"), inoptions=record_of(array=array))
            return builtin_call("read", tasks, site=site)
        case Call(BuiltinName("localWrite"), arguments):
            return builtin_call("write", *arguments, site=site)
        case Call(BuiltinName("hdfsWrite"), (*target, rows)) if len(target) in (1, 2):
            return builtin_call("write", rows, builtin_call("hdfs", *target, site=site), site=site)
    return None


def literal_comparator(node: Expr) -> Expr | None:
    match node:
        case SortUsing(source, Lambda((parameter,), ArrayOf(keys), tuple() as descending)):
            return Sort(source, parameter.variable, keys, descending, site=node.site)
    return None


def first_non_null(node: Expr) -> Expr | None:
    match node:
        case Call(BuiltinName("firstNonNull"), (only,)):
            return only
        case Call(BuiltinName("firstNonNull"), (first, *rest)) if len(rest) < _MAX_ALTERNATIVES:
            value = Variable("first")
            later = builtin_call("firstNonNull", *rest)
            return block([Binding(value, first)], If(IsNull(Var(value)), later, Var(value)))
    return None


def forgiving(node: Expr) -> Expr | None:
    """`transform` and `filter` give their errors to the registered handler, and drop the element.

    This runs only while a handler is registered, so other queries pay nothing for it.
    """
    match node:
        case Transform(source, item, body):
            elements: Expr = ArrayOf((body,))
        case Filter(source, item, body):
            elements = If(body, ArrayOf((Var(item),)), Literal(None), site=body.site)
        case _:
            return None
    return Expand(source, item, builtin_call("forgive", elements), site=node.site)


LOWERING = (plain_io, lower_join, literal_comparator, first_non_null)
