"""Every built-in of this package: importing a family declares its functions."""

from jaqldask.functions import (
    aggregates,
    arrays,
    conversions,
    custom_aggregates,
    hashes,
    maths,
    nulls,
    records,
    sequences,
    statistics,
    strings,
    totals,
)
from jaqldask.functions.declare import BUILTINS

#: In the order of the manual.
FAMILIES = (
    aggregates,
    totals,
    statistics,
    custom_aggregates,
    arrays,
    sequences,
    nulls,
    records,
    maths,
    conversions,
    strings,
    hashes,
)

__all__ = ["BUILTINS", "FAMILIES"]
