"""`grade audit` for the tests in a notebook: which small wrong changes to the solution do they let through?"""

import ast
import random
import textwrap
from collections.abc import Iterator

from ..grading.cell_plan import Variation
from ..grading.cell_runner import CellRunner
from ..grading.stage import Stage
from ..notebook.statements import Function
from .formats.draft import Draft, DraftCell
from .mutants import mutants
from .outline_keys import notebook_of
from .progress import with_progress
from .regions import Region
from .settling import failures_in

MOST_MUTANTS = 40  # For each answer. Each takes a run of the notebook.


class OutlineAudit:
    def __init__(self, draft: Draft, stage: Stage) -> None:
        self.draft, self.stage = draft, stage
        self.tried = 0

    def faults(self) -> Iterator[str]:
        assert self.stage.hidden
        for place, cell in enumerate(self.draft.cells):
            tests = [test for test in self.stage.outline.tests if test.depends_on[-1:] == [place]]
            if not tests:
                continue
            last_cell, ids = tests[-1].cell, [test.id for test in tests]
            variants = list(_variants(cell).items())
            chosen = sorted(random.Random(0).sample(range(len(variants)), min(len(variants), MOST_MUTANTS)))
            for index in with_progress(chosen, f"Cell {cell.number}", "mutant"):
                label, text = variants[index]
                self.tried += 1
                runner = CellRunner(self.stage, notebook_of(self.draft, edits={place: text}), {})
                so_far = [test for test in self.stage.outline.tests if test.cell <= last_cell]
                cases = {test.id: self.stage.hidden.cases[test.id] for test in so_far}
                if set(ids).isdisjoint(failures_in(runner.run(cases, Variation(last_cell)))):
                    yield f"SURVIVOR cell {cell.number} passes {', '.join(ids)} with: {label}"


def _variants(cell: DraftCell) -> dict[str, str]:
    """The cell's text by its changed line. A line that students are given is not changed."""
    lines, given = cell.solution.split("\n"), set(cell.blank.split("\n"))
    magic = f"{lines[0]}\n" if cell.solution.startswith("%%") else ""
    try:
        body = ast.parse("\n".join("" if line.startswith(("%", "!")) else line for line in lines)).body
    except SyntaxError:
        return {}
    wrapper = ast.parse("def cell(): pass").body[0]
    assert isinstance(wrapper, Function)
    wrapper.body, found = body, {}
    for number in (number for number, line in enumerate(lines, 1) if line not in given):
        for label, text in mutants(wrapper, Region(number - 1, number + 1)):
            found[label] = magic + textwrap.dedent(text.partition("\n")[2])
    return found
