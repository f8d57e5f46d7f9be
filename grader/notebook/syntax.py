"""Parses and compiles cells. Whatever is not plain Python goes through IPython's own transformer."""

import ast
import gc
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType

from ..core.errors import Unreadable

PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)
MOST_TOKENIZED = 1_000_000  # Characters. IPython reads a cell again for each magic in it, which is slow.

_compiler = threading.Lock()


@contextmanager
def compiling() -> Iterator[None]:
    """Without warnings, and without a pause in which another thread could run.

    Some releases of Python 3.11 fail when two threads build trees at once, and the other may be a library's, which
    takes no lock of ours. Only a garbage collection lets it in, by running a finalizer.
    """
    with _compiler, warnings.catch_warnings(action="ignore"):
        collects = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if collects:
                gc.enable()


def parse(source: str) -> ast.Module:
    with compiling():
        return ast.parse(source)


def compiled(source: str | ast.Module, filename: str = "", flags: int = 0) -> CodeType:
    with compiling():
        code: CodeType = compile(source, filename, "exec", flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        return code


def walk(node: ast.AST) -> list[ast.AST]:
    """As ast.walk, in a third of the time."""
    found = [node]
    for part in found:
        for field in part._fields:
            value = getattr(part, field, None)
            if isinstance(value, ast.AST):
                found.append(value)
            elif isinstance(value, list):
                found += [item for item in value if isinstance(item, ast.AST)]
    return found


def first_line_of(node: ast.stmt) -> int:
    """A decorator comes before its `def`."""
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


def as_syntax_error(error: BaseException) -> SyntaxError:
    if isinstance(error, SyntaxError):
        return error
    return SyntaxError(str(error) if isinstance(error, ValueError) else "the code is nested too deeply to parse")


def error_in(source: str) -> SyntaxError | None:
    """Some errors, such as a `break` outside a loop, show only when the code is compiled."""
    try:
        compiled(source)
    except PARSE_ERRORS as error:
        return as_syntax_error(error)
    return None


def is_python(source: str) -> bool:
    try:
        parse(source)
    except PARSE_ERRORS:
        return False
    return True


class Translator:
    """Turns the cells of one notebook into Python."""

    def __init__(self) -> None:
        self.tokenized = 0

    def python_of(self, source: str) -> str:
        """With each line where it was."""
        if "In [" not in source and is_python(source):  # `In [1]: x = 2` happens to be Python too.
            return source
        from .ipython import Transformer, is_line_magic

        line = source.strip()
        # In a cell of one line, such as `pip install numpy`, a magic needs no % before it.
        is_automagic = "\n" not in line and not is_python(line) and is_line_magic(line.partition(" ")[0])
        blank_lines = source[: len(source) - len(source.lstrip())].count("\n")
        try:
            python = Transformer(is_python, self.spend).transform_cell(f"%{line}" if is_automagic else source)
        except (*PARSE_ERRORS, RuntimeError):  # Python's own parser will say what is wrong.
            return source
        return "\n" * blank_lines + python

    def spend(self, characters: int) -> None:
        self.tokenized += characters
        if self.tokenized > MOST_TOKENIZED:
            raise Unreadable("its cells hold more magics than the limit allows for their length")
