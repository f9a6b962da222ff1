"""The variables and options of the session."""

from __future__ import annotations

from jaqldask.functions.declare import Effect, builtin
from jaqldask.values.context import current_context
from jaqldask.values.types import Array, Record, Value


@builtin("listVariables", effects=Effect.READS)
def list_variables() -> Array:
    """`{var, schema, isTable, package, module, alias}` for each global variable.

    jaql> limit = 10
    jaql> 'limit' in listVariables()[*].var
    true
    """
    return current_context().global_variables()


def _merged(old: Value, new: Value) -> Value:
    if type(old) is not dict or type(new) is not dict:
        return new
    return old | {name: _merged(old.get(name), value) for name, value in new.items()}


@builtin("setOptions", effects=Effect.WRITES)
def set_options(options: Record | None) -> bool:
    """Merges a record, deeply, into the session's options. Hadoop's settings have no effect.

    jaql> setOptions({conf: {a: 1}})
    true
    """
    current = current_context().options
    current.update(_merged(current, options or {}))
    return True


@builtin("getOptions", effects=Effect.READS)
def get_options() -> Record:
    """The options that `setOptions` has set.

    jaql> setOptions({report: {title: 'Errors'}})
    jaql> getOptions().report
    {"title": "Errors"}
    """
    return dict(current_context().options)
