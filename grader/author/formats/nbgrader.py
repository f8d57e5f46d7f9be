"""An nbgrader source: cell metadata says what each cell is, and markers say what is kept from students."""

import re

from nbformat import NotebookNode

from ...core.outline import Role, Written
from ..regions import MarkerError, without_mark_scheme
from .draft import RECORDED, THE_TESTER, Draft, DraftCell, DraftTest, as_points
from .markers import HIDDEN, NBGRADERS, SOLUTION, cases_of, replaced

CODE_STUB, TEXT_STUB = "# YOUR CODE HERE\nraise NotImplementedError()", "YOUR ANSWER HERE"
AUTOTEST = re.compile(r"(?m)^([ \t]*)#+\s*(HASHED)?\s*AUTOTEST\b(.*)$")


def recognises(cells: list[NotebookNode]) -> bool:
    return any("nbgrader" in cell.metadata for cell in cells)


def read(cells: list[NotebookNode]) -> Draft:
    draft = Draft()
    for number, cell in enumerate(cells, 1):
        try:
            _read_cell(draft, number, cell)
        except MarkerError as problem:
            problem.cell = number
            raise
    return draft


def _read_cell(draft: Draft, number: int, cell: NotebookNode) -> None:
    about, is_code = cell.metadata.get("nbgrader", {}), cell.cell_type == "code"
    text, stub = without_mark_scheme(cell.source), CODE_STUB if is_code else TEXT_STUB
    name, points = str(about.get("grade_id") or f"cell-{number}"), as_points(about.get("points") or 0)
    public = replaced(text, HIDDEN)
    blank = replaced(public, NBGRADERS if NBGRADERS[0].search(public) else SOLUTION, stub)
    is_test = is_code and about.get("grade") and not about.get("solution")
    is_answer = bool(about.get("solution")) or (blank != public and not is_test)
    if about.get("solution") and blank == public:
        blank = stub
    if is_test:
        role = Role.TEST
    elif is_answer:
        role = Role.ANSWER
    else:
        role = Role.PROVIDED
    if public != text and not is_test:
        draft.remarks.append(f"Cell {number} has hidden tests but no points, so they are left out.")
    shown = AUTOTEST.sub(r"\1# Compared with the solution's:\3", blank) if is_test else blank
    labels = [name] if "grade_id" in about else []
    place = draft.add(DraftCell(number, cell.cell_type, role, shown, text, labels, "", cell.get("attachments", {})))
    if is_test:
        cases = cases_of(_expanded(text), _expanded(blank), points)
        draft.tests.append(DraftTest(name, points, place, *cases, shown))
    elif about.get("task") or about.get("grade"):
        draft.written.append(Written(id=name, title="Marked by hand", points=points, cells=[place]))


def _expanded(text: str) -> str:
    def assertions(line: re.Match[str]) -> str:
        indent, is_hashed = line[1], bool(line[2])
        snippets = [snippet.strip() for snippet in line[3].split(";") if snippet.strip()]
        return "\n".join(
            f"{indent}assert {THE_TESTER}.summary(({snippet}), {is_hashed}) == {RECORDED}" for snippet in snippets
        )

    return AUTOTEST.sub(assertions, text)
