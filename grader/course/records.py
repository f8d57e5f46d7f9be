"""What a class is made of."""

from datetime import datetime
from typing import Any

import numpy as np
from msgspec import Struct

from ..core.files import digest
from ..core.likeness import likeness_of
from ..core.report import CheckResult, Report
from ..grading.evidence import Evidence
from ..grading.excerpts import Excerpt

# What a decision can be about, other than a check.
TOTAL, LATE, DUE, REVIEW, REMOVED, ATTEMPT = "total", "late", "due", "review", "(removed)", "(attempt)"
NOBODY = ""  # In place of a student: for a decision on a rubric, and for the record of the solution.


class Student(Struct):
    """Whoever a submission is filed under, which may be a group."""

    key: str  # What grades.csv calls them.
    name: str
    layout: str = ""
    lms_id: str = ""


class File(Struct):
    name: str  # The student's own name for it.
    path: str  # In the download.
    digest: str = ""
    size: int = 0
    problem: str = ""  # Why its content was not kept.


class Attempt(Struct, kw_only=True):
    """The files that a student handed in at one time."""

    layout: str
    files: list[File]
    order: int = 0  # The LMS's own: later attempts have higher numbers. 0 if it has none.
    marked_late: bool = False
    time: datetime | None = None
    saved: float = 0.0  # When its files were last changed, by the download's own clock.
    # These three come from Moodle's worksheet.
    seconds_late: float | None = None
    extension: datetime | None = None
    is_draft: bool = False

    @property
    def identity(self) -> str:
        files = sorted(f"{file.name} {file.digest} {file.problem}" for file in self.files)
        return digest(self.layout, str(self.order), str(self.marked_late), *files)


class Work(Struct):
    """Digests of what was graded, by which a decision knows whether it still applies."""

    whole: str = ""
    parts: dict[str, str] = {}  # By check: its answer, with the score that it earned.
    score: float = 0.0


class Record(Struct, kw_only=True):
    """One student's automatic grade."""

    fingerprint: str = ""  # Of the attempts, and of all else that decided it.
    basis: dict[str, str] = {}  # The same, check by check.
    report: Report
    work: Work | None = None
    graded_files: dict[str, list[int]] = {}  # For each, the attempts that hold it or a copy, by their place in order.
    unused: dict[str, str] = {}
    notebook_file: str = ""  # The digest of the one that was graded.
    answers: dict[str, str] = {}  # The text of each function that is checked.
    evidence: dict[str, Evidence] = {}  # By check.
    written: dict[str, str] = {}  # By question that a person marks: the digest of its Answer, among the store's files.
    curves: dict[str, list[float | None]] = {}  # JSON stores NaN as null.
    notebook: list[dict[str, Any]] | None = None  # Format 1 kept no files, but this for a review.

    def symptom(self, check: CheckResult) -> str:
        """The same for those who failed it in the same way."""
        if check.id in self.evidence:
            return self.evidence[check.id].symptom
        return digest(check.mistake or check.message, likeness_of(np.array(self.curves.get(check.id, []), float)))

    def excerpts(self, check: str) -> list[Excerpt]:
        if check in self.evidence:
            return self.evidence[check].excerpts
        return [Excerpt("the notebook", 1, self.answers[check])] if self.answers.get(check) else []  # Format 1.


class RubricItem(Struct, frozen=True):
    points: float  # Added to the automatic score.
    text: str
    number: int = 0  # That of the decision that made it.
    is_deleted: bool = False


class Decision(Struct, kw_only=True, omit_defaults=True):
    number: int = 0
    student: str
    subject: str  # A check's id, or TOTAL, LATE, DUE, REVIEW, REMOVED or ATTEMPT.
    score: float | None = None
    due: datetime | None = None
    items: list[int] | None = None  # A mark: all the rubric items that apply now.
    item: RubricItem | None = None  # What a rubric item is from now on.
    attempt: str = ""  # The identity of the last attempt that counts.
    comment: str = ""
    act: int = 0  # In the marking pages: the number of the first decision that was made along with it.
    undoes: int = 0  # If set, this only takes back the decision of that number.
    who: str = ""
    when: datetime | None = None
    about: str = ""  # The digest of the student's attempts at the time.

    @property
    def sets_score(self) -> bool:
        return self.score is not None or self.items is not None

    @property
    def content(self) -> tuple[object, ...]:
        return self.student, self.subject, self.score, self.due, self.comment


class SheetFile(Struct):
    name: str
    content: bytes


class Memory(Struct, kw_only=True):
    """What a run was told, and later runs need not be."""

    assignment: str = ""  # Its folder, relative to the class's where that is possible. Empty for the shipped one.
    assignment_path: str = ""
    title: str = ""
    answers: list[str] = []  # Its checks' ids and their answers' names.
    gradebook: SheetFile | None = None
    column: str = ""
    maximum: float | None = None
    scale: list[float] = []
    roster: SheetFile | None = None
    layout: str = ""
    lms_title: str = ""
    unclaimed: dict[str, str] = {}  # Files of the downloads that belong to no student, with the reason.
    unconfined: bool = False  # How the last run graded.
    scores: dict[str, float | None] = {}  # As the sheets and pages have them.
    decisions_written: int = 0  # How many of them the sheets and pages know of.
    revision: int = 0  # It grows whenever anything but the decisions has changed.


def digest_of(attempts: list[Attempt]) -> str:
    return digest(*sorted(attempt.identity for attempt in attempts))


def in_order(attempts: list[Attempt]) -> list[Attempt]:
    """From the earliest to the latest, given in the order in which they came."""
    if all(attempt.time for attempt in attempts):
        attempts = sorted(attempts, key=lambda attempt: (attempt.time, attempt.saved))
    elif all(attempt.saved for attempt in attempts):
        attempts = sorted(attempts, key=lambda attempt: attempt.saved)
    # Where the LMS gives an order, that decides among its own attempts.
    numbered = iter(sorted((attempt for attempt in attempts if attempt.order), key=lambda attempt: attempt.order))
    return [next(numbered) if attempt.order else attempt for attempt in attempts]
