"""Emits the code for any expression."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, assert_never

from jaqldask.codegen import calls, loops, records, scalars
from jaqldask.codegen.code import ARRAY, BOOLEAN, TRUTH, Builder, Code, either
from jaqldask.plan.datasets import is_job
from jaqldask.rewrite.uses import Uses
from jaqldask.syntax import tree
from jaqldask.syntax.tree import Expr, Variable
from jaqldask.values import operators, relational
from jaqldask.values.types import NoneType
from jaqldask.values.use import WHOLE, Use


class Generator(Builder):
    def __init__(self, template: Callable[[tree.Lambda], Any], uses: Uses | None = None) -> None:
        super().__init__()
        #: Makes the `Template` of a function, which is compiled apart.
        self.template = template
        self.variables: dict[Variable, Code] = {}
        self._uses = uses or Uses()
        #: Whether the code being emitted may run many times.
        self.is_hot = False

    def use_of(self, node: Expr) -> Use:
        return self._uses.results.get(node, WHOLE)

    def parameter(self, variable: Variable) -> str:
        self.variables[variable] = Code(self.fresh())
        return self.variables[variable].name

    def value(self, node: Expr) -> Code:
        """Evaluate to a plain Jaql value."""
        return self.built(self.evaluate(node))

    def name(self, node: Expr) -> str:
        return self.value(node).name

    def truth(self, node: Expr) -> Code:
        """Evaluate to true, false or null."""
        code = self.value(node)
        if not code.is_always(TRUTH):
            with self.at(node.site):
                check = self.call(operators.as_boolean, code.name)
                self.emit(f"if not {code.test(TRUTH)}: {check}")
        return Code(code.name, TRUTH if code.may_be(NoneType) else BOOLEAN)

    def is_null(self, code: Code) -> str:
        return f"{code.name} is None" if code.may_be(NoneType) else "False"

    def bind(self, bindings: tuple[tree.Binding, ...]) -> None:
        for binding in bindings:
            code = self.evaluate(binding.value)
            if binding.variable:
                self.variables[binding.variable] = code

    def evaluate(self, node: Expr) -> Code:
        """Evaluate, perhaps to something that `built` must finish."""
        with self.at(node.site):
            return calls.job(self, node) if is_job(node) else self._evaluate(node)

    def _evaluate(self, node: Expr) -> Code:
        match node:
            case tree.Literal(value) | tree.Named(_, value):
                return self.constant(value)
            case tree.Var(variable):
                return self.variables[variable]
            case tree.BuiltinName() | tree.Lambda():
                return calls.function(self, node)
            case tree.Call():
                return calls.call(self, node)
            case tree.ArrayOf(elements):
                return Code("", ARRAY, elements=tuple([self.evaluate(part) for part in elements]))
            case tree.RecordOf():
                return records.construct(self, node)
            case tree.Field(record, name):
                return records.field(self, self.evaluate(record), self.value(name))
            case tree.IsDefined():
                return records.is_defined(self, node)
            case tree.Project():
                return records.project(self, node)
            case tree.Index():
                return records.element(self, node)
            case tree.Unroll():
                return records.unroll(self, node)
            case tree.Arithmetic():
                return scalars.arithmetic(self, node)
            case tree.Compare():
                return scalars.compare(self, node)
            case tree.Logical():
                return scalars.logical(self, node)
            case tree.In():
                return scalars.membership(self, node)
            case tree.Not(operand):
                code = self.truth(operand)
                negated = f"None if {self.is_null(code)} else not {code.name}"
                return Code(self.assign(negated), code.kinds)
            case tree.IsNull(operand):
                return Code(self.assign(self.is_null(self.evaluate(operand))), BOOLEAN)
            case tree.InstanceOf(operand, schema):
                test = self.call(operators.instance_of, self.name(operand), self.name(schema))
                return Code(self.assign(test), TRUTH)
            case tree.If():
                return self._conditional(node)
            case tree.Block(bindings, result):
                self.bind(bindings)
                return self.evaluate(result)
            case tree.While():
                return loops.repeat(self, node)
            case tree.Filter() | tree.Transform() | tree.Expand() | tree.Group() | tree.Join():
                return loops.collect(self, node)
            case tree.Sort():
                return loops.sort(self, node)
            case tree.SortUsing(source, comparator):
                rows = self.call(relational.sort_using, self.name(source), self.name(comparator))
                return Code(self.assign(rows))
            case tree.Top() | tree.Slice():
                return loops.cut(self, node)
            case _:
                assert_never(node)

    def _conditional(self, node: tree.If) -> Code:
        result = self.fresh()
        with self.branch(self.truth(node.test).name):
            then = self.value(node.then)
            self.emit(f"{result} = {then.name}")
        with self.otherwise():
            otherwise = self.value(node.otherwise)
            self.emit(f"{result} = {otherwise.name}")
        return Code(result, either(then, otherwise))
