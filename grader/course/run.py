"""`grade class`: grades what changed, then writes every output from the stored grades."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from tqdm import tqdm

from ..author.upgrade import open_assignment
from ..core.archive import Upload
from ..core.assignment import Assignment
from ..core.errors import GradekitError
from ..core.files import digest, write_file, zipped
from ..core.layout import HIDDEN_KEY
from ..core.report import printable
from . import pages
from .adjust import final_grade, read_adjustments
from .download import Download, Student, open_download
from .gradebook import Gradebook
from .pools import cluster_pool, grade_all, local_pool
from .sheets import for_excel
from .store import Adjustment, ClassState, GradebookFile, Record, Store
from .worker import Setup, engine_digest


class Course:
    def __init__(self, assignment: Assignment, download: Download, out: Path, say: Callable[[str], None]) -> None:
        self.assignment, self.download, self.out, self.say = assignment, download, out, say
        self.key, self.hidden = assignment.keys()
        results = self.key.results.settings.checks if self.key.results else []
        self.points = {check.id: check.points for check in self.key.checks} | {c.id: c.points for c in results}
        self.store = Store(out)
        self.state: ClassState = self.store.state()
        self.faults: dict[str, str] = {}
        self.gradebook: Gradebook | None = None

    def read_sheets(self, adjust: Path | None, gradebook: Path | None, column: str | None) -> None:
        """Before grading, so that a slip in either is known at once. Both are remembered for later runs."""
        if adjust:
            self.state.adjustments = read_adjustments(adjust, self.download.students, self.points)
        if gradebook:
            self.state.gradebook = GradebookFile(gradebook.name, gradebook.read_bytes(), column)
        if self.state.gradebook:
            self.state.gradebook.column = column or self.state.gradebook.column
            self.gradebook = Gradebook(self.state.gradebook, self.key.title)
        self.store.save_state(self.state)

    def grade(self, submissions: Path, scheduler: str | None, unconfined: bool) -> None:
        files = self.assignment.files
        deciding = [n for n in files if n.startswith(("asserts/", "data/")) or n == HIDDEN_KEY or _is_support_module(n)]
        fingerprint = digest(engine_digest(), str(unconfined), *(files[name] for name in deciding))
        setup = Setup(fingerprint, engine_digest(), self.assignment.root, unconfined, (submissions, self.out))
        open_pool = partial(local_pool, setup)
        if scheduler:
            open_pool = partial(cluster_pool, setup._replace(assignment=zipped(files), private=()), scheduler)
        graded = 0
        with tqdm(total=len(self.download.students), unit="student", leave=False, mininterval=0.5) as progress:
            for (student, stamp), outcome in grade_all(self._changed(fingerprint, progress.update), open_pool):
                if isinstance(outcome, Record):
                    outcome.fingerprint, graded = stamp, graded + 1
                    pages.notebook_page(self.out, student).unlink(missing_ok=True)
                    self.store.save_record(student.slug, outcome)
                else:
                    self.faults[student.key] = printable(outcome)
                progress.update()
        unchanged = len(self.download.students) - graded - len(self.faults)
        self.say(f"Graded {graded} of {len(self.download.students)} students; {unchanged} unchanged.")

    def _changed(
        self, fingerprint: str, skip: Callable[[], None]
    ) -> Iterator[tuple[tuple[Student, str], list[Upload]]]:
        for student in self.download.students:
            try:
                uploads = list(student.uploads(self.key.limits.file_mb))
            except OSError as error:
                self.faults[student.key] = printable(str(error))
                continue
            stamp = digest(
                fingerprint, *(part for u in uploads for part in (u.name, u.content, u.problem, str(u.attempt)))
            )
            if (record := self.store.record(student.slug)) and record.fingerprint == stamp:
                skip()
            else:
                yield (student, stamp), uploads

    def write(self) -> None:
        students, unused = self.download.students, dict(self.download.unused)
        adjustments: dict[str, list[Adjustment]] = defaultdict(list)
        for adjustment in self.state.adjustments:
            adjustments[adjustment.student].append(adjustment)
        lines = [self._write_student(student, adjustments[student.key], unused) for student in students]
        scores = {line.student.key: line.score for line in lines}
        blanks = [None] * len(self.points)
        table = ([line.student.key, line.score, *(line.scores or blanks)] for line in lines)
        write_file(self.out / "grades.csv", for_excel([["student", "score", *self.points], *table]))
        notes = list(self._changes(scores))
        if self.gradebook:
            sheet, remarks = self.gradebook.fill(students, scores, sum(self.points.values()))
            write_file(self.out / f"gradebook{Path(self.gradebook.file.name).suffix or '.csv'}", sheet)
            notes += remarks
        pages.write_notebooks(self.out, self.store, [line.student for line in lines if line.has_notebook])
        pages.write_index(self.out, self.key.title, self.points, lines, unused, notes)
        for note in notes + [f"NOT GRADED {student}: {fault}" for student, fault in self.faults.items()]:
            self.say(printable(note, 500))
        self.state.scores = scores
        self.store.save_state(self.state)
        queue = sum(bool(line.review) for line in lines)
        self.say(f"{queue} for review, {len(unused)} files unused. Open {self.out / 'index.html'}")

    def _write_student(self, student: Student, adjustments: list[Adjustment], unused: dict[str, str]) -> pages.Line:
        if student.key in self.faults or not (record := self.store.record(student.slug)):
            (self.out / "feedback" / f"{student.slug}.html").unlink(missing_ok=True)
            return pages.Line(student, review=[f"Not graded, through a fault on our side: {self.faults[student.key]}"])
        grade = final_grade(record.report, student, adjustments, self.assignment.settings.late)
        pages.write_feedback(self.out, self.key, self.hidden, student, record, grade)
        unused |= {student.path_in_download(name): reason for name, reason in record.unused.items()}
        return pages.Line(
            student,
            grade.score,
            [check.score for check in grade.checks],
            [(check.id, check.mistake) for check in grade.checks if check.mistake],
            record.report.review,
            record.report.notes + [f"{check}: {remark}" for check, remark in grade.remarks.items()],
            record.notebook is not None,
        )

    def _changes(self, scores: dict[str, float | None]) -> Iterator[str]:
        for student, before in self.state.scores.items():
            if student not in scores:
                yield f"Graded last time, but not in this download: {student}"
            elif before is not None and (now := scores[student]) is not None and now != before:
                yield f"Moved: {student}, from {before:g} to {now:g}"
        for adjustment in self.state.adjustments:
            if adjustment.student not in scores or adjustment.check not in (*self.points, "total", "late"):
                yield f"An adjustment is kept, but applies to nothing now: {adjustment.student}, {adjustment.check}"


def _is_support_module(name: str) -> bool:
    return name.startswith("student_template/") and name.endswith(".py")


def grade_course(
    root: Path,
    submissions: Path,
    out: Path,
    *,
    gradebook: Path | None,
    column: str | None,
    adjust: Path | None,
    scheduler: str | None,
    unconfined: bool,
    say: Callable[[str], None],
) -> bool:
    """Return whether every student got a grade."""
    assignment = open_assignment(root)
    assignment.refuse_as_output(out)
    with open_download(submissions, out) as download:
        if not download.students:
            raise GradekitError(f"{submissions} holds no submissions. docs/grading.md lists the layouts")
        course = Course(assignment, download, out, say)
        course.read_sheets(adjust, gradebook, column)
        course.grade(submissions, scheduler, unconfined)
        course.write()
    return not course.faults
