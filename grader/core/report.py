"""One record of a grade, which feeds the terminal, JSON and HTML."""

import json
import textwrap
from enum import StrEnum
from typing import Literal

import msgspec

STATUS_WORDS = {"passed": "ok", "partial": "PART", "failed": "FAIL", "missing": "-", "unmarked": "?", "blocked": "?"}


class Doubt(StrEnum):
    """The reasons for review that the self-check words in its own way. In JSON, each is its text like any other."""

    UNTRACED = "The results could not be traced to the notebook, and score 0."


class CheckResult(msgspec.Struct):
    id: str
    title: str
    score: float
    max_score: float
    status: Literal["passed", "partial", "failed", "missing", "unmarked", "blocked"]
    message: str = ""
    hint: str = ""  # The known mistake's hint, which the message holds too.
    mistake: str = ""  # Its name.
    stood_in: list[str] = []  # The right answers that stood in for the student's.
    extra_credit: float = 0.0  # The points that it offers beyond `max_score`.

    @property
    def attainable(self) -> float:
        return self.max_score + self.extra_credit

    @property
    def has_full_marks(self) -> bool:
        """The score of a check that is worth nothing cannot tell."""
        return self.score >= self.attainable if self.attainable else self.status == "passed"


class Report(msgspec.Struct, kw_only=True):
    format: int = 1
    assignment: str
    score: float
    max_score: float
    checks: list[CheckResult]
    confined: bool = True
    notes: list[str] = []
    review: list[str] = []  # Why the instructor should look at this submission.

    def add_up(self) -> None:
        self.score = round(sum(check.score for check in self.checks), 6)
        self.max_score = round(sum(check.max_score for check in self.checks), 6)

    def to_json(self) -> str:
        """In ASCII, so that it stays JSON through a pipe in any encoding."""
        return json.dumps(json.loads(msgspec.json.encode(self)), indent=2)

    def __str__(self) -> str:
        lines = [self.assignment, ""]
        for check in self.checks:
            lines.append(score_line(check, self))
            if check.message:
                lines.append(indented(check.message))
        lines += ["", f"Total: {self.score:g} / {self.max_score:g}"]
        lines += [f"Note: {note}" for note in self.notes] + [f"For review: {reason}" for reason in self.review]
        return "\n".join(lines)


def score_line(check: CheckResult, report: Report) -> str:
    width = max(len(other.id) for other in report.checks)
    word = STATUS_WORDS[check.status]
    score = "?" if check.status in ("blocked", "unmarked") else f"{check.score:g}"
    extra = f" (extra credit: {check.extra_credit:g})" if check.extra_credit else ""
    return f"  {word:<4}  {check.id:<{width}}  {score:>4} / {check.max_score:<3g}  {check.title}{extra}"


def indented(message: str) -> str:
    margin = " " * 8
    return "\n".join(
        textwrap.fill(line, 100, initial_indent=margin, subsequent_indent=margin) for line in message.split("\n")
    )


def printable(text: str, limit: int = 300) -> str:
    """One short line of someone else's text, with no control codes."""
    shown = "".join(c if c.isprintable() else _in_place_of(c) for c in text[:limit])
    return f"{shown}..." if len(text) > limit else shown


def _in_place_of(unprintable: str) -> str:
    return " " if unprintable.isspace() else "?"
