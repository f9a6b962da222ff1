"""Descriptor types that a query defines, as sets of default options."""

from __future__ import annotations

from jaqldask.errors import JaqlError
from jaqldask.functions.declare import Effect, builtin
from jaqldask.io.descriptor import open_sink, open_source, side_options
from jaqldask.io.options import option
from jaqldask.io.serial import read_whole, write_whole
from jaqldask.values.context import current_context
from jaqldask.values.types import Record, Value

_SIDES = ("inoptions", "outoptions")


@builtin("registerAdapter", effects=Effect.WRITES)
def register_adapter(definition: Record) -> Record:
    """Define a descriptor type from `{type, inoptions, outoptions}`, the options being defaults."""
    name = option(definition, "type", str, None)
    sides = {side: option(definition, side, dict, None) for side in _SIDES}
    defaults = {side: options for side, options in sides.items() if options is not None}
    if name is None or not defaults:
        raise JaqlError("registerAdapter needs a type, and inoptions or outoptions")
    current_context().adapters[name] = defaults
    return definition


@builtin("unregisterAdapter", effects=Effect.WRITES)
def unregister_adapter(type_: str) -> str:
    """Forget a descriptor type that was registered."""
    current_context().adapters.pop(type_, None)
    return type_


@builtin("writeAdapterRegistry", effects=Effect.WRITES)
def write_adapter_registry(path: str) -> str:
    """Save the types that `registerAdapter` defined, as a JSON array of `{key, val}`."""
    adapters = current_context().adapters.items()
    saved = [
        {"key": name, "val": defaults} for name, defaults in adapters if type(defaults) is dict
    ]
    write_whole(open_sink({"type": "local", "location": path}), [saved])
    return path


@builtin("readAdapterRegistry", effects=Effect.WRITES)
def read_adapter_registry(path: str) -> str:
    """Register the types in a file that `writeAdapterRegistry` wrote."""
    for saved in read_whole(open_source({"type": "local", "location": path})):
        if type(saved) is not dict or type(saved.get("val")) is not dict:
            raise JaqlError(f"{path} is not an array of {{key, val}} records")
        register_adapter(saved["val"] | {"type": saved.get("key")})
    return path


@builtin("expandFD", effects=Effect.READS)
def expand_descriptor(descriptor: Value, unused: Value = None) -> Value:
    """The descriptor with its type's default options filled in."""
    if type(descriptor) is list:
        return list(map(expand_descriptor, descriptor))
    sides = {side: side_options(descriptor, side) for side in _SIDES}
    return {name: value for name, value in descriptor.items() if name != "options"} | sides
