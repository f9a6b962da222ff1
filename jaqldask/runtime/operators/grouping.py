"""`group` whose body needs each group's rows, and `group` of several inputs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress
from typing import TYPE_CHECKING

from jaqldask.io.base import Batch
from jaqldask.rewrite.uses import Uses, elements
from jaqldask.runtime.blocks import Input, blocks_of
from jaqldask.runtime.flows import Flow, in_batches, over_tuples
from jaqldask.runtime.operators.exchange import Exchange
from jaqldask.runtime.pieces import keyed_lists
from jaqldask.runtime.stages import after_stages
from jaqldask.runtime.work import Reader, Task
from jaqldask.syntax.tree import Group
from jaqldask.values.order import stable_hashes
from jaqldask.values.relational import Groups, add_to_groups, cogroups
from jaqldask.values.types import Array
from jaqldask.values.use import Use

if TYPE_CHECKING:
    from jaqldask.runtime.planner import Planner


def stored_size(shares: Input) -> int:
    return sum(block.size for block in blocks_of(shares))


def keyed_rows(shares: Input, turn: int, turns: int) -> Iterator[list[Array]]:
    """Pairs of a key column and a row column, for one of `turns` disjoint sets of keys."""
    for block in blocks_of(shares):
        keys, rows = keyed_lists(block.load())
        if turns > 1:
            # A tuple's hash mixes the bits in another way than the choice of a bucket did.
            chosen = [hash((code,)) % turns == turn for code in stable_hashes(keys)]
            keys, rows = list(compress(keys, chosen)), list(compress(rows, chosen))
        yield [keys, rows]


class _GroupReader(Reader):
    def __init__(self, inputs: int) -> None:
        self.width = 1 + inputs

    def batches(self, task: Task) -> Iterator[Batch]:
        turns = sum(map(stored_size, task.inputs)) // task.buffer + 1
        for turn in range(turns):
            yield from in_batches(
                cogroups([_groups(shares, turn, turns) for shares in task.inputs])
            )


def _groups(shares: Input, turn: int, turns: int) -> Groups:
    groups: Groups = defaultdict(list)
    for keys, rows in keyed_rows(shares, turn, turns):
        add_to_groups(groups, keys, rows)
    return groups


def cogroup(planner: Planner, node: Group, use: Use) -> Flow:
    uses = Uses().visit(node.body, elements(use))
    members = [uses.of(each.members).element().decoded() for each in node.inputs]
    flows = [
        planner.flow(each.source, needed | Uses().visit(each.key).of(each.item))
        for each, needed in zip(node.inputs, members, strict=True)
    ]
    keyed = zip(flows, node.inputs, strict=True)
    exchange = Exchange(planner, [(flow, each.item, each.key) for flow, each in keyed])
    sides = exchange.divided(*(exchange.send(at, needed) for at, needed in enumerate(members)))
    origin = after_stages("group", _GroupReader(len(sides)), exchange.receive(*sides), sides)
    return over_tuples(origin, [node.key, *(each.members for each in node.inputs)], node.body)
