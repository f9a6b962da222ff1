"""How deep a query may be, and the room on Python's stack that such a query needs."""

from __future__ import annotations

import sys

from jaqldask.errors import JaqlError
from jaqldask.syntax.tree import Node
from jaqldask.syntax.walk import children

MAX_NESTING = 200
MAX_DEPTH = 2_500
# No more: on Python 3.11, about 22,000 frames of calls through C overflow an 8 MiB stack.
_FRAMES_FOR_A_LEVEL = 6


def allow_deep_trees() -> None:
    """Every pass recurses over the tree, and Python's default limit is too low for that."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), MAX_DEPTH * _FRAMES_FOR_A_LEVEL))


def check_depth(root: Node) -> None:
    level = [root]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in children(node)]
        if not level:
            return
    raise JaqlError(
        f"an expression cannot be more than {MAX_DEPTH:,} operations deep",
        site=root.site,
        hint="for a long list of alternatives use `x in [...]`, and for a long sum `sum([...])`",
    )
