"""Running a query over a small file at every kind of split size."""

import os

from jaqldask import JaqlError, Session

SPLIT_SIZES = (1, 2, 7, 1 << 20)


def saved(data, name="f"):
    """Write a file in the current folder."""
    with open(name, "wb") as file:
        file.write(data.encode() if isinstance(data, str) else data)
    return os.path.abspath(name)


def _outcome(size, query, variables):
    try:
        with Session(scheduler="sync", split_size=size) as session:
            return session.run(query, **variables)
    except JaqlError as error:
        return error


def _agreed(query, sizes, variables):
    first, *others = [_outcome(size, query, variables) for size in sizes]
    for size, other in zip(sizes[1:], others, strict=True):
        assert str(other) == str(first), f"split size {size}"
    return first


def check(query, expected, sizes=SPLIT_SIZES, **variables):
    """Compares the printed forms, since `True == 1 == 1.0`."""
    assert str(_agreed(query, sizes, variables)) == str(expected)


def check_fails(query, *texts, sizes=SPLIT_SIZES, **variables):
    error = _agreed(query, sizes, variables)
    assert isinstance(error, JaqlError), error
    for text in texts:
        assert text in str(error)
