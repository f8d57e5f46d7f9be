"""An assignment whose tests are in the notebook, made ready to run its students' notebooks."""

from dataclasses import dataclass
from functools import cached_property

from ..core.files import Files
from ..core.key import PublicKey
from ..core.outline import HiddenOutline, Outline
from ..notebook.cells import Cell
from ..notebook.notebook import Notebook
from ..notebook.statements import Statement
from ..questions.question import time_limit
from ..sandbox.base import Sandbox
from .plan import TIMES_FOR_AN_ANSWER
from .runner import TIMES_FOR_A_CHILD


@dataclass
class Stage:
    """What all the notebooks of such an assignment are run in. Without `hidden`, it is the self-check's."""

    key: PublicKey
    outline: Outline
    hidden: HiddenOutline | None
    sandbox: Sandbox
    files: Files

    @cached_property
    def provided(self) -> dict[int, list[Statement]]:
        return _by_place({p: cell.text for p, cell in enumerate(self.outline.cells) if cell.is_code}, "lesson")

    @cached_property
    def solution(self) -> dict[int, list[Statement]]:
        return _by_place(self.hidden.solution if self.hidden else {}, "solution")

    @cached_property
    def seeding(self) -> dict[int, list[Statement]]:
        return _by_place(self.hidden.seeding if self.hidden else {}, "seeding")

    @cached_property
    def seconds_for_a_child(self) -> float:
        return time_limit(self.key, 2 * sum(self.key.timings.cells.values()), TIMES_FOR_A_CHILD)

    def seconds_at(self, place: int) -> float:
        return time_limit(self.key, self.key.timings.cells.get(place, 0), TIMES_FOR_AN_ANSWER)


def _by_place(texts: dict[int, str], name: str) -> dict[int, list[Statement]]:
    return by_cell(Notebook([Cell(place + 1, True, text) for place, text in texts.items()], name), offset=1)


def by_cell(notebook: Notebook, offset: int = 0) -> dict[int, list[Statement]]:
    found: dict[int, list[Statement]] = {}
    for statement in notebook.statements:
        found.setdefault(statement.cell - offset, []).append(statement)
    return found
