"""What a person needs to mark an answer: its text, and the figures that its code draws."""

from contextlib import suppress

from ..core.outline import Role, Written
from ..core.values import unpack_for_judging
from ..questions.question import UNREADABLE
from ..sandbox.figures import MOST_FIGURES
from .cell_plan import Ending, Variation
from .cell_runner import CellRunner

PNG = b"\x89PNG\r\n\x1a\n"
LARGEST_FIGURE = 500_000


def answer_texts(runner: CellRunner) -> dict[str, str]:
    """By question, those with tests too. An nbgrader task is answered in the cells that are added below it."""
    outline, alignment, texts = runner.stage.outline, runner.alignment, {}
    for question in outline.questions:
        places = question.cells if isinstance(question, Written) else question.depends_on[-1:]
        cells = [
            cell
            for place in places
            for cell in alignment.answer_at(place)
            if outline.cells[place].role is Role.ANSWER or cell is not alignment.counterparts.get(place)
        ]
        texts[question.id] = "\n\n".join(cell.source for cell in cells)
    return texts


def figures_drawn(runner: CellRunner) -> dict[str, list[bytes]]:
    """From a child that has seen nothing hidden, since the student is shown them too."""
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
    found: dict[str, list[bytes]] = {}
    for place, name in drawing.items():
        with suppress(*UNREADABLE):
            pictures = unpack_for_judging(run.observed[Ending(place)].value)[:MOST_FIGURES]
            found.setdefault(name, []).extend(
                p for p in pictures if bytes.startswith(p, PNG) and len(p) < LARGEST_FIGURE
            )
    return found
