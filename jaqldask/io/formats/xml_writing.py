"""Values as XML elements, in the shape that reading gives back."""

from __future__ import annotations

import re
from functools import lru_cache
from xml.parsers import expat

from jaqldask.errors import JaqlError
from jaqldask.values.text import describe, text_of
from jaqldask.values.types import Value

TEXT = "text()"

_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
_ATTRIBUTE_ESCAPES = {**_ESCAPES, **str.maketrans({'"': "&quot;", "\n": "&#10;", "\t": "&#9;"})}
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@lru_cache(maxsize=4096)
def is_name(name: str) -> bool:
    """Whether it can name an element or attribute that is in no namespace."""
    if not re.fullmatch(r"[^\s<>/:\ud800-\udfff]+", name) or name == "xmlns":
        return False
    try:
        expat.ParserCreate().Parse(f"<{name}/>", True)
    except expat.ExpatError:
        return False
    return True


def checked_name(name: str) -> str:
    if not is_name(name):
        raise JaqlError(f"{describe(name)} cannot be a name in XML", hint="rename the field")
    return name


def _escaped(value: Value, escapes: dict[int, str]) -> str:
    text = text_of(value)
    if _FORBIDDEN.search(text):
        raise JaqlError(f"XML cannot hold the control character in {describe(value)}")
    return text.translate(escapes)


def element_text(name: str, value: Value) -> str:
    if value is None:
        return f"<{name}/>"
    if type(value) is list:
        raise JaqlError(
            f"XML holds an array only as a field of a record, and cannot hold {describe(value)}",
            hint="wrap it, as in {item: $}",
        )
    if type(value) is not dict:
        return f"<{name}>{_escaped(value, _ESCAPES)}</{name}>"
    attributes, content = "", []
    for label, field in value.items():
        parts = field if type(field) is list else [field]
        if label == TEXT:
            content += [_escaped(part, _ESCAPES) for part in parts if part is not None]
        elif not label.startswith("@"):
            content += [element_text(checked_name(label), part) for part in parts]
        elif field is not None:
            attributes += f' {checked_name(label[1:])}="{_escaped(field, _ATTRIBUTE_ESCAPES)}"'
    return f"<{name}{attributes}>{''.join(content)}</{name}>"
