"""Which parts of a value a query looks at, so that readers can leave the rest undecoded."""

from __future__ import annotations

from enum import IntEnum

import msgspec

from jaqldask.values.types import Value


class Extent(IntEnum):
    PARTS = 0  # Only what `fields` and `elements` list, the length, and whether it is null.
    VERBATIM = 1  # All of it, but only to be copied into JSON output.
    WHOLE = 2


class Use(msgspec.Struct, frozen=True):
    """Giving more of a value than its use lists never changes an answer."""

    extent: Extent = Extent.PARTS
    fields: dict[str, Use] = {}
    elements: Use | None = None
    #: For a field: a missing one must be told from a null one.
    presence: bool = False
    #: The classes that the query seems to expect here. Only ever a guess to speculate on.
    expected: frozenset[type] = frozenset()
    #: Its parts, or whether it is null, are looked at, so it cannot stay as text.
    inspected: bool = False

    @property
    def whole(self) -> bool:
        return self.extent is not Extent.PARTS

    def columns(self) -> list[str] | None:
        """The fields in use of a record, or None for all of them."""
        return None if self.whole else list(self.fields)

    def field(self, name: str) -> Use | None:
        """The use of one field, or None if it has none."""
        use = self.fields.get(name)
        return Use(self.extent, presence=True) | (use or UNUSED) if self.whole else use

    def element(self) -> Use:
        return Use(self.extent) | (self.elements or UNUSED)

    def decoded(self) -> Use:
        """The same use, with no part left as JSON text."""
        return msgspec.structs.replace(
            self,
            extent=Extent.WHOLE if self.whole else Extent.PARTS,
            fields={name: use.decoded() for name, use in self.fields.items()},
            elements=self.elements and self.elements.decoded(),
        )

    def __or__(self, other: Use) -> Use:
        fields = dict(self.fields)
        for name, use in other.fields.items():
            fields[name] = fields[name] | use if name in fields else use
        mine, theirs = self.elements, other.elements
        return Use(
            max(self.extent, other.extent),
            fields,
            mine | theirs if mine and theirs else mine or theirs,
            self.presence or other.presence,
            self.expected | other.expected,
            self.inspected or other.inspected,
        )


UNUSED = Use()
WHOLE = Use(Extent.WHOLE)
VERBATIM = Use(Extent.VERBATIM)


class Condition(msgspec.Struct, frozen=True):
    """A test, `$.path operator constant`, that a row must pass to matter to the query.

    It has Jaql's meaning: null, a missing field or a value of another type fails it. The query
    still applies its own filter, so a source may ignore any condition.
    """

    path: tuple[str, ...]
    operator: str  # One of == != < <= > >=, or "in" with an array.
    constant: Value
