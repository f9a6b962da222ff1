"""Values as HTML, and plans as SVG. Every piece of text is escaped."""

from __future__ import annotations

import html
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from textwrap import shorten
from typing import TYPE_CHECKING

from jaqldask.errors import printable
from jaqldask.values.text import describe, dumps, text_of
from jaqldask.values.types import Array, Value

if TYPE_CHECKING:
    from jaqldask.runtime.reports import StageView

_MOST_PARTS, _MOST_COLUMNS, _MOST_LEVELS, _MOST_CHARACTERS = 10, 50, 3, 300
_BOX_WIDTH, _BOX_CHARACTERS, _LINE_HEIGHT, _GAP = 560, 72, 18, 26


def _escaped(text: str) -> str:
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
    head = _row("th", map(_escaped, names))
    table = f"<table><thead>{head}</thead><tbody>{''.join(body)}</tbody></table>"
    return table + _more(len(every_name) - len(names), "fields")


def _cell(value: Value, level: int) -> str:
    if value is None:
        return "<i>null</i>"
    if type(value) not in (list, dict) or not value:
        return _escaped(text_of(value))
    if level >= _MOST_LEVELS:
        return _escaped(describe(value))
    if type(value) is dict:
        fields = islice(value.items(), _MOST_COLUMNS)
        rows = (_row("td", [f"<b>{_escaped(n)}</b>", _cell(v, level + 1)]) for n, v in fields)
        return f"<table>{''.join(rows)}</table>{_more(len(value) - _MOST_COLUMNS, 'fields')}"
    shown = value[:_MOST_PARTS]
    is_flat = not {list, dict}.intersection(map(type, shown))
    inner = f"{_escaped(dumps(shown))} " if is_flat else _table(shown, level + 1)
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


def stage_title(number: int, stage: StageView) -> str:
    return f"{number + 1}. {stage.name}, partitions: {stage.partitions}"


def plan_svg(stages: Sequence[StageView]) -> str:
    """A box for each stage, top to bottom, and an arrow from each of its inputs."""
    shapes, spans, top = [], [], 1
    for number, stage in enumerate(stages):
        lines = [stage_title(number, stage), *(f"{k}: {v}" for k, v in stage.details.items())]
        height = _LINE_HEIGHT * len(lines) + 12
        shapes.append(
            f'<rect x="1" y="{top}" width="{_BOX_WIDTH}" height="{height}" rx="6"'
            ' fill="#eef3fb" stroke="#4a6fa5"/>'
        )
        for position, line in enumerate(lines, 1):
            weight = "bold" if position == 1 else "normal"
            shapes.append(
                f'<text x="11" y="{top + _LINE_HEIGHT * position}" font-weight="{weight}">'
                f"{_escaped(shorten(line, _BOX_CHARACTERS))}</text>"
            )
        spans.append((top, top + height))
        shapes += [_arrow(spans[each], spans[-1], number - each == 1) for each in stage.inputs]
        top += height + _GAP
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_BOX_WIDTH + 70}"'
        f' height="{top - _GAP + 1}" font-family="monospace" font-size="12" fill="#111">'
        '<marker id="jaql-arrow" markerWidth="8" markerHeight="8" refX="8" refY="4" orient="auto">'
        f'<path d="M0 0L8 4L0 8z" fill="#4a6fa5"/></marker>{"".join(shapes)}</svg>'
    )


def _arrow(source: tuple[int, int], target: tuple[int, int], is_adjacent: bool) -> str:
    if is_adjacent:
        path = f"M{_BOX_WIDTH // 2} {source[1]}V{target[0]}"
    else:
        start, end, edge = sum(source) // 2, sum(target) // 2, _BOX_WIDTH + 1
        path = f"M{edge} {start}C{edge + 80} {start} {edge + 80} {end} {edge} {end}"
    return f'<path d="{path}" fill="none" stroke="#4a6fa5" marker-end="url(#jaql-arrow)"/>'
