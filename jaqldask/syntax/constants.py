"""Data pasted into a query becomes one literal, so that no later pass has to walk it."""

from __future__ import annotations

from jaqldask.syntax.tree import ArrayOf, Expr, Literal, NamedField, RecordOf
from jaqldask.values.types import Record, Value

# Shorter constructors stay as they are, since the rules match on their parts.
_LONG_TEXT = 1000


class _NotConstant(Exception):
    pass


def folded(node: ArrayOf | RecordOf) -> Expr:
    if not node.site or node.site.end - node.site.start < _LONG_TEXT:
        return node
    try:
        return Literal(_value(node), site=node.site)
    except _NotConstant:
        return node


def _value(node: Expr) -> Value:
    match node:
        case Literal(value):
            return value
        case ArrayOf(elements):
            return [_value(element) for element in elements]
        case RecordOf(fields):
            record: Record = {}
            for field in fields:
                match field:
                    case NamedField(Literal(str() as name), value, False) if name not in record:
                        record[name] = _value(value)
                    case _:
                        raise _NotConstant
            return record
    raise _NotConstant
