"""What a person is finally given: their automatic grade, with the decisions that stand and the late penalty."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from ..core.report import CheckResult
from ..core.settings import Late
from .lateness import Lateness, lateness_of, penalty
from .records import DUE, LATE, REMOVED, REVIEW, TOTAL, Attempt, Decision, Record, Work, digest_of, in_order


@dataclass
class Grade:
    score: float | None = None  # None if there is no grade to give.
    checks: list[CheckResult] = field(default_factory=list)
    remarks: dict[str, str] = field(default_factory=dict)  # For the student, by subject.
    review: list[str] = field(default_factory=list)
    awaits_marks: bool = False
    lateness: Lateness = field(default_factory=Lateness)
    late_percent: float | None = None  # None if the work was on time.
    lapsed: list[Decision] = field(default_factory=list)
    standing: list[Decision] = field(default_factory=list)


@dataclass
class Case:
    """All that is stored of one submission."""

    attempts: list[Attempt] = field(default_factory=list)  # In the order in which they came.
    record: Record | None = None
    works: dict[str, Work] = field(default_factory=dict)
    fault: str = ""  # Why the record is missing or out of date.

    def still_holds(self, decision: Decision) -> bool:
        """Whether the work that it was made on is the work that counts now."""
        now = digest_of(self.attempts)
        if decision.about == now or decision.subject == DUE:
            return True
        old, new = self.works.get(decision.about), self.works.get(now)
        if not old or not new:
            return False
        part = old.parts.get(decision.subject)
        return old.whole == new.whole or (part is not None and part == new.parts.get(decision.subject))

    def doubts(self) -> Iterator[str]:
        if self.fault:
            yield self.fault
        if not self.record:
            return
        yield from self.record.report.review
        ordered = in_order(self.attempts)
        if not self.fault and any(
            ordered[at].is_draft for holders in self.record.graded_files.values() for at in holders[-1:]
        ):
            yield "It is a draft, which was never submitted."
        has_order = all(attempt.order for attempt in ordered) or all(attempt.time for attempt in ordered)
        if ordered and not has_order and ordered[-1] is not self.attempts[-1]:
            yield "A later download held other work, with older file dates. The work with the newest dates was graded."
        # Format 1 kept a grade but no files, so its work has no place in any order.
        rivals = [work for attempts, work in self.works.items() if not has_order or attempts == digest_of([])]
        now = self.works.get(digest_of(self.attempts))
        if now and (best := max((w.score for w in rivals if w.whole != now.whole), default=0)) > now.score:
            yield f"Work from an earlier download scored {best:g}, and nothing shows for sure which was handed in last."


def in_force(decisions: list[Decision]) -> dict[str, list[Decision]]:
    """By student: those that have not been undone, in order."""
    undone: set[int] = set()
    for decision in reversed(decisions):
        if decision.undoes and decision.number not in undone:
            undone.add(decision.undoes)
    found = defaultdict(list)
    for decision in decisions:
        if not decision.undoes and decision.number not in undone:
            found[decision.student].append(decision)
    return found


def is_removed(decisions: list[Decision], attempts: list[Attempt]) -> bool:
    """New work brings a student back."""
    return any(decision.subject == REMOVED and decision.about == digest_of(attempts) for decision in decisions)


def final_grade(case: Case, decisions: list[Decision], blanks: list[CheckResult], policy: Late) -> Grade:
    """`blanks` are the assignment's checks, with no score."""
    grade = Grade()
    for decision in sorted(decisions, key=lambda decision: decision.number):
        holds = case.still_holds(decision) and decision.subject != REMOVED
        if holds and (decision.score is not None or decision.subject == REVIEW):  # It answers what had lapsed.
            is_general = decision.subject in (TOTAL, REVIEW)
            grade.lapsed = [old for old in grade.lapsed if not is_general and old.subject != decision.subject]
        if holds:
            grade.standing.append(decision)
        elif decision.subject != REVIEW:
            grade.lapsed.append(decision)
    scores = {decision.subject: decision.score for decision in grade.standing if decision.score is not None}
    is_settled = TOTAL in scores or any(decision.subject == REVIEW for decision in grade.standing)

    automatic = {check.id: check for check in case.record.report.checks} if case.record else {}
    for blank in blanks:
        check = automatic.get(blank.id, blank)
        grade.checks.append(replace(check, score=scores.get(check.id, check.score)))
        if check.id in scores and check.status == "unmarked":
            score = scores[check.id]
            grade.checks[-1].status = "passed" if score >= check.max_score else "partial" if score else "failed"
            grade.checks[-1].message = ""
        elif check.id in scores:
            grade.remarks[check.id] = f"Your instructor changed this score from {check.score:g}."
    earned = sum(check.score for check in grade.checks)
    grade.awaits_marks = TOTAL not in scores and any(c.status == "unmarked" and c.max_score for c in grade.checks)
    _judge_lateness(grade, case, policy, scores.get(LATE))
    if TOTAL in scores:
        grade.score = scores[TOTAL]
        grade.remarks[TOTAL] = f"Your instructor set the total. The checks add up to {earned:g}."
    elif case.record or (not case.attempts and scores.keys() - {LATE}):
        grade.score = round(earned * (1 - (grade.late_percent or 0) / 100), 6)
        if grade.late_percent:
            grade.remarks[LATE] = f"Late: {grade.late_percent:g}% of {earned:g} points was taken off."
        elif LATE in scores:
            grade.remarks[LATE] = "The late penalty was waived."
    _add_comments(grade)

    grade.review = list(filter(None, [case.fault])) if is_settled else list(case.doubts())
    if grade.lateness.doubt and not is_settled and LATE not in scores:
        grade.review.append(grade.lateness.doubt)
    grade.review += [f"The work changed, so this lapsed: {described(decision)}" for decision in grade.lapsed]
    return grade


def _judge_lateness(grade: Grade, case: Case, policy: Late, decided: float | None) -> None:
    own_due = next((decision.due for decision in reversed(grade.standing) if decision.due), None)
    ordered = in_order(case.attempts)
    graded = case.record.graded_files.values() if case.record and not case.fault else ()
    grade.lateness = lateness_of([[ordered[at] for at in holders] for holders in graded], policy, own_due)
    if decided is not None:
        grade.late_percent = decided
    elif grade.lateness.days:
        grade.late_percent = penalty(grade.lateness, policy)


def _add_comments(grade: Grade) -> None:
    """A new score takes the place of what was said about the old one."""
    comments: dict[str, list[str]] = defaultdict(list)
    for decision in grade.standing:
        if decision.score is not None or decision.due:
            comments[decision.subject] = [f"Your due date is {decision.due:%Y-%m-%d %H:%M}."] if decision.due else []
        comments[decision.subject].append(decision.comment)
    for subject, said in comments.items():
        if text := " ".join(filter(None, [grade.remarks.get(subject), *said])):
            grade.remarks[subject] = text


def described(decision: Decision) -> str:
    score = "" if decision.score is None else f" = {decision.score:g}"
    comment = f' "{decision.comment}"' if decision.comment else ""
    made = f"by {decision.who} on {decision.when:%Y-%m-%d}"
    return f"decision {decision.number}, {decision.subject}{score}{comment}, {made}."
