"""Our own notebook with questions in it: a cell's metadata makes it a test, a variable or a written answer."""

import re
from typing import Annotated

import msgspec
from nbformat import NotebookNode

from ...core.outline import Role, Written
from ..regions import FOREIGN_MARKER, MARKER, MISPLACED_MARKER, MarkerError, without_mark_scheme
from .draft import THE_TESTER, Draft, DraftCase, DraftCell, DraftTest
from .markers import HIDDEN, SOLUTION, cases_of, replaced
from .otter_solutions import blanked

SOLUTION_LINE = re.compile(r"(?m)# ?SOLUTION( NO PROMPT)?\s*$")
KINDS = ("test", "variable", "written")
CODE_STUB = '### START CODE HERE ###\nraise NotImplementedError("this is not written yet")\n### END CODE HERE ###'
TEXT_STUB = "*Write your answer here.*"


class About(msgspec.Struct):
    test: str = ""
    variable: Annotated[str, msgspec.Meta(pattern=r"^[^\W\d]\w*$")] = ""
    written: str = ""
    points: Annotated[float, msgspec.Meta(ge=0)] = 1.0
    rtol: float = 1e-6
    atol: float | None = None
    tags: list[str] = []


def recognises(cells: list[NotebookNode]) -> bool:
    return any(map(is_a_question, cells))


def is_a_question(cell: NotebookNode) -> bool:
    return any(kind in cell.metadata for kind in KINDS)


def read(cells: list[NotebookNode]) -> Draft:
    draft = Draft()
    for number, cell in enumerate(cells, 1):
        try:
            _read_cell(draft, number, cell, msgspec.convert(cell.metadata, About))
        except msgspec.ValidationError as error:
            raise MarkerError(1, f"its metadata: {error}".replace("$.", ""), number) from None
        except MarkerError as problem:
            problem.cell = number
            raise
    return draft


def _read_cell(draft: Draft, number: int, cell: NotebookNode, about: About) -> None:
    is_code, text = cell.cell_type == "code", without_mark_scheme(cell.source)
    if "instructor-only" in about.tags:
        draft.for_the_instructor += [cell.source] if is_code else []
        return
    if (about.test or about.variable) and not is_code:
        raise MarkerError(1, "a test or a variable must be in a code cell")
    if (public := replaced(text, HIDDEN)) != text and not about.test:
        raise MarkerError(1, 'hidden tests belong in a test cell. Add test="an-id" to its metadata')
    stub = CODE_STUB if is_code else TEXT_STUB
    blank = replaced(public, SOLUTION, stub)
    if is_code and SOLUTION_LINE.search(blank):
        blank = blanked(blank)
    for line, content in enumerate(blank.split("\n") if is_code else [], 1):
        if FOREIGN_MARKER.match(content) or (MISPLACED_MARKER.match(content) and not MARKER.fullmatch(content)):
            raise MarkerError(line, "this marker would hide nothing. docs/reference.md lists those that do")
    if blank == public and (about.variable or about.written):
        blank = stub
    if about.test:
        role = Role.TEST
    elif blank == public:
        role = Role.PROVIDED
    else:
        role = Role.ANSWER
    made = DraftCell(number, cell.cell_type, role, blank, text, [about.test] if about.test else [])
    made.attachments, made.tags = cell.get("attachments", {}), about.tags
    place = draft.add(made)
    if about.test:
        draft.tests.append(DraftTest(about.test, about.points, place, *cases_of(text, blank, about.points), blank))
    elif about.written:
        draft.written.append(Written(id=about.written, title="Marked by hand", points=about.points, cells=[place]))
    elif name := about.variable:
        code = f"{THE_TESTER}.observe({name})"
        case = DraftCase(code, about.points, hidden=True, variable=name, rtol=about.rtol, atol=about.atol)
        place = draft.add(DraftCell(number, "code", Role.TEST, name, name, [name]))
        is_defined = DraftCase(code, about.points)
        draft.tests.append(DraftTest(name, about.points, place, [case], [is_defined], "", title=f"The value of {name}"))
