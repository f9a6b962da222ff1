"""The idioms that the hand-written dask.bag versions share."""

from operator import add, itemgetter


def sum_by(pairs):
    """(key, total) for a bag of (key, number)."""
    return pairs.foldby(itemgetter(0), lambda total, pair: total + pair[1], 0, add, 0)


def largest(pairs, count):
    """The pairs with the largest numbers; among equals, the smallest keys."""
    return pairs.map_partitions(lambda rows: sorted(rows, key=lambda p: (-p[1], p[0]))[:count])
