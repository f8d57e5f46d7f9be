"""Which names in a test are a library's, so that the test can take them from there and not from the notebook."""

import ast
import builtins
import importlib
import pkgutil
from collections import Counter, defaultdict
from contextlib import suppress
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from ..notebook.statements import ANYTHING, Function, Import, Statement


class Libraries:
    def __init__(self, shown: list[Statement], solution: list[Statement], own_modules: set[str]) -> None:
        """A name counts if students are given its import, and the solution binds it in no other way."""
        self.own_modules = own_modules
        binders = Counter(name for statement in solution for name in statement.binds)
        self.provided = {s.node.name for s in solution if isinstance(s.node, Function) and binders[s.node.name] == 1}
        self.users = Counter(name for statement in solution for name in statement.uses)
        given, meanings = self._meanings(shown), self._meanings(solution)
        self.paths = {name: f"builtins.{name}" for name in vars(builtins) if name not in meanings and name[0] != "_"}
        for name in ("super", "display", "get_ipython"):
            self.paths.pop(name, None)
        for name, paths in given.items():
            if len(every := paths | meanings.get(name, set())) == 1 and "" not in every:
                self.paths[name] = every.pop()

    def _meanings(self, statements: list[Statement]) -> dict[str, set[str]]:
        """The paths that each name is bound to, with "" for anything that is not a library's."""
        found: dict[str, set[str]] = defaultdict(set)
        for statement in statements:
            if statement.magic and statement.magic[0] == "pylab":
                statement = Statement(ast.parse("from pylab import *").body[0], "")
            imported = self._imported(statement.node) if isinstance(statement.node, Import) else {}
            for name in (statement.binds | imported.keys()) - {ANYTHING}:
                found[name].add(imported.get(name, ""))
        return found

    def _imported(self, node: Import) -> dict[str, str]:
        if isinstance(node, ast.Import):
            tops = {alias: alias.name.partition(".")[0] for alias in node.names}
            paths = {alias.asname or top: alias.name if alias.asname else top for alias, top in tops.items()}
        elif node.names[0].name != ANYTHING:
            paths = {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
        else:
            module = resolved(node.module) if node.module and self.is_installed(node.module) else None
            names = getattr(module, "__all__", None) or [name for name in dir(module) if name[0] != "_"]
            paths = {name: f"{node.module}.{name}" for name in names}
        return {name: path for name, path in paths.items() if self.is_installed(path)}

    def is_used_once(self, name: str) -> bool:
        return self.users[name] == 1

    def is_installed(self, path: str) -> bool:
        top = path.partition(".")[0]
        return top not in (*self.own_modules, "__main__", "__future__", "None") and find_spec(top) is not None

    def path_of(self, node: ast.AST, local: set[str]) -> str:
        """That of a name, or of an attribute of a module."""
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id not in local:
            return self.paths.get(node.id, "")
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            owner = self.path_of(node.value, local)
            if owner and isinstance(resolved(owner), ModuleType):
                return f"{owner}.{node.attr}"
        return ""


def resolved(path: str) -> Any:
    """None if it is not there."""
    with suppress(Exception):
        owner, _, name = path.rpartition(".")
        # An attribute comes first: numpy.random.random is a function, whatever module may share its name.
        if owner and hasattr(module := resolved(owner), name):
            return getattr(module, name)
        return importlib.import_module(path) if not owner else pkgutil.resolve_name(path)
    return None
