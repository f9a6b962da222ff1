"""What built-ins and formats may ask of the session or task that runs them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar

from jaqldask.errors import JaqlError, Site
from jaqldask.values.types import Record, Value

T = TypeVar("T")


class Context(Protocol):
    @property
    def options(self) -> Record:
        """The query options of `setOptions`. They last for the session; tasks get a copy."""

    @property
    def adapters(self) -> dict[str, Any]:
        """Descriptor types that the user added, by name. They last and travel like `options`."""

    def query(self, text: str, /, **variables: Value) -> Value:
        """Evaluate one Jaql expression, in parallel where this context can.

        Functions among the variables are optimised as if they stood in the text.
        """

    def literal(self, text: str) -> Value:
        """The schema or function that `text` spells. Any other text is an error; nothing runs."""

    def forgive(self, error: Exception, site: Site | None = None, threshold: int = 0) -> None:
        """Count an error at the handler of `site`, or the registered one; raise past its limit."""

    def register_handler(self, threshold: int) -> None:
        """Replace the registered handler with a fresh one."""

    def local(self, key: Hashable, make: Callable[[], T]) -> T:
        """State that lasts for this statement, or in a worker for this task."""

    def send(self, channel: str, payload: Any) -> None:
        """Hand `payload` to the client: once for each task that counts, in partition order."""

    def model(self, name: str) -> Any:
        """A Python object of the session's, which each worker receives once."""

    def temporary_location(self) -> str:
        """A new location, removed when the statement ends."""

    def global_variables(self) -> list[Record]:
        """What `listVariables` gives."""


CURRENT: ContextVar[Context] = ContextVar("jaqldask_context")

#: What evaluating an expression can raise because of its values.
FAULTS = (JaqlError, ArithmeticError, RecursionError, MemoryError)


def current_context() -> Context:
    if (context := CURRENT.get(None)) is None:
        raise JaqlError("this function can only be called from a running query")
    return context
