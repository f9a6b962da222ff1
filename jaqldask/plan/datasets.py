"""Which expressions give arrays that may be too large for one process."""

from __future__ import annotations

from jaqldask.rewrite.evaluation import called_builtin, may_skip
from jaqldask.syntax.tree import (
    ArrayOf,
    Block,
    BuiltinName,
    Call,
    Expand,
    Expr,
    Filter,
    Group,
    If,
    Join,
    Slice,
    Sort,
    Top,
    Transform,
)
from jaqldask.syntax.walk import descendants

_SEEDED = ("randomLong", "randomDouble", "sampleRNG", "sample01RNG")
CONCATENATIONS = ("union", "append", "merge")


def is_dataset(node: Expr) -> bool:
    """Whether the expression gives an array in partitions."""
    match node:
        case Expand(source, _, body):
            return is_dataset(source) or (is_dataset(body) and may_skip(body))
        case Filter() | Transform() | Sort() | Top() | Slice():
            return is_dataset(node.source)
        case Block(_, result):
            return is_dataset(result)
        case Group() | Join():
            return any(is_dataset(each.source) for each in node.inputs)
        case If(_, then, otherwise):
            arrays = [branch for branch in (then, otherwise) if not isinstance(branch, ArrayOf)]
            return bool(arrays) and all(map(is_dataset, arrays))
        case Call(BuiltinName("read" | "unspool")):
            return True
        case Call(BuiltinName(name), arguments) if name in CONCATENATIONS:
            return any(map(is_dataset, arguments))
        case Call(BuiltinName("perPartition" | "reverse"), (source, *_)):
            return is_dataset(source)
    function = called_builtin(node)
    return function is not None and function.signature.yields and streams_dataset(node)


def streams_dataset(node: Expr) -> bool:
    """Whether it calls a built-in that makes one pass over a dataset."""
    function = called_builtin(node)
    if not (function and isinstance(node, Call) and node.arguments):
        return False
    return function.signature.parameter(0).streamed and is_dataset(node.arguments[0])


def draws_from_seed(node: Expr) -> bool:
    """Whether it takes numbers from a sequence that must go on from one element to the next."""
    calls = (part for part in descendants(node) if isinstance(part, Call) and part.arguments)
    return any(isinstance(c.function, BuiltinName) and c.function.name in _SEEDED for c in calls)


def is_job(node: Expr) -> bool:
    """Whether the runtime, not generated code, evaluates this expression."""
    match node:
        case Call(BuiltinName("write" | "spool")):
            return True
    return is_dataset(node) or streams_dataset(node)
