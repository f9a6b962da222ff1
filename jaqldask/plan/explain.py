"""A plan as Jaql text that runs."""

from __future__ import annotations

from jaqldask.errors import mask_secrets
from jaqldask.syntax.printer import to_text
from jaqldask.syntax.tree import Expr


def explain(plan: Expr) -> str:
    return mask_secrets(to_text(plan, multiline=True))
