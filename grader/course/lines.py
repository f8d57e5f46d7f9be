"""What the class's sheets and its report keep of each person."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ..grading.evidence import BLANK
from .history import told
from .people import Person
from .records import LATE, REVIEW
from .standing import Case, Grade


class Failure(NamedTuple):
    check: str
    symptom: str
    label: str
    is_foreseen: bool


@dataclass(slots=True)
class Line:
    key: str
    name: str
    slug: str
    submission: str  # The key that the work is filed under.
    score: float | None
    scores: list[float | None]  # None while a check is unmarked.
    full_marks: list[bool]
    review: list[str]
    settled: list[str]  # The reasons for review that were answered.
    comment: str
    unmarked: int
    late_percent: float | None
    lateness_is_known: bool
    awaits_marks: bool
    is_adjusted: bool
    is_current: bool  # Whether the latest work has been graded.
    decisions: list[str] = field(default_factory=list)  # Of someone whose review is settled.
    automatic_score: float = 0.0
    failed: list[str] | None = None  # None if there is no automatic grade.
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def line_of(person: Person, slug: str, case: Case, grade: Grade) -> Line:
    automatic = {check.id: check for check in case.record.report.checks} if case.record else {}
    by_hand = {name for name, check in automatic.items() if check.status == "unmarked"}
    line = Line(
        key=person.key,
        name=person.name,
        slug=slug,
        submission=person.student.key if person.student else "",
        score=grade.score,
        scores=[None if check.status == "unmarked" else check.score for check in grade.checks],
        full_marks=[check.has_full_marks for check in grade.checks],
        review=grade.review,
        settled=grade.settled,
        comment=" ".join(f"{subject}: {grade.said_of(subject)}" for subject in grade.remarks | grade.items),
        unmarked=sum(check.status == "unmarked" for check in grade.checks),
        late_percent=grade.late_percent,
        lateness_is_known=grade.lateness.is_known or grade.late_percent is not None,
        awaits_marks=grade.awaits_marks,
        is_adjusted=any(
            ruling.score is not None or name in grade.items
            for name, ruling in grade.rulings.items()
            if name not in by_hand
        )
        or len(case.attempts) < len(case.handed_in),
        is_current=not (case.fault and case.attempts),
    )
    marked = {name for name, ruling in grade.rulings.items() if ruling.items is not None}
    line.notes = [f"{subject}: {remark}" for subject, remark in grade.remarks.items() if subject not in {*marked, LATE}]
    if not grade.review and (grade.settled or any(decision.subject == REVIEW for decision in grade.standing)):
        line.decisions = [f"{d.who} {told(d, {})}" for d in grade.standing if d.items is None]
    if record := case.record:
        line.automatic_score = record.report.score
        line.failed = [name for name, c in automatic.items() if c.status == "failed" and not c.extra_credit]
        line.notes = record.report.notes + line.notes
        for check in (check for check in automatic.values() if check.status in ("failed", "partial")):
            symptom = record.symptom(check)
            label = "Not written" if symptom == BLANK else check.mistake or check.message.partition("\n")[0]
            line.failures.append(Failure(check.id, symptom, label, bool(check.mistake)))
    return line
