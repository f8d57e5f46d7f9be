"""What a marker has at hand for each question: its text, the solution and the mark scheme."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ..author.formats.draft import Draft
from ..author.outline_build import read_draft, source_cells
from ..author.regions import MARKER, apart_from_mark_scheme
from ..core.outline import Role, Test, Written
from ..core.target import Target
from ..course.course import Course
from ..course.preview import Previewer, ShownCell
from ..course.records import NOBODY
from ..notebook.notebook import Notebook


@dataclass
class Guide:
    prompt: list[ShownCell] = field(default_factory=list)
    solution: list[ShownCell] = field(default_factory=list)
    figures: list[str] = field(default_factory=list)
    scheme: str = ""  # Markdown.


def guides_of(course: Course) -> dict[str, Guide]:
    guides = {check: Guide() for check in course.points}
    solution = Notebook.of_code(course.hidden.solution)
    for check in course.key.checks:
        guides[check.id].solution = [ShownCell(True, _unmarked(solution.source_of(Target.parse(check.answer))))]
    if outline := course.key.outline:
        settings = course.assignment.settings
        name, cells = source_cells(settings, course.assignment.files)
        draft = read_draft(cells, settings.source, name)
        guides |= {question.id: _guide(question, draft, cells) for question in outline.questions}
    if drawn := course.store.record(NOBODY):
        for question in drawn.written.keys() & guides.keys():
            guides[question].figures = course.answer(drawn.written[question]).figures
            if guides[question].figures:
                for cell in guides[question].solution:
                    cell.outputs = []
    return guides


def _guide(question: Test | Written, draft: Draft, source: list[Any]) -> Guide:
    places = question.cells if isinstance(question, Written) else question.depends_on[-1:]
    guide, previewer, schemes = Guide(), Previewer(), []
    solving = [draft.cells[place].number for place in places if draft.cells[place].solution != draft.cells[place].blank]
    solving += draft.unshown.get(question.id, [])
    for number in sorted({*solving, *_asking(draft, places)}):
        cell = source[number - 1]
        text, scheme = apart_from_mark_scheme(cell.source)
        schemes.append(re.sub(r"(?m)^\s*#+ ?", "", scheme) if cell.cell_type == "code" else scheme)
        shown = previewer.cell({**cell, "source": _unmarked(text)})
        (guide.solution if number in solving else guide.prompt).append(shown)
    guide.scheme = "\n\n".join(schemes).strip()
    return guide


def _asking(draft: Draft, places: list[int]) -> Iterator[int]:
    """The prose nearest above the answer. An nbgrader task is its own."""
    for cell in reversed(draft.cells[: places[0] + 1] if places else []):
        if cell.role is Role.PROVIDED and cell.kind == "markdown":
            yield cell.number
            return


def _unmarked(text: str) -> str:
    return "\n".join(line for line in text.split("\n") if not MARKER.fullmatch(line))
