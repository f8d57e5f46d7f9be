"""Appends decisions, and reads those that a command line asks for."""

import getpass
from collections.abc import Iterator
from datetime import datetime

from ..core.errors import GradekitError
from .adjustments import read_adjustments
from .course import Course
from .people import Directory, Person
from .records import ATTEMPT, NOBODY, REMOVED, Decision, SheetFile, digest_of
from .standing import is_removed


class Decider:
    """Each method yields what the instructor should know."""

    def __init__(self, course: Course, who: str) -> None:
        self.course, self.who = course, who

    def undo(self, number: int) -> Iterator[str]:
        decisions = {decision.number: decision for decision in self.course.history}
        if not (old := decisions.get(number)) or old.undoes:
            raise GradekitError(
                f"there is no decision {number} to undo. {self.course.out / 'decisions.csv'} lists them"
            )
        if old in self.course.decisions[old.student] or old in self.course.rubric_decisions:
            self.take_back(old)
        self.course.reload()
        yield f"Decision {number} is undone: {old.student or 'the rubric'}, {old.subject}."

    def remove(self, name: str) -> Iterator[str]:
        """It asks nothing of the gradebook, since it may be what settles two claims to one row."""
        course = self.course
        people = [Person(student.key, student.name, student) for student in course.everyone_stored]
        people += [Person(key, key) for key in course.decisions.keys() - {person.key for person in people}]
        try:
            key = Directory(people).find(name)
        except ValueError as problem:
            raise GradekitError(f"--remove: {problem}") from None
        if not is_removed(course.decisions[key], course.attempts[key]):
            self.append(Decision(student=key, subject=REMOVED), key)
        course.reload()
        yield f"Removed {key}. Their files are kept, and --undo {course.decisions[key][-1].number} brings them back."

    def adjust(self, file: SheetFile) -> Iterator[str]:
        course, directory = self.course, Directory(self.course.people())
        rows = read_adjustments(file, directory, {check.id: check.attainable for check in course.blanks})
        earlier = {old.content: old for old in course.history if not old.undoes and old.items is None}
        repeats = {line: earlier[row.content] for line, row in rows.items() if row.content in earlier}
        for row in (row for line, row in rows.items() if line not in repeats):
            student = directory.work[row.student]
            self.append(row, student.key if student else NOBODY)
        course.reload()
        yield f"Saved {len(rows) - len(repeats)} decisions from {file.name}; {len(repeats)} were there already."
        for line, old in repeats.items():
            same_subject = [decision for decision in course.decisions[old.student] if decision.subject == old.subject]
            if same_subject[-1:] != [old] or not course.case(directory.work[old.student]).still_holds(old):
                yield (
                    f"Row {line} repeats decision {old.number}, which may no longer stand. "
                    "To make it anew, give it another comment."
                )

    def take_back(self, old: Decision) -> None:
        self.append(Decision(student=old.student, subject=old.subject, undoes=old.number), NOBODY)

    def append(self, decision: Decision, submission: str) -> None:
        """`submission` is the key of the work that it is about."""
        attempts = self.course.handed_in if decision.subject == ATTEMPT else self.course.attempts
        decision.who, decision.when = self.who, datetime.now().astimezone().replace(microsecond=0)
        decision.about = digest_of(attempts.get(submission, []))
        self.course.store.add_decision(decision)


def login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"
