"""Separates the notebook's provided code from its answers."""

import ast
from collections.abc import Iterable

from ..core.key import Provided
from ..grading.statements import Definition, Import, Statement
from .code import text_of
from .source import Source


def provided_code(source: Source, needs: Iterable[str], probes: list[Statement]) -> Provided:
    owners = {answer.partition(".")[0] for answer in source.answers}
    needed = source.dependencies.needed_for([*owners, *needs])
    imports = [ast.unparse(statement.node) for statement in (*needed, *probes) if isinstance(statement.node, Import)]
    protected = {name for statement in needed for name in statement.binds} - owners - {"*"}
    provided = Provided([], [], {}, sorted(protected), list(dict.fromkeys(imports)), source.answers)
    for cell in source.cells:
        for statement in cell.statements:
            node = statement.node
            if isinstance(node, Definition) and node.name in owners:
                methods = [part for part in node.body if isinstance(part, ast.FunctionDef)]
                if isinstance(node, ast.ClassDef):
                    given = [method for method in methods if f"{node.name}.{method.name}" not in source.answers]
                    provided.methods[node.name] = [text_of(method, cell.text) for method in given]
            elif isinstance(node, Import):
                provided.before.append(ast.unparse(node))
            elif isinstance(node, Definition) or statement in needed:
                late = answers_behind(source, statement.uses)
                (provided.after if late else provided.before).append(text_of(node, cell.text))
    return provided


def answers_behind(source: Source, names: Iterable[str]) -> list[str]:
    bound = {name for statement in source.dependencies.needed_for(names) for name in statement.binds}
    return [answer for answer in source.answers if answer.partition(".")[0] in bound]
