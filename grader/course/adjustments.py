"""Reads a sheet of the instructor's decisions."""

from ..core.errors import GradekitError
from .names import plain
from .people import Directory
from .records import DUE, LATE, REVIEW, TOTAL, Decision, SheetFile
from .sheets import Sheet, cell, moment, number

HEADERS = (("student",), ("check", "check or total"), ("score",), ("comment", "comments", "note", "notes", "reason"))
WAIVERS = ("waive", "waived")


def read_adjustments(file: SheetFile, directory: Directory, points: dict[str, float]) -> dict[int, Decision]:
    """By row."""
    sheet = Sheet(
        file,
        lambda row: all(any(name in row for name in names) for names in HEADERS[:3]),
        "the columns student, check, score and comment",
    )
    columns = [sheet.column(*names) for names in HEADERS]
    most = {TOTAL: sum(points.values()), LATE: 100.0} | points
    subjects = {plain(subject): subject for subject in (DUE, REVIEW, *most)}
    decisions: dict[int, Decision] = {}
    earlier: dict[tuple[str, str], Decision] = {}
    for line, row in sheet.body():
        who, what, how_much, comment = (cell(row, column) for column in columns)
        try:
            if (subject := subjects.get(plain(what))) is None:
                raise ValueError(f"there is no check {what!r}. Choose from {', '.join(reversed(subjects.values()))}")
            decision = Decision(student=directory.find(who), subject=subject, comment=comment)
            if how_much and subject in most:
                decision.score = read_score(how_much, subject, most[subject])
            elif how_much and subject == DUE:
                decision.due = moment(how_much)
            elif how_much:
                raise ValueError("a `review` row settles the review as it stands, so leave its score empty")
            elif not comment and subject != REVIEW:
                raise ValueError("it has neither a score nor a comment")
            if earlier.setdefault((decision.student, subject), decision) is decision:
                decisions[line] = decision
            elif earlier[decision.student, subject] != decision:
                raise ValueError(f"an earlier row already adjusts {subject} for {who}. Keep one of them")
        except ValueError as problem:
            raise GradekitError(f"{file.name}, row {line}: {problem}") from None
    return decisions


def read_score(text: str, subject: str, most: float) -> float:
    if subject == LATE:
        text = "0" if plain(text) in WAIVERS else text.removesuffix("%").strip()
    if (score := number(text)) is None or not 0 <= score <= most:
        raise ValueError(f"the score for {subject} must be a number from 0 to {most:g}, not {text!r}")
    return score
