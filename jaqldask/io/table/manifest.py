"""A table's manifest, which docs/tables.md specifies. A table exists once its manifest does."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec import Meta

from jaqldask.errors import JaqlError

FORMAT = "jaqldask-table"
VERSION = 1
SHAPES = "shapes"
GROUP_PATTERN = rf"(?:group-\d+|{SHAPES})"
PART_PATTERN = r"part-\d+-[0-9a-f]{16}-[0-9a-f]{8}\.parquet"

Path: TypeAlias = tuple[str, ...]
Encoding: TypeAlias = Literal["plain", "json", "tagged"]


class Column(msgspec.Struct, frozen=True, tag="column", tag_field="kind"):
    """A field whose values are the cells of one Parquet column."""

    name: str
    group: Annotated[str, Meta(pattern=rf"\A{GROUP_PATTERN}\Z")]
    column: str
    encoding: Encoding


class Divided(msgspec.Struct, frozen=True, tag="divided", tag_field="kind"):
    """The row, or a field of it, whose own fields are stored apart from each other."""

    name: str
    fields: tuple[Column | Divided, ...]
    holds: Literal["records", "nullable", "any"]
    #: Not every record has exactly these fields in this order.
    uneven: bool
    #: Some records have further fields, which are kept in `shapes`.
    others: bool
    #: Each value with null in place of the listed fields. Even records need none.
    shapes: Column | None

    def __post_init__(self) -> None:
        if (self.shapes is None) != (self.holds == "records" and not self.uneven):
            raise ValueError("`shapes` does not agree with `holds` and `uneven`")

    def columns(self, path: Path = ()) -> Iterator[tuple[Path, Column]]:
        """The columns that hold values, each with the path of its field."""
        for field in self.fields:
            if isinstance(field, Column):
                yield (*path, field.name), field
            else:
                yield from field.columns((*path, field.name))


class SortKey(msgspec.Struct, frozen=True):
    path: Annotated[Path, Meta(min_length=1)]
    descending: bool


class RowGroup(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    rows: Annotated[int, Meta(ge=1, lt=2**40)]
    bytes: Annotated[int, Meta(ge=0, lt=2**60)]
    #: The first sort key of the first and of the last row, as tagged JSON.
    keys: tuple[Any, Any] | None = None


class Part(msgspec.Struct, frozen=True, rename="camel"):
    """A file of this name in each group's folder, all with the same row groups."""

    file: Annotated[str, Meta(pattern=rf"\A{PART_PATTERN}\Z")]
    row_groups: tuple[RowGroup, ...]


class Manifest(msgspec.Struct, frozen=True):
    format: str
    version: int
    #: Differs for every write.
    id: str
    #: The option as it was given, in tagged JSON.
    schema: Any
    storage: str
    sort: tuple[SortKey, ...]
    comparator: str | None
    rows: int
    row: Divided
    parts: tuple[Part, ...]

    def __post_init__(self) -> None:
        groups = [group for part in self.parts for group in part.row_groups]
        if self.rows != sum(group.rows for group in groups):
            raise ValueError("`rows` is not the sum over the row groups")
        if self.sort and any(group.keys is None for group in groups):
            raise ValueError("a row group of a sorted table has no `keys`")


class _Heading(msgspec.Struct):
    format: str
    version: Annotated[int, Meta(ge=1)]


def encode_manifest(manifest: Manifest) -> bytes:
    return msgspec.json.format(msgspec.json.encode(manifest), indent=1) + b"\n"


def decode_manifest(data: bytes, url: str) -> Manifest:
    try:
        heading = msgspec.json.decode(data, type=_Heading)
        if heading.format != FORMAT:
            raise ValueError(f"its format is not {FORMAT}")
        if heading.version > VERSION:
            raise JaqlError(
                f"the table {url} has layout version {heading.version}, "
                f"and this release reads only up to version {VERSION}",
                hint="upgrade jaqldask",
            )
        return msgspec.json.decode(data, type=Manifest)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise damaged(url, f"its manifest is not valid: {error}") from None


def damaged(url: str, reason: str) -> JaqlError:
    return JaqlError(f"the table {url} is damaged: {reason}")
