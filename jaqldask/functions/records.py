"""The names and values of records, and new records made from them."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import zip_longest

from jaqldask.errors import JaqlError
from jaqldask.functions.checks import strings, wrong
from jaqldask.functions.declare import builtin
from jaqldask.values.text import describe
from jaqldask.values.types import Array, Record, Value


def _from_fields(function: str, pairs: Iterable[tuple[Value, Value]]) -> Record:
    record = {}
    for name, value in pairs:
        if type(name) is not str:
            raise wrong(function, "strings as names", name)
        if name in record:
            raise JaqlError(
                f"{function} would give two fields named {describe(name)}",
                hint="remap(old, new) lets one record's fields replace another's",
            )
        record[name] = value
    return record


def unite(function: str, records: Iterable[Value]) -> Record:
    pairs: list[tuple[str, Value]] = []
    for each in records:
        if type(each) is dict:
            pairs += each.items()
        elif each is not None:
            raise wrong(function, "records", each)
    return _from_fields(function, pairs)


@builtin("names", inline=True)
def names_of(r: Record | None) -> Array:
    """The field names, in the record's order; `[]` for null.

    jaql> names({b: 1, a: 2})
    ["b", "a"]
    """
    return [*r] if r else []


@builtin("values", inline=True)
def values_of(r: Record | None) -> Array:
    """The field values, in the record's order; `[]` for null.

    jaql> values({b: 1, a: 2})
    [1, 2]
    """
    return [*r.values()] if r else []


@builtin("fields", inline=True)
def fields(r: Record) -> Array:
    """The fields as `[name, value]` pairs.

    jaql> fields({a: 1, b: 2})
    [["a", 1], ["b", 2]]
    """
    return [*map(list, r.items())]


@builtin("arity", inline=True)
def arity(r: Record) -> int:
    """The number of fields.

    jaql> arity({a: 1, b: null})
    2
    """
    return len(r)


@builtin("record")
def record_of(records: Iterable[Value]) -> Record:
    """One record with the fields of all the records in an array. A repeated name is an error.

    jaql> ['a', 'b'] -> transform {($): 0} -> record()
    {"a": 0, "b": 0}
    """
    return unite("record", records)


@builtin("arrayToRecord")
def array_to_record(names: Array | None, values: Array | None) -> Record:
    """Pairs names with values by position. Missing values are null; surplus ones are an error.

    jaql> arrayToRecord(['a', 'b'], [1])
    {"a": 1, "b": null}
    """
    if names is None or values is None:
        raise wrong("arrayToRecord", "two arrays", None)
    if len(values) > len(names):
        raise JaqlError(f"arrayToRecord has more values ({len(values)}) than names ({len(names)})")
    return _from_fields("arrayToRecord", zip_longest(names, values))


@builtin("remap", inline=True)
def remap(old: Record | None, new: Record | None) -> Record | None:
    """The fields of both records; where both have one, the value in `new`, even a null.

    jaql> remap({a: 1, b: 2}, {b: 20, c: 30})
    {"a": 1, "b": 20, "c": 30}
    """
    return new if old is None else old if new is None else old | new


@builtin("replaceFields")
def replace_fields(old: Record, new: Record | None) -> Record:
    """Only the fields of `old`, each with its value in `new` where that is not null.

    jaql> replaceFields({a: 1, b: 2}, {a: null, b: 20, c: 30})
    {"a": 1, "b": 20}
    """
    if new is None:
        return old
    return {name: value if new.get(name) is None else new[name] for name, value in old.items()}


@builtin("removeFields")
def remove_fields(r: Record, names: Array) -> Record:
    """The record without the named fields.

    jaql> removeFields({a: 1, b: 2}, ['b', 'z'])
    {"a": 1}
    """
    kept = r.copy()
    for name in strings("removeFields", names):
        kept.pop(name, None)
    return kept


@builtin("renameFields")
def rename_fields(r: Record, mapping: Record | None) -> Record:
    """Renames fields by a record of `oldName: 'newName'`.

    jaql> renameFields({a: 1, b: 2}, {a: 'id'})
    {"id": 1, "b": 2}
    """
    if mapping is None:
        return r
    return _from_fields("renameFields", zip(map(mapping.get, r, r), r.values(), strict=True))
