"""The reference notebook: the one copy of the lesson and the solution."""

import ast
from collections.abc import Mapping
from typing import NamedTuple

import jupytext
import nbformat

from ..core.errors import GradekitError
from ..core.files import Files
from ..core.layout import NOTEBOOKS
from ..grading.statements import Dependencies, Statement, statements_of
from ..grading.syntax import parse_cell
from .code import text_of
from .regions import MarkerError, Region, emptied, find_regions, functions_in, with_answer

INSTRUCTOR_ONLY, EXPERIMENT = "instructor-only", "experiment"
METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python", "pygments_lexer": "python3"},
}


class SourceCell(NamedTuple):
    node: nbformat.NotebookNode
    regions: list[Region]
    statements: list[Statement]

    @property
    def text(self) -> str:
        return str(self.node.source)

    @property
    def tags(self) -> list[str]:
        return list(self.node.metadata.get("tags", []))


class Source:
    def __init__(self, files: Files) -> None:
        if len(found := [name for name in NOTEBOOKS if name in files]) != 1:
            raise GradekitError(f"the assignment needs exactly one of {', '.join(NOTEBOOKS)}, and has {len(found)}")
        self.name = found[0]
        self.text = files[self.name].decode("utf-8-sig").replace("\r\n", "\n")
        try:
            notebook = jupytext.reads(self.text, fmt=self.name.rpartition(".")[2])
        except Exception as error:
            raise GradekitError(f"{self.name} cannot be read as a notebook: {error}".split("\n")[0]) from None
        self.all_cells = [self._read(number, node) for number, node in enumerate(notebook.cells, 1)]
        self.cells = [cell for cell in self.all_cells if INSTRUCTOR_ONLY not in cell.tags]
        self.graded = [cell for cell in self.cells if cell.regions and cell.statements]
        self.answers = list(dict.fromkeys(region.answer for cell in self.graded for region in cell.regions))
        self.dependencies = Dependencies([statement for cell in self.cells for statement in cell.statements])

    def _read(self, number: int, node: nbformat.NotebookNode) -> SourceCell:
        is_code = node.cell_type == "code"
        nodes, error = parse_cell(node.source) if is_code else ([], None)
        try:
            regions = find_regions(node.source, is_code=is_code)
            if node.metadata.get("nbgrader", {}).get("solution") and not regions:
                raise MarkerError(1, "nbgrader hides this whole cell, but here only markers do. Add them")
            if error:
                raise MarkerError(error.lineno or 1, f"SyntaxError: {error.msg}")
            if is_code:
                regions = [with_answer(region, nodes, node.source) for region in regions]
                if regions and parse_cell(emptied(node.source, regions))[1]:
                    raise MarkerError(regions[0].start, "emptied, the cell does not parse. Mark whole statements")
        except MarkerError as problem:
            place = f"cell {number}, line {problem.line}"
            if (start := self.text.find(node.source)) >= 0 and not self.name.endswith(".ipynb"):
                place = f"line {self.text.count(chr(10), 0, start) + problem.line} ({place})"
            raise GradekitError(f"{self.name}, {place}: {problem}") from None
        return SourceCell(node, regions, list(statements_of(nodes, f"{self.name}, cell {number}")))

    def solution(self) -> list[str]:
        return [cell.text for cell in self.graded]

    def edited(self, answer: str, edits: Mapping[str, str], place: str) -> list[str]:
        """The solution with one answer changed."""
        cell = next(cell for cell in self.graded if any(region.answer == answer for region in cell.regions))
        changed = original = text_of(function_of(cell, answer), cell.text)
        for old, new in edits.items():
            if (count := changed.count(old)) != 1:
                mend = "Copy it again from the notebook" if count == 0 else "Lengthen it"
                raise GradekitError(f"{place}: the pattern {old!r} matches {answer} {count} times, not once. {mend}")
            changed = changed.replace(old, new)
        text = cell.text.replace(original, changed)
        if error := parse_cell(text)[1]:
            raise GradekitError(f"{place}: after this edit {answer} does not parse ({error.msg}). Mend the new text")
        return self.with_cell(cell, text)

    def with_cell(self, changed: SourceCell, text: str) -> list[str]:
        return [text if cell is changed else cell.text for cell in self.graded]

    def student_notebook(self) -> bytes:
        return _notebook([(cell, emptied(cell.text, cell.regions)) for cell in self.cells])

    def solution_notebook(self) -> bytes:
        return _notebook([(c, c.text.replace("](figures/", "](../student_template/figures/")) for c in self.all_cells])


def function_of(cell: SourceCell, answer: str) -> ast.FunctionDef:
    return functions_in([statement.node for statement in cell.statements])[answer]


def _notebook(cells: list[tuple[SourceCell, str]]) -> bytes:
    notebook = nbformat.v4.new_notebook(metadata=METADATA)
    for number, (cell, text) in enumerate(cells, 1):
        new = getattr(nbformat.v4, f"new_{cell.node.cell_type}_cell")(text, id=f"cell-{number}")
        if cell.tags:
            new.metadata.tags = cell.tags
        if used := {name: file for name, file in cell.node.get("attachments", {}).items() if name in text}:
            new.attachments = used
        notebook.cells.append(new)
    nbformat.validate(notebook)
    return f"{nbformat.writes(notebook)}\n".encode()
