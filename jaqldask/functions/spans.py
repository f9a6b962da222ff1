"""A span is a range of positions in a string."""

from __future__ import annotations

from jaqldask.functions.checks import at_least
from jaqldask.functions.declare import builtin
from jaqldask.values.types import Span


@builtin("span")
def make_span(begin: int, end: int) -> Span:
    """The span from `begin`, which cannot be negative, to `end`, which cannot be less.

    jaql> span(2, 5)
    span(2,5)
    """
    return Span(at_least(0, begin, "begin of span"), at_least(begin, end, "end of span"))


@builtin("span_begin", inline=True)
def span_begin(span: Span) -> int:
    """Where the span begins.

    jaql> span_begin(span(2, 5))
    2
    """
    return span.begin


@builtin("span_end", inline=True)
def span_end(span: Span) -> int:
    """Where the span ends.

    jaql> span_end(span(2, 5))
    5
    """
    return span.end


@builtin("span_select", inline=True)
def span_select(span: Span, which: str) -> int | None:
    """The span's `'begin'` or `'end'`; null for any other name.

    jaql> span_select(span(2, 5), 'end')
    5
    """
    return span.begin if which == "begin" else span.end if which == "end" else None


@builtin("span_contains", inline=True)
def span_contains(x: Span, y: Span) -> bool:
    """Whether `y` lies within `x`. Their ends may be equal.

    jaql> span_contains(span(0, 5), span(2, 5))
    true
    """
    return x.begin <= y.begin and y.end <= x.end


@builtin("span_overlaps", inline=True)
def span_overlaps(x: Span, y: Span) -> bool:
    """Whether the spans overlap or touch.

    jaql> span_overlaps(span(0, 2), span(2, 5))
    true
    """
    return x.begin <= y.end and y.begin <= x.end


@builtin("span_extract", inline=True)
def span_extract(s: str, span: Span) -> str | None:
    """The text from the span's begin up to, not including, its end; null if it begins beyond `s`.

    jaql> span_extract('abcdef', span(2, 4))
    "cd"
    """
    return s[span.begin : max(span.end, 0)] if span.begin <= len(s) else None
