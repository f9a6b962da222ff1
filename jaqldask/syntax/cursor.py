"""A position among one statement's tokens, and the variables in scope there."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from jaqldask.errors import JaqlError, Site, suggest
from jaqldask.syntax.lexer import IncompleteQuery, Kind, Token
from jaqldask.syntax.limits import MAX_NESTING
from jaqldask.syntax.statements import Namespace
from jaqldask.syntax.tree import BuiltinName, Expr, Var, Variable

T = TypeVar("T")

OPENERS = frozenset("([{")
CLOSERS = frozenset(")]}")
_INSTEAD = {
    "=": "== compares two values",
    "|": "use `or` between conditions, and -> between the steps of a pipe",
}
_MISSING_NAMES = {
    "$": "$ is the element inside filter, transform and the like, unless `each` names it",
    "NaN": "write 0.0 / 0.0",
    "Infinity": "write 1.0 / 0.0",
    "None": "did you mean null?",
    **dict.fromkeys(
        ("builtin", "registerFunction"),
        "Java classes cannot be loaded; add a Python function with Session.register",
    ),
}


class Local(NamedTuple):
    """A declaration of a variable."""

    variable: Variable
    tag: str | None = None
    site: Site | None = None

    @property
    def spelling(self) -> tuple[str, str | None]:
        return self.variable.name, self.tag


class Cursor:
    def __init__(self, tokens: list[Token], text: str, name: str, namespace: Namespace) -> None:
        self.namespace = namespace
        self.token = tokens[0]
        self.position = 0
        self._tokens = tokens
        self._text = text
        self._name = name
        self._locals: list[Local] = []
        self._nesting = 0

    def peek(self, ahead: int = 1) -> Token:
        return self._tokens[min(self.position + ahead, len(self._tokens) - 1)]

    def move_to(self, position: int) -> None:
        self.position = min(position, len(self._tokens) - 1)
        self.token = self._tokens[self.position]

    def advance(self) -> Token:
        token = self.token
        self.move_to(self.position + 1)
        return token

    def at(self, *texts: str) -> bool:
        return self.token.text in texts

    def at_end(self) -> bool:
        return self.position == len(self._tokens) - 1

    def accept(self, *texts: str) -> Token | None:
        return self.advance() if self.token.text in texts else None

    def expect(self, *texts: str) -> Token:
        if self.token.text not in texts:
            raise self.unexpected(" or ".join(f"`{text}`" for text in texts))
        return self.advance()

    def at_keyword(self, *words: str) -> bool:
        """Whether this is one of these words, and no variable of that name hides the keyword."""
        token = self.token
        return token.text in words and (token.kind is Kind.KEYWORD or not self.has(token.text))

    def comes_before(self, word: str, stops: Container[str]) -> bool:
        """Whether `word` lies ahead, outside any brackets and before any of `stops`."""
        depth = 0
        for position in range(self.position, len(self._tokens)):
            text = self._tokens[position].text
            depth += (text in OPENERS) - (text in CLOSERS)
            is_outside = depth == 0 and self._tokens[position - 1].text != "."
            if depth < 0 or (is_outside and (text == word or text in stops)):
                return text == word
        return False

    def listed(self, item: Callable[[], T], closer: str) -> list[T]:
        """Any number of items with commas between, and then `closer`."""
        items = [] if self.at(closer) else self.separated(item)
        self.expect(",", closer)
        return items

    def loosely_listed(self, item: Callable[[], T], closer: str) -> list[T]:
        """Like `listed`, with stray commas ignored."""
        items: list[T] = []
        while not self.accept(closer):
            if not self.accept(","):
                items.append(item())
                if not self.at(closer):
                    self.expect(",", closer)
        return items

    def separated(self, item: Callable[[], T]) -> list[T]:
        items = [item()]
        while self.accept(","):
            items.append(item())
        return items

    def site_of(self, token: Token) -> Site:
        return Site(self._text, token.start, token.end, self._name)

    def since(self, first: Token) -> Site:
        """The range from `first` to the last token read."""
        return Site(self._text, first.start, self._tokens[self.position - 1].end, self._name)

    def error(self, message: str, hint: str | None = None) -> JaqlError:
        """An error at the current token."""
        kind = IncompleteQuery if self.token.kind is Kind.END else JaqlError
        return kind(message, site=self.site_of(self.token), hint=hint)

    def unexpected(self, wanted: str, hint: str | None = None) -> JaqlError:
        token = self.token
        if token.kind is Kind.END:
            found = "the end of the query"
        elif token.kind is Kind.LITERAL and type(token.value) is str:
            found = "a string"  # Not its text, which may be a password.
        else:
            found = f"`{token.text[:40]}`"
        return self.error(f"expected {wanted}, but found {found}", hint or _INSTEAD.get(token.text))

    @contextmanager
    def nested(self) -> Iterator[None]:
        if self._nesting > MAX_NESTING:
            raise JaqlError(
                f"a query cannot nest more than {MAX_NESTING} levels deep",
                site=self.site_of(self.token),
                hint="give the inner parts names of their own",
            )
        self._nesting += 1
        try:
            yield
        finally:
            self._nesting -= 1

    def name(self, wanted: str = "a variable's name") -> Token:
        if not self.token.is_name:
            hint = f"{self.token.name} is a reserved word" if self.token.is_word else None
            raise self.unexpected(wanted, hint)
        return self.advance()

    def local_for(self, token: Token) -> Local:
        return Local(Variable(token.name), token.tag, self.site_of(token))

    def declaration(self) -> Local:
        return self.local_for(self.name())

    def each(self) -> Local:
        """The element's variable: `each name`, or else `$`."""
        if self.at("each") and (self.token.kind is Kind.KEYWORD or self.peek().is_name):
            self.advance()
            return self.declaration()
        return Local(Variable("$"))

    @contextmanager
    def scope(self, *declared: Local) -> Iterator[None]:
        """Inside, these variables are visible, and any that `declare` adds."""
        seen = set()
        for local in declared:
            if local.spelling in seen:
                raise JaqlError(f"the name {local.variable.name} is used twice", site=local.site)
            seen.add(local.spelling)
        outer = len(self._locals)
        self._locals += declared
        try:
            yield
        finally:
            del self._locals[outer:]

    def declare(self, local: Local) -> None:
        self._locals.append(local)

    def _local(self, name: str, tag: str | None = None) -> Variable | None:
        for local in reversed(self._locals):
            if local.variable.name == name and tag in (None, local.tag):
                return local.variable
        return None

    def has(self, name: str) -> bool:
        """Whether a variable of this name is in scope. Built-ins do not count."""
        found = self._local(name) or self.namespace.find(name)
        return found is not None and not isinstance(found, BuiltinName)

    def is_local(self, variable: Variable) -> bool:
        return any(local.variable is variable for local in self._locals)

    def reference(self, keywords: tuple[str, ...] = ()) -> Expr:
        """`name`, `name#tag`, `::name` or `module::name`. `keywords` could stand here too."""
        first = self.token
        is_global = self.accept("::")
        token = self.name()
        if not is_global and self.accept("::"):
            member = self.name()
            found = self.namespace.find_in(token.text, member.text)
            if found is None:
                raise JaqlError(
                    f"{token.text}::{member.text} is not defined", site=self.since(first)
                )
        elif not is_global and (variable := self._local(token.name, token.tag)):
            found = Var(variable)
        elif (found := self.namespace.find(token.name, token.tag)) is None:
            names = [local.variable.name for local in self._locals]
            names += [*self.namespace.names(), *keywords, "null", "true", "false"]
            hint = _MISSING_NAMES.get(token.text) or suggest(token.text[:100], names)
            raise JaqlError(f"{token.text[:100]} is not defined", site=self.since(first), hint=hint)
        return replace(found, site=self.since(first))
