"""A student's whole notebook, read from their stored files when someone asks for it."""

from typing import Any, NamedTuple

from ..core.files import digest
from ..course.course import Course
from ..course.preview import Previewer, ShownCell
from ..course.records import in_order
from ..course.standing import Case
from ..grading.submission import Submission
from ..grading.written import answer_cells
from ..notebook.alignment import Alignment
from ..notebook.cells import load_cells, read_cells

MOST_CELLS_SHOWN = 2_000


class NumberedCell(NamedTuple):
    number: int
    shown: ShownCell
    failing: list[int]  # Its lines at which a check failed.
    checks: list[str]  # The checks that are in question, and whose answer it holds.


class NotebookView(NamedTuple):
    cells: list[NumberedCell] = []
    problem: str = ""


class NotebookSource:
    """Make it while the desk is open. Reading it can be slow, and needs the desk no more."""

    def __init__(self, course: Course, case: Case, attempt: int | None = None) -> None:
        """With `attempt`, the notebook of that one and not the one that was graded."""
        self.key, self.record = course.key, case.record if attempt is None and not case.fault else None
        attempts = case.attempts if attempt is None else in_order(case.handed_in)[attempt : attempt + 1]
        self.uploads = list(course.uploads(attempts))
        self.kept = case.record.notebook if case.record and not case.attempts else None

    def read(self, check: str | None = None) -> NotebookView:
        """With `check`, only that one's cells are pointed out."""
        if self.kept:
            return NotebookView(self._numbered(self.kept, Previewer(), {}, []))
        submission = Submission(self.uploads, self.key)
        graded = (
            file for file in submission.rivals if self.record and digest(file.content) == self.record.notebook_file
        )
        if not (file := next(graded, submission.notebook_file)):
            return NotebookView(problem=submission.notebook_problem or "There is no notebook.")
        saved = load_cells(file.content)
        evidence = self.record.evidence.items() if self.record else ()
        wanted = {name: found for name, found in evidence if name == check or (not check and found.symptom)}
        holding = {name: found.cells for name, found in wanted.items()}
        if outline := self.key.outline:
            for written in (written for written in outline.written if written.id == check):
                alignment = Alignment(outline.cells, read_cells(file.content))
                cells = answer_cells(alignment, written) or alignment.answer_at(written.cells[0])
                holding[written.id] = [cell.number for cell in cells]
        failing = [line for found in wanted.values() for line in found.failing]
        problem = f"Only its first {MOST_CELLS_SHOWN:,} cells are shown." if len(saved) > MOST_CELLS_SHOWN else ""
        return NotebookView(self._numbered(saved, Previewer(submission.files), holding, failing), problem)

    @staticmethod
    def _numbered(
        saved: list[dict[str, Any]], previewer: Previewer, holding: dict[str, list[int]], failing: list[tuple[int, int]]
    ) -> list[NumberedCell]:
        return [
            NumberedCell(
                number,
                previewer.cell(cell),
                [line for at, line in failing if at == number],
                [check for check, cells in holding.items() if number in cells],
            )
            for number, cell in enumerate(saved[:MOST_CELLS_SHOWN], 1)
        ]
