"""Puts functions' bodies and variables' values where they are used.

This is what lets a pipeline that is spread over definitions run as one parallel job.
"""

from __future__ import annotations

from msgspec.structs import replace

from jaqldask.errors import JaqlError
from jaqldask.functions.declare import Builtin
from jaqldask.functions.library import BUILTINS
from jaqldask.rewrite.bindings import without_needless_bindings
from jaqldask.rewrite.calls import bind_to_lambda, by_position
from jaqldask.rewrite.evaluation import map_operands
from jaqldask.syntax.closure import TreeFunction
from jaqldask.syntax.tree import (
    Binding,
    Block,
    BuiltinName,
    Call,
    Expr,
    Lambda,
    Literal,
    Named,
    Node,
    Var,
    Variable,
    builtin_call,
)
from jaqldask.syntax.walk import descendants, fresh_copy

# Functions that call each other twice over would otherwise grow without bound.
_NODE_BUDGET = 20_000


def inline(expression: Expr) -> Expr:
    return _Inliner().visit(expression)


def block(bindings: list[Binding], result: Expr) -> Expr:
    return Block(tuple(bindings), result, site=result.site) if bindings else result


class _Inliner:
    def __init__(self) -> None:
        self.values: dict[Variable, Expr] = {}
        self.open_functions: list[object] = []
        self.budget = _NODE_BUDGET

    def visit(self, node: Expr) -> Expr:
        match node:
            case Var(variable) if variable in self.values:
                value = self.values[variable]
                if _is_function(value):
                    return fresh_copy(value) if self.afford(value) else node
                return replace(value, site=node.site)
            case Named(_, TreeFunction() as function) if self.afford(function.tree):
                return self.visit(function.reopened())
            case Named(_, Builtin() as function):
                return BuiltinName(function.name, site=node.site)
            case Block():
                return self.visit_block(node, values_visited=False)
            case Call():
                return self.visit_call(node)
        return map_operands(node, lambda operand, _: self.visit(operand))

    def afford(self, node: Node) -> bool:
        if self.budget > 0:
            self.budget -= sum(1 for _ in descendants(node))
        return self.budget > 0

    def visit_call(self, call: Call) -> Expr:
        call = replace(
            call,
            function=self.visit(call.function),
            arguments=tuple([self.visit(argument) for argument in call.arguments]),
            named=tuple([replace(each, value=self.visit(each.value)) for each in call.named]),
        )
        function = call.function
        try:
            match function:
                case BuiltinName(name):
                    return by_position(call, name)
                case Call(BuiltinName("uda"), steps) if len(call.arguments) == 1:
                    return builtin_call("udacall", *call.arguments, *steps, site=call.site)
                case Lambda() if function.site not in self.open_functions:
                    applied = _applied(function, call)
                case _:
                    return call
        except JaqlError:
            # Wrong arguments are an error only if this call is reached, so keep it as a value.
            if isinstance(function, BuiltinName):
                return replace(call, function=Literal(BUILTINS[function.name]))
            return call
        self.open_functions.append(function.site)
        result = self.visit_block(applied, values_visited=True)
        self.open_functions.pop()
        return result

    def visit_block(self, node: Block, values_visited: bool) -> Expr:
        bindings: list[Binding] = []
        for binding in node.bindings:
            value = binding.value if values_visited else self.visit(binding.value)
            if isinstance(value, Block) and binding.variable:
                bindings += value.bindings
                value = value.result
            is_atom = isinstance(value, Literal | Named | Var | BuiltinName)
            if binding.variable and (is_atom or _is_function(value)):
                self.values[binding.variable] = value
            if not (binding.variable and is_atom):
                bindings.append(replace(binding, value=value))
        return without_needless_bindings(bindings, self.visit(node.result))


def _is_function(node: Expr) -> bool:
    match node:
        case Call(BuiltinName("uda"), steps):
            return all(isinstance(step, Lambda | Named | Var) for step in steps)
    return isinstance(node, Lambda)


def _applied(function: Lambda, call: Call) -> Block:
    """The call as a block: the arguments in the order given, then the defaults and the body."""
    given = [*call.arguments, *(argument.value for argument in call.named)]
    named = [(each.name, at) for at, each in enumerate(call.named, len(call.arguments))]
    bound = bind_to_lambda("", function, range(len(call.arguments)), named)
    arguments = [
        Binding(function.parameters[position].variable, given[at])
        for position, at in sorted(bound.items(), key=lambda pair: pair[1])
    ]
    rest = []
    for position, parameter in enumerate(function.parameters):
        if position not in bound and parameter.default is not None:
            rest.append(Binding(parameter.variable, parameter.default))
        if parameter.schema is not None:
            value, schema = Var(parameter.variable), Literal(parameter.schema)
            rest.append(Binding(None, builtin_call("check", value, schema, site=call.site)))
    return Block(tuple(arguments), block(rest, function.body))
