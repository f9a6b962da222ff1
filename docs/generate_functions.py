"""Writes functions.md from the built-ins' declarations: `python docs/generate_functions.py`."""

from __future__ import annotations

import inspect
from pathlib import Path

import jaqldask.io.functions
from jaqldask import dumps
from jaqldask.functions.declare import Builtin
from jaqldask.functions.library import BUILTINS, FAMILIES
from jaqldask.functions.signature import REQUIRED

PAGE = Path(__file__).with_name("functions.md")
INTRODUCTION = """\
<!-- Generated from the docstrings by docs/generate_functions.py. Edit those, not this page. -->

# Functions

These rules hold unless an entry says otherwise:

- A null argument makes the result null. Null for an array counts as `[]`.
- An argument of the wrong type is an error.
- `x -> f(y)` is `f(x, y)`.
- `x = v` in a heading is a default, and `x...` is any number of arguments.
- You can name an argument, as in `range(1, 9, by = 2)`.
"""
#: For the modules whose own name makes no heading.
TITLES = {
    "custom_aggregates": "Your own aggregates",
    "failures": "Errors",
    "internal": "Steps in plans",
    "json_text": "JSON",
    "parallel": "Jobs",
    "randomness": "Random numbers",
    "regexes": "Regular expressions",
    "urls": "URLs",
    "xml_text": "XML",
}
STORAGE = "Reading and writing"


def module_order(function: Builtin) -> tuple[bool, str]:
    """`read` and `write` come first, whichever module was imported first."""
    module = function.declaration.__module__
    return module != jaqldask.io.functions.__name__, module


def sections() -> dict[str, tuple[str, list[Builtin]]]:
    """Each heading's introduction and functions, in the order of their declarations."""
    found: dict[str, tuple[str, list[Builtin]]] = {STORAGE: ("", [])}
    titles = {}
    for family in FAMILIES:
        name = family.__name__.rpartition(".")[2]
        title = titles[family.__name__] = TITLES.get(name, name.capitalize())
        found[title] = (inspect.getdoc(family) or "", [])
    for function in sorted(dict.fromkeys(BUILTINS.values()), key=module_order):
        found[titles.get(function.declaration.__module__, STORAGE)][1].append(function)
    return found


def heading(function: Builtin) -> str:
    signature = function.signature
    parameters = [
        each.name if each.default is REQUIRED else f"{each.name} = {dumps(each.default)}"
        for each in signature.parameters
    ]
    if signature.rest:
        parameters.append(f"{signature.rest.name}...")
    return f"{function.name}({', '.join(parameters)})"


def entry(function: Builtin) -> str:
    prose, prompt, examples = (inspect.getdoc(function.declaration) or "").partition("jaql> ")
    parts = [f"### {function.name}", f"`{heading(function)}`", prose.strip()]
    if function.aliases:
        parts[1] += f", also named {' or '.join(f'`{name}`' for name in function.aliases)}"
    if examples:
        parts.append(f"```jaql\n{prompt}{examples}\n```")
    return "\n\n".join(parts)


def anchor(title: str) -> str:
    return title.lower().replace(" ", "-")


def page() -> str:
    contents, body = ["| Subject | Functions |", "|---|---|"], []
    for title, (introduction, functions) in sections().items():
        links = ", ".join(f"[{each.name}](#{anchor(each.name)})" for each in functions)
        contents.append(f"| {title} | {links} |")
        body += [f"## {title}", introduction, *map(entry, functions)]
    return "\n\n".join(filter(None, [INTRODUCTION.strip(), "\n".join(contents), *body])) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
