"""What a person is finally given: their automatic grade, with the decisions that stand and the late penalty."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from ..core.report import CheckResult
from ..core.settings import Late
from .lateness import Lateness, lateness_of, penalty
from .records import (
    ATTEMPT,
    DUE,
    LATE,
    REMOVED,
    REVIEW,
    TOTAL,
    Attempt,
    Decision,
    Record,
    RubricItem,
    Work,
    digest_of,
    in_order,
)
from .rubric import Rubric, in_words, items_of


@dataclass
class Grade:
    score: float | None = None  # None if there is no grade to give.
    checks: list[CheckResult] = field(default_factory=list)
    remarks: dict[str, str] = field(default_factory=dict)  # For the student, by subject.
    items: dict[str, list[RubricItem]] = field(default_factory=dict)  # By check.
    rulings: dict[str, Decision] = field(default_factory=dict)  # By subject: the decision that sets its score.
    review: list[str] = field(default_factory=list)
    settled: list[str] = field(default_factory=list)  # The reasons for review that a decision has answered.
    awaits_marks: bool = False
    lateness: Lateness = field(default_factory=Lateness)
    late_percent: float | None = None  # None if the work was on time.
    lapsed: list[Decision] = field(default_factory=list)
    standing: list[Decision] = field(default_factory=list)

    def said_of(self, subject: str) -> str:
        """All that the instructor has to say of it, as plain text."""
        return _sentences(*map(in_words, self.items.get(subject, [])), self.remarks.get(subject))


@dataclass
class Case:
    """All that is stored of one submission."""

    attempts: list[Attempt] = field(default_factory=list)  # Those that count, in the order in which they came.
    handed_in: list[Attempt] = field(default_factory=list)
    record: Record | None = None
    works: dict[str, Work] = field(default_factory=dict)
    fault: str = ""  # Why the record is missing or out of date.

    @cached_property
    def digest(self) -> str:
        return digest_of(self.attempts)

    def still_holds(self, decision: Decision) -> bool:
        """Whether the work that it was made on is the work that counts now."""
        if decision.subject == ATTEMPT:
            return decision.about == digest_of(self.handed_in)
        if decision.about == self.digest or (decision.subject == DUE and not decision.sets_score):
            return True
        old, new = self.works.get(decision.about), self.works.get(self.digest)
        if not old or not new:
            return False
        part = old.parts.get(decision.subject)
        return old.whole == new.whole or (part is not None and part == new.parts.get(decision.subject))

    def unused_files(self) -> dict[str, str]:
        """The reasons, by their paths in the downloads."""
        if not self.record or self.fault or not self.record.unused:
            return {}
        ordered = enumerate(in_order(self.attempts))
        paths = {f"{place}:{file.name}": file.path for place, attempt in ordered for file in attempt.files}
        found = {}
        for name, reason in self.record.unused.items():
            own = max((own for own in paths if f"{name}/".startswith(f"{own}/")), key=len, default="")
            found[paths.get(own, "") + name.removeprefix(own)] = reason
        return found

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
        if len(self.attempts) < len(self.handed_in):  # The instructor has said which work counts.
            return
        has_order = all(attempt.order for attempt in ordered) or all(attempt.time for attempt in ordered)
        if ordered and not has_order and ordered[-1] is not self.attempts[-1]:
            yield "A later download held other work, with older file dates. The work with the newest dates was graded."
        # Format 1 kept a grade but no files, so its work has no place in any order.
        rivals = [work for attempts, work in self.works.items() if not has_order or attempts == digest_of([])]
        now = self.works.get(self.digest)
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


def counted(attempts: list[Attempt], decisions: list[Decision]) -> list[Attempt]:
    """Less those after the one that the instructor chose. New work ends the choice."""
    choices = [decision for decision in decisions if decision.subject == ATTEMPT]
    if not choices or choices[-1].about != digest_of(attempts):
        return attempts
    identities = [attempt.identity for attempt in in_order(attempts)]
    kept = identities[: identities.index(choices[-1].attempt) + 1]
    return [attempt for attempt in attempts if attempt.identity in kept]


def is_removed(decisions: list[Decision], attempts: list[Attempt]) -> bool:
    """New work brings a student back."""
    return any(decision.subject == REMOVED and decision.about == digest_of(attempts) for decision in decisions)


def final_grade(
    case: Case, decisions: list[Decision], blanks: list[CheckResult], rubric: Rubric, policy: Late
) -> Grade:
    """`blanks` are the assignment's checks, with no score."""
    grade = Grade()
    _sort_decisions(grade, case, decisions)
    scores = {subject: ruling.score for subject, ruling in grade.rulings.items() if ruling.score is not None}
    automatic = {check.id: check for check in case.record.report.checks} if case.record else {}
    grade.checks = [_decided(grade, automatic.get(blank.id, blank), rubric) for blank in blanks]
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

    grade.review = list(case.doubts())
    if grade.lateness.doubt and LATE not in scores:
        grade.review.append(grade.lateness.doubt)
    if TOTAL in scores or any(d.subject == REVIEW and not d.sets_score for d in grade.standing):
        grade.settled = [reason for reason in grade.review if reason != case.fault]
        grade.review = [case.fault] if case.fault else []
    for decision in grade.lapsed:
        if decision.items is None or not any(
            d.subject == decision.subject and d.number > decision.number for d in grade.lapsed
        ):
            grade.review.append(f"The work changed, so this lapsed: {described(decision, rubric)}")
    return grade


def _sort_decisions(grade: Grade, case: Case, decisions: list[Decision]) -> None:
    """Into those that stand and those that have lapsed."""
    for decision in sorted(decisions, key=lambda decision: decision.number):
        holds = case.still_holds(decision) and decision.subject != REMOVED
        if holds and (decision.sets_score or decision.subject in (REVIEW, ATTEMPT)):  # It answers what had lapsed.
            is_general = decision.subject in (TOTAL, REVIEW)
            grade.lapsed = [old for old in grade.lapsed if not is_general and old.subject != decision.subject]
        if holds:
            grade.standing.append(decision)
        elif decision.subject != REVIEW:
            grade.lapsed.append(decision)
    for decision in (decision for decision in grade.standing if decision.sets_score):
        old = grade.rulings.get(decision.subject)
        # A group's mark is given with no names in view, so it leaves a score that one member was given.
        if decision.items is None or not old or old.score is None or old.student == decision.student:
            grade.rulings[decision.subject] = decision


def _decided(grade: Grade, check: CheckResult, rubric: Rubric) -> CheckResult:
    if not (ruling := grade.rulings.get(check.id)):
        return check
    if (score := ruling.score) is None:
        # Items that were given for a failure say nothing of an answer that a regrade has passed.
        if check.status == "passed" or not (items := items_of(ruling, rubric)):
            return check
        grade.items[check.id] = items
        score = round(min(max(check.score + sum(item.points for item in items), 0.0), check.attainable), 6)
    elif check.status != "unmarked":
        grade.remarks[check.id] = f"Your instructor changed this score from {check.score:g}."
    if check.status != "unmarked":
        return replace(check, score=score)
    decided = replace(check, score=score, message="")
    if score >= check.max_score:
        decided.status = "passed"
    else:
        decided.status = "partial" if score else "failed"
    return decided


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
        if decision.sets_score and decision is not grade.rulings[decision.subject]:
            continue
        if decision.score is not None or decision.due:
            comments[decision.subject] = [f"Your due date is {decision.due:%Y-%m-%d %H:%M}."] if decision.due else []
        comments[decision.subject].append(decision.comment)
    for subject, said in comments.items():
        if text := _sentences(grade.remarks.get(subject), *said):
            grade.remarks[subject] = text


def _sentences(*texts: str | None) -> str:
    """Those that are not empty, with a space between them."""
    return " ".join(text for text in texts if text)


def said_in(decision: Decision, rubric: Rubric) -> str:
    return _sentences(*map(in_words, items_of(decision, rubric)), decision.comment)


def described(decision: Decision, rubric: Rubric) -> str:
    score = "" if decision.score is None else f" = {decision.score:g}"
    said = said_in(decision, rubric)
    comment = f' "{said}"' if said else ""
    made = f"by {decision.who} on {decision.when:%Y-%m-%d}"
    return f"decision {decision.number}, {decision.subject}{score}{comment}, {made}."


def fates(grade: Grade) -> dict[int, str]:
    """What became of each decision that was not undone, by number."""
    found = {decision.number: "lapsed" for decision in grade.lapsed}
    for decision in grade.standing:
        ruling = grade.rulings.get(decision.subject, decision)
        is_older = decision.number < ruling.number and ruling.score is not None
        is_replaced = is_older or (decision.sets_score and decision is not ruling)
        found[decision.number] = "replaced" if is_replaced else "stands"
    return found
