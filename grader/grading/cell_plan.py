"""Lays out a run in the order of the outline: the student's answers, among the assignment's own cells and tests."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from ..core.outline import Case, Role
from ..notebook.statements import Statement
from ..questions.cases import step_of
from ..sandbox import wire
from .own_work import OwnWork, calls_otter
from .stage import Stage

Cases = dict[str, list[Case]]  # By test.


class Trying(NamedTuple):
    test: str
    number: int


class Ending(NamedTuple):
    place: int


Item = Statement | Trying | Ending  # What a step is for.


class Variation(NamedTuple):
    until: int | None = None  # The last place to run, if it is not that of the last test.
    stand_ins: Collection[int] = ()  # The places where the solution's cells run.
    brought_forward: Collection[Statement] = ()  # To run at the last place, before its test.
    keep_figures: Collection[int] = ()
    lists_modules: bool = False


AS_IT_IS = Variation()


class Planned(NamedTuple):
    place: int
    item: Item
    step: wire.Step


class CellPlanner:
    def __init__(self, stage: Stage, work: OwnWork) -> None:
        self.stage, self.work = stage, work

    def plan(self, cases: Cases, variation: Variation, whole: Collection[Trying]) -> Iterator[Planned]:
        tests = {test.cell: test.id for test in self.stage.outline.tests}
        last = max([-1, *tests]) if variation.until is None else variation.until
        for place in range(-1, last + 1):
            seconds, stands_in = self.stage.seconds_at(place), place in variation.stand_ins
            added = self.work.added_below(place) if place < last or variation.keep_figures else []
            before = list(variation.brought_forward) if place == last else []
            if stands_in:  # What they added may be a second try at the same answer.
                before, added = [statement for statement in added if statement.only_defines], []
            steps: list[tuple[Item, wire.Step]] = [(s, _own_step(s, seconds)) for s in before]
            steps += self._steps_at(place, stands_in)
            for number, case in enumerate(cases.get(tests.get(place, ""), [])):
                trying = Trying(tests[place], number)
                steps.append((trying, step_of(case, seconds, whole=trying in whole)))
            steps += [(statement, _own_step(statement, seconds)) for statement in added]
            if steps:
                steps.append(
                    (Ending(place), wire.EndCell(place in variation.keep_figures, seconds, variation.lists_modules))
                )
            yield from (Planned(place, item, step) for item, step in steps)

    def _steps_at(self, place: int, stands_in: bool) -> Iterator[tuple[Statement, wire.Run]]:
        if place < 0:
            return
        stage = self.stage
        cell, seconds, ours = stage.outline.cells[place], stage.seconds_at(place), stage.seeding.get(place, [])
        own = self.work.statements_at(place)
        if stands_in:  # Their later answers may rely on their imports and helpers.
            yield from ((statement, _own_step(statement, seconds)) for statement in own if statement.only_defines)
            ours, own = [*ours, *stage.solution.get(place, [])], []
        elif cell.role is Role.PROVIDED:
            ours = [*ours, *self._provided_at(place)]
        for statement in ours:
            step = wire.Run(statement.marshalled, seconds, statement.fallback, cell=-place - 2)
            step.pins = sorted(statement.binds) if statement in stage.seeding.get(place, []) else []
            step.provides = sorted(statement.binds) if statement.defines and cell.role is Role.PROVIDED else []
            step.writes = sorted(statement.writes) if statement.only_defines else []
            yield statement, step
        yield from ((statement, _own_step(statement, seconds)) for statement in own)

    def _provided_at(self, place: int) -> list[Statement]:
        """Of a slow cell that no test needs, only the definitions run, unless the student has used its results."""
        statements = [s for s in self.stage.provided.get(place, []) if not s.unreached and not calls_otter(s)]
        if place not in self.stage.key.timings.slow_cells:
            return statements
        made = {name for statement in statements if not statement.only_defines for name in statement.binds}
        return statements if made & self.work.borrowed else [s for s in statements if s.only_defines]


def _own_step(statement: Statement, seconds: float) -> wire.Run:
    """Below an error, only a definition still runs."""
    writes = sorted(statement.writes) if statement.only_defines else []
    return wire.Run(statement.marshalled, seconds, statement.fallback, statement.cell, statement.unreached, writes)
