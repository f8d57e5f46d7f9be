"""Writes every sheet, page and zip of a class from its store."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..core.files import write_file
from . import pages
from .course import Course
from .feedback import as_notebook, short_comment
from .gradebook import Mark
from .lms import LAYOUTS
from .lms.base import Feedback
from .names import slugs
from .people import Person
from .records import REMOVED, TOTAL, in_order
from .sheets import for_excel
from .standing import Case, Grade
from .summary import alarms, remarks

LAST_COLUMNS = ["name", "late", "review", "unmarked", "comment"]


class Exports:
    def __init__(self, course: Course) -> None:
        self.course, self.out = course, course.out
        self.lines: list[pages.Line] = []
        self.marks: dict[int, Mark] = {}
        self.unused = dict(course.memory.unclaimed)
        self.fates: dict[int, str] = {}  # Of the decisions that were not undone, by number.
        self.held_open: list[Path] = []

    def write(self) -> tuple[list[str], list[str]]:
        """Return the alarms, and what else the instructor should know."""
        course, everyone = self.course, self.course.people()
        people = [person for person in everyone if person.student or course.decisions_of(person)]
        names = slugs([person.key for person in people])
        with zipfile.ZipFile(home := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for person in people:
                for name, content in self._write_person(person, names[person.key]).items():
                    if name not in archive.NameToInfo:
                        archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        self._write("feedback.zip", home.getvalue() if archive.NameToInfo else None)
        self._write("grades.csv", for_excel(self._grade_rows()))
        self._write("decisions.csv", for_excel(self._decision_rows()) if course.store.decisions() else None)
        if course.gradebook and course.memory.gradebook:
            suffix = Path(course.memory.gradebook.name).suffix or ".csv"
            self._write(f"gradebook{suffix}", course.gradebook.filled(course.memory, self.marks, course.out_of))
        warnings, notes = (
            list(alarms(self.lines, course.points)),
            list(remarks(course, everyone, self.lines, self.marks)),
        )
        pages.write_notebooks(self.out, self.lines)
        pages.write_index(self.out, course.key.title, course.points, self.lines, self.unused, warnings, notes)
        pages.remove_others(self.out, self.lines)
        return warnings, notes

    def _write(self, name: str, content: bytes | None) -> None:
        try:
            if content is None:
                (self.out / name).unlink(missing_ok=True)
            else:
                write_file(self.out / name, content)
        except PermissionError:  # Windows refuses to replace a file that Excel has open.
            self.held_open.append(self.out / name)

    def _write_person(self, person: Person, slug: str) -> dict[str, bytes]:
        """Return their share of the feedback zip."""
        course, case = self.course, self.course.case(person.student)
        grade = course.grade_of(case, course.decisions_of(person))
        latest = {decision.subject: decision for decision in grade.standing if decision.score is not None}
        for decision in grade.standing:
            is_replaced = decision.number < latest.get(decision.subject, decision).number
            self.fates[decision.number] = "replaced" if is_replaced else "stands"
        self.fates |= {decision.number: "lapsed" for decision in grade.lapsed}
        self.lines.append(pages.line_of(person, slug, case, grade))
        self.unused |= _unused_files(case)
        if grade.score is None:
            return {}
        page = pages.feedback_page(course, person.name, case.record, grade)
        write_file(self.out / "feedback" / f"{slug}.html", page)
        if grade.awaits_marks or (case.fault and TOTAL not in latest):
            return {}  # An old or unfinished score may be shown, but it does not go to the LMS.
        if person.member:
            self.marks[person.member.line] = Mark(grade.score, short_comment(grade, course.out_of))
        return self._going_home(person, case, grade, page)

    def _going_home(self, person: Person, case: Case, grade: Grade, page: bytes) -> dict[str, bytes]:
        course, student, shared_page = self.course, person.student, page
        if not student or not (layout := LAYOUTS.get(student.layout)) or not layout.takes_feedback:
            return {}
        is_unplaced = person.is_in_group or (course.gradebook and course.gradebook.lms is layout)
        if not person.member and is_unplaced and layout.addresses_members:
            return {}
        if person.is_in_group:
            grade = course.grade_of(case, course.decisions[student.key])
            shared_page = pages.feedback_page(course, student.name, case.record, grade)
        notebook = as_notebook(course.key.title, case.record, grade, course.out_of)
        member = person.member if course.gradebook and course.gradebook.lms is layout else None
        return layout.feedback_files(Feedback(student, member, in_order(case.attempts), page, shared_page, notebook))

    def _grade_rows(self) -> Iterator[list[str | float | None]]:
        ids = [f"{check} (check)" if check in LAST_COLUMNS else check for check in self.course.points]
        yield ["student", "score", *ids, *LAST_COLUMNS]
        for line in self.lines:
            late = "" if line.late_percent is None else f"{line.late_percent:g}%"
            scores: Sequence[float | None] = line.scores or [None for _ in ids]
            yield [line.key, line.score, *scores, line.name, late, " ".join(line.review), line.unmarked, line.comment]

    def _decision_rows(self) -> Iterator[list[str | float | None]]:
        yield ["number", "student", "check", "score", "comment", "who", "when", "state"]
        kept = {decision.number for decisions in self.course.decisions.values() for decision in decisions}
        for decision in self.course.store.decisions():
            state = self.fates.get(decision.number, "stands" if decision.subject == REMOVED else "not in use")
            if decision.undoes or decision.number not in kept:
                state = f"undoes {decision.undoes}" if decision.undoes else "undone"
            value = f"{decision.due:%Y-%m-%d %H:%M}" if decision.due else decision.score
            when = f"{decision.when:%Y-%m-%d %H:%M:%S%z}"
            yield [
                decision.number,
                decision.student,
                decision.subject,
                value,
                decision.comment,
                decision.who,
                when,
                state,
            ]


def _unused_files(case: Case) -> dict[str, str]:
    """By their paths in the downloads."""
    paths = {
        f"{place}:{file.name}": file.path for place, one in enumerate(in_order(case.attempts)) for file in one.files
    }
    found = {}
    for name, reason in case.record.unused.items() if case.record and not case.fault else ():
        own = max((own for own in paths if f"{name}/".startswith(f"{own}/")), key=len, default="")
        found[paths.get(own, "") + name.removeprefix(own)] = reason
    return found
