"""`join` of two inputs: a small side goes to every task, else both go through the exchange."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, repeat
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from jaqldask.io.base import Batch
from jaqldask.io.runs import in_runs
from jaqldask.rewrite.uses import Uses, elements
from jaqldask.runtime.blocks import Block, Input, blocks_of
from jaqldask.runtime.engines.base import Partition
from jaqldask.runtime.flows import Flow, in_batches, over_tuples, size_of, then
from jaqldask.runtime.operators.exchange import Exchange, bucket_sizes
from jaqldask.runtime.operators.grouping import stored_size
from jaqldask.runtime.pieces import Lists, Piece, in_arrow, in_pieces, keyed_lists, together
from jaqldask.runtime.stages import Done, after_stages
from jaqldask.runtime.work import Reader, Task, Unpacked
from jaqldask.syntax.tree import Expand, Join, JoinInput, Literal, Var, Variable, builtin_call
from jaqldask.values.relational import Groups, join_table, matching_pairs
from jaqldask.values.types import Array, Value
from jaqldask.values.use import Use

if TYPE_CHECKING:
    from jaqldask.codegen.partners import Partners
    from jaqldask.codegen.vectors import VectorChunk
    from jaqldask.runtime.planner import Planner


class _Side(Unpacked):
    """The rows that others look up by key."""

    def __init__(self, blocks: list[Block]) -> None:
        self.blocks = blocks

    def __reduce__(self) -> tuple[Any, ...]:
        return _Side, (self.blocks,)

    @cached_property
    def value(self) -> Groups:
        return join_table(map(_columns, self.blocks))

    @cached_property
    def partners(self) -> Partners | None:
        """The same table for Arrow's form of a stage, if it has one."""
        from jaqldask.codegen.partners import Partners
        from jaqldask.codegen.vectors import FALLBACKS

        side = in_arrow(together([block.load() for block in self.blocks])) if self.blocks else None
        try:
            return None if side is None or isinstance(side, Lists) else Partners(side)
        except FALLBACKS:
            return None


def _columns(block: Block) -> list[Array]:
    return keyed_lists(block.load())


class _PairReader(Reader):
    """A hash join, with the table built from as much of the smaller side as fits at a time."""

    width = 2

    def __init__(self, preserved: tuple[bool, ...]) -> None:
        self.preserved = preserved

    def batches(self, task: Task) -> Iterator[Batch | VectorChunk]:
        built = min((0, 1), key=lambda side: stored_size(task.inputs[side]))
        for pairs in self._pairs(task, task.inputs[1 - built], task.inputs[built], built):
            if isinstance(pairs, Iterator):
                for batch in in_batches(pairs):
                    yield batch if built else Batch([(row, probe) for probe, row in batch.rows])
            else:
                pairs.columns = pairs.columns if built else pairs.columns[::-1]
                yield pairs

    def _pairs(
        self, task: Task, probes: Input, rows: Input, built: int
    ) -> Iterator[Iterator[tuple[Any, Any]] | VectorChunk]:
        keeps_probes, keeps_rows = self.preserved[1 - built], self.preserved[built]
        met: set[Any] = set()
        for side in map(_Side, in_runs(list(blocks_of(rows)), attrgetter("size"), task.buffer)):
            for piece in in_pieces(map(Block.load, blocks_of(probes)), task.buffer // 4):
                task.check()
                if not any(self.preserved) and (found := _in_arrow(side, piece)):
                    yield found
                    continue
                keys, values = keyed_lists(piece)
                yield matching_pairs(side.value, keys, values)
                if keeps_probes or keeps_rows:
                    met |= side.value.keys() & keys
        if keeps_probes:
            yield zip(_unmatched(probes, met), repeat(None))
        if keeps_rows:
            yield zip(repeat(None), _unmatched(rows, met))


def _in_arrow(side: _Side, probes: Piece) -> VectorChunk | None:
    if isinstance(probes, Lists) or side.partners is None:
        return None
    from jaqldask.codegen.repeats import require_room
    from jaqldask.codegen.vectors import FALLBACKS

    try:
        positions, partners = side.partners.pairs(probes.columns[0], preserve=False)
        require_room(probes.columns[1].leaves(), positions)
        pairs = probes.last_column().take(positions)
    except FALLBACKS:
        return None
    pairs.columns.append(partners)
    return pairs


def _unmatched(shares: Input, met: set[Any]) -> Iterator[Value]:
    pairs = chain.from_iterable(zip(*_columns(block), strict=True) for block in blocks_of(shares))
    return (row for key, row in pairs if key not in met)


def join(planner: Planner, node: Join, use: Use) -> Flow:
    uses = Uses().visit(node.body, elements(use))
    keys = [side.key or Literal(None) for side in node.inputs]
    needs = [uses.of(side.item).decoded() for side in node.inputs]
    flows = [
        planner.flow(side.source, needed | Uses().visit(key).of(side.item))
        for side, key, needed in zip(node.inputs, keys, needs, strict=True)
    ]
    items = [side.item for side in node.inputs]
    exchange = Exchange(planner, list(zip(flows, items, keys, strict=True)))
    preserved = tuple(side.preserve for side in node.inputs)
    # A preserved side cannot be broadcast: no one task would know which rows found no partner.
    small = min((1, 0), key=lambda at: (preserved[at], size_of(flows[at])))
    large = 1 - small
    done = {small: exchange.send(small, needs[small])}
    if not preserved[small] and done[small].size <= planner.engine.buffer // 2:
        probing = replace(node.inputs[large], key=keys[large])
        return _broadcast(planner, node, flows[large], probing, node.inputs[small], done[small])
    done[large] = exchange.send(large, needs[large])
    sides = exchange.divided(done.pop(0), done.pop(1))
    partitions = exchange.receive(*sides)
    if not planner.engine.is_lazy:
        partitions = list(_evened(partitions, sides, preserved, planner.engine.buffer))
    flow = over_tuples(
        after_stages("join", _PairReader(preserved), partitions, sides), items, node.body
    )
    strategy = "exchange" if exchange.is_needed else "by ranges of sorted inputs"
    return [replace(branch, details={"join": strategy}) for branch in flow]


def _broadcast_table(shares: Input) -> _Side:
    return _Side(list(blocks_of(shares)))


def _broadcast(
    planner: Planner, node: Join, flow: Flow, large: JoinInput, small: JoinInput, done: Done
) -> Flow:
    engine, table = planner.engine, Variable("table")
    rows = engine.apply(_broadcast_table, done.data if engine.is_lazy else engine.fetch(done.data))
    nobody = Literal([None] if large.preserve else [])
    partners = builtin_call(
        "matches", Var(table), large.key or Literal(None), nobody, site=node.site
    )
    step = Expand(nobody, large.item, Expand(partners, small.item, node.body), site=node.site)
    details = {"join": f"broadcast of stage {done.number + 1}"}
    return [
        replace(
            branch,
            values=branch.values | {table: rows},
            details=branch.details | details,
            after=(*branch.after, done.number),
        )
        for branch in then(flow, step)
    ]


def _evened(
    partitions: list[Partition], sides: list[Done], preserved: Sequence[bool], limit: int
) -> Iterator[Partition]:
    """A heavy side of a partition is shared among tasks, each with all of the other side."""
    sizes = list(map(bucket_sizes, sides))
    for partition in partitions:
        weights = [sum(side[bucket] for bucket in partition.piece) for side in sizes]
        heavy = weights.index(max(weights))
        pieces = 1 if preserved[1 - heavy] else weights[heavy] // limit + 1
        left, right = partition.inputs
        shares = partition.inputs[heavy]
        step = -(-len(shares) // pieces)
        for start in range(0, len(shares), step):
            piece = shares[start : start + step]
            yield Partition(inputs=[left, piece] if heavy else [piece, right])
