"""Jaql, the pipe-style query language for nested JSON, on Dask."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from jaqldask.errors import JaqlError
from jaqldask.values.text import dumps
from jaqldask.values.types import Function, Regex, Schema, Span

if TYPE_CHECKING:
    from jaqldask.session.api import Session, bag, run

__all__ = ["Function", "JaqlError", "Regex", "Schema", "Session", "Span", "bag", "dumps", "run"]


def __getattr__(name: str) -> Any:
    # A worker imports this package too, and needs no session.
    if name not in __all__:
        raise AttributeError(f"module 'jaqldask' has no attribute {name!r}")
    from jaqldask.session import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext jaqldask` adds the `%%jaql` cell."""
    from jaqldask.session.notebook import Notebook

    shell.register_magic_function(Notebook(shell).jaql, "line_cell")
