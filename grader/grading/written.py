"""What a person needs to mark an answer: its cells, and the figures that its code draws."""

from contextlib import suppress
from dataclasses import dataclass, field

from ..core.outline import Role, Written
from ..core.report import printable
from ..core.values import unpack_for_judging
from ..notebook.alignment import Alignment
from ..notebook.cells import Cell
from ..questions.question import UNREADABLE
from ..sandbox.figures import MOST_FIGURES
from .cell_plan import Ending, Variation
from .cell_runner import CellRunner, Run
from .retrying import GIVEN_UP
from .words import left_out, raised_by_a_statement

PNG = b"\x89PNG\r\n\x1a\n"
LARGEST_FIGURE = 2_000_000


def answer_cells(alignment: Alignment, question: Written) -> list[Cell]:
    """What the student wrote there. Some write in the question's own cell, or between it and the answer's."""
    first = question.cells[0]
    follows_prompt = first > 0 and alignment.outline[first - 1].role is Role.PROVIDED
    places = (
        [first - 1, *question.cells] if follows_prompt and _is_answered_in_a_cell(alignment, first) else question.cells
    )
    cells = []
    for place in places:
        handed_out = alignment.outline[place].text.split()
        for cell in alignment.answer_at(place):
            is_changed = cell is not alignment.counterparts.get(place) or cell.source.split() != handed_out
            if is_changed and cell.source.strip():
                cells.append(cell)
    return cells


def _is_answered_in_a_cell(alignment: Alignment, place: int) -> bool:
    """An nbgrader task has none. It is answered in the cells that are added below it."""
    return alignment.outline[place].role is Role.ANSWER


@dataclass
class Drawing:
    """What came of running an answer's code."""

    figures: list[bytes] = field(default_factory=list)
    trouble: str = ""


def drawings(runner: CellRunner) -> dict[str, Drawing]:
    """By question. They come from a child that has seen nothing hidden, since the student is shown them too."""
    outline, alignment = runner.stage.outline, runner.alignment
    drawing = {
        place: written.id
        for written in outline.written
        for place in written.cells
        if not alignment.is_blank(place) and any(cell.is_code for cell in alignment.answer_at(place))
    }
    if not drawing:
        return {}
    run = runner.run({test.id: test.cases for test in outline.tests}, Variation(max(drawing), keep_figures=drawing))
    found = {name: Drawing() for name in drawing.values()}
    for place, name in drawing.items():
        found[name].trouble = found[name].trouble or _trouble_at(place, run, runner)
        with suppress(*UNREADABLE):
            pictures = unpack_for_judging(run.observed[Ending(place)].value)[:MOST_FIGURES]
            found[name].figures += [p for p in pictures if bytes.startswith(p, PNG) and len(p) < LARGEST_FIGURE]
    return found


def _trouble_at(place: int, run: Run, runner: CellRunner) -> str:
    for cell in runner.alignment.answer_at(place):
        if error := runner.notebook.errors.get(cell.number):
            return f"It has a SyntaxError: {printable(error.msg, 100)}."
    for item in (item for item, at in run.places.items() if at == place):
        if item in run.left_out:
            return left_out(run.left_out[item])
        if item not in run.observed:
            return f"It was not run, since {GIVEN_UP.detail}."
        if raised := run.observed[item].raised:
            return raised_by_a_statement(raised)
    return ""
