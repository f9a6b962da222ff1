"""XML held in strings. External entities are never loaded, and a stylesheet cannot reach files."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any, NoReturn, TypeAlias

from jaqldask.errors import JaqlError
from jaqldask.functions.checks import wrong
from jaqldask.functions.declare import builtin
from jaqldask.functions.memo import Memo
from jaqldask.values.text import describe, text_of
from jaqldask.values.types import Array, Record, Value, type_name

#: An element of lxml, which has no type hints.
Element: TypeAlias = Any

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
_TEXT = "text()"
# Patterns are compiled on first use, which most queries never reach.
_FORBIDDEN = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"
_NUMBER = r"[+-]?(?:[0-9]++(?P<point>\.[0-9]*+)?|(?P<bare>\.[0-9]++))(?P<power>[eE][+-]?[0-9]++)?"
_DATES = (
    r"(?P<day>[0-9]{1,2})([/-])(?P<month>[0-9]{1,2})\2(?P<year>[0-9]{4})",
    r"(?P<year>[0-9]{4})([/-])(?P<month>[0-9]{1,2})\2(?P<day>[0-9]{1,2})",
)


@contextmanager
def _reading(what: str, text: str) -> Iterator[None]:
    from lxml import etree

    try:
        yield
    except (etree.Error, ValueError) as error:
        raise JaqlError(f"cannot use {describe(text)} as {what}: {error}") from None


def _parser() -> Any:
    from lxml import etree

    # The text is decoded already, so the encoding that it declares no longer applies.
    return etree.XMLParser(encoding="utf-8", resolve_entities="internal", no_network=True)


def _parse(text: str, parser: Any = None) -> Element:
    from lxml import etree

    with _reading("XML", text):
        return etree.fromstring(text.lstrip().encode(), parser or _parser())


def _name_parts(name: str) -> tuple[str, str]:
    """The namespace, perhaps empty, and the local name of lxml's `{namespace}name`."""
    namespace, _, local = name.removeprefix("{").rpartition("}")
    return namespace, local


def _children(element: Element) -> Iterator[Element | str]:
    """Child elements, and the text between them that is not blank. Comments do not cut text."""
    text = element.text or ""
    for child in element:
        if isinstance(child.tag, str):
            if text.strip():
                yield text
            yield child
            text = ""
        text += child.tail or ""
    if text.strip():
        yield text


def _record(entries: list[tuple[str, str, Value]]) -> Record:
    """From (namespace, name, value). A repeated name gives an array."""
    found: dict[tuple[str, str], Array] = defaultdict(list)
    for namespace, name, value in entries:
        found[namespace, name].append(value)
    record: Record = {}
    for (namespace, name), values in found.items():
        if namespace and ("", namespace) in found:
            raise JaqlError(f"{describe(namespace)} names both an XML element and a namespace")
        fields = record.setdefault(namespace, {}) if namespace else record
        fields[name] = values if len(values) > 1 else values[0]
    return record


def _content(element: Element, atom: Callable[[str], Value]) -> Value:
    entries = []
    for name, text in element.items():
        namespace, local = _name_parts(name)
        entries.append((namespace, f"@{local}", atom(text)))
    for child in _children(element):
        if isinstance(child, str):
            entries.append(("", _TEXT, atom(child)))
        else:
            entries.append((*_name_parts(child.tag), _content(child, atom)))
    return entries[0][2] if len(entries) == 1 and entries[0][1] == _TEXT else _record(entries)


def _document(root: Element, atom: Callable[[str], Value] = str) -> Record:
    return _record([(*_name_parts(root.tag), _content(root, atom))])


@builtin("xmlToJson")
def xml_to_json(text: str) -> Record:
    """`{rootName: content}`. An element with only text is a string.

    Any other is a record of `@attribute`, children by name (an array if repeated) and `text()`.
    Names in a namespace sit in a field named by its URI.

    jaql> xmlToJson('<order id="7"><item>pen</item><item>ink</item></order>')
    {"order": {"@id": "7", "item": ["pen", "ink"]}}
    """
    return _document(_parse(text))


def _guess_type(text: str) -> Value:
    word = text.strip()
    if number := re.fullmatch(_NUMBER, word):
        if any(number.groups()):
            return float(word)
        return int(word) if len(word) < 10 else text
    if word in ("true", "false"):
        return word == "true"
    for pattern in _DATES:
        if date := re.fullmatch(pattern, word):
            with suppress(ValueError):
                return datetime(int(date["year"]), int(date["month"]), int(date["day"]), tzinfo=UTC)
    return text


@builtin("typedXmlToJson")
def typed_xml_to_json(text: str) -> Record:
    """Like `xmlToJson`, but numbers, booleans and dates (year first, or day first) get their types.

    An integer of 10 or more characters stays a string.

    jaql> typedXmlToJson('<order id="7"><paid>true</paid><on>01/03/2024</on></order>')
    {"order": {"@id": 7, "paid": true, "on": date('2024-03-01T00:00:00.000Z')}}
    """
    return _document(_parse(text), _guess_type)


def _checked_name(name: str) -> str:
    from lxml import etree

    with suppress(ValueError):
        if etree.QName(name).localname == name:
            return name
    raise wrong("jsonToXml", "field names that XML allows", name, "renameFields changes names")


_NAMES = Memo(_checked_name)


def _xml(value: Value, name: str | None = None) -> str:
    kind = type_name(value)
    if type(value) is dict:
        content = "".join([_xml(field, _NAMES[label]) for label, field in value.items()])
    elif type(value) is list:
        content = "".join(map(_xml, value))
    else:
        name = name or "value"
        content = "" if value is None else text_of(value).translate(_ESCAPES)
        if re.search(_FORBIDDEN, content):
            raise wrong("jsonToXml", "characters that XML allows", value)
    return f'<{name} type="{kind}">{content}</{name}>' if name else f"<{kind}>{content}</{kind}>"


@builtin("jsonToXml")
def json_to_xml(x: Value) -> str:
    r"""The value as an XML document, in which each element says its type.

    jaql> jsonToXml({n: 1})
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?><record><n type=\"long\">1</n></record>"
    """
    return _DECLARATION + _xml(x)


def _selected_element(element: Element) -> Record:
    parts = [{f"@{_name_parts(name)[1]}": text} for name, text in element.items()]
    children = list(_children(element))
    texts = [child for child in children if isinstance(child, str)]
    parts += [_selected_element(child) for child in children if not isinstance(child, str)]
    content = parts + [{_TEXT: text} for text in texts] if parts else "".join(texts)
    return {_name_parts(element.tag)[1]: content}


def _selected(node: Any) -> Value:
    if isinstance(node, str):
        attribute = getattr(node, "attrname", None)
        return {f"@{_name_parts(attribute)[1]}": str(node)} if attribute else str(node)
    if isinstance(node, tuple):  # A namespace: its prefix and its URI.
        return node[1]
    if isinstance(node, bool | float):
        return node
    return _selected_element(node) if isinstance(node.tag, str) else node.text


def _evaluate(root: Element, path: str, namespaces: Record) -> Array:
    from lxml import etree

    found: Array = []

    def keep(_: object, result: Any) -> bool:
        found.extend(map(_selected, result if type(result) is list else [result]))
        return False

    etree.XPath(path)  # It must be a whole expression to stand inside another.
    # lxml starts a relative path at the root element, where XPath starts at the document.
    root.xpath(
        f"/self::node()[keep({path})]", namespaces=namespaces, extensions={(None, "keep"): keep}
    )
    return found


@builtin("xpath")
def xpath(text: str, path: str, namespaces: Record | None = None) -> Array:
    """The nodes that an XPath 1.0 path selects. `namespaces` maps its prefixes to URIs.

    Text is a string, and an attribute `{'@name': value}`. An element is `{name: text}`, or
    `{name: [attributes, children, text]}` if it has more. A computed value is the one element.

    jaql> xpath('<a><b id="1">x</b><b>y</b></a>', '/a/b')
    [{"b": [{"@id": "1"}, {"text()": "x"}]}, {"b": "y"}]
    jaql> xpath('<a><b/><b/></a>', 'count(//b)')
    [2.0]
    """
    namespaces = namespaces or {}
    if not all(prefix and uri and type(uri) is str for prefix, uri in namespaces.items()):
        raise wrong("xpath", "a record of prefix: 'URI' for namespaces", namespaces)
    root = _parse(text)
    with _reading("an XPath", path):
        return _evaluate(root, path, namespaces)


def _compile_stylesheet(stylesheet: str) -> Any:
    from lxml import etree

    # Access control covers a running stylesheet, but not what it includes.
    class NoIncludes(etree.Resolver):  # type: ignore[misc]  # lxml has no type hints.
        def resolve(self, url: str, *_: object) -> NoReturn:
            raise JaqlError(f"a stylesheet cannot load {describe(url)}")

    parser = _parser()
    parser.resolvers.add(NoIncludes())
    return etree.XSLT(_parse(stylesheet, parser), access_control=etree.XSLTAccessControl.DENY_ALL)


_STYLESHEETS = Memo(_compile_stylesheet, limit=32)


@builtin("xslt")
def xslt(text: str, stylesheet: str) -> Record:
    """Applies an XSLT 1.0 stylesheet, given as text, and converts the result as `xmlToJson` does.

    jaql> xslt('<a><b>1</b><b>2</b></a>',
    ....>      '<total xsl:version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
    ....>       <xsl:value-of select="sum(//b)"/></total>')
    {"total": "3"}
    """
    document = _parse(text)
    with _reading("a stylesheet", stylesheet):
        root = _STYLESHEETS[stylesheet](document).getroot()
    if root is None:
        raise JaqlError("the stylesheet gave no XML element")
    return _document(root)
