"""msgspec types that decode only the parts of a JSON value that a query uses."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable
from functools import lru_cache, reduce
from typing import Any

import msgspec

from jaqldask.values.types import NoneType
from jaqldask.values.use import Extent, Use

_UNFIT_NAME = re.compile(r'["\\\x00-\x1f\ud800-\udfff]')


class Shape(msgspec.Struct, frozen=True, eq=False):
    """What the decoder gives for one place in a record. Any place may hold None."""

    annotation: Any
    #: The classes that the decoder has checked, or None if it may be any.
    kinds: frozenset[type] | None = None
    #: A Struct stands for the record, with an attribute for each of these fields.
    fields: dict[str, Slot] | None = None
    elements: Shape | None = None

    @property
    def is_plain(self) -> bool:
        """Whether it holds no Struct, and so can stand in a Jaql value as it is."""
        return self.fields is None and (self.elements is None or self.elements.is_plain)


class Slot(msgspec.Struct, frozen=True):
    attribute: str
    shape: Shape
    #: A missing field is `msgspec.UNSET`, not None.
    presence: bool


ANY = Shape(Any)
RAW = Shape(msgspec.Raw)


def fit_a_struct(names: Iterable[str]) -> bool:
    return not any(map(_UNFIT_NAME.search, names))


@lru_cache(maxsize=256)
def output_struct(*names: str) -> type:
    """For records that only become JSON. It is quicker than a dict, and leaves out `UNSET`."""
    renamed = {f"f{position}": name for position, name in enumerate(names)}
    return msgspec.defstruct("Record", list(renamed), rename=renamed, gc=False)


def shape_for(use: Use, speculate: bool) -> Shape:
    """With `speculate`, the decoder also checks for the classes that the query expects."""
    if not use.inspected and use.extent is not Extent.WHOLE:
        return RAW
    if use.whole or bool(use.fields) == bool(use.elements):
        if speculate and use.expected:
            kinds = use.expected | {NoneType}
            return Shape(reduce(operator.or_, kinds), kinds)
        return ANY
    if use.elements:
        element = shape_for(use.elements, speculate)
        annotation = list[element.annotation] | None  # type: ignore[name-defined]  # Made at run time.
        return Shape(annotation, frozenset({list, NoneType}), elements=element)
    return record_shape(use, speculate)


def record_shape(use: Use, speculate: bool) -> Shape:
    """A Struct with the fields in use, whether or not the whole record is used too."""
    if not fit_a_struct(use.fields):
        return ANY
    slots = {
        name: Slot(f"f{position}", shape_for(field, speculate), field.presence)
        for position, (name, field) in enumerate(use.fields.items())
    }
    struct = msgspec.defstruct(
        "Record",
        [
            (slot.attribute, slot.shape.annotation, msgspec.UNSET if slot.presence else None)
            for slot in slots.values()
        ],
        rename={slot.attribute: name for name, slot in slots.items()},
        gc=False,
    )
    return Shape(struct | None, frozenset({dict, NoneType}), slots)
