"""Random trees, a namespace to read them back in, and a way to compare them."""

import random
from datetime import UTC, datetime
from decimal import Decimal

from msgspec.structs import astuple

from jaqldask.syntax import tree
from jaqldask.syntax.tree import Literal, Node, Var, Variable
from jaqldask.values.schema import (
    ANY,
    NULL,
    ArraySchema,
    AtomSchema,
    RecordSchema,
    SchemaField,
    union,
)
from jaqldask.values.text import dumps

BUILTINS = ("count", "write", "read", "toArray", "asArray", "nullElementOnEmpty")
#: Most of these are keywords, built-ins or globals too.
NAMES = [
    "$",
    "$",
    "$",
    "x",
    "x",
    "$x",
    "g",
    "count",
    "filter",
    "transform",
    "expand",
    "top",
    "group",
    "join",
    "if",
    "for",
    "while",
    "unroll",
    "isnull",
    "isdefined",
    "flatten",
    "preserve",
    "options",
    "each",
    "by",
    "as",
    "in",
    "into",
    "on",
    "where",
    "else",
    "then",
    "desc",
    "sort",
    "schema",
    "using",
    "long",
    "d",
    "aggregate",
    "instanceof",
    "return",
    "system",
]
SCHEMAS = (
    ANY,
    AtomSchema(int, value=-5),
    union([AtomSchema(str, 2), NULL]),
    ArraySchema([AtomSchema(float)], ANY),
    RecordSchema([SchemaField("a b", AtomSchema(bytes), True)], AtomSchema(bool)),
)
ATOMS = (
    *(None, True, False, 0, 7, -7, 10**30, 1.5, -0.0, 1e300, -2.5e-9, Decimal("1.50")),
    *(Decimal("-1E+40"), "", "a", 'it\'s "q"\n\\', "\ud800é", "if", b"\x00\xff"),
    datetime(2010, 1, 2, 3, 4, 5, 6000, tzinfo=UTC),
    *SCHEMAS,
)


class Names:
    def __init__(self, *variables):
        self.variables = variables

    def find(self, name, tag=None):
        if name in self.variables:
            return tree.Named(name, None)
        return self.find_in("system", name)

    def find_in(self, module, name):
        return tree.BuiltinName(name) if module == "system" and name in BUILTINS else None

    def names(self):
        return [*self.variables, *BUILTINS]

    def constant(self, expression):
        return None


def outline(node, numbers=None):
    """Equal for trees that differ only in their sites and in which objects their variables are."""
    numbers = {} if numbers is None else numbers
    if isinstance(node, Variable):
        return numbers.setdefault(node, len(numbers))
    if isinstance(node, Literal):
        return dumps(node.value)
    if isinstance(node, tree.Parameter):
        parts = node.variable, node.variable.name, node.default, node.schema
        return outline(parts, numbers)
    if isinstance(node, Node):
        return type(node).__name__, outline(astuple(node)[:-1], numbers)
    return [outline(part, numbers) for part in node] if type(node) is tuple else node


class Trees:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.globals = ("g", *self.random.sample(NAMES, 3))

    def variable(self):
        return Variable(self.random.choice(NAMES))

    def expression(self, depth, *scope):
        choice, flip = self.random.choice, lambda: self.random.random() < 0.5
        if depth == 0 or self.random.random() < 0.1:
            leaves = [
                Literal(choice(ATOMS)),
                tree.Named(choice(self.globals), None),
                tree.BuiltinName(choice(BUILTINS)),
            ]
            return Var(choice(scope)) if scope and flip() else choice(leaves)

        def e(*more):
            return self.expression(depth - 1, *scope, *more)

        def some(make, least=0):
            return tuple(make() for _ in range(self.random.randint(least, least + 2)))

        def name():
            return Literal(choice([*NAMES, "a b", "null", ""])) if flip() else e()

        def field():
            kinds = [
                lambda: tree.NamedField(name(), e(), flip()),
                lambda: tree.CopiedField(e(), name(), flip()),
                lambda: tree.Splice(e()),
            ]
            return choice(kinds)()

        def project():
            kept = some(lambda: tree.Kept(name(), Var(v) if flip() else e(v)), 1)
            rest = (Var(v) if flip() else e(v), some(name)) if flip() else ()
            return tree.Project(e(), v, kept, *rest)

        def function():
            parameters = (
                tree.Parameter(v, None, choice([None, *SCHEMAS])),
                tree.Parameter(w, e() if flip() else None),
            )
            return tree.Lambda(parameters, e(v, w), per_element=flip())

        def group():
            items = some(self.variable, 1)
            inputs = tuple(tree.GroupInput(e(), i, e(i), self.variable()) for i in items)
            return tree.Group(inputs, v, e(v, *[side.members for side in inputs]))

        def join():
            items, has_keys = some(self.variable, 2), flip()
            inputs = tuple(
                tree.JoinInput(e(), i, e(i) if has_keys else None, flip()) for i in items
            )
            return tree.Join(inputs, None if has_keys else e(*items), e(*items))

        v, w = self.variable(), self.variable()
        kinds = [
            lambda: tree.ArrayOf(some(e)),
            lambda: tree.RecordOf(some(field)),
            lambda: choice([tree.Field, tree.IsDefined])(e(), name()),
            lambda: choice([tree.Index, tree.In, tree.InstanceOf])(e(), e()),
            lambda: choice([tree.Top, tree.SortUsing])(e(), e()),
            lambda: tree.Slice(e(), *choice([(e(), e()), (None, e()), (e(), None)])),
            lambda: tree.Unroll(e(), some(lambda: tree.Step(name(), flip()), 1)),
            lambda: tree.Arithmetic(choice("+-*/"), e(), e()),
            lambda: tree.Compare(choice(["==", "!=", "<", "<=", ">", ">="]), e(), e()),
            lambda: tree.Logical(choice(["and", "or"]), e(), e()),
            lambda: choice([tree.Not, tree.IsNull])(e()),
            lambda: tree.If(e(), e(), e() if flip() else Literal(None)),
            lambda: tree.Block(
                (tree.Binding(v, e()), tree.Binding(None, e(v)), tree.Binding(w, e(v))), e(v, w)
            ),
            lambda: tree.While(v, e(), e(v), e(v)),
            lambda: tree.Lambda((tree.Parameter(v),), tree.ArrayOf((e(v),)), (flip(),)),
            lambda: tree.Call(e(), some(e), (tree.Argument(v.name, e()),) if flip() else ()),
            lambda: choice([tree.Filter, tree.Transform, tree.Expand])(e(), v, e(v)),
            lambda: tree.Sort(e(), v, (e(v), e(v)), (flip(), flip())),
            *(project, function, group, join),
        ]
        return choice(kinds)()
