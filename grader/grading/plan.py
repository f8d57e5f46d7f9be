"""Lays out what a child is to do: the student's statements in order, with the provided code and the questions."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from ..core.key import PublicKey
from ..core.outcome import Outcome
from ..core.target import Target
from ..notebook.dependencies import mentions
from ..notebook.lesson import Lesson, Methods, extends_itself
from ..notebook.places import Places
from ..notebook.statements import Import, Statement
from ..questions.question import Question, time_limit
from ..sandbox import wire

TIMES_FOR_AN_ANSWER = 5  # A statement that an answer seems to need gets this many times the least time.
SHARE_FOR_A_HANG = 1 / 8  # A statement that calls an answer which is known to hang gets this share of it.


class Provided(Enum):
    RESTORED = auto()  # The assignment's own, whatever the student rebinds.
    UNTOUCHED = auto()  # Also without the student's statements that may have changed a provided value in place.
    AS_WRITTEN = auto()  # The student's own versions. This earns no marks, but shows whether they made the difference.


class Approach(NamedTuple):
    thorough: bool = True  # Whether the lesson's quick statements run even if nothing seems to need them.
    provided: Provided = Provided.RESTORED
    stand_ins: tuple[Target, ...] = ()


class Visit(NamedTuple):
    place: int
    question: Question


class Entry(NamedTuple):
    step: wire.Step
    statement: Statement | None = None
    question: Question | None = None


@dataclass
class Setbacks:
    """What earlier children of this notebook ran into."""

    left_out: dict[Statement, Outcome] = field(default_factory=dict)
    hanging: set[str] = field(default_factory=set)  # Answers that stopped a child, and whatever calls them.
    bare: bool = False  # So much has gone wrong that only what the answers seem to need still runs.


class Planner:
    """Makes one plan."""

    def __init__(
        self, key: PublicKey, places: Places, approach: Approach, setbacks: Setbacks, solution: Lesson | None
    ) -> None:
        self.key, self.places, self.approach, self.setbacks, self.solution = key, places, approach, setbacks, solution
        self.lesson, self.notebook = places.lesson, places.notebook
        self.restores = approach.provided is not Provided.AS_WRITTEN
        self.copied = set(places.originals.values())
        self.supply: list[tuple[int, Statement]] = []  # What is still owed, by its position in the lesson.
        self.stand_in_functions: set[Statement] = set()
        self.never_bound: set[str] = set()
        self.checked: list[str] = []  # The answers whose places have been passed.

    def plan(self, visits: list[Visit], until: int) -> Iterator[Entry]:
        statements = self.notebook.statements[:until]
        own = [
            statement for statement in statements if statement not in self.places.originals and self._runs(statement)
        ]
        leaned_on = self._leaned_on(own)
        running = {*own, *(copy for copy in statements if self._copy_runs(copy, leaned_on))}
        self.never_bound = {name for s in statements if s not in running for name in s.binds}
        self.supply = sorted(self._owed(leaned_on), key=lambda owed: owed[0])
        at_place: dict[int, list[Question]] = defaultdict(list)
        for place, question in visits:
            at_place[place].append(question)
        answer_at: dict[int | None, int] = {}
        for answer in self.lesson.answers:
            answer_at[self.places.answer_index(answer)] = self.lesson.position_of(answer)
        for owner in self.lesson.owners:
            # A provided class that later cells extend needs what the lesson has above it, as an answer does.
            position = self.lesson.index[self.lesson.blank_class(owner)]
            if position not in map(self.lesson.position_of, self.lesson.answers):
                for index in self.notebook.definitions(Target(owner))[:1]:
                    answer_at.setdefault(index, position - 1)

        checked_at = {Target.parse(c.answer).owner: self.places.of_check(c)[0] for c in reversed(self.key.checks)}

        yield from self._method_stand_ins()
        yield from self._missing_opening()
        for index, statement in enumerate([*statements, None]):
            for question in at_place[index]:
                yield from self._visit(question, is_end=index == self.places.end)
            if statement and index in answer_at:
                yield from self._supplied(answer_at[index] + 1)
            if statement in running:
                self.checked = [owner for owner, place in checked_at.items() if place <= index]
                yield from self._statement(statement)

    def _runs(self, statement: Statement) -> bool:
        """Of the student's own statements."""
        if statement in self.setbacks.left_out or statement in self.places.experiment:
            return False
        if self.restores and statement in self.places.misplaced_classes:
            return False
        if self.approach.provided is Provided.UNTOUCHED and statement in self.places.touching_provided:
            return False
        return not self.setbacks.bare or statement.only_defines or statement in self.places.behind_answers

    def _copy_runs(self, copy: Statement, leaned_on: set[Statement]) -> bool:
        if not (original := self.places.originals.get(copy)) or original in self.setbacks.left_out:
            return False
        if original in self.lesson.needed or original in leaned_on:
            return True
        if copy in self.places.experiment or original in self.lesson.failing or not self.lesson.is_quick(original):
            return False
        # An import or a magic may change how later cells run, as `import jdc` does.
        return (self.approach.thorough and not self.setbacks.bare) or isinstance(copy.node, Import) or bool(copy.magic)

    def _leaned_on(self, own: list[Statement]) -> set[Statement]:
        """The lesson's statements that the student's own seem to need."""
        lesson = self.lesson
        used = {name for statement in own for name in statement.uses} - lesson.owners
        needed = set(lesson.notebook.dependencies.needed_for(used))
        return needed - lesson.holders - lesson.experiment - lesson.unfinished

    def _owed(self, leaned_on: set[Statement]) -> Iterator[tuple[int, Statement]]:
        """What must run even if the student's notebook has lost it."""
        lesson, bound = self.lesson, self.notebook.dependencies.binders
        if not self.restores:
            return
        lost = {s for s in leaned_on if s.only_defines and s not in self.copied and s.binds.isdisjoint(bound)}
        for statement in lesson.needed | lost:
            if statement not in self.setbacks.left_out:
                yield lesson.index[statement], statement
        absent = {answer.owner for answer in self.approach.stand_ins if answer.member} - bound.keys()
        for owner in absent | set(filter(self._is_only_extended, lesson.owners)):
            yield lesson.index[lesson.blank_class(owner)], lesson.blank_class(owner)
        for answer in self.approach.stand_ins:
            if self.solution and not answer.member:
                self.stand_in_functions.add(function := self.solution.function(answer, self._theirs(answer)))
                yield lesson.position_of(answer), function

    def _is_only_extended(self, owner: str) -> bool:
        """Whether the notebook adds methods to a provided class whose own cell it has lost."""
        first = next((statement for statement in self.notebook.statements if owner in statement.binds), None)
        return first is not None and extends_itself(first.defines.get(Target(owner)))

    def _method_stand_ins(self) -> Iterator[Entry]:
        for answer in self.approach.stand_ins:
            if self.solution and answer.member:
                yield self._graft(self.solution.method(answer, self._theirs(answer)), stands_in=True)

    def _theirs(self, answer: Target) -> ast.AST | None:
        index = self.places.answer_index(answer)
        return None if index is None else self.notebook.statements[index].defines.get(answer)

    def _missing_opening(self) -> Iterator[Entry]:
        """A student's first cell may rely on imports that they deleted."""
        first_answer = min(map(self.lesson.position_of, self.lesson.answers), default=0)
        first_copy = next((position for position, statement in self.supply if statement in self.copied), first_answer)
        yield from self._supplied(min(first_answer, first_copy))

    def _supplied(self, position: int) -> Iterator[Entry]:
        """Whatever is still owed of the lesson's first statements."""
        while self.supply and self.supply[0][0] < position:
            yield self._lesson_statement(self.supply.pop(0)[1])

    def _visit(self, question: Question, is_end: bool) -> Iterator[Entry]:
        stand_ins = [self.lesson.position_of(answer) + 1 for answer in self.approach.stand_ins if is_end]
        yield from self._supplied(max([question.position, *stand_ins]))
        if self.restores:
            yield from map(self._graft, self.lesson.provided_methods(question.position))
        if question.public:
            yield Entry(question.public, question=question)

    def _statement(self, statement: Statement) -> Iterator[Entry]:
        if not (original := self.places.originals.get(statement)):
            yield self._own_statement(statement)
            return
        position = self.lesson.index[original]
        owed = [owed for at, owed in self.supply if at <= position]
        is_in_order = original in owed and self.copied.isdisjoint(owed[:-1])
        if is_in_order:
            yield from self._supplied(position + 1)
        else:
            yield self._lesson_statement(original)

    def _own_statement(self, statement: Statement) -> Entry:
        least = time_limit(self.key, 0, TIMES_FOR_AN_ANSWER if statement in self.places.behind_answers else 1)
        step = wire.Run(statement.marshalled, self._seconds(statement, least), statement.fallback)
        step.writes, step.unreached = sorted(statement.writes), statement.unreached
        # An error that comes of our own skipping must not stop the rest of the cell.
        if statement.only_defines or statement.uses.isdisjoint(self.never_bound):
            step.cell = statement.cell
        if statement.magic or isinstance(statement.node, Import):  # A student may take `sqrt` from another library.
            imported = self.lesson.imported
            step.pins = self._pins(imported if statement.may_bind_anything else imported & statement.binds)
            step.guards = self.checked
        return Entry(step, statement)

    def _lesson_statement(self, statement: Statement) -> Entry:
        seconds = self._seconds(statement, time_limit(self.key, self.lesson.seconds.get(statement, 0)))
        step = wire.Run(statement.marshalled, seconds, statement.fallback)
        step.record = statement.may_bind_anything
        step.stands_in = statement in self.stand_in_functions
        step.guards = self.checked if statement.magic or isinstance(statement.node, Import) else []
        step.pins = self._pins(statement.binds if step.stands_in else statement.binds & self.lesson.protected)
        return Entry(step, statement)

    def _pins(self, names: Iterable[str]) -> list[str]:
        return sorted(names) if self.restores else []

    def _seconds(self, statement: Statement, limit: float) -> float:
        is_scratch = statement not in self.places.behind_answers and statement not in self.lesson.needed
        if self.setbacks.hanging and is_scratch and not statement.only_defines and self._calls_a_hang(statement.node):
            return limit * SHARE_FOR_A_HANG
        return limit

    def _calls_a_hang(self, node: ast.stmt) -> bool:
        return not self.setbacks.hanging.isdisjoint(mentions(node))

    def _graft(self, methods: Methods, stands_in: bool = False) -> Entry:
        return Entry(wire.Graft(methods.owner, methods.names, methods.marshalled, time_limit(self.key, 0), stands_in))
