"""The options of `csv`."""

from __future__ import annotations

import msgspec

from jaqldask.errors import JaqlError
from jaqldask.io.options import choice_option, count_option, option
from jaqldask.values.schema import RecordSchema
from jaqldask.values.types import Record, Schema


class Settings(msgspec.Struct, frozen=True):
    delimiter: str | None
    decimal: str | None
    header: bool
    skip_lines: int | None
    schema: RecordSchema | None
    escape_formulas: bool

    @classmethod
    def of(cls, options: Record) -> Settings:
        delimiter = option(options, "delimiter", str, None)
        if delimiter is not None and not is_delimiter(delimiter):
            raise JaqlError("the option delimiter must be some text with no quote or line break")
        schema = option(options, "schema", Schema, None)  # type: ignore[type-abstract]  # Only compared.
        if schema is not None and not isinstance(schema, RecordSchema):
            raise JaqlError(
                f"the schema of a CSV file must be that of a record, not {schema.text()}",
                hint="for example schema {zip: string, price: decfloat?}",
            )
        return cls(
            delimiter,
            choice_option(options, "decimal", (".", ","), None),
            option(options, "header", bool, True),
            count_option(options, "skipLines", None),
            schema,
            option(options, "escapeFormulas", bool, True),
        )


def is_delimiter(text: str) -> bool:
    return bool(text) and not any(c in '"\r\n' or "\ud800" <= c <= "\udfff" for c in text)
