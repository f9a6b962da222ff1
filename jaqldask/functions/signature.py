"""A built-in's parameters, read from its annotations, and the checks that they imply."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import UnionType
from typing import Any, TypeAlias, TypeVar, Union, get_args, get_origin, get_type_hints

import msgspec

from jaqldask.errors import JaqlError, Site, suggest
from jaqldask.values.numbers import to_double, whole
from jaqldask.values.text import describe
from jaqldask.values.types import (
    NUMBER_TYPES,
    TYPE_NAMES,
    NoneType,
    Value,
    type_of,
    with_article,
)

T = TypeVar("T")

#: An argument that is evaluated only when the function calls it.
Lazy: TypeAlias = Callable[[], Value]
REQUIRED: Any = inspect.Parameter.empty
_GIVES_NULL = object()


def bind(
    function: str,
    names: Sequence[str],
    required: int,
    arguments: Sequence[T],
    named: Iterable[tuple[str, T]],
    variadic: bool = False,
) -> dict[int, T]:
    """The arguments by the position of their parameters, of which the first are `required`."""
    if len(arguments) > len(names) and not variadic:
        raise JaqlError(
            f"{function}({', '.join(names)}) cannot take {len(arguments)} argument"
            + "s" * (len(arguments) > 1)
        )
    bound = dict(enumerate(arguments))
    for name, argument in named:
        if name not in names:
            raise JaqlError(f"{function} has no parameter {name}", hint=suggest(name, names))
        if names.index(name) in bound:
            raise JaqlError(f"the parameter {name} of {function} is given twice")
        bound[names.index(name)] = argument
    for position in range(required):
        if position not in bound:
            raise JaqlError(f"{function}({', '.join(names)}) needs a value for {names[position]}")
    return bound


def _alternatives(annotation: Any) -> list[Any]:
    union = get_origin(annotation) in (Union, UnionType)
    return [get_origin(part) or part for part in (get_args(annotation) if union else [annotation])]


def _classes(annotation: Any) -> frozenset[type] | None:
    """The classes that an annotation admits, or None for any value."""
    parts = _alternatives(annotation)
    if Any in parts or Callable in parts:
        return None
    return frozenset(list if part in (Iterable, Iterator) else part for part in parts)


class Parameter(msgspec.Struct, frozen=True):
    name: str
    classes: frozenset[type] | None
    default: Value = REQUIRED
    lazy: bool = False
    streamed: bool = False

    def check(self, function: str, value: Value) -> Value:
        classes = self.classes
        if classes is None or type(value) in classes or type_of(value) in classes:
            return value
        if value is None:
            return [] if list in classes else _GIVES_NULL
        if type(value) in NUMBER_TYPES and float in classes:
            return to_double(value)
        if type(value) in NUMBER_TYPES and int in classes:
            return whole(value, f"{self.name} of {function}")
        names = ["number"] if float in classes else []
        covered = {NoneType} | (NUMBER_TYPES if names else set())
        names += sorted(TYPE_NAMES[kind] for kind in classes - covered)
        wanted = " or ".join(map(with_article, names))
        raise JaqlError(f"{function} needs {wanted} for {self.name}, not {describe(value)}")


class Signature(msgspec.Struct, frozen=True):
    """The meaning of a built-in's annotations.

    - `Value` is anything. A class or a union of classes is checked; `int` also takes other whole
      numbers, and `float` any number, converted.
    - Null for a parameter that does not admit `None` makes the call null; an `Array` gets `[]`.
    - A first parameter `Iterable[Value]` is an array that is read once, in order, so a file can
      be streamed through it. A result `Iterator[Value]` is an array. Either may admit `None`.
    - `Lazy` is evaluated on demand. A keyword-only `site` is the call's place in the query.
    - Generated code trusts the return annotation's classes.
    - Jaql names a parameter in camel case, without a trailing underscore.
    """

    name: str
    parameters: tuple[Parameter, ...]
    rest: Parameter | None
    result: frozenset[type] | None
    yields: bool
    wants_site: bool

    @classmethod
    def of(cls, name: str, function: Callable[..., Any]) -> Signature:
        is_class = isinstance(function, type)
        hints = get_type_hints(
            inspect.getattr_static(function, "__init__") if is_class else function
        )
        declared = inspect.signature(function).parameters
        parameters, rest = [], None
        for each in declared.values():
            if each.kind is each.KEYWORD_ONLY:
                continue
            first, *words = each.name.rstrip("_").split("_")
            parts = _alternatives(hints[each.name])
            parameter = Parameter(
                first + "".join(word.title() for word in words),
                _classes(hints[each.name]),
                each.default,
                lazy=Callable in parts,
                streamed=Iterable in parts,
            )
            if each.kind is each.VAR_POSITIONAL:
                rest = parameter
            else:
                parameters.append(parameter)
        result = Any if is_class else hints["return"]
        yields = Iterator in _alternatives(result)
        return cls(name, tuple(parameters), rest, _classes(result), yields, "site" in declared)

    def after_array(self, name: str) -> Signature:
        array = Parameter(name, frozenset({list}))
        return msgspec.structs.replace(self, parameters=(array, *self.parameters))

    def parameter(self, position: int) -> Parameter:
        if position >= len(self.parameters) and self.rest:
            return self.rest
        return self.parameters[position]

    def bind(self, arguments: Sequence[T], named: Iterable[tuple[str, T]] = ()) -> dict[int, T]:
        names = [parameter.name for parameter in self.parameters]
        required = sum(parameter.default is REQUIRED for parameter in self.parameters)
        return bind(self.name, names, required, arguments, named, self.rest is not None)

    def check(self, arguments: Sequence[Value]) -> list[Value] | None:
        """The arguments as the implementation wants them, or None if the call gives null."""
        checked = [self.parameter(at).check(self.name, value) for at, value in enumerate(arguments)]
        return None if any(value is _GIVES_NULL for value in checked) else checked

    def apply(
        self, implementation: Callable[..., Any], site: Site | None, *arguments: Value
    ) -> Value:
        """Call with positional arguments of the right number, the lazy ones already wrapped."""
        checked = self.check(arguments)
        if checked is None:
            return None
        result = implementation(*checked, **({"site": site} if self.wants_site else {}))
        return list(result) if self.yields and result is not None else result

    def call(
        self,
        implementation: Callable[..., Any],
        arguments: Sequence[Value],
        named: Mapping[str, Value],
    ) -> Value:
        """Call with evaluated arguments, as when the built-in is passed around as a value."""
        bound = self.bind(arguments, named.items())
        values = []
        for position in range(max(bound, default=-1) + 1):
            parameter = self.parameter(position)
            value = bound.get(position, parameter.default)
            values.append((lambda value=value: value) if parameter.lazy else value)
        return self.apply(implementation, None, *values)
