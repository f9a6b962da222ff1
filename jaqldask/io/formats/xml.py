"""One value for each chosen element of an XML file, read as a stream."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any, BinaryIO, NoReturn
from xml.parsers import expat

from jaqldask.errors import JaqlError
from jaqldask.io.encoding import encoding_option
from jaqldask.io.formats.base import (
    Batch,
    FileFormat,
    FileSplit,
    Rejects,
    Request,
    names_option,
    option,
)
from jaqldask.io.formats.utf8 import ENCODING_HINT, encoded
from jaqldask.io.formats.xml_writing import TEXT, checked_name, element_text, is_name
from jaqldask.io.streams import blocks_of
from jaqldask.values.datatext import MAX_NESTING
from jaqldask.values.types import Array, Record, Value

_ANY = "*"
_DOCUMENT = ""  # The step before the root in a path that starts with a slash.
_AFTER_NAMESPACE = "}"
_BLANKS = " \t\r\n"
MAX_ELEMENT_SIZE = 256 << 20
# Expat before 2.6 scans an unfinished tag again for each block.
MAX_TAG_SIZE = 32 << 20
_DEEPEST_OUTSIDE = 10_000
_START_TAG = re.compile(rb"""<(?:[^>"']++|"[^"]*+"|'[^']*+')*+""")
_ENTITY = re.compile(rb"&([^#;]++);")
_MAYBE_ENCODING = (
    expat.errors.XML_ERROR_INVALID_TOKEN,
    expat.errors.XML_ERROR_INCORRECT_ENCODING,
    expat.errors.XML_ERROR_UNKNOWN_ENCODING,
)


class Xml(FileFormat):
    extension = ".xml"

    def __init__(self, options: Record) -> None:
        path = option(options, "element", str, "/*/*")
        self._path = path.removeprefix("//").split("/")
        steps = self._path[path.startswith("/") and not path.startswith("//") :]
        if not all(step == _ANY or is_name(step) for step in steps):
            raise JaqlError(
                f"the option element must be a name or a path of names, not '{path}'",
                hint="such as 'item', 'channel/item' or '/rss/*/item', with no namespace prefix",
            )
        self._arrays = frozenset(names_option(options, "arrays"))
        self._root = checked_name(option(options, "root", str, "rows"))
        # Unless the option overrules it, a file declares its own encoding.
        self.is_text = options.get("encoding") is not None
        self._encoding = encoding_option(options) or "UTF-8"

    def read(
        self, split: FileSplit, request: Request, facts: Any, rejects: Rejects
    ) -> Iterator[Batch]:
        url = split.file.url
        builder = _Builder(self._path, self._arrays, "utf-8" if self.is_text else None)
        with split.file.open() as stream:
            blocks = blocks_of(stream)
            first = next(blocks, b"")
            for block in chain([first], blocks, [b""]) if first else ():
                fault = builder.feed(block, url)
                if builder.rows:
                    yield Batch(builder.rows, partial(_origin, url, builder.lines))
                if fault:
                    raise fault

    def header(self, facts: Any) -> bytes:
        return f'<?xml version="1.0" encoding="{self._encoding}"?>\n<{self._root}>\n'.encode()

    def write(self, batches: Iterable[Array], out: BinaryIO, facts: Any) -> None:
        name = "row" if self._path[-1] == _ANY else self._path[-1]
        for batch in batches:
            out.write(encoded("".join([f"  {element_text(name, row)}\n" for row in batch])))

    def footer(self, facts: Any) -> bytes:
        return f"</{self._root}>\n".encode()


def _origin(url: str, lines: list[int], position: int) -> str:
    return f"{url}, line {lines[position]}"


def _refuse_entity(*_: object) -> NoReturn:
    raise JaqlError("the XML uses an entity that is defined in another file, which is never loaded")


class _Builder:
    """Values from the parser's events. Nothing outside a chosen element is kept."""

    def __init__(self, path: list[str], arrays: frozenset[str], encoding: str | None) -> None:
        self.rows: Array = []
        self.lines: list[int] = []
        self._path, self._arrays = path, arrays
        self._outside = [_DOCUMENT]
        #: The fields so far of the chosen element, and of each one that is open inside it.
        self._inside: list[Record] = []
        self._text: list[str] = []
        self._line = 0
        #: The bytes fed since a chosen element began, and since the parser last moved on.
        self._element_size = self._tag_size = 0
        self._entities = {b"amp", b"lt", b"gt", b"quot", b"apos"}
        self._has_unread_dtd = False
        self._parser = parser = expat.ParserCreate(encoding, _AFTER_NAMESPACE)
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._text.append
        parser.ExternalEntityRefHandler = parser.SkippedEntityHandler = _refuse_entity
        parser.EntityDeclHandler = lambda name, *_: self._entities.add(name.encode())
        parser.NotStandaloneHandler = self._note_unread_dtd

    def _note_unread_dtd(self) -> int:
        self._has_unread_dtd = True
        return 1

    def _check_attributes(self) -> None:
        """Expat silently drops an entity from an attribute if the unread DTD might define it."""
        source = self._parser.GetInputContext() or b""
        is_utf16 = b"\0" in source[:2]
        if is_utf16:
            source = source.decode("utf-16-le" if source[0] else "utf-16-be", "replace").encode()
        tag = _START_TAG.match(source)
        if tag and not self._entities.issuperset(_ENTITY.findall(tag[0])):
            _refuse_entity()

    def _parse(self, block: bytes) -> None:
        position = self._parser.CurrentByteIndex
        self._parser.Parse(block, not block)
        stalled = self._parser.CurrentByteIndex == position
        self._tag_size = self._tag_size + len(block) if stalled else 0
        if self._tag_size > MAX_TAG_SIZE:
            raise JaqlError(f"a tag or comment is longer than the limit of {MAX_TAG_SIZE:,} bytes")
        if not self._inside:
            self._text.clear()
            return
        self._element_size += len(block)
        if self._element_size > MAX_ELEMENT_SIZE:
            raise JaqlError(
                f"an element is longer than the limit of {MAX_ELEMENT_SIZE:,} bytes",
                hint="the option element chooses smaller ones inside it",
            )

    def feed(self, block: bytes, url: str) -> JaqlError | None:
        """Replace `rows` by those that end in this block. An empty block ends the file."""
        self.rows, self.lines = [], []
        try:
            self._parse(block)
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            hint = f"write & as &amp; and < as &lt;, or {ENCODING_HINT}"
            fault = JaqlError(
                f"malformed XML: {cause}, at column {error.offset + 1}",
                hint=hint if cause in _MAYBE_ENCODING else None,
            )
        except (LookupError, ValueError) as error:
            fault = JaqlError(f"cannot use the declared encoding: {error}", hint=ENCODING_HINT)
        except JaqlError as error:
            fault = error
        else:
            return None
        fault.origin = f"{url}, line {self._parser.CurrentLineNumber}"
        return fault

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        inside = self._inside
        if inside:
            if len(inside) > MAX_NESTING // 2:  # Each level may be a record in an array.
                raise JaqlError(f"elements nest more than {MAX_NESTING // 2} levels deep")
            if self._text:
                self._add_text(inside[-1])
        else:
            self._text.clear()
            self._outside.append(name.rpartition(_AFTER_NAMESPACE)[2])
            if len(self._outside) > _DEEPEST_OUTSIDE:
                raise JaqlError(f"elements nest more than {_DEEPEST_OUTSIDE:,} levels deep")
            if not self._is_chosen():
                return
            self._line, self._element_size = self._parser.CurrentLineNumber, 0
        if self._has_unread_dtd and attributes:
            self._check_attributes()
        fields: Record = {}
        for label, text in attributes.items():
            self._add(fields, "@" + label.rpartition(_AFTER_NAMESPACE)[2], text)
        inside.append(fields)

    def _is_chosen(self) -> bool:
        return len(self._outside) >= len(self._path) and all(
            step == name or (step == _ANY and name != _DOCUMENT)
            for step, name in zip(reversed(self._path), reversed(self._outside), strict=False)
        )

    def _end(self, name: str) -> None:
        inside = self._inside
        if not inside:
            self._text.clear()
            self._outside.pop()
            return
        value: Value = inside.pop()
        if value:
            self._add_text(value)
        else:
            text = "".join(self._text)
            self._text.clear()
            value = text if text.strip(_BLANKS) else None
        if inside:
            self._add(inside[-1], name.rpartition(_AFTER_NAMESPACE)[2], value)
        else:
            self._outside.pop()
            self.rows.append(value)
            self.lines.append(self._line)

    def _add_text(self, fields: Record) -> None:
        text = "".join(self._text)
        self._text.clear()
        if text.strip(_BLANKS):
            self._add(fields, TEXT, text)

    def _add(self, fields: Record, name: str, value: Value) -> None:
        if name not in fields:
            fields[name] = [value] if name in self._arrays else value
        elif type(fields[name]) is list:
            fields[name].append(value)
        else:
            fields[name] = [fields[name], value]
