"""Values as HTML. Every piece of text is escaped."""

from __future__ import annotations

import html
from collections.abc import Iterable
from itertools import chain, islice

from jaqldask.errors import printable
from jaqldask.values.text import describe, dumps, text_of
from jaqldask.values.types import Array, Value

_MOST_PARTS, _MOST_COLUMNS, _MOST_LEVELS, _MOST_CHARACTERS = 10, 50, 3, 300


def escaped(text: str) -> str:
    cut = text[:_MOST_CHARACTERS] + "…" * (len(text) > _MOST_CHARACTERS)
    return html.escape(printable(cut))


def _row(tag: str, cells: Iterable[str]) -> str:
    opening = f'<{tag} style="text-align: left; vertical-align: top">'
    return f"<tr>{''.join(f'{opening}{cell}</{tag}>' for cell in cells)}</tr>"


def _more(count: int, what: str) -> str:
    return f"<small>and {count:,} more {what}</small>" if count > 0 else ""


def _table(rows: Array, level: int) -> str:
    if set(map(type, rows)) != {dict}:
        return f"<table>{''.join(_row('td', [_cell(row, level)]) for row in rows)}</table>"
    every_name = list(dict.fromkeys(chain.from_iterable(rows)))
    names = every_name[:_MOST_COLUMNS]
    body = (_row("td", (_cell(row[n], level) if n in row else "" for n in names)) for row in rows)
    head = _row("th", map(escaped, names))
    table = f"<table><thead>{head}</thead><tbody>{''.join(body)}</tbody></table>"
    return table + _more(len(every_name) - len(names), "fields")


def _cell(value: Value, level: int) -> str:
    if value is None:
        return "<i>null</i>"
    if type(value) not in (list, dict) or not value:
        return escaped(text_of(value))
    if level >= _MOST_LEVELS:
        return escaped(describe(value))
    if type(value) is dict:
        fields = islice(value.items(), _MOST_COLUMNS)
        rows = (_row("td", [f"<b>{escaped(n)}</b>", _cell(v, level + 1)]) for n, v in fields)
        return f"<table>{''.join(rows)}</table>{_more(len(value) - _MOST_COLUMNS, 'fields')}"
    shown = value[:_MOST_PARTS]
    is_flat = not {list, dict}.intersection(map(type, shown))
    inner = f"{escaped(dumps(shown))} " if is_flat else _table(shown, level + 1)
    return inner + _more(len(value) - len(shown), "elements")


def value_html(value: Value, is_cut: bool) -> str:
    if type(value) is list and value:
        body = _table(value, 0)
    else:
        body = _cell(value, 0) if type(value) is dict else f"<pre>{_text(value)}</pre>"
    note = f"<p><small>The first {len(value):,} rows.</small></p>" if is_cut else ""
    # These classes keep a notebook from typesetting text between dollar signs.
    return f'<div class="jaql tex2jax_ignore mathjax_ignore">{body}{note}</div>'


def _text(value: Value) -> str:
    return html.escape(printable(text_of(value)))
