"""Which statements of a notebook are the student's own, and where in the outline each belongs."""

import ast
from collections.abc import Iterator
from functools import cached_property

from ..core.outline import Role
from ..notebook.alignment import Alignment
from ..notebook.cells import Cell
from ..notebook.notebook import Notebook
from ..notebook.statements import Statement
from .stage import Stage, by_cell


class OwnWork:
    def __init__(self, stage: Stage, notebook: Notebook) -> None:
        self.stage, self.alignment = stage, Alignment(stage.outline.cells, notebook.cells)
        self._theirs = by_cell(notebook)

    def statements_at(self, place: int) -> list[Statement]:
        """What the student wrote in that cell, less any of it that the assignment's own code replaces."""
        role, theirs = self.stage.outline.cells[place].role, self.alignment.counterparts.get(place)
        if not theirs or role is Role.ANSWER:
            return self._statements_of(theirs) if theirs else []
        added = [statement for statement in self._changes_at(place) if not self._replaces_ours(statement, place)]
        holds_tests = role is Role.TEST and ".check(" not in theirs.source
        return [statement for statement in added if statement.only_defines or not holds_tests]

    def overruled(self) -> Iterator[Statement]:
        """The student's changes to provided statements."""
        for place, cell in enumerate(self.stage.outline.cells):
            if cell.role is Role.PROVIDED:
                yield from (s for s in self._changes_at(place) if self._replaces_ours(s, place))

    def redefinitions(self, names: list[str], place: int) -> list[Statement]:
        """The functions and classes of these names in cells that the student added below that place."""
        later = [s for at in sorted(self.alignment.added) if at >= place for s in self.added_below(at)]
        return [s for s in later if s.only_defines] if any(s.defines and s.binds & {*names} for s in later) else []

    def written_elsewhere(self, names: list[str]) -> list[Statement]:
        """The student's statements outside any answer's cell that bind one of these names."""
        places = [place for place, cell in enumerate(self.stage.outline.cells) if cell.role is not Role.ANSWER]
        changes = [statement for place in places for statement in self._changes_at(place)]
        added = [statement for place in self.alignment.added for statement in self.added_below(place)]
        return [statement for statement in (*changes, *added) if not statement.binds.isdisjoint(names)]

    def _changes_at(self, place: int) -> list[Statement]:
        theirs = self.alignment.counterparts.get(place)
        if not theirs or theirs.source == self.stage.outline.cells[place].text:
            return []
        shapes = {statement.shape for statement in self.stage.provided.get(place, [])}
        return [statement for statement in self._statements_of(theirs) if statement.shape not in shapes]

    def _replaces_ours(self, statement: Statement, place: int) -> bool:
        bound = {name for ours in self.stage.provided.get(place, []) for name in ours.binds}
        return not statement.modules and not statement.binds.isdisjoint(bound)

    def _statements_of(self, cell: Cell) -> list[Statement]:
        return [statement for statement in self._theirs.get(cell.number, []) if not calls_otter(statement)]

    def added_below(self, place: int) -> list[Statement]:
        return [s for cell in self.alignment.added.get(place, []) for s in self._statements_of(cell)]

    @cached_property
    def borrowed(self) -> set[str]:
        """The names that the student's own code uses before it has made them."""
        places = range(len(self.stage.outline.cells))
        used, made = set[str](), set[str]()
        for statement in (s for place in places for s in (*self.statements_at(place), *self.added_below(place))):
            used |= statement.uses - made
            made |= statement.binds
        return used


def calls_otter(statement: Statement) -> bool:
    """Otter's set-up, checks and export have no part in a grade."""
    if any(module.partition(".")[0] == "otter" for module in statement.modules):
        return True
    match statement.node:
        case ast.Assign(value=ast.Call(func=ast.Attribute(value=ast.Name(id="otter"), attr="Notebook"))):
            return True
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id="grader"), attr=method))):
            return method in ("check", "check_all", "export", "to_pdf", "run_plugin", "add_plugin_files")
    return False
