"""A class as the marking pages have it in memory, kept in step with its store."""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ..core.files import digest
from ..core.layout import LOCK
from ..course.course import Course, open_course
from ..course.deciding import Decider
from ..course.lines import Line, line_of
from ..course.names import slugs
from ..course.pages import ClassReport
from ..course.people import Person
from ..course.records import ATTEMPT, NOBODY, REMOVED, Decision
from ..course.standing import Case, Grade
from ..course.store import Store
from ..course.summary import class_report
from .guides import Guide, guides_of


class Standing(NamedTuple):
    grade: Grade
    line: Line


class Desk:
    """Use it only inside `reading` or `deciding`."""

    def __init__(self, out: Path) -> None:
        self.out, self.store, self._lock = out, Store(out), threading.RLock()
        self._load()

    def _load(self) -> None:
        self.course: Course = open_course(self.store, self.out)
        self._built = self._last_build()
        self.guides: dict[str, Guide] = guides_of(self.course)
        self.people = {alias(person.key): person for person in self.course.people()}
        self.cases = {student.key: self.course.case(student) for student in self.course.students}
        self.people_of: dict[str, list[Person]] = defaultdict(list)  # By each key that a decision can name.
        for person in self.people.values():
            for key in person.keys:
                self.people_of[key].append(person)
        self._slugs = slugs([person.key for person in self.people.values()])
        self._standings: dict[str, Standing] = {}
        self._shared_grades: dict[str, Grade] = {}
        for person in self.people.values():
            self.standing(person)

    def _last_build(self) -> int:
        return (self.course.assignment.root / LOCK).stat().st_mtime_ns

    def _catch_up(self) -> None:
        """With other markers, and with any run of `grade class` or `grade build`."""
        if (self.store.revision(), self._last_build()) != (self.course.memory.revision, self._built):
            self._load()
        for decision in self.course.take_new_decisions():
            if decision.subject in (ATTEMPT, REMOVED):
                self._load()
                return
            for person in self._concerned_by(decision):
                self._standings.pop(person.key, None)
                self._shared_grades.pop(person.student.key if person.student else NOBODY, None)

    def _concerned_by(self, decision: Decision) -> Collection[Person]:
        if decision.student != NOBODY:
            return self.people_of[decision.student]
        is_a_new_item = decision.item and not decision.item.number
        return [] if is_a_new_item else self.people.values()

    @contextmanager
    def reading(self) -> Iterator["Desk"]:
        with self._lock:
            self._catch_up()
            yield self

    @contextmanager
    def deciding(self, who: str) -> Iterator["Act"]:
        """Nobody else can decide between what is read here and what is saved."""
        with self._lock, self.store.transaction():
            self._catch_up()
            yield Act(self, who)

    def case_of(self, person: Person) -> Case:
        return self.cases[person.student.key] if person.student else Case()

    def standing(self, person: Person) -> Standing:
        if person.key not in self._standings:
            case = self.case_of(person)
            grade = self.course.grade_of(case, self.course.decisions_of(person))
            self._standings[person.key] = Standing(grade, line_of(person, self._slugs[person.key], case, grade))
        return self._standings[person.key]

    def shared_grade(self, submission: str) -> Grade:
        """Without what was decided for one member of a group."""
        if submission not in self._shared_grades:
            own = next((person for person in self.people_of[submission] if person.key == submission), None)
            case, decisions = self.cases[submission], self.course.decisions[submission]
            self._shared_grades[submission] = self.standing(own).grade if own else self.course.grade_of(case, decisions)
        return self._shared_grades[submission]

    def report(self) -> ClassReport:
        people = list(self.people.values())
        unused = {path: why for case in self.cases.values() for path, why in case.unused_files().items()}
        return class_report(self.course, [self.standing(person).line for person in people], unused, people)

    def decided_since(self, seen: int, keys: Collection[str], subjects: Collection[str]) -> Decision | None:
        """The latest of these that a page did not know of, which was made when there were `seen` decisions."""
        newer = reversed(self.course.history[seen:])
        return next((decision for decision in newer if decision.student in keys and decision.subject in subjects), None)


class Act:
    """Decisions that are saved together, and undone together."""

    def __init__(self, desk: Desk, who: str) -> None:
        self.desk, self.decider = desk, Decider(desk.course, who)
        self.number = desk.store.next_decision()

    def decide(self, decision: Decision, submission: str = NOBODY) -> None:
        decision.act = self.number
        self.decider.append(decision, submission)


def alias(key: str) -> str:
    """For an address, which should not give a name away."""
    return digest("alias", key)[:12]
