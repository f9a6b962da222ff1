"""Random numbers, for sampling. They are not fit for secrets."""

from __future__ import annotations

import os
from random import Random

from jaqldask.errors import Site
from jaqldask.functions.checks import wrong
from jaqldask.functions.conversions import try_long
from jaqldask.functions.declare import Effect, builtin
from jaqldask.values.context import current_context
from jaqldask.values.numbers import whole
from jaqldask.values.text import dumps
from jaqldask.values.types import Function, Value

_UNSEEDED = Random()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_UNSEEDED.seed)

#: Named generators are kept among the session's adapters, under names that start with this.
GENERATOR_PREFIX = "\0generator "


def _seeded(start: int) -> Random:
    return Random(start % 2**64)


def _at(site: Site | None, start: int) -> Random:
    return current_context().local(("random", site or start), lambda: _seeded(start))


@builtin("randomLong", effects=Effect.VARIES)
def random_long(start: int | None = None, *, site: Site | None = None) -> int:
    """A random long from 0 to 2^63-1. With `start`, this place in the query repeats its sequence.

    A step that draws from such a sequence runs on one core; without `start` it runs on all.

    jaql> randomLong() >= 0
    true
    """
    return (_UNSEEDED if start is None else _at(site, start)).getrandbits(63)


@builtin("randomDouble", effects=Effect.VARIES)
def random_double(start: int | None = None, *, site: Site | None = None) -> float:
    """A random double from 0 up to, not including, 1; otherwise like `randomLong`.

    jaql> sample = range(1000) -> filter randomDouble() < 0.1
    jaql> count(sample) < 500
    true
    """
    return (_UNSEEDED if start is None else _at(site, start)).random()


@builtin("uuid", effects=Effect.VARIES)
def random_uuid() -> bytes:
    """A random UUID, as 16 bytes of binary.

    jaql> strLen(hexEncode(uuid()))
    32
    """
    from uuid import uuid4

    return uuid4().bytes


@builtin("registerRNG", effects=Effect.WRITES)
def register_generator(key: Value, start_fn: Function) -> Value:
    """Names a generator, and gives the name. `startFn()` starts it on its first use in a statement.

    jaql> registerRNG('dice', fn() 17)
    "dice"
    """
    current_context().adapters[GENERATOR_PREFIX + dumps(key)] = start_fn
    return key


def _named(key: Value) -> Random | None:
    context = current_context()
    name = GENERATOR_PREFIX + dumps(key)
    if (start_fn := context.adapters.get(name)) is None:
        return None

    def start() -> Random:
        given = start_fn()
        if type(given) is not str:
            return _seeded(whole(given, "the result of startFn"))
        if (number := try_long(given)) is None:
            raise wrong("registerRNG", "a long from startFn", given)
        return _seeded(number)

    return context.local((name, id(start_fn)), start)


@builtin("sampleRNG", effects=Effect.READS | Effect.VARIES)
def sample_long(key: Value) -> int | None:
    """The named generator's next signed 64-bit long; null for an unknown name.

    jaql> registerRNG('dice', fn() 17)
    jaql> typeof(sampleRNG('dice'))
    "long"
    """
    generator = _named(key)
    return generator.getrandbits(64) - 2**63 if generator else None


@builtin("sample01RNG", effects=Effect.READS | Effect.VARIES)
def sample_double(key: Value) -> float | None:
    """The named generator's next double from 0 up to 1; null for an unknown name.

    jaql> sample01RNG('unknown')
    null
    """
    generator = _named(key)
    return generator.random() if generator else None
