"""Runs a notebook in the order of the assignment's outline: the student's answers, among its own cells and tests."""

import ast
import marshal
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ..core.files import Files
from ..core.key import PublicKey
from ..core.observation import Observation
from ..core.outcome import Outcome
from ..core.outline import Case, HiddenOutline, Outline, Role
from ..notebook.alignment import Alignment
from ..notebook.cells import Cell
from ..notebook.notebook import Notebook
from ..notebook.statements import Statement
from ..notebook.syntax import compiled
from ..questions.cases import Verdict, judge, step_of
from ..questions.question import time_limit
from ..sandbox import wire
from ..sandbox.base import Killed, Sandbox
from ..sandbox.session import Session, Stopped
from .plan import TIMES_FOR_AN_ANSWER
from .runner import (
    CHILDREN_FOR_A_NOTEBOOK,
    GIVEN_UP,
    MOST_KILLS,
    MOST_LEFT_OUT,
    OUT_OF_MEMORY,
    TIMES_FOR_A_CHILD,
    Again,
    begin,
)

NO_PROBES = marshal.dumps(compiled(""))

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


AS_IT_IS = Variation()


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
    return _by_cell(Notebook([Cell(place + 1, True, text) for place, text in texts.items()], name), offset=1)


def _by_cell(notebook: Notebook, offset: int = 0) -> dict[int, list[Statement]]:
    found: dict[int, list[Statement]] = {}
    for statement in notebook.statements:
        found.setdefault(statement.cell - offset, []).append(statement)
    return found


@dataclass
class Run:
    """What came of running the notebook once."""

    verdicts: dict[Trying, Verdict] = field(default_factory=dict)
    observed: dict[Item, Observation] = field(default_factory=dict)
    places: dict[Item, int] = field(default_factory=dict)
    left_out: dict[Item, Outcome] = field(default_factory=dict)
    whole: set[Trying] = field(default_factory=set)  # The cases that had to be judged in the child.
    sealed: set[Item] = field(default_factory=set)  # Nothing that the child said of these may be shown.


class CellRunner:
    def __init__(self, stage: Stage, notebook: Notebook, modules: Files, *, judges_whole: bool = True) -> None:
        """With `judges_whole`, a case whose values cannot leave the child is run again, and judged there."""
        self.judges_whole = judges_whole
        self.stage, self.notebook, self.files = stage, notebook, modules | stage.files
        self.alignment = Alignment(stage.outline.cells, notebook.cells)
        self._theirs = _by_cell(notebook)
        self._spent = 0.0
        self._stoppers: dict[Item, Outcome] = {}

    def run(self, cases: Cases, variation: Variation = AS_IT_IS) -> Run:
        """What stops a child is left out of the next."""
        stand_ins = variation.stand_ins
        left_out = {s: why for s, why in self._stoppers.items() if isinstance(s, Statement) and not stand_ins}
        run, kills = Run(left_out=dict(left_out.items())), 0
        most_seconds = CHILDREN_FOR_A_NOTEBOOK * self.stage.seconds_for_a_child
        while len(run.left_out) <= 2 * MOST_LEFT_OUT and self._spent < most_seconds:
            try:
                self._carry_out(list(self._plan(cases, variation, run)), cases, run, bool(stand_ins))
                break
            except Again:
                continue
            except Killed:
                if (kills := kills + 1) == MOST_KILLS:
                    raise
        for trying in (Trying(test, number) for test in cases for number in range(len(cases[test]))):
            if trying in run.left_out or trying not in run.verdicts:
                run.verdicts[trying] = Verdict(run.left_out.get(trying, GIVEN_UP))
        if not stand_ins:
            self._stoppers |= run.left_out
        return run

    def own_statements(self, place: int) -> list[Statement]:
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
        later = [s for at in sorted(self.alignment.added) if at >= place for s in self._added_below(at)]
        return [s for s in later if s.only_defines] if any(s.defines and s.binds & {*names} for s in later) else []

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
        return [statement for statement in self._theirs.get(cell.number, []) if not _calls_otter(statement)]

    def _added_below(self, place: int) -> list[Statement]:
        return [s for cell in self.alignment.added.get(place, []) for s in self._statements_of(cell)]

    def _plan(self, cases: Cases, variation: Variation, run: Run) -> Iterator[tuple[Item, wire.Step]]:
        tests = {test.cell: test.id for test in self.stage.outline.tests}
        last = max([-1, *tests]) if variation.until is None else variation.until
        for place in range(-1, last + 1):
            seconds, stands_in = self.stage.seconds_at(place), place in variation.stand_ins
            added = self._added_below(place) if place < last or variation.keep_figures else []
            before = list(variation.brought_forward) if place == last else []
            if stands_in:  # What they added may be a second try at the same answer.
                before, added = [statement for statement in added if statement.only_defines], []
            steps: list[tuple[Item, wire.Step]] = [(s, _own_step(s, seconds)) for s in before]
            steps += self._steps_at(place, stands_in)
            for number, case in enumerate(cases.get(tests.get(place, ""), [])):
                trying = Trying(tests[place], number)
                steps.append((trying, step_of(case, seconds, whole=trying in run.whole)))
            steps += [(statement, _own_step(statement, seconds)) for statement in added]
            if steps:
                steps.append((Ending(place), wire.EndCell(place in variation.keep_figures, seconds)))
            run.places |= {item: place for item, _ in steps}
            yield from ((item, step) for item, step in steps if item not in run.left_out)

    def _steps_at(self, place: int, stands_in: bool) -> Iterator[tuple[Statement, wire.Run]]:
        if place < 0:
            return
        stage = self.stage
        cell, seconds, ours = stage.outline.cells[place], stage.seconds_at(place), stage.seeding.get(place, [])
        own = self.own_statements(place)
        if stands_in:  # Their later answers may rely on their imports and helpers.
            yield from ((statement, _own_step(statement, seconds)) for statement in own if statement.only_defines)
            ours, own = [*ours, *stage.solution.get(place, [])], []
        elif cell.role is Role.PROVIDED:
            ours = [*ours, *self._provided_at(place)]
        for statement in ours:
            step = wire.Run(statement.marshalled, seconds, statement.fallback, cell=-place - 2)
            step.pins = sorted(statement.binds.intersection(cell.pins))
            step.writes = sorted(statement.writes) if statement.only_defines else []
            yield statement, step
        yield from ((statement, _own_step(statement, seconds)) for statement in own)

    def _provided_at(self, place: int) -> list[Statement]:
        """Of a slow cell that no test needs, only the definitions run, unless the student has used its results."""
        statements = [s for s in self.stage.provided.get(place, []) if not s.unreached and not _calls_otter(s)]
        if place not in self.stage.key.timings.slow_cells:
            return statements
        made = {name for statement in statements if not statement.only_defines for name in statement.binds}
        return statements if made & self._borrowed else [s for s in statements if s.only_defines]

    @cached_property
    def _borrowed(self) -> set[str]:
        """The names that the student's own code uses, and does not make."""
        places = range(len(self.stage.outline.cells))
        own = [s for place in places for s in (*self.own_statements(place), *self._added_below(place))]
        return {name for s in own for name in s.uses} - {name for s in own for name in s.binds}

    def _carry_out(self, plan: list[tuple[Item, wire.Step]], cases: Cases, run: Run, sealed: bool) -> None:
        stage = self.stage
        statements = [item for item, _ in plan if isinstance(item, Statement)]
        sources = {filename: cell.source for filename, cell in self.notebook.by_filename.items()}
        start = begin(stage.key, stage.sandbox, statements, sources, NO_PROBES)
        start.library = sorted({path for some in cases.values() for case in some for path in case.library})
        session = Session(stage.sandbox, stage.key.limits, self.files, stage.seconds_for_a_child)
        item: Item | None = None
        try:
            with session:
                next(session.perform([start]))
                for item, step in plan:
                    case = cases[item.test][item.number] if isinstance(item, Trying) else None
                    sealed = sealed or bool(case and case.hidden)
                    run.sealed.update([item] if sealed else [])
                    (run.observed[item],) = next(session.perform([step]))
                    session.check_usage()
                    if (raised := run.observed[item].raised) and raised.kind == "MemoryError":
                        raise Stopped(OUT_OF_MEMORY)
                    if case and isinstance(item, Trying):
                        self._judge(item, case, run)
        except Stopped as stop:
            if item is None:
                raise Killed(f"a child stopped before it ran any of the notebook: {stop}") from None
            run.left_out[item] = stop.outcome
            raise Again from None
        finally:
            self._spent += session.watchdog.spent

    def _judge(self, trying: Trying, case: Case, run: Run) -> None:
        verdict = judge(case, run.observed[trying], whole=trying in run.whole)
        if verdict.needs_child and self.judges_whole:
            run.whole.add(trying)
            raise Again
        run.verdicts[trying] = verdict.sealed() if trying in run.sealed else verdict


def _own_step(statement: Statement, seconds: float) -> wire.Run:
    """Below an error, only a definition still runs."""
    writes = sorted(statement.writes) if statement.only_defines else []
    return wire.Run(statement.marshalled, seconds, statement.fallback, statement.cell, statement.unreached, writes)


def _calls_otter(statement: Statement) -> bool:
    """Otter's set-up, checks and export have no part in a grade."""
    if "otter" in {*statement.uses, *(module.partition(".")[0] for module in statement.modules)}:
        return True
    match statement.node:
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id="grader"), attr=method))):
            return method in ("check", "check_all", "export", "to_pdf", "run_plugin", "add_plugin_files")
    return False
