"""Cuts chosen lines out of a notebook, to be shown with their numbers."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from ..core.files import Files
from ..notebook.notebook import Notebook
from ..notebook.statements import Statement
from ..notebook.syntax import first_line_of

MOST_CODE = 20_000  # Characters, for one check.

Line = tuple[int, int]  # A cell's number, and a line's in it.


class Excerpt(Struct):
    place: str  # Such as "cell 12", or a file's name.
    first_line: int
    text: str
    failing: list[int] = []


def lines_of(statement: Statement, part: ast.stmt | None = None) -> list[Line]:
    """Of the whole statement with the body of its magic, or of one definition in it."""
    nodes = [part] if part else [statement.node, *statement.inner]
    last = max(node.end_lineno or node.lineno for node in nodes)
    return [(statement.cell, line) for line in range(first_line_of(nodes[0]), last + 1)]


def lines_of_cell(notebook: Notebook, cell: int) -> list[Line]:
    count = len(notebook.sources.get(cell, "").rstrip().split("\n"))
    return [(cell, line) for line in range(1, count + 1)]


def of_notebook(notebook: Notebook, lines: Iterable[Line], failing: list[Line]) -> Iterator[Excerpt]:
    """Lines with only empty ones between them go together."""
    by_cell: dict[int, list[int]] = defaultdict(list)
    for cell, line in sorted({*lines, *failing}):
        by_cell[cell].append(line)
    for cell, numbers in by_cell.items():
        text, first = notebook.sources.get(cell, "").split("\n"), numbers[0]
        for last, following in zip(numbers, [*numbers[1:], None], strict=True):
            if following is None or "".join(text[last : following - 1]).strip():
                marked = [line for at, line in failing if at == cell and first <= line <= last]
                yield Excerpt(f"cell {cell}", first, "\n".join(text[first - 1 : last]), marked)
                first = following or last


def of_modules(modules: Files, importing: Iterable[Statement]) -> Iterator[Excerpt]:
    """The student's own files that these statements import."""
    imported = {module for statement in importing for module in statement.modules}
    for name, code in modules.items():
        if name.removesuffix(".py").replace("/", ".") in imported:
            yield Excerpt(name, 1, code.decode(errors="replace"))


def cut_to_size(excerpts: Iterable[Excerpt]) -> list[Excerpt]:
    kept, room = [], MOST_CODE
    for excerpt in excerpts:
        kept.append(excerpt)
        if len(excerpt.text) > room:
            excerpt.text = f"{excerpt.text[:room]}\n[cut short]"
            break
        room -= len(excerpt.text)
    return kept
