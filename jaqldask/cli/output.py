"""Results on stdout, written as they arrive."""

from __future__ import annotations

import pickle
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from itertools import chain, islice

from jaqldask.errors import JaqlError, located, printable
from jaqldask.values.json_lines import encode_lines
from jaqldask.values.text import dumps, text_of
from jaqldask.values.types import Array, Value

_TABLE_ROWS = 1000
_PIPED_WIDTH = 10_000


def _json_lines(batches: Iterable[Array]) -> Iterator[bytes]:
    return map(encode_lines, batches)


def _array(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Brackets and commas around values that take a line each."""
    opening = b"[\n  "
    for chunk in filter(None, lines):
        yield opening + chunk[:-1].replace(b"\n", b",\n  ")
        opening = b",\n  "
    yield b"[]\n" if opening.startswith(b"[") else b"\n]\n"


def _json(batches: Iterable[Array]) -> Iterator[bytes]:
    return _array(_json_lines(batches))


def _jaql(batches: Iterable[Array]) -> Iterator[bytes]:
    return _array(_encoded("".join(f"{dumps(row)}\n" for row in rows)) for rows in batches)


def _records(rows: Array) -> Array:
    return [row if type(row) is dict else {"value": row} for row in rows]


def _csv(batches: Iterable[Array]) -> Iterator[bytes]:
    from jaqldask.io.formats.csv.settings import Settings
    from jaqldask.io.formats.csv.writing import Writer

    names: dict[str, None] = {}
    count = 0
    # The header names the fields of every record, so the rows wait on disk.
    with tempfile.TemporaryFile() as spool:
        for rows in map(_records, batches):
            names.update(dict.fromkeys(chain.from_iterable(rows)))
            pickle.dump(rows, spool)
            count += 1
        spool.seek(0)
        writer = Writer(list(names), Settings.of({}))
        yield writer.header()
        for _ in range(count):
            yield writer.rows(pickle.load(spool))


def _table(batches: Iterable[Array]) -> Iterator[bytes]:
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(value: Value) -> Text:
        return Text(printable(text_of(value)).replace("\n", "\\n").replace("\t", "\\t"))

    console = Console(width=None if sys.stdout.isatty() else _PIPED_WIDTH, color_system=None)
    rows = chain.from_iterable(map(_records, batches))
    while page := list(islice(rows, _TABLE_ROWS)):
        names = list(dict.fromkeys(chain.from_iterable(page)))
        table = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for name in names:
            kinds = {type(row[name]) for row in page if row.get(name) is not None}
            is_numeric = kinds <= {int, float, Decimal}
            table.add_column(cell(name), justify="right" if is_numeric else "left", overflow="fold")
        for row in page:
            table.add_row(*(cell(row.get(name, "")) for name in names))
        with console.capture() as drawn:
            console.print(table)
        yield _encoded("".join(f"{line.rstrip()}\n" for line in drawn.get().splitlines()))


FORMATS: dict[str, Callable[[Iterable[Array]], Iterator[bytes]]] = {
    "json": _json,
    "jsonl": _json_lines,
    "csv": _csv,
    "table": _table,
    "jaql": _jaql,
}


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _write(data: bytes) -> None:
    if sys.stdout.isatty():
        data = printable(data.decode()).encode()
    try:
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise JaqlError(f"cannot write the result: {error.strerror}") from None


def write_text(text: str) -> None:
    _write(_encoded(printable(text) + "\n"))


def write_rows(batches: Iterable[Array], form: str, before: Callable[[], None]) -> None:
    """`before` is called ahead of each piece of output."""
    try:
        for chunk in FORMATS[form](batches):
            before()
            _write(chunk)
    except RecursionError as error:
        raise located(error) from None


def write_value(value: Value, form: str) -> None:
    if type(value) is list:
        write_rows([value], form, lambda: None)
    elif form == "jaql":
        write_text(dumps(value))
    else:
        write_rows([[value]], "jsonl" if form == "json" else form, lambda: None)
