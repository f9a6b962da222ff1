"""Finds modules, and loads each once."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from jaqldask.errors import JaqlError, suggest
from jaqldask.session.scope import Package, Scope
from jaqldask.session.variables import Global
from jaqldask.syntax.statements import Import
from jaqldask.syntax.tree import Literal

Folder: TypeAlias = str | os.PathLike[str]
ModulePath: TypeAlias = Folder | Iterable[Folder] | None


def read_script(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise JaqlError(f"cannot read {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise JaqlError(f"cannot read {file}: it is not UTF-8 text") from None


def _folders(module_path: ModulePath) -> Iterable[Folder]:
    if module_path is None:
        module_path = os.environ.get("JAQL_PATH", "")
    if isinstance(module_path, str):
        return filter(None, module_path.split(os.pathsep))
    return [module_path] if isinstance(module_path, os.PathLike) else module_path


class Modules:
    def __init__(self, module_path: ModulePath) -> None:
        self._roots = [Package(Path(folder).absolute()) for folder in _folders(module_path)]
        self._loaded: dict[Path, Scope | None] = {}  # None while it loads.

    def bring(
        self, statement: Import, scope: Scope, run: Callable[[str, Scope, str], None]
    ) -> None:
        """Carry out an import into `scope`. `run(text, scope, name)` runs a module's script."""

        def load(package: Package, name: str) -> Scope:
            file = package.folder / f"{name}.jaql"
            if file not in self._loaded:
                self._loaded[file] = None
                try:
                    module = _empty_module(scope, package, file)
                    run(read_script(file), module, str(file))
                except BaseException:
                    del self._loaded[file]
                    raise
                self._loaded[file] = module
            if (loaded := self._loaded[file]) is None:
                raise JaqlError(f"the module {name} imports itself, directly or through others")
            return loaded

        package, name = self._locate(statement, scope)
        for entered in reversed([*_enclosing(package)][:-1]):
            start = entered.folder / f"_{entered.folder.name}.jaql"
            if start not in self._loaded and start.is_file():
                load(entered, start.stem)
        module = load(package, name)
        for variable in _chosen(statement, module):
            scope.define(variable)
        scope.imports[statement.alias or name] = module

    def _locate(self, statement: Import, scope: Scope) -> tuple[Package, str]:
        first, name = statement.path[0], statement.path[-1]
        nearby = [] if statement.absolute else _enclosing(scope.package)
        for package in (*nearby, *self._roots):
            # The first package of that name hides any later one.
            is_last_chance = len(statement.path) > 1 and os.path.isdir(package.folder / first)
            for step in statement.path[:-1]:
                package = Package(package.folder / step, package)
            for holder in (package, Package(package.folder / name, package)):
                if os.path.isfile(holder.folder / f"{name}.jaql"):
                    return holder, name
            if is_last_chance:
                break
        searched = ", ".join(str(root.folder) for root in self._roots)
        raise JaqlError(
            f"there is no module {'::'.join(statement.path)}",
            hint=f"the module path is {searched}" if searched else "set module_path or JAQL_PATH",
        )


def _enclosing(package: Package | None) -> Iterator[Package]:
    while package:
        yield package
        package = package.parent


def _empty_module(importer: Scope, package: Package, file: Path) -> Scope:
    module = Scope(importer.constant, importer.registered, package, file.stem)
    facts = {
        "_packageName": "::".join(package.path),
        "_moduleName": file.stem,
        "_moduleFile": str(file),
        "_moduleDirectory": str(package.folder),
    }
    for name, fact in facts.items():
        module.define(Global(name, Literal(fact)))
    return module


def _chosen(statement: Import, module: Scope) -> list[Global]:
    offered = module.own()
    if statement.everything:
        return [variable for name, variable in offered.items() if not name.startswith("_")]
    for name in statement.names:
        if name not in offered:
            message = f"the module {module.module} does not define {name}"
            raise JaqlError(message, hint=suggest(name, offered))
    return [offered[name] for name in statement.names]
