"""How a built-in is declared: its annotations are its checks, its docstring its manual entry."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from enum import Flag, auto
from functools import cached_property
from typing import Any, Generic, TypeVar

from jaqldask.functions.signature import Signature
from jaqldask.values.types import Array, Function, Value

F = TypeVar("F", bound=Callable[..., Any])
State = TypeVar("State")


class Effect(Flag):
    """What keeps the optimiser from skipping, repeating or moving a call."""

    NONE = 0
    READS = auto()  # Depends on storage or on the session's state.
    VARIES = auto()  # Gives another value each time.
    CALLS = auto()  # Runs a user's code, or counts an error: never skipped.
    WRITES = auto()  # Changes storage or the session's state.
    ALL = READS | VARIES | CALLS | WRITES


class Builtin(Function):
    """A declared Python function. `Signature` lists what its annotations may say."""

    def __init__(
        self,
        names: Sequence[str],
        implementation: Callable[..., Any],
        effects: Effect = Effect.NONE,
        inline: bool = False,
    ) -> None:
        self.name, *self.aliases = names
        self.implementation = implementation
        self.effects = effects
        self.inline = inline

    @cached_property
    def signature(self) -> Signature:
        # Read on first use: reading all of them would slow every start.
        return Signature.of(self.name, self.implementation)

    @property
    def declaration(self) -> Callable[..., Any]:
        """The function or class whose module and docstring make the manual's entry."""
        return self.implementation

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.signature.parameters)

    def __call__(self, /, *arguments: Value, **named: Value) -> Value:
        return self.signature.call(self.implementation, arguments, named)

    def text(self) -> str:
        return f"system::{self.name}"

    def __reduce__(self) -> tuple[Any, ...]:
        return _declared, (self.declaration.__module__, self.name)


BUILTINS: dict[str, Builtin] = {}


def _declared(module: str, name: str) -> Builtin:
    __import__(module)
    return BUILTINS[name]


def _declare(function: Builtin) -> None:
    for name in (function.name, *function.aliases):
        if BUILTINS.setdefault(name, function) is not function:
            raise ValueError(f"the built-in {name} is declared twice")


def builtin(*names: str, effects: Effect = Effect.NONE, inline: bool = False) -> Callable[[F], F]:
    """Declare a function under a name and any aliases.

    With `inline`, generated loops hold the function's own expression in place of a call. Its body
    must then be one `return`, with no lambda, comprehension or `:=`.
    """

    def declare(implementation: F) -> F:
        _declare(Builtin(names, implementation, effects, inline))
        return implementation

    return declare


class Aggregate(ABC, Generic[State]):
    """A function of an array that can be computed in pieces.

    Any cut of the array, with the pieces' states merged in order, gives the same answer. A state
    is a Jaql value. The parameters of `__init__` follow the array in the Jaql call.
    """

    #: The classes, other than null, that elements may have; None for any.
    accepts: frozenset[type] | None = None
    #: Arrow's aggregations from which `from_arrow` makes states, for a column of one type.
    #: An aggregate with only one has that for its result.
    arrow_parts: tuple[str, ...] = ()

    def from_arrow(self, *parts: Array) -> list[State]:
        """Each group's state, given its results for each of `arrow_parts`."""
        return parts[0]

    @abstractmethod
    def partial(self, values: Array) -> State:
        """The state after these values: perhaps none, perhaps with nulls. Do not change them."""

    @abstractmethod
    def merge(self, left: State, right: State) -> State:
        """The state after both. It may reuse `left`, which the caller gives up."""

    @abstractmethod
    def finish(self, state: State) -> Value: ...


class AggregateFunction(Function):
    """A function whose first argument is an array that a plan may feed to it in pieces."""

    @abstractmethod
    def aggregate(self, *settings: Value) -> Aggregate[Any]:
        """The aggregate for these further arguments."""


class BuiltinAggregate(Builtin, AggregateFunction):
    def __init__(self, names: Sequence[str], kind: type[Aggregate[Any]], array: str) -> None:
        def whole_array(values: Array, *settings: Value) -> Value:
            steps = kind(*settings)
            return steps.finish(steps.partial(values))

        super().__init__(names, whole_array)
        self.kind = kind
        self._array = array

    @cached_property
    def signature(self) -> Signature:
        return Signature.of(self.name, self.kind).after_array(self._array)

    @property
    def declaration(self) -> Callable[..., Any]:
        return self.kind

    def aggregate(self, *settings: Value) -> Aggregate[Any]:
        self.signature.bind([[], *settings])
        checked = self.signature.check([[], *settings])
        return _AlwaysNull() if checked is None else self.kind(*checked[1:])


class _AlwaysNull(Aggregate[None]):
    """An aggregate that was given null for a setting."""

    def partial(self, values: Array) -> None:
        return None

    def merge(self, left: None, right: None) -> None:
        return None

    def finish(self, state: None) -> None:
        return None


A = TypeVar("A", bound=type[Aggregate[Any]])


def aggregate(*names: str, array: str = "a") -> Callable[[A], A]:
    """Declare an aggregate. `array` is the name of its first parameter."""

    def declare(kind: A) -> A:
        _declare(BuiltinAggregate(names, kind, array))
        return kind

    return declare
