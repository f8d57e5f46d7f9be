"""Turns a cell into statements."""

import ast
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from .mending import DEFINITION, mended
from .statements import Statement, magic_arguments
from .syntax import PARSE_ERRORS, Translator, as_syntax_error, error_in, first_line_of, parse

DEEPEST_MAGIC = 3
LONGEST_SHARED = 5_000


class Reading(NamedTuple):
    statements: list[Statement]
    error: SyntaxError | None = None  # If there is one, the statements are those that could be saved.


def read_shared_cell(source: str, filename: str, number: int, translator: Translator) -> Reading:
    """Most of a class's cells are the ones that were handed out, so each is read once. Do not change its statements."""
    if len(source) > LONGEST_SHARED:
        return read_cell(source, filename, number, translator)
    reading, tokenized = _read_once(source, filename, number)
    translator.spend(tokenized)
    return reading


@lru_cache(256)
def _read_once(source: str, filename: str, number: int) -> tuple[Reading, int]:
    translator = Translator()
    return read_cell(source, filename, number, translator), translator.tokenized


def read_cell(source: str, filename: str, number: int, translator: Translator) -> Reading:
    python = unwrapped(translator.python_of(source), translator)
    try:
        nodes = parse(python).body
    except PARSE_ERRORS as error:
        return Reading(_saved(python, filename, number, translator), as_syntax_error(error))
    statements: list[Statement] = []
    magic_error = None
    for node in nodes:
        magic_error = _mend_magic(node, translator) or magic_error
        try:
            statements += _compiled_statements(node, filename, number, translator)
        except PARSE_ERRORS as error:  # Jupyter runs the statements before this one.
            first = first_line_of(node)
            rest = "\n" * (first - 1) + "\n".join(python.split("\n")[first - 1 :])
            return Reading(statements + _saved(rest, filename, number, translator), as_syntax_error(error))
    return Reading(statements, magic_error)


def unwrapped(python: str, translator: Translator) -> str:
    """The body of a magic that only runs it, so that one statement in it can be left out without the rest."""
    for _ in range(DEEPEST_MAGIC):
        if not python.lstrip().startswith("get_ipython().run_cell_magic(") or error_in(python):
            break
        nodes = parse(python).body
        match magic_arguments(nodes[0]):
            case ["time" | "capture" | "prun", line, body] if len(nodes) == 1 and not line.strip():
                python = "\n" * nodes[0].lineno + translator.python_of(body)
            case _:
                break
    return python


def _saved(python: str, filename: str, number: int, translator: Translator) -> list[Statement]:
    statements: list[Statement] = []
    with suppress(*PARSE_ERRORS):
        for node in parse(mended(python)).body:
            with suppress(*PARSE_ERRORS):
                statements += _compiled_statements(node, filename, number, translator)
    for statement in statements:
        statement.unreached = True
    return statements


def _compiled_statements(node: ast.stmt, filename: str, number: int, translator: Translator) -> list[Statement]:
    if isinstance(node, ast.Import):  # One missing library must not take the others on its line with it.
        statements = [Statement(ast.copy_location(ast.Import([name]), node), filename, number) for name in node.names]
    else:
        statements = [Statement(node, filename, number, _inside_magic(node, translator))]
    return [statement for statement in statements if statement.marshalled]


def _inside_magic(node: ast.stmt, translator: Translator, depth: int = 0) -> list[ast.stmt]:
    """The Python in a magic's body or line, if it holds any, numbered as in the cell."""
    arguments = magic_arguments(node)
    if not arguments or depth == DEEPEST_MAGIC:
        return []
    first_line = node.lineno + 1 if len(arguments) == 3 else node.lineno
    try:
        nodes = parse("\n" * (first_line - 1) + translator.python_of(arguments[-1])).body
    except PARSE_ERRORS:
        return []
    return [part for inner in nodes for part in _inside_magic(inner, translator, depth + 1) or [inner]]


def _mend_magic(node: ast.stmt, translator: Translator) -> SyntaxError | None:
    """A cell magic whose body holds definitions is given those that compile."""
    arguments = magic_arguments(node)
    if len(arguments) != 3 or not DEFINITION.search(arguments[2]) or "." in arguments[1]:  # A file is written as it is.
        return None
    body = translator.python_of(arguments[2])
    if not (error := error_in(body)):
        return None
    node.value.args[2].value = mended(body, stubs=False)  # type: ignore[attr-defined]
    error.lineno = node.lineno + (error.lineno or 1)
    return error
