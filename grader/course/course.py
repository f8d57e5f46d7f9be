"""A class, as its store has it now."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec import msgpack
from msgspec.structs import replace

from ..author.upgrade import open_assignment
from ..core.archive import Upload, too_large
from ..core.assignment import Assignment
from ..core.files import digest, is_litter
from ..core.layout import BESIDE, HIDDEN_KEY, PUBLIC_KEY
from ..core.report import CheckResult
from ..grading.credit import unearned
from .basis import ALL_ELSE, basis_of
from .belonging import assignment_of
from .gradebook import Gradebook
from .people import Person, everyone, read_roster
from .preview import Answer
from .records import NOBODY, REMOVED, Attempt, Decision, Memory, Student, in_order
from .rubric import rubric_of
from .standing import Case, Grade, counted, final_grade, in_force, is_removed
from .store import Store
from .worker import engine_digest

KEYS = (PUBLIC_KEY, HIDDEN_KEY)
ATTEMPTS_READ = 3  # The files that are read for a grade may add up to this many times the size limit.


class Course:
    def __init__(self, store: Store, out: Path, assignment: Assignment, memory: Memory) -> None:
        self.store, self.out, self.assignment, self.memory = store, out, assignment, memory
        self.key, self.hidden = assignment.keys()
        ranged = self.key.results.settings.checks if self.key.results else []
        self.blanks = [replace(unearned(check), message="") for check in self.key.questions]
        self.blanks += [CheckResult(check.id, check.title, 0.0, check.points, "missing") for check in ranged]
        self.points = {check.id: check.max_score for check in self.blanks}
        self.out_of = sum(self.points.values())
        self.gradebook = Gradebook(memory.gradebook) if memory.gradebook else None
        self.groups = read_roster(memory.roster) if memory.roster else {}
        deciding = [content for name, content in assignment.files.items() if _decides_grades(name)]
        self.fingerprint = digest(engine_digest(), str(memory.unconfined), *deciding)
        self.faults: dict[str, str] = {}  # By student: why this run could not grade them.
        self.reload()

    def reload(self) -> None:
        self.history: list[Decision] = []
        self.take_new_decisions()
        self.handed_in = self.store.attempts()
        self.attempts = self.handed_in.copy()  # Those that count.
        for key, attempts in self.handed_in.items():
            self.attempts[key] = counted(attempts, self.decisions[key])
        self.everyone_stored = self.store.students()
        self.students = [s for s in self.everyone_stored if not is_removed(self.decisions[s.key], self.attempts[s.key])]

    def take_new_decisions(self) -> list[Decision]:
        """Return them. One that removes a student or chooses an attempt calls for `reload`."""
        new = self.store.decisions(after=len(self.history))
        if new or not self.history:
            self.history += new
            self.decisions = in_force(self.history)
            self.rubric_decisions = self.decisions.pop(NOBODY, [])
            self.rubric = rubric_of(self.rubric_decisions)
        return new

    def people(self) -> list[Person]:
        """With those who are only in the gradebook, or only in a decision."""
        people = everyone(self.students, self.gradebook, self.groups)
        keys = {key for person in people for key in person.keys} | {student.key for student in self.everyone_stored}
        people += [Person(key, key) for key, decisions in self.decisions.items() if decisions and key not in keys]
        return sorted((p for p in people if not self._is_removed(p)), key=lambda p: (p.key.casefold(), p.key))

    def _is_removed(self, person: Person) -> bool:
        own = self.decisions.get(person.key, [])
        return not person.student and any(decision.subject == REMOVED for decision in own)

    def decisions_of(self, person: Person) -> list[Decision]:
        return [decision for key in person.keys for decision in self.decisions.get(key, [])]

    def stamp(self, student: Student) -> str:
        """Of all that decides their automatic grade."""
        return digest(self.fingerprint, *(attempt.identity for attempt in in_order(self.attempts[student.key])))

    def basis_for(self, student: Student) -> dict[str, str]:
        """As `stamp`, with each check apart."""
        attempts = [attempt.identity for attempt in in_order(self.attempts[student.key])]
        return self._basis | {ALL_ELSE: digest(self._basis[ALL_ELSE], *attempts)}

    @cached_property
    def _basis(self) -> dict[str, str]:
        files = [file for name, file in self.assignment.files.items() if _decides_grades(name) and name not in KEYS]
        return basis_of(self.key, self.hidden, digest(engine_digest(), str(self.memory.unconfined), *files))

    def waiting(self) -> list[Student]:
        """Those whose work, or whose assignment, has changed since they were graded."""
        stored = self.store.fingerprints()
        return [s for s in self.students if self.attempts[s.key] and stored.get(s.key) != self.stamp(s)]

    def uploads(self, attempts: list[Attempt]) -> Iterator[Upload]:
        """From the latest."""
        limit_mb = self.key.limits.file_mb
        room = ATTEMPTS_READ * limit_mb * 10**6
        for place, attempt in reversed(list(enumerate(in_order(attempts)))):
            for file in attempt.files:
                if file.problem or file.size > room:
                    problem = file.problem or too_large(limit_mb)
                    yield Upload(file.name, problem=problem, attempt=place, is_litter=is_litter(file.name))
                else:
                    room -= file.size
                    yield Upload(file.name, self.store.file(file.digest), attempt=place)

    def case(self, student: Student | None) -> Case:
        if not student:
            return Case()
        key = student.key
        case = Case(self.attempts[key], self.handed_in[key], self.store.record(key), self.store.works(key))
        if case.attempts and (not case.record or case.record.fingerprint != self.stamp(student)):
            cause = self.faults.get(student.key, "the run was cut short, or the assignment has changed since")
            case.fault = f"Not graded, through a fault on our side: {cause}."
            if case.record:
                case.fault += " The score is the last one that it had."
        elif case.record and {c.id: c.max_score for c in case.record.report.checks} != self.points:
            case.fault = (
                "The checks have changed, and an earlier gradekit kept no files to regrade. Give the download again."
            )
        return case

    def grade_of(self, case: Case, decisions: list[Decision]) -> Grade:
        return final_grade(case, decisions, self.blanks, self.rubric, self.assignment.settings.late)

    def answer(self, name: str) -> Answer:
        """By the digest that a record has for it."""
        return msgpack.decode(self.store.file(name), type=Answer)


def open_course(store: Store, out: Path) -> Course:
    """As the last run left it."""
    memory = store.memory()
    return Course(store, out, open_assignment(assignment_of(memory, out, None)), memory)


def _decides_grades(name: str) -> bool:
    is_support_module = name.startswith("student_template/") and name.endswith(".py")
    return name.startswith(("asserts/", "data/", BESIDE)) or name == HIDDEN_KEY or is_support_module
