"""The plans of a script, made without running it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from jaqldask.runtime.reports import StageView
from jaqldask.session.scope import Scope
from jaqldask.session.script import Interpreter, printable_tree
from jaqldask.session.variables import Global
from jaqldask.syntax.parser import parse_statements
from jaqldask.syntax.statements import Assign, Evaluate, Explain, Extern, Import, Quit
from jaqldask.syntax.tree import Expr, Named


class Step(NamedTuple):
    """A statement that would run: the text before its expression, and that as a closed tree."""

    opening: str
    tree: Expr | None
    shadowed: list[str]


def steps(
    interpreter: Interpreter, text: str, scope: Scope, name: str | None = None
) -> Iterator[Step]:
    scope = scope.scratch()
    for statement in parse_statements(text, scope, name):
        match statement:
            case Quit():
                return
            case Evaluate() | Explain():
                yield Step("", printable_tree(statement.value, scope), scope.hiding())
            case Assign(eager=False) | Import():
                interpreter.execute(statement, scope)
            case Assign():
                yield _declared(statement, statement.value, scope)
            case Extern():
                yield _declared(statement, statement.default, scope)


def _declared(statement: Assign | Extern, value: Expr | None, scope: Scope) -> Step:
    """An eager statement stays in the plan, and later ones refer to it by name."""
    name, is_extern = statement.name, isinstance(statement, Extern)
    opening = f"extern {name}" if is_extern else name
    opening += f": {statement.schema.text()}" if statement.schema else ""
    tree = None if value is None else printable_tree(value, scope)
    shadowed = scope.hiding()
    old = scope.lookup(name)
    if not (old and old.is_extern and old.definition):
        stand_in = Global(name, Named(name, None), is_extern=is_extern)
        scope.define(stand_in, statement.tag if isinstance(statement, Assign) else None)
    return Step(opening if tree is None else f"{opening} := ", tree, shadowed)


def plan_text(interpreter: Interpreter, step: Step) -> str:
    plan = "" if step.tree is None else interpreter.executor.explain(step.tree, step.shadowed)
    return f"{step.opening}{plan.rstrip().removesuffix(';')};"


def stage_title(number: int, stage: StageView) -> str:
    return f"{number + 1}. {stage.name}, partitions: {stage.partitions}"
