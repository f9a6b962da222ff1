"""A plan's stages as SVG."""

from __future__ import annotations

from collections.abc import Sequence
from textwrap import shorten

from jaqldask.runtime.reports import StageView
from jaqldask.session.markup import escaped
from jaqldask.session.plans import stage_title

_BOX_WIDTH, _BOX_CHARACTERS, _LINE_HEIGHT, _GAP = 560, 72, 18, 26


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
                f"{escaped(shorten(line, _BOX_CHARACTERS))}</text>"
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
