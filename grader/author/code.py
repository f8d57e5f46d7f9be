"""The author's own Python files, cut down to what one function needs."""

import ast
from collections.abc import Iterable
from typing import Any

from ..core.errors import GradekitError
from ..core.files import Files
from ..notebook.dependencies import Dependencies
from ..notebook.statements import Function, Statement


class Script:
    def __init__(self, name: str, files: Files) -> None:
        if name not in files:
            raise GradekitError(f"{name} is missing")
        self.name, self.source = name, files[name].decode("utf-8-sig").replace("\r\n", "\n")
        try:
            self.nodes = ast.parse(self.source).body
        except SyntaxError as error:
            raise GradekitError(f"{name}, line {error.lineno}: SyntaxError: {error.msg}") from None
        self.functions = [node.name for node in self.nodes if isinstance(node, Function)]
        self.dependencies = Dependencies([Statement(node, name) for node in self.nodes])

    def needed_for(self, *names: str) -> list[Statement]:
        return self.dependencies.needed_for(names)

    def source_of(self, statements: list[Statement]) -> str:
        return "\n".join(["from __future__ import annotations", *(text_of(s.node, self.source) for s in statements)])


def text_of(node: ast.stmt, source: str) -> str:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return "\n".join(source.split("\n")[first - 1 : node.end_lineno])


def attributes_of(name: str, statements: Iterable[Statement]) -> list[str]:
    """Every x in `name.x`: the notebook's names that a probe or a recipe reaches for."""
    nodes = (node for statement in statements for node in ast.walk(statement.node) if isinstance(node, ast.Attribute))
    return sorted({node.attr for node in nodes if isinstance(node.value, ast.Name) and node.value.id == name})


def meaning(node: Any) -> Any:
    """The code less its comments, docstrings and layout, alike in every version of Python."""
    if isinstance(node, list):
        prose = [item for item in node if isinstance(item, ast.Expr) and isinstance(item.value, ast.Constant)]
        return [meaning(item) for item in node if item not in prose]
    if isinstance(node, ast.AST):
        return type(node).__name__, [meaning(value) for _, value in ast.iter_fields(node) if value not in (None, [])]
    return node


def support_modules(nodes: list[ast.stmt], files: Files) -> list[ast.stmt]:
    """The code of each support module that these statements import, directly or not."""
    pending, seen = list(nodes), set[str]()
    for node in (part for statement in pending for part in ast.walk(statement)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            modules = [node.module or ""] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
            for module in modules:
                top = f"student_template/{module.partition('.')[0]}"
                for name in sorted(set(files) - seen):
                    if name == f"{top}.py" or (name.startswith(f"{top}/") and name.endswith(".py")):
                        seen.add(name)
                        pending += Script(name, files).nodes
    return pending[len(nodes) :]
