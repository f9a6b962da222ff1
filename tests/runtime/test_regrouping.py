"""What keeps an exchange within a cluster's memory. benchmarks/past_memory.py tries it whole."""

import copy
import pickle
import random

import pytest
from distributed.protocol import deserialize, serialize

from jaqldask import Session
from jaqldask.runtime.blocks import BlockWriter, blocks_of, repacked
from jaqldask.runtime.engines.base import Ref
from jaqldask.runtime.engines.graphs import deferred, node, priorities
from jaqldask.runtime.engines.tasks import SerialEngine, Setup
from jaqldask.runtime.operators.regrouping import Source, regroup

BUFFER = 5000


def source(number, buckets):
    writer = BlockWriter(None)
    sizes = {at: writer.add([number, at, "x" * 900], 1, at).size for at in buckets}
    return Source(writer.shares, sizes)


def regrouped(sources, count):
    engine = SerialEngine(Setup("test", None, BUFFER))
    return regroup(engine, sources, [range(at, at + 1) for at in range(count)])


@pytest.mark.parametrize("count", [1, 2, 17, 300])
def test_each_bucket_gets_its_blocks_in_the_order_of_their_sources(count):
    chance = random.Random(count)
    buckets = [chance.sample(range(count), chance.randint(0, min(count, 9))) for _ in range(60)]
    found = regrouped([source(*each) for each in enumerate(buckets)], count)
    assert [[block.load()[:2] for block in blocks_of(shares)] for shares in found] == [
        [[number, at] for number, held in enumerate(buckets) if at in held] for at in range(count)
    ]


def test_sources_that_all_go_one_way_are_not_merged_past_a_tasks_input():
    found = regrouped([source(number, [0]) for number in range(64)], 256)
    sizes = [sum(block.size for block in blocks_of([shares])) for shares in found[0]]
    assert len(sizes) < 64
    assert max(sizes) <= 2 * BUFFER


def test_dask_moves_a_tasks_blocks_as_one_buffer_without_a_copy():
    shares = source(0, range(100)).shares
    header, frames = serialize(shares)
    assert frames[-1].obj is shares[0][0].holder.data
    for moved in deserialize(header, frames), copy.deepcopy(shares):
        assert [block.load()[1] for block in blocks_of([moved])] == list(range(100))


def test_a_few_blocks_leave_the_rest_of_their_pack_behind():
    few = repacked({7: source(0, range(100)).shares[7]})
    assert few[7][0].load()[1] == 7
    assert len(pickle.dumps(few)) < 2000


def test_a_cluster_cuts_one_result_after_another_and_follows_each_cut_up():
    results = [Ref(("stage", number)) for number in range(3)]
    cuts = [[deferred(len, result) for result in results] for _ in range(4)]
    merges = [deferred(sum, each) for each in cuts]
    found = priorities([node(("reader", at), len, merge) for at, merge in enumerate(merges)])
    (by_result,) = {tuple(found[cut.key] for cut in each) for each in cuts}
    assert min(found[merge.key] for merge in merges) > by_result[0] > by_result[1] > by_result[2]


def test_a_sort_with_long_keys_shares_its_boundaries_on_a_cluster(cluster, save):
    rows = [f"{number * 7919 % 40:02}" * 10_000 for number in range(40)]
    session = Session(cluster, split_size=50_000)
    found = session.run("read(jsonl(path)) -> sort by [$]", path=save("long.jsonl", rows))
    assert found == sorted(rows)


def test_a_lazy_sort_keeps_ties_in_order_through_many_partitions(save):
    rows = [[number % 7, number] for number in range(900)]
    session = Session(split_size=150, workers=8)
    found = session.bag("read(jsonl(path)) -> sort by [$[0]]", path=save("pairs.jsonl", rows))
    assert found.npartitions > 16
    assert found.compute(scheduler="sync") == sorted(rows)
