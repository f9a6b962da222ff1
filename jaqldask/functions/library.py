"""Every built-in of this package: importing a family declares its functions."""

from jaqldask.functions import (
    aggregates,
    arrays,
    control,
    conversions,
    custom_aggregates,
    dates,
    hashes,
    internal,
    maths,
    nulls,
    parallel,
    programs,
    randomness,
    records,
    regexes,
    sequences,
    spans,
    statistics,
    strings,
    totals,
    urls,
    windows,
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
    windows,
    nulls,
    records,
    maths,
    randomness,
    conversions,
    strings,
    regexes,
    spans,
    dates,
    hashes,
    urls,
    control,
    programs,
    parallel,
    internal,
)

__all__ = ["BUILTINS", "FAMILIES"]
