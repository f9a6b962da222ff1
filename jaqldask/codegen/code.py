"""What the generator knows about a value, and how a value that is not yet built gets built."""

from __future__ import annotations

from typing import Any

import msgspec

from jaqldask.codegen.emitter import Emitter
from jaqldask.io.structs import Shape, fit_a_struct, output_struct
from jaqldask.values.json_lines import decode_line
from jaqldask.values.types import TYPE_NAMES, Function, NoneType, Schema, Value
from jaqldask.values.use import UNUSED, WHOLE, Extent, Use

Kinds = frozenset[type]
NULL: Kinds = frozenset({NoneType})
NUMBERS: Kinds = frozenset({int, float})
ARRAY: Kinds = frozenset({list})
RECORD: Kinds = frozenset({dict})
BOOLEAN: Kinds = frozenset({bool})
TRUTH: Kinds = BOOLEAN | NULL
UNKNOWN: Any = object()


class Code(msgspec.Struct, frozen=True, eq=False):
    """A value in generated code. Records and arrays are built only when something needs them."""

    #: The identifier that holds it; empty while it is only `fields` or `elements`.
    name: str
    #: Its possible classes, or None for any.
    kinds: Kinds | None = None
    constant: Value = UNKNOWN
    #: It was decoded to this shape, and `line` holds the text of a whole row.
    shape: Shape | None = None
    line: str | None = None
    #: Each field's value, and the identifier that is true if the field is missing.
    fields: dict[str, tuple[Code, str | None]] | None = None
    elements: tuple[Code, ...] | None = None

    def is_always(self, kinds: Kinds) -> bool:
        return self.kinds is not None and self.kinds <= kinds

    def may_be(self, kind: type) -> bool:
        return self.kinds is None or kind in self.kinds

    def test(self, kinds: Kinds) -> str:
        """The quickest Python test for whether it has one of these classes."""
        if self.is_always(kinds):
            return "True"
        if self.is_always(kinds | NULL):
            return f"{self.name} is not None"
        possible = [kind for kind in _BUILT_IN if kind in kinds and self.may_be(kind)]
        tests = [_BUILT_IN[kind].format(self.name) for kind in possible]
        return f"({' or '.join(tests) or 'False'})"


_BUILT_IN: dict[type, str] = {
    **{
        kind: f"type({{}}) is {kind.__name__}"
        for kind in (str, int, float, list, dict, bool, bytes)
    },
    NoneType: "{} is None",
}


def all_of(*tests: str) -> str:
    return " and ".join(test for test in tests if test != "True") or "True"


def either(*codes: Code) -> Kinds | None:
    kinds = [code.kinds for code in codes if code.kinds is not None]
    return frozenset[type]().union(*kinds) if len(kinds) == len(codes) else None


def shaped(name: str, shape: Shape) -> Code:
    return Code(name, shape.kinds, shape=shape)


class Builder(Emitter):
    def constant(self, value: Value) -> Code:
        kinds = frozenset({type(value)}) if type(value) in TYPE_NAMES else None
        return Code(self.name_of(value), kinds, value)

    def test(self, code: Code, kinds: Kinds) -> str:
        """`Code.test`, for any of Jaql's classes."""
        if code.is_always(kinds | NULL):
            return code.test(kinds)
        tests = [code.test(kinds & frozenset(_BUILT_IN))]
        for kind in sorted(kinds - _BUILT_IN.keys(), key=lambda each: each.__name__):
            form = "isinstance({}, {})" if kind in (Function, Schema) else "type({}) is {}"
            tests += [form.format(code.name, self.name_of(kind))] * code.may_be(kind)
        return f"({' or '.join(tests)})"

    def built(self, code: Code, use: Use = WHOLE) -> Code:
        """A plain Jaql value, with at least the parts in `use`."""
        if code.name and (code.shape is None or code.shape.is_plain):
            return code
        for scope in self.scopes:
            if code in scope:
                found: Code = scope[code]
                return found
        if code.line and use.extent is Extent.VERBATIM and not use.inspected:
            return Code(self.assign(self.call(msgspec.Raw, f"{code.line}.strip()")))
        if code.line:
            result = Code(self.assign(self.call(decode_line, code.line)), code.kinds)
        elif code.shape:
            result = self._from_struct(code.name, code.shape, use.decoded())
        elif code.fields is not None:
            result = self._record(code.fields, use)
        else:
            parts = [self.built(part, use.element()) for part in code.elements or ()]
            values = [part.constant for part in parts]
            if len(values) > 1 and all(value is not UNKNOWN for value in values):
                return self.constant(values)
            result = Code(self.assign(f"[{', '.join(part.name for part in parts)}]"), ARRAY)
        if use.extent is Extent.WHOLE or code.line:
            self.scopes[-1][code] = result
        return result

    def _record(self, fields: dict[str, tuple[Code, str | None]], use: Use) -> Code:
        used = {name: use.field(name) for name in fields if use.field(name) or use.elements}
        parts = {name: self.built(fields[name][0], used[name] or UNUSED) for name in used}
        missing = {name: flag for name in parts if (flag := fields[name][1])}
        if parts and not missing and all(part.constant is not UNKNOWN for part in parts.values()):
            return self.constant({name: part.constant for name, part in parts.items()})
        if use.extent is Extent.VERBATIM and not use.inspected and fit_a_struct(parts):
            unset = self.name_of(msgspec.UNSET)
            cells = [
                f"{unset} if {missing[name]} else {part.name}" if name in missing else part.name
                for name, part in parts.items()
            ]
            return Code(self.assign(self.call(output_struct(*parts), *cells)))
        pairs = (f"{self.name_of(name)}: {part.name}" for name, part in parts.items())
        record = self.assign(f"{{{', '.join(pairs)}}}")
        for name, flag in missing.items():
            self.emit(f"if {flag}: del {record}[{self.name_of(name)}]")
        return Code(record, RECORD)

    def slot(self, struct: Code, name: str) -> tuple[Code, str | None]:
        """A field of a Struct, and the identifier that is true if it is missing."""
        assert struct.shape and struct.shape.fields
        slot = struct.shape.fields[name]
        absent = self.name_of(msgspec.UNSET if slot.presence else None)
        value = f"{struct.name}.{slot.attribute}"
        if struct.may_be(NoneType):
            value = f"{value} if {struct.name} is not None else {absent}"
        value = self.assign(value)
        return shaped(value, slot.shape), self.unset_to_null(value) if slot.presence else None

    def unset_to_null(self, value: str) -> str:
        missing = self.assign(f"{value} is {self.name_of(msgspec.UNSET)}")
        self.emit(f"if {missing}: {value} = None")
        return missing

    def _from_struct(self, name: str, shape: Shape, use: Use) -> Code:
        result = self.assign("None")
        with self.branch(f"{name} is not None"):
            if shape.elements:
                element = self.fresh()
                self.emit(f"{result} = []")
                with self.loop(f"for {element} in {name}"):
                    built = self.built(shaped(element, shape.elements), use.element())
                    self.emit(f"{result}.append({built.name})")
            else:
                struct = Code(name, RECORD, shape=shape)
                fields = {field: self.slot(struct, field) for field in shape.fields or ()}
                self.emit(f"{result} = {self._record(fields, use).name}")
        return Code(result, shape.kinds)
