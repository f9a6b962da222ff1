"""Paths into records and arrays, and record constructors."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import UNSET

from jaqldask.codegen.code import ARRAY, NULL, RECORD, TRUTH, Code, all_of, shaped
from jaqldask.syntax.tree import (
    CopiedField,
    Index,
    IsDefined,
    Literal,
    NamedField,
    Project,
    RecordOf,
    Splice,
    Unroll,
)
from jaqldask.values import operators
from jaqldask.values.types import NoneType

if TYPE_CHECKING:
    from jaqldask.codegen.generator import Generator

_STRING = frozenset({str})
#: A field's value, and the identifier that is true if the field is missing.
Slot = tuple[Code, str | None]


def _known_slot(g: Generator, record: Code, name: Code) -> Slot | None:
    """The field of a record that is not built, or is a Struct."""
    if type(name.constant) is str:
        if record.fields is not None:
            return record.fields.get(name.constant, (g.constant(None), "True"))
        if record.shape and name.constant in (record.shape.fields or ()):
            return g.slot(record, name.constant)
    return None


def field(g: Generator, record: Code, name: Code) -> Code:
    if slot := _known_slot(g, record, name):
        return slot[0]
    record = g.built(record)
    general = f"None if {g.is_null(record)} else {g.call(operators.field, record.name, name.name)}"
    test = all_of(record.test(RECORD), name.test(_STRING))
    return Code(g.assign(f"({record.name}).get({name.name}) if {test} else {general}"))


def _slot(g: Generator, record: Code, name: Code) -> Slot:
    if slot := _known_slot(g, record, name):
        return slot
    record, unset = g.built(record), g.name_of(UNSET)
    test = all_of(record.test(RECORD), name.test(_STRING))
    # Off the quick path the field is missing, unless asking for it is an error.
    general = f"{g.call(operators.has_field, record.name, name.name)} or {unset}"
    value = g.assign(f"({record.name}).get({name.name}, {unset}) if {test} else {general}")
    return Code(value), g.unset_to_null(value)


def is_defined(g: Generator, node: IsDefined) -> Code:
    record, name = g.evaluate(node.record), g.value(node.name)
    _, missing = _slot(g, record, name)
    return Code(
        g.assign(f"None if {g.is_null(record)} or {g.is_null(name)} else not {missing}"), TRUTH
    )


def _entry(g: Generator, part: NamedField | CopiedField) -> tuple[Code, Slot]:
    if isinstance(part, NamedField):
        name = g.value(part.name)
        value, missing = g.evaluate(part.value), None
    else:
        record, name = g.evaluate(part.record), g.value(part.name)
        value, missing = _slot(g, record, name)
    if part.optional and value.may_be(NoneType):
        missing = g.assign(g.is_null(value))
    return name, (value, missing)


def construct(g: Generator, node: RecordOf) -> Code:
    """The leading fields with distinct, known names stay unbuilt; any others go in one by one."""
    fields: dict[str, Slot] = {}
    record = ""
    for part in node.fields:
        with g.at(part.site):
            match part:
                case NamedField(Literal(str() as known)) | CopiedField(_, Literal(str() as known)):
                    if not record and known not in fields:
                        fields[known] = _entry(g, part)[1]
                        continue
            if not record:
                start = g.built(Code("", RECORD, fields=fields))
                record = g.assign(f"{start.name}.copy()" if fields else "{}")
            if isinstance(part, Splice):
                g.emit(g.call(operators.splice, record, g.name(part.record)))
                continue
            name, (value, missing) = _entry(g, part)
            with g.branch(f"not {missing}"):
                built = g.built(value).name
                with g.branch(all_of(name.test(_STRING), f"{name.name} not in {record}")):
                    g.emit(f"{record}[{name.name}] = {built}")
                with g.otherwise():
                    g.emit(g.call(operators.put_field, record, name.name, built))
    return Code(record, RECORD) if record else Code("", RECORD, fields=fields)


def project(g: Generator, node: Project) -> Code:
    record = g.assign(g.call(operators.as_record, g.name(node.record)))
    result = g.assign("None")
    with g.branch(f"{record} is not None"):
        names = [g.name(kept.name) for kept in node.kept]
        excluded = "".join(f"{g.name(name)}, " for name in node.excluded)
        name = g.fresh()
        g.emit(f"{result} = {{}}")
        with g.loop(f"for {name}, {g.parameter(node.item)} in {record}.items()"):
            for kept_name, kept in zip(names, node.kept, strict=True):
                with g.branch(f"{name} == {kept_name}"):
                    g.emit(f"{result}[{name}] = {g.name(kept.value)}")
                    g.emit("continue")
            if node.others is not None:
                with g.branch(f"{name} not in ({excluded})"):
                    g.emit(f"{result}[{name}] = {g.name(node.others)}")
    return Code(result, RECORD | NULL)


def element(g: Generator, node: Index) -> Code:
    array, index = g.evaluate(node.array), g.value(node.index)
    if type(index.constant) is not int or index.constant < 0:
        return Code(g.assign(g.call(operators.element, g.built(array).name, index.name)))
    if array.elements is not None:
        inside = index.constant < len(array.elements)
        return array.elements[index.constant] if inside else g.constant(None)
    shape = array.shape and array.shape.elements
    array = array if shape else g.built(array)
    if not array.may_be(list):
        return Code(g.assign(g.call(operators.element, array.name, index.name)))
    test = all_of(array.test(ARRAY), f"len({array.name}) > {index.name}")
    general = g.call(operators.element, array.name, index.name)
    value = g.assign(f"{array.name}[{index.name}] if {test} else {general}")
    return shaped(value, shape) if shape else Code(value)


def unroll(g: Generator, node: Unroll) -> Code:
    root = g.value(node.root)
    path = ", ".join(f"({step.is_field}, {g.name(step.key)})" for step in node.path)
    copies = g.call(operators.unroll, root.name, f"[{path}]")
    return Code(g.assign(f"None if {g.is_null(root)} else {copies}"), ARRAY | NULL)
