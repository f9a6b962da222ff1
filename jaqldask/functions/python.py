"""A user's Python callable as a Jaql function."""

from __future__ import annotations

import inspect
import pickle
import traceback
from collections.abc import Callable
from typing import Any

from jaqldask.errors import JaqlError
from jaqldask.functions.declare import Effect
from jaqldask.values.python import to_value
from jaqldask.values.types import Function, NoneType, Value

_ATOMS = frozenset({NoneType, bool, int, float, str})


def from_python(value: Any) -> Value:
    """The Jaql value for a Python object."""
    return to_value(value, PythonFunction)


def user_error(name: str, error: Exception) -> JaqlError:
    """The failure of a user's code, with their own part of the traceback."""
    trace = error.__traceback__ and error.__traceback__.tb_next
    return JaqlError(
        f"the Python function {name} raised {type(error).__name__}: {error}",
        detail="".join(traceback.format_exception(type(error), error, trace)) if trace else None,
    )


class PythonFunction(Function):
    effects = Effect.CALLS

    def __init__(self, function: Callable[..., Any], name: str | None = None) -> None:
        self.function = function
        self.name = name or str(getattr(function, "__name__", type(function).__name__))

    def __call__(self, /, *arguments: Value, **named: Value) -> Value:
        try:
            result = self.function(*arguments, **named)
            # A generator runs the user's code only while it is converted.
            return result if type(result) in _ATOMS else from_python(result)
        except JaqlError:
            raise
        except Exception as error:  # noqa: BLE001 - a user's code may raise anything
            raise user_error(self.name, error) from None

    def check_arguments(self, count: int, names: list[str]) -> None:
        """Refuse a call that the callable's signature rules out."""
        try:
            inspect.signature(self.function).bind(*range(count), **dict.fromkeys(names))
        except TypeError as error:
            raise JaqlError(f"wrong arguments for {self.name}: {error}") from None
        except ValueError:
            pass  # Some functions written in C publish no signature.

    @property
    def parameter_names(self) -> tuple[str, ...]:
        try:
            return tuple(inspect.signature(self.function).parameters)
        except ValueError:
            return ()

    def text(self) -> str:
        return self.name

    def __getstate__(self) -> bytes:
        # Plain pickle cannot send a lambda, or a function that a script defines.
        import cloudpickle

        state: bytes = cloudpickle.dumps(vars(self))
        return state

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))
