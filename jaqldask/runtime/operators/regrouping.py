"""Takes blocks from the tasks that stored them to the tasks that read their buckets."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from jaqldask.io.runs import in_runs
from jaqldask.runtime.blocks import Shares, repacked
from jaqldask.runtime.engines.base import Engine

_FAN_OUT = 16


class Source(NamedTuple):
    shares: Any
    #: About how many bytes it has in each bucket; it has none in others. None in a lazy plan.
    sizes: Mapping[int, int] | None

    def size(self) -> int:
        return sum((self.sizes or {}).values())


def regroup(engine: Engine, sources: list[Source], ranges: Sequence[range]) -> list[list[Any]]:
    """For each range of buckets, its shares in the order of their sources.

    Shares travel in rounds, each cut at most 16 ways, so the number of tasks grows as n log n.
    """
    if len(ranges) == 1:
        return [[source.shares for source in sources]]
    step = -(-len(ranges) // _FAN_OUT)
    inputs: list[list[Any]] = []
    for at in range(0, len(ranges), step):
        inner = ranges[at : at + step]
        picks = _picked(engine, sources, range(inner[0].start, inner[-1].stop))
        if len(inner) > 1:
            # Sorted or skewed input sends whole sources one way, so bytes are limited too.
            runs = in_runs(picks, Source.size, engine.largest_input, most=-(-len(ranges) // step))
            picks = [_merged(engine, run) for run in runs]
        inputs += regroup(engine, picks, inner)
    return inputs


def interleaved(sources: list[Source]) -> list[Source]:
    """Neighbours far apart, since in sorted input they would all go one way, and be merged."""
    stride = -(-len(sources) // _FAN_OUT)
    return [source for start in range(stride) for source in sources[start::stride]]


def _picked(engine: Engine, sources: list[Source], buckets: range) -> list[Source]:
    picks = []
    for shares, sizes in sources:
        kept = None if sizes is None else {at: sizes[at] for at in sizes if at in buckets}
        if kept is None or (kept and kept != sizes):
            picks.append(Source(engine.apply(_pick_buckets, buckets, shares), kept))
        elif kept:
            picks.append(Source(shares, kept))
    return picks or [Source(Shares(), {})]


def _pick_buckets(buckets: range, shares: Shares) -> Shares:
    return repacked(Shares({bucket: shares[bucket] for bucket in shares if bucket in buckets}))


def _merged(engine: Engine, run: list[Source]) -> Source:
    if len(run) == 1:
        return run[0]
    sizes: Counter[int] = Counter()
    for source in run:
        sizes.update(source.sizes)
    shares = engine.apply(_merge_shares, [source.shares for source in run])
    return Source(shares, None if engine.is_lazy else sizes)


def _merge_shares(parts: list[Shares]) -> Shares:
    merged = Shares()
    for shares in parts:
        for bucket, blocks in shares.items():
            merged.setdefault(bucket, []).extend(blocks)
    return merged
