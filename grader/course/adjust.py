"""The instructor's overrides and the late penalty, applied on top of stored grades."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from ..core.errors import GradekitError
from ..core.report import CheckResult, Report
from ..core.settings import Late
from .download import Student
from .sheets import Sheet, cell, number, plain
from .store import Adjustment

SYNONYMS = {"check or total": "check", **dict.fromkeys(("comments", "note", "notes", "reason"), "comment")}
WAIVERS = ("waive", "waived")


def read_adjustments(path: Path, students: list[Student], points: dict[str, float]) -> list[Adjustment]:
    sheet = Sheet(
        str(path),
        path.read_bytes(),
        lambda row: {"student", "check", "score"} <= {SYNONYMS.get(name, name) for name in row},
        "the columns student, check, score and comment",
    )
    header = [SYNONYMS.get(name, name) for name in sheet.header]
    names = ("student", "check", "score", "comment")
    if twice := [name for name in names if header.count(name) > 1]:
        raise GradekitError(f"{path} has two columns called {twice[0]}. Delete one")
    columns = [header.index(name) if name in header else None for name in names]
    most = points | {"total": sum(points.values()), "late": 100.0}
    checks, roster = {plain(check): check for check in most}, Roster(students)
    adjustments: dict[tuple[str, str], Adjustment] = {}
    for line, row in sheet.body():
        who, what, how_much, comment = (cell(row, column) for column in columns)
        try:
            if any(map(str.strip, row[len(header) :])):
                raise ValueError(
                    f"it has more cells than the header. Put quotes around text with a {sheet.separator!r}"
                )
            if (check := checks.get(plain(what))) is None:
                raise ValueError(f"there is no check {what!r}. Choose from {', '.join(most)}")
            adjustment = Adjustment(roster.find(who).key, check, _score(how_much, check, most[check], comment), comment)
            if adjustments.setdefault((adjustment.student, check), adjustment) != adjustment:
                raise ValueError(f"an earlier row already adjusts {check} for {who}. Keep one of them")
        except ValueError as problem:
            raise GradekitError(f"{path}, row {line}: {problem}") from None
    return list(adjustments.values())


def _score(text: str, check: str, most: float, comment: str) -> float | None:
    if check == "late":
        text = "0" if plain(text) in ("", *WAIVERS) else text.removesuffix("%").strip()
    if not text and comment:
        return None
    if (score := number(text)) is None or not 0 <= score <= most:
        raise ValueError(f"the score for {check} must be a number from 0 to {most:g}, not {text!r}")
    return score


class Roster:
    def __init__(self, students: list[Student]) -> None:
        self.exact = {student.key: student for student in students}
        self.loose: dict[str, dict[str, Student]] = defaultdict(dict)
        for student in students:
            for name in (student.key, student.name, *student.lms_ids[:1]):
                self.loose[plain(name)][student.key] = student

    def find(self, name: str) -> Student:
        if name in self.exact:
            return self.exact[name]
        # Canvas writes "Doe, Jane" as doejane.
        found = self.loose.get(plain(name)) or self.loose.get("".join(filter(str.isalnum, plain(name))), {})
        if len(found) != 1:
            problem = f"could be {' or '.join(found)}" if found else "is not among the submissions"
            raise ValueError(
                f"the student {name!r} {problem}. Only a student in grades.csv can be adjusted, by the name there"
            )
        return next(iter(found.values()))


@dataclass
class Grade:
    """What a student is finally given."""

    checks: list[CheckResult]
    score: float
    remarks: dict[str, str] = field(default_factory=dict)  # By check, "late" or "total".


def final_grade(report: Report, student: Student, adjustments: list[Adjustment], late: Late) -> Grade:
    scores = {adjustment.check: adjustment.score for adjustment in adjustments if adjustment.score is not None}
    grade = Grade([replace(check, score=scores.get(check.id, check.score)) for check in report.checks], 0.0)
    for check in report.checks:
        if check.id in scores:
            grade.remarks[check.id] = f"Your instructor changed this score from {check.score:g}."
    earned = sum(check.score for check in grade.checks)
    is_late = student.late or bool(late.due and student.submitted and student.submitted > late.due)
    percent = scores.get("late", late.percent * is_late)
    grade.score = round(scores.get("total", earned * (1 - percent / 100)), 6)
    if "total" in scores:
        grade.remarks["total"] = f"Your instructor set the total. The checks add up to {earned:g}."
    elif percent:
        grade.remarks["late"] = f"Late: {percent:g}% of {earned:g} points was taken off."
    elif "late" in scores:
        grade.remarks["late"] = "The late penalty was waived."
    for adjustment in adjustments:
        grade.remarks[adjustment.check] = f"{grade.remarks.get(adjustment.check, '')} {adjustment.comment}".strip()
    return grade
