"""IPython's syntax, read by IPython's own transformer."""

import ast
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType

from IPython.core.inputtransformer2 import TransformerManager

from ..core.errors import Unreadable

PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)
MOST_TOKENIZED = 1_000_000  # Characters. IPython reads a cell again for each magic in it, which is slow.

_compiler = threading.Lock()


@contextmanager
def compiling() -> Iterator[None]:
    """Without warnings, and one thread at a time: some releases of Python 3.11 fail when two build trees at once."""
    with _compiler, warnings.catch_warnings(action="ignore"):
        yield


def parse(source: str) -> ast.Module:
    with compiling():
        return ast.parse(source)


def compiled(source: str | ast.Module, filename: str = "", flags: int = 0) -> CodeType:
    with compiling():
        code: CodeType = compile(source, filename, "exec", flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        return code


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


class Translator(TransformerManager):
    """Turns the cells of one notebook into Python."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.tokenized = 0

    def python_of(self, source: str) -> str:
        """With each line where it was."""
        blank_lines = source[: len(source) - len(source.lstrip())].count("\n")
        try:
            return "\n" * blank_lines + self.transform_cell(_with_automagic(source))
        except (*PARSE_ERRORS, RuntimeError):  # Python's own parser will say what is wrong.
            return source

    def do_token_transforms(self, lines: list[str]) -> list[str]:
        """No line of valid Python needs one, and its parser is far quicker than IPython's search."""
        try:
            parse("".join(lines))
        except PARSE_ERRORS:
            if any(escape in line for line in lines for escape in "%!?,;/"):
                return list(super().do_token_transforms(lines))  # type: ignore[no-untyped-call]
        return lines

    def do_one_token_transform(self, lines: list[str]) -> tuple[bool, list[str]]:
        self.tokenized += sum(map(len, lines))
        if self.tokenized > MOST_TOKENIZED:
            raise Unreadable("its cells hold more magics than the limit allows for their length")
        with compiling():
            return super().do_one_token_transform(lines)  # type: ignore[no-untyped-call, no-any-return]


def _with_automagic(source: str) -> str:
    """In a cell of one line, such as `pip install numpy`, a magic needs no % before it."""
    line = source.strip()
    if "\n" in line or " " not in line or not error_in(line):
        return source
    from IPython.core.magics import execution, extension, osm, packaging, pylab

    families = (
        execution.ExecutionMagics,
        extension.ExtensionMagics,
        osm.OSMagics,
        packaging.PackagingMagics,
        pylab.PylabMagics,
    )
    return f"%{line}" if any(line.split()[0] in family.magics["line"] for family in families) else source
