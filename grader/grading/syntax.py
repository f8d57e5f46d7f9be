"""Turns a cell into Python's syntax tree, saving what can be saved from one that does not parse."""

import ast
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .notebook import Cell

PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)
MOST_JOINS = 20

# IPython's own transformer takes longer to import than a grade takes, and hides the body of %%time in a string.
TIMED = re.compile(r"(?m)^([ \t]*(?:[\w, ]{1,80}= ?)?)%time[ \t]+")
MAGIC = re.compile(
    r"(?m)^([ \t]*)(?:%%?[a-zA-Z]|!(?!=)|\?|[\w.]+\?\??$|[\w,][\w, ]{0,80}= ?[!%]|(?:pip3?|conda) install ).*"
)
FOREIGN_CELL = re.compile(r"\s*%%(?!time|capture|prun)")
FIRST_CODE = re.compile(r"(?m)^([ \t]*)[^\s#].*")
DEFINITION = re.compile(r"(?m)^([ \t]*)(def|class)[ \t]+(\w+)")
CONTINUATION = re.compile(r"(else|elif|except|finally)\b|[\s#)\]}]|$")


_compiler = threading.Lock()


@contextmanager
def compiling() -> Iterator[None]:
    """Without warnings, and one thread at a time: some releases of Python 3.11 fail when two build trees at once."""
    with _compiler, warnings.catch_warnings(action="ignore"):
        yield


def parse(source: str) -> ast.Module:
    with compiling():
        return ast.parse(source)


def parse_cell(source: str) -> tuple[list[ast.stmt], SyntaxError | None]:
    """The statements, with their lines unmoved, and the error if they are only those that could be saved."""
    with suppress(*PARSE_ERRORS):
        return parse(source).body, None
    if FOREIGN_CELL.match(source):
        return [], None
    source = _dedented(MAGIC.sub(r"\1pass", TIMED.sub(r"\1", source)))
    if (error := _error_in(source)) is None:
        return parse(source).body, None
    with suppress(*PARSE_ERRORS):
        return parse("\n".join(_mended(source.split("\n"), ""))).body, error
    return [], error


def rejoined(cells: list[Cell]) -> list[Cell]:
    """Put a class or a function that was split over two cells together again."""
    whole: list[Cell] = []
    attempts = 0
    for cell in cells:
        if not (first := FIRST_CODE.search(cell.source)):
            continue
        if whole and first[1] and (attempts := attempts + 1) <= MOST_JOINS:
            joined = f"{whole[-1].source}\n{cell.source}"
            is_method = re.match(r"\s+def \w+\(\s*self\b", cell.source[first.start() :])
            is_half = is_method or not _compiles(_dedented(cell.source)) or not _compiles(whole[-1].source)
            if is_half and _compiles(joined):
                whole[-1] = whole[-1]._replace(source=joined)
                continue
        whole.append(cell)
    return whole


def _compiles(source: str) -> bool:
    with suppress(*PARSE_ERRORS), compiling():
        return bool(compile(MAGIC.sub(r"\1pass", source), "", "exec"))
    return False


def _error_in(source: str) -> SyntaxError | None:
    try:
        parse(source)
    except SyntaxError as error:
        return error
    except (RecursionError, MemoryError):
        return SyntaxError("the code is nested too deeply to parse")
    except ValueError as error:
        return SyntaxError(str(error))
    return None


def _dedented(source: str) -> str:
    first = FIRST_CODE.search(source)
    return re.sub(f"(?m)^{first[1]}", "", source) if first and first[1] else source


def _mended(lines: list[str], indent: str) -> Iterator[str]:
    """Keep each block that parses. A function that does not becomes one that raises its error, on the same line."""
    for block in _blocks(lines, indent):
        text, opening = "\n".join(block), "if True:\n" * bool(indent)
        error = _error_in(opening + text) if FIRST_CODE.search(text) else None
        defined = DEFINITION.search(text)
        if error is None:
            yield from block
        elif not defined or defined[1] != indent:
            yield from [""] * len(block)
        elif defined[2] == "class" and not indent and (method := DEFINITION.search(text, defined.end())) and method[1]:
            body = text.count("\n", 0, defined.start()) + 1
            yield from block[:body]
            yield from _mended(block[body:], method[1])
        else:
            line = min(max((error.lineno or 1) - bool(indent), 1), len(block))
            stub = f"{indent}def {defined[3]}(*_, **__): raise {type(error).__name__}({error.msg!r})"
            yield from [""] * (line - 1) + [stub] + [""] * (len(block) - line)


def _blocks(lines: list[str], indent: str) -> Iterator[list[str]]:
    block: list[str] = []
    in_string = decorated = False
    for line in lines:
        if not in_string and line.startswith(indent) and not CONTINUATION.match(line, len(indent)):
            if block and not decorated:
                yield block
                block = []
            decorated = line.startswith("@", len(indent))
        block.append(line)
        in_string ^= (line.count('"""') + line.count("'''")) % 2 == 1
    yield block
