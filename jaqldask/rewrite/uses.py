"""Which parts of each variable an expression needs, given which parts of its result are needed."""

from __future__ import annotations

from typing import assert_never

from msgspec.structs import replace

from jaqldask.functions.declare import BuiltinAggregate
from jaqldask.rewrite.evaluation import called_builtin, operands
from jaqldask.syntax import tree
from jaqldask.syntax.tree import Call, Expr, Literal, Named, RecordOf, Variable
from jaqldask.syntax.walk import free_variables
from jaqldask.values.use import UNUSED, WHOLE, Extent, Use

_NUMBERS = frozenset({int, float})
_SPECULATED = _NUMBERS | {str, bool}
_NULLNESS = Use(inspected=True)
_CONCATENATING = frozenset({"union", "append", "merge", "asArray", "spool", "unspool"})


def elements(use: Use) -> Use:
    """The use of an array whose elements have this use."""
    return Use(elements=replace(use, presence=False), inspected=True)


def _expecting(kinds: frozenset[type] | None) -> Use:
    return Use(Extent.WHOLE, expected=(kinds or frozenset()) & _SPECULATED, inspected=True)


def _like(other: Expr) -> frozenset[type] | None:
    if isinstance(other, Literal | Named):
        return _NUMBERS if type(other.value) in _NUMBERS else frozenset({type(other.value)})
    return None


def _one_field(name: Expr, use: Use, presence: bool) -> Use:
    if isinstance(name, Literal) and type(name.value) is str:
        return Use(fields={name.value: replace(use, presence=presence)}, inspected=True)
    return WHOLE


class Uses:
    """Visit each expression with the use of its result; then ask for a variable's use."""

    def __init__(self) -> None:
        self._found: dict[Variable, Use] = {}
        #: The use of each visited expression's result.
        self.results: dict[Expr, Use] = {}

    def of(self, variable: Variable) -> Use:
        return self._found.get(variable, UNUSED)

    def visit(self, node: Expr, wanted: Use = WHOLE) -> Uses:
        self.results[node] = self.results[node] | wanted if node in self.results else wanted
        match node:
            case tree.Var(variable):
                self._found[variable] = self.of(variable) | replace(wanted, presence=False)
            case tree.Field(record, name):
                self.visit(record, _one_field(name, wanted, presence=False)).visit(name)
            case tree.IsDefined(record, name):
                self.visit(record, _one_field(name, UNUSED, presence=True)).visit(name)
            case tree.Index(array, position):
                self.visit(array, elements(wanted)).visit(position)
            case tree.IsNull(operand):
                self.visit(operand, _NULLNESS)
            case tree.ArrayOf(parts):
                for part in parts:
                    self.visit(part, wanted.element())
            case RecordOf():
                self._visit_record(node, WHOLE if wanted.elements else wanted)
            case tree.Arithmetic(symbol, left, right):
                kinds = (symbol == "+" and (_like(left) or _like(right))) or _NUMBERS
                self.visit(left, _expecting(kinds)).visit(right, _expecting(kinds))
            case tree.Compare(_, left, right):
                self.visit(left, _expecting(_like(right))).visit(right, _expecting(_like(left)))
            case tree.If(test, then, otherwise):
                self.visit(test).visit(then, wanted).visit(otherwise, wanted)
            case tree.Block(bindings, result):
                self.visit(result, wanted)
                for each in reversed(bindings):
                    self.visit(each.value, self.of(each.variable) if each.variable else UNUSED)
            case tree.Lambda():
                for variable in free_variables(node):
                    self.visit(tree.Var(variable))
            case Call():
                self._visit_call(node, wanted)
            case tree.Filter() | tree.Transform() | tree.Expand() | tree.Sort():
                self.visit(node.source, elements(self.input_of(node, wanted.element())))
            case tree.Top(source) | tree.Slice(source):
                self.visit(source, elements(wanted.element()))
                for bound, _ in operands(node)[1:]:
                    self.visit(bound)
            case tree.Group(inputs, _, body):
                self.visit(body, elements(wanted.element()))
                for group in inputs:
                    members = self.visit(group.key).of(group.members).element()
                    self.visit(group.source, elements(members | self.of(group.item)))
            case tree.Join(sides, _, body):
                self.visit(body, elements(wanted.element()))
                for side in sides:
                    self.visit(side.key or Literal(None))
                    self.visit(side.source, elements(self.of(side.item)))
            case (
                Literal()
                | Named()
                | tree.BuiltinName()
                | tree.Project()
                | tree.Unroll()
                | tree.Logical()
                | tree.Not()
                | tree.In()
                | tree.InstanceOf()
                | tree.While()
                | tree.SortUsing()
            ):
                for operand, _ in operands(node):
                    self.visit(operand)
            case _:
                assert_never(node)
        return self

    def input_of(
        self, node: tree.Filter | tree.Transform | tree.Expand | tree.Sort, use: Use
    ) -> Use:
        """The use of an operator's input elements, given that of its output elements."""
        if isinstance(node, tree.Transform | tree.Expand):
            wanted = use if isinstance(node, tree.Transform) else elements(use)
            return self.visit(node.body, wanted).of(node.item)
        for key in node.keys if isinstance(node, tree.Sort) else [node.body]:
            self.visit(key)
        return self.of(node.item) | use

    def _visit_record(self, record: RecordOf, wanted: Use) -> None:
        for field in record.fields:
            if isinstance(field, tree.Splice):
                self.visit(field.record)
                continue
            name = field.name.value if isinstance(field.name, Literal) else None
            use = (wanted.field(name) or UNUSED) if type(name) is str else WHOLE
            use = use | _NULLNESS if field.optional else use
            self.visit(field.name)
            if isinstance(field, tree.NamedField):
                self.visit(field.value, use)
            else:
                self.visit(field.record, _one_field(field.name, use, presence=True))

    def _visit_call(self, call: Call, wanted: Use) -> None:
        function = called_builtin(call)
        if function is None:
            for operand, _ in operands(call):
                self.visit(operand)
            return
        for position, argument in enumerate(call.arguments):
            use = _expecting(function.signature.parameter(position).classes)
            if function.name in _CONCATENATING:
                use = elements(wanted.element())
            elif function.name in ("count", "exists"):
                use = elements(UNUSED)
            elif function.name in ("attempt", "outcome"):
                use = wanted.decoded() | _NULLNESS
            elif isinstance(function, BuiltinAggregate) and position == 0:
                use = elements(_expecting(function.kind.accepts))
            self.visit(argument, use)
