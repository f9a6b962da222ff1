"""Drops the bindings that nothing uses, and moves those used once to their use."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence

from msgspec.structs import replace

from jaqldask.functions.declare import Effect
from jaqldask.rewrite.evaluation import Timing, effects, may_skip, operands, own_effects
from jaqldask.syntax.tree import Binding, Block, Expr, Node, Var, Variable
from jaqldask.syntax.walk import map_children


def without_needless_bindings(bindings: Sequence[Binding], result: Expr) -> Expr:
    """The block, with only the bindings whose removal could change the answer."""
    if not bindings:
        return result
    rest = _Rest(result)
    for binding in reversed(bindings):
        rest.prepend(binding)
    return rest.finished()


class _Rest:
    """The end of a block, built backwards. Values move last, so a long script takes one pass."""

    def __init__(self, result: Expr) -> None:
        self.kept = deque(result.bindings if isinstance(result, Block) else ())
        self.result = result.result if isinstance(result, Block) else result
        self.moved: dict[Variable, Expr] = {}
        self.uses: defaultdict[Variable, list[Timing]] = defaultdict(list)
        self._note_uses(result, Timing.ONCE)

    def _note_uses(self, node: Expr, timing: Timing) -> None:
        if isinstance(node, Var):
            self.uses[node.variable].append(timing)
        for operand, inner in operands(node):
            self._note_uses(operand, max(timing, inner))

    def prepend(self, binding: Binding) -> None:
        variable, value = binding.variable, binding.value
        if variable:
            uses = self.uses[variable]
            if not uses and may_skip(value):
                return
            if len(uses) == 1 and self._may_move(effects(value), variable, uses[0]):
                self.moved[variable] = value
                self._note_uses(value, uses[0])
                return
        self.kept.appendleft(binding)
        self._note_uses(value, Timing.ONCE)

    def _may_move(self, moved: Effect, variable: Variable, timing: Timing) -> bool:
        """Whether a value with these effects may be evaluated at its variable's one use instead."""
        is_observed = moved & (Effect.CALLS | Effect.WRITES)
        if timing > (Timing.ONCE if is_observed else Timing.MAYBE):
            return False
        if not moved:
            return True
        conflicts = Effect.ALL if Effect.WRITES in moved else Effect.WRITES | is_observed
        return not self._effects_before(variable) & conflicts

    def _effects_before(self, variable: Variable) -> Effect:
        passed = Effect.NONE

        def reaches_use(node: Expr) -> bool:
            nonlocal passed
            if isinstance(node, Var):
                value = self.moved.get(node.variable)
                return node.variable is variable or (value is not None and reaches_use(value))
            for operand, _ in operands(node):
                if reaches_use(operand):
                    return True
            passed |= own_effects(node)
            return False

        reaches_use(Block(tuple(self.kept), self.result))
        return passed

    def finished(self) -> Expr:
        def fill(node: Node) -> Node:
            while isinstance(node, Var) and node.variable in self.moved:
                node = self.moved[node.variable]
            return map_children(node, fill)

        whole = Block(tuple(self.kept), self.result, site=self.result.site)
        whole = map_children(whole, fill) if self.moved else whole
        if not whole.bindings:
            return whole.result
        if isinstance(inner := whole.result, Block):
            return replace(inner, bindings=whole.bindings + inner.bindings)
        return whole
