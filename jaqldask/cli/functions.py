"""The Python files that `--functions` names."""

from __future__ import annotations

import runpy
import sys
from contextlib import suppress
from pathlib import Path

from jaqldask.errors import JaqlError
from jaqldask.session.api import Session


def register_file(session: Session, file: Path) -> None:
    """Register the names in the file's `__all__`, or else the public functions that it defines."""
    sys.path.append(str(file.resolve().parent))  # It may import the modules beside it.
    # No worker can import this name, so the functions travel by value.
    module = f"<{file}>"
    try:
        defined = runpy.run_path(str(file), run_name=module)
    except Exception as error:  # noqa: BLE001 - a user's code may raise anything
        message = f"cannot load {file}: {type(error).__name__}: {error}"
        raise JaqlError(message) from None
    for name, value in defined.items():
        is_own = not name.startswith("_") and getattr(value, "__module__", None) == module
        if callable(value) and (name in defined["__all__"] if "__all__" in defined else is_own):
            with suppress(ValueError):  # No query could spell the name, as with `cmp`.
                session.register(name, value)
