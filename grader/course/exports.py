"""Writes every sheet, page and zip of a class from its store."""

import filecmp
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

from ..core.errors import GradekitError
from ..core.files import replace_file, unfinished_beside, write_file
from . import pages, summary
from .course import Course
from .feedback import as_notebook, short_comment
from .gradebook import Mark
from .history import told
from .lines import Line, line_of
from .lms import LAYOUTS
from .lms.base import Feedback
from .names import slugs
from .people import Person
from .records import NOBODY, REMOVED, TOTAL, Decision, in_order
from .sheets import for_excel
from .standing import Case, Grade, fates, said_in

LAST_COLUMNS = ["name", "late", "review", "unmarked", "comment"]


class Exports:
    def __init__(self, course: Course, *, with_unmarked: bool) -> None:
        self.course, self.out, self.with_unmarked = course, course.out, with_unmarked
        self.lines: list[Line] = []
        self.marks: dict[int, Mark] = {}
        self.unused: dict[str, str] = {}
        self.fates: dict[int, str] = {}  # Of the decisions that were not undone, by number.
        self.held_open: list[Path] = []

    def write(self) -> pages.ClassReport:
        course, people = self.course, self.course.people()
        self._write_feedback(people)
        report = summary.class_report(course, self.lines, self.unused, people)
        report.notes += summary.moves(course, report.lines)
        report.notes += summary.on_the_unmarked(report.lines, with_unmarked=self.with_unmarked)
        report.notes += summary.remarks(course, people, report.lines, self.marks)
        self._write("grades.csv", for_excel(self._grade_rows(report.lines)))
        self._write("decisions.csv", for_excel(self._decision_rows()) if course.history else None)
        if course.gradebook:
            self._write(gradebook_name(course), course.gradebook.filled(course.memory, self.marks, course.out_of))
        self._write("index.html", pages.index_page(report))
        self._remove_other_pages()
        course.memory.scores = {line.key: line.score for line in report.lines}
        course.memory.decisions_written = 0 if self.held_open else len(course.history)
        with course.store.transaction():
            course.store.remember(course.memory)
        return report

    def refuse_if_held_open(self) -> None:
        for path in self.held_open:
            raise GradekitError(
                f"{path} cannot be replaced. Is it open in Excel? All is saved: close it, and try again"
            )

    @contextmanager
    def _unless_held_open(self, path: Path) -> Iterator[None]:
        try:
            yield
        except PermissionError:  # Windows refuses to replace a file that Excel has open.
            self.held_open.append(path)

    def _write(self, name: str, content: bytes | None) -> None:
        with self._unless_held_open(path := self.out / name):
            if content is None:
                path.unlink(missing_ok=True)
            else:
                write_file(path, content)

    def _write_feedback(self, people: list[Person]) -> None:
        """Pasted pictures can make the zip larger than memory."""
        names, path = slugs([person.key for person in people]), self.out / "feedback.zip"
        with unfinished_beside(path) as unfinished:
            with zipfile.ZipFile(unfinished, "w") as archive:
                for person in tqdm(people, "Writing feedback", unit="page", leave=False, delay=1, disable=None):
                    for name, content in self._write_person(person, names[person.key]).items():
                        if name not in archive.NameToInfo:
                            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
            with self._unless_held_open(path):
                if not archive.NameToInfo:
                    path.unlink(missing_ok=True)
                elif not (path.is_file() and filecmp.cmp(path, unfinished, shallow=False)):
                    replace_file(unfinished, path)

    def _remove_other_pages(self) -> None:
        """A page that no longer stands must not be sent to anyone. Format 1 wrote those in notebooks/."""
        kept = {self.out / "feedback" / f"{line.slug}.html" for line in self.lines if line.score is not None}
        for page in {*self.out.glob("feedback/*.html"), *self.out.glob("notebooks/*.html")} - kept:
            with self._unless_held_open(page):
                page.unlink()

    def _write_person(self, person: Person, slug: str) -> dict[str, bytes]:
        """Return their share of the feedback zip."""
        course, case = self.course, self.course.case(person.student)
        grade = course.grade_of(case, course.decisions_of(person))
        self.fates |= fates(grade)
        self.lines.append(line_of(person, slug, case, grade))
        self.unused |= case.unused_files()
        if grade.score is None:
            return {}
        page = pages.written_feedback(self.out / "feedback" / f"{slug}.html", course, person.name, case.record, grade)
        if (grade.awaits_marks and not self.with_unmarked) or (case.fault and TOTAL not in grade.rulings):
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

    def _grade_rows(self, lines: list[Line]) -> Iterator[list[str | float | None]]:
        ids = [f"{check} (check)" if check in LAST_COLUMNS else check for check in self.course.points]
        yield ["student", "score", *ids, *LAST_COLUMNS]
        for line in lines:
            late = "" if line.late_percent is None else f"{line.late_percent:g}%"
            scores = [None if line.score is None else score or 0.0 for score in line.scores]
            yield [line.key, line.score, *scores, line.name, late, " ".join(line.review), line.unmarked, line.comment]

    def _decision_rows(self) -> Iterator[list[str | float | None]]:
        yield ["number", "student", "check", "score", "comment", "who", "when", "state"]
        course = self.course
        kept = {d.number for decisions in (*course.decisions.values(), course.rubric_decisions) for d in decisions}
        for decision in course.history:
            is_general = decision.subject == REMOVED or decision.student == NOBODY
            state = self.fates.get(decision.number, "stands" if is_general else "not in use")
            if decision.undoes or decision.number not in kept:
                state = f"undoes {decision.undoes}" if decision.undoes else "undone"
            value = f"{decision.due:%Y-%m-%d %H:%M}" if decision.due else decision.score
            made = [decision.who, f"{decision.when:%Y-%m-%d %H:%M:%S%z}"]
            yield [decision.number, decision.student, decision.subject, value, self._comment_on(decision), *made, state]

    def _comment_on(self, decision: Decision) -> str:
        if decision.item:
            return told(decision, self.course.rubric)
        return said_in(decision, self.course.rubric)


def gradebook_name(course: Course) -> str:
    given = course.memory.gradebook
    return f"gradebook{Path(given.name if given else '').suffix or '.csv'}"
