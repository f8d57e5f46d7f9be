"""The reference notebook: the one copy of the lesson and the solution."""

import ast
import textwrap
from collections.abc import Mapping
from typing import NamedTuple

import jupytext
import nbformat

from ..core.errors import GradekitError
from ..core.files import Files
from ..core.layout import NOTEBOOKS
from ..core.target import Target
from ..notebook.cells import Cell
from ..notebook.notebook import Notebook
from ..notebook.reader import Reading, read_cell
from ..notebook.statements import Function, Statement
from ..notebook.syntax import Translator
from .code import text_of
from .formats import ours
from .notebooks import new_cell, notebook_file
from .regions import MarkerError, Region, emptied, find_regions, function_around, with_answer, without_mark_scheme

INSTRUCTOR_ONLY, EXPERIMENT = "instructor-only", "experiment"


class SourceCell(NamedTuple):
    number: int
    node: nbformat.NotebookNode
    text: str  # Less any mark scheme.
    regions: list[Region]
    functions: dict[Target, Function]

    @property
    def tags(self) -> list[str]:
        return list(self.node.metadata.get("tags", []))

    @property
    def blank(self) -> str:
        return emptied(self.text, self.regions)


def read_source(files: Files) -> tuple[str, str, list[nbformat.NotebookNode]]:
    """Its name, its text and its cells."""
    if len(found := [name for name in NOTEBOOKS if name in files]) != 1:
        raise GradekitError(f"the assignment needs exactly one of {', '.join(NOTEBOOKS)}, and has {len(found)}")
    text = files[found[0]].decode("utf-8-sig").replace("\r\n", "\n")
    try:
        return found[0], text, jupytext.reads(text, fmt=found[0].rpartition(".")[2]).cells
    except Exception as error:
        raise GradekitError(f"{found[0]} cannot be read as a notebook: {error}".split("\n")[0]) from None


class Source:
    """As checks.py sees it: without the notebook's own questions, and the answers that are no functions."""

    def __init__(self, files: Files, *, strict: bool = True) -> None:
        """Unless `strict`, a cell with no region need not parse."""
        self.strict = strict
        self.name, self.text, nodes = read_source(files)
        self.has_own_questions = ours.recognises(nodes)
        self._classes: set[str] = set()
        self.all_cells = [self._read(number, node) for number, node in enumerate(nodes, 1)]
        self.cells = [cell for cell in self.all_cells if INSTRUCTOR_ONLY not in cell.tags]
        self.code = [cell for cell in self.cells if cell.node.cell_type == "code"]
        self.answers = list(dict.fromkeys(region.answer for cell in self.code for region in cell.regions))
        self.notebook = Notebook([Cell(cell.number, True, cell.text) for cell in self.code])
        tagged = {cell.number for cell in self.code if EXPERIMENT in cell.tags}
        self.experiment = [statement for statement in self.notebook.statements if statement.cell in tagged]

    def _read(self, number: int, node: nbformat.NotebookNode) -> SourceCell:
        if ours.is_a_question(node):
            return SourceCell(number, node, "", [], {})
        try:
            text = without_mark_scheme(node.source)
            regions = find_regions(text, is_code=node.cell_type == "code")
            if node.metadata.get("nbgrader", {}).get("solution") and not regions:
                raise MarkerError(
                    1, "nbgrader hides this whole cell, but here only markers do. Add them, or use `grade import`"
                )
            if node.cell_type != "code":
                return SourceCell(number, node, text, regions, {})
            statements, error = _reading(text)
            if error and (self.strict or regions):
                raise MarkerError(error.lineno or 1, f"SyntaxError: {error.msg}")
            functions = self._functions_in(statements, regions)
            if self.has_own_questions and not all(function_around(r, functions, text) for r in regions):
                return SourceCell(number, node, "", [], {})
            cell = SourceCell(number, node, text, [with_answer(r, functions, text) for r in regions], functions)
            if regions and _reading(cell.blank).error:
                raise MarkerError(regions[0].start, "emptied, the cell does not parse. Mark whole statements")
        except MarkerError as problem:
            place = f"cell {number}, line {problem.line}"
            if (start := self.text.find(node.source)) >= 0 and not self.name.endswith(".ipynb"):
                place = f"line {self.text.count(chr(10), 0, start) + problem.line} ({place})"
            raise GradekitError(f"{self.name}, {place}: {problem}") from None
        return cell

    def _functions_in(self, statements: list[Statement], regions: list[Region]) -> dict[Target, Function]:
        """Methods come first: what a magic adds to a class is known by both names."""
        defined = {target: node for statement in statements for target, node in statement.defines.items()}
        self._classes |= {target.owner for target, node in defined.items() if isinstance(node, ast.ClassDef)}
        for owner in [node for node in defined.values() if isinstance(node, ast.ClassDef)]:
            for part in owner.body:  # Of a property's getter and setter, the one with the region.
                if isinstance(part, Function) and any(part.lineno < r.start <= (part.end_lineno or 0) for r in regions):
                    defined[Target(owner.name, part.name)] = part
        functions = {target: node for target, node in defined.items() if isinstance(node, Function)}
        methods = {
            target: node for target, node in functions.items() if target.member and target.owner in self._classes
        }
        return methods | {target: node for target, node in functions.items() if not target.member}

    def place_of(self, statement: Statement) -> str:
        return f"{self.name}, cell {statement.cell}, line {statement.node.lineno}"

    def cell_of(self, answer: str) -> SourceCell:
        return next(cell for cell in self.code if any(region.answer == answer for region in cell.regions))

    def function_of(self, answer: str) -> Function:
        return self.cell_of(answer).functions[Target.parse(answer)]

    def edited(self, answer: str, edits: Mapping[str, str], place: str) -> list[str]:
        """The solution's cells, with some text of one answer replaced."""
        changed = text_of(self.function_of(answer), self.cell_of(answer).text)
        for old, new in edits.items():
            if (count := changed.count(old)) != 1:
                mend = "Copy it again from the notebook" if count == 0 else "Lengthen it"
                raise GradekitError(f"{place}: the pattern {old!r} matches {answer} {count} times, not once. {mend}")
            changed = changed.replace(old, new)
        cells = self._with_text(answer, changed)
        if error := _reading(cells[self.code.index(self.cell_of(answer))]).error:
            raise GradekitError(f"{place}: after this edit {answer} does not parse ({error.msg}). Mend the new text")
        return cells

    def with_function(self, answer: str, function: str) -> list[str]:
        """The solution's cells, with this in place of one answer."""
        line = self.cell_of(answer).text.split("\n")[self.function_of(answer).lineno - 1]
        return self._with_text(answer, textwrap.indent(function, line.removesuffix(line.lstrip())))

    def _with_text(self, answer: str, text: str) -> list[str]:
        holder, function = self.cell_of(answer), self.function_of(answer)
        lines = holder.text.split("\n")
        lines[min(part.lineno for part in (function, *function.decorator_list)) - 1 : function.end_lineno] = [text]
        return ["\n".join(lines) if cell is holder else cell.text for cell in self.code]

    def student_notebook(self) -> bytes:
        return _notebook([(cell, cell.blank) for cell in self.cells])

    def solution_notebook(self) -> bytes:
        figures = "](figures/", "](../student_template/figures/"
        return _notebook([(cell, cell.node.source.replace(*figures)) for cell in self.all_cells])


def _reading(text: str) -> Reading:
    return read_cell(text, "cell", 0, Translator())


def _notebook(cells: list[tuple[SourceCell, str]]) -> bytes:
    written = [
        new_cell(cell.node.cell_type, text, f"cell-{number}", cell.tags, cell.node.get("attachments", {}))
        for number, (cell, text) in enumerate(cells, 1)
    ]
    return notebook_file(written, validate=True)
