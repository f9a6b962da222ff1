"""Chooses a table's columns, their groups and their types, from a profile of all its rows."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count, islice

import msgspec
import pyarrow as pa

from jaqldask.io.arrow_writing import unified_field
from jaqldask.io.profile import Profile, has_surrogates
from jaqldask.io.table.declared import Declared
from jaqldask.io.table.manifest import SHAPES, Column, Divided, Encoding, Path
from jaqldask.values.schema import AtomSchema, without_null

#: A record's further fields share one column, unless an option names them.
MOST_COLUMNS = 1000
# A record with rarer fields than one row in this many is likely a map, and stays in one column.
_SPARSEST = 64


class Layout(msgspec.Struct, frozen=True):
    row: Divided
    #: The Parquet columns of each group's files.
    groups: dict[str, pa.Schema]


def choose_layout(
    rows: Profile, declared: Declared, storage: Sequence[Sequence[Path]], keys: Sequence[Path]
) -> Layout:
    chooser = _Chooser(rows.count, declared, storage, keys)
    row = chooser.divided((), rows)
    return Layout(row, {group: pa.schema(fields) for group, fields in chooser.groups.items()})


class _Chooser:
    def __init__(
        self, rows: int, declared: Declared, storage: Sequence[Sequence[Path]], keys: Sequence[Path]
    ) -> None:
        self._rows = rows
        self._declared = declared
        self._listed = {path: number for number, group in enumerate(storage) for path in group}
        self._default = len(storage)
        #: For each record, the fields that an option names.
        self._named: dict[Path, dict[str, None]] = {(): {}}
        for path in [*self._listed, *keys]:
            for length, name in enumerate(path):
                self._named.setdefault(path[:length], {})[name] = None
        self._named[()] |= dict.fromkeys(
            n for n in declared.schema.by_name if not has_surrogates(n)
        )
        self._taken: set[str] = set()
        self.groups: dict[str, list[pa.Field]] = {}

    def divided(self, path: Path, profile: Profile) -> Divided:
        named = self._named.get(path, {})
        found = (name for name in profile.fields if not has_surrogates(name))
        chosen = named.keys() | islice(found, MOST_COLUMNS)
        names = [name for name in {**profile.fields, **named} if name in chosen]
        unseen = Profile(opaque=profile.opaque)
        fields = tuple(self._field((*path, n), profile.fields.get(n, unseen)) for n in names)
        # Rows with no fields get shapes too, since a file with no columns has no rows.
        uneven = profile.uneven or profile.opaque or names != list(profile.fields) or not names
        always = profile.records == self._rows
        shapes = None
        if uneven or not always:
            shapes = self._column(path, SHAPES, "tagged", pa.string())
        only_records = profile.value_kinds <= {dict} and (profile.count or not profile.opaque)
        return Divided(
            path[-1] if path else "",
            fields,
            "records" if always else "nullable" if only_records else "any",
            uneven,
            profile.opaque or not profile.fields.keys() <= chosen,
            shapes,
        )

    def _field(self, path: Path, profile: Profile) -> Column | Divided:
        if path in self._named:
            return self.divided(path, profile)
        listed = (self._listed.get(path[:length]) for length in range(len(path), 0, -1))
        group = f"group-{next((n for n in listed if n is not None), self._default)}"
        if profile.is_regular:
            return self._column(path, group, "plain", self._plain_type(path, profile))
        if self._is_worth_dividing(profile):
            return self.divided(path, profile)
        return self._column(path, group, "json" if profile.is_json else "tagged", pa.string())

    def _is_worth_dividing(self, profile: Profile) -> bool:
        """One odd field should not turn its neighbours into text."""
        fields = profile.fields
        return (
            profile.value_kinds == {dict}
            and not profile.surrogates
            and 0 < len(fields) <= MOST_COLUMNS
            and all(field.count * _SPARSEST >= self._rows for field in fields.values())
        )

    def _plain_type(self, path: Path, profile: Profile) -> pa.DataType:
        declared = None if profile.value_kinds else self._declared.at(path)
        if declared and isinstance(atom := without_null(declared), AtomSchema):
            # With no values to go by, other programs should still see the declared type.
            typed = Profile(kinds={atom.kind}, scales={0})
            profile = typed if typed.is_regular else profile
        return unified_field("", profile, "$").type

    def _column(self, path: Path, group: str, encoding: Encoding, kind: pa.DataType) -> Column:
        plain = ".".join(path) or "$"
        spellings = (f"{plain}_{number}" if number > 1 else plain for number in count(1))
        column = next(name for name in spellings if name not in self._taken)
        self._taken.add(column)
        self.groups.setdefault(group, []).append(pa.field(column, kind))
        return Column(path[-1] if path else "", group, column, encoding)
