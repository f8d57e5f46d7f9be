"""A question's answers, sorted into piles that are marked once: the same answer, or the same failure."""

from dataclasses import dataclass, field
from functools import cache

from msgspec import msgpack

from ..core.files import digest
from ..core.report import CheckResult
from ..course.preview import Answer
from ..course.records import Decision, Record
from ..course.standing import Grade
from ..grading.evidence import BLANK
from .desk import Desk

BLANK_ANSWER, LOST_ANSWER = (digest(msgpack.encode(Answer(is_lost=is_lost))) for is_lost in (False, True))


@dataclass
class Member:
    """A submission's answer."""

    key: str
    record: Record
    automatic: CheckResult
    grade: Grade

    @property
    def ruling(self) -> Decision | None:
        return self.grade.rulings.get(self.automatic.id)

    @property
    def is_marked(self) -> bool:
        """A failure has a score already, so a comment is mark enough."""
        if not (ruling := self.ruling):
            return False
        is_a_remark = bool(ruling.comment) and self.automatic.status != "unmarked"
        return ruling.score is not None or self.automatic.id in self.grade.items or is_a_remark


@dataclass
class Pile:
    name: str
    is_blank: bool
    members: list[Member] = field(default_factory=list)

    @property
    def is_marked(self) -> bool:
        return all(member.is_marked for member in self.members)

    @property
    def leader(self) -> Member:
        """The one with the latest mark, which the page shows."""
        return max(self.members, key=lambda member: member.ruling.number if member.ruling else 0)

    @property
    def stragglers(self) -> list[Member]:
        """Those whose mark is not the leader's, as when they came in a later download."""
        marks = [(m.ruling.items, m.ruling.comment) if m.ruling else ([], "") for m in (self.leader, *self.members)]
        return [member for member, mark in zip(self.members, marks[1:], strict=True) if mark != marks[0]]

    @property
    def work(self) -> str:
        """It changes if anyone joins, leaves, or is graded anew."""
        return digest("".join(member.record.fingerprint + member.key for member in self.members))


def is_written(desk: Desk, check: str) -> bool:
    outline = desk.course.key.outline
    return outline is not None and any(written.id == check for written in outline.written)


def piles_of(desk: Desk, check: str) -> list[Pile]:
    """Written answers are shuffled, always alike, with the blank first. Failures come by how many share them."""
    piles: dict[str, Pile] = {}
    for key, case in desk.cases.items():
        if case.fault or not case.record or not desk.people_of[key]:
            continue
        automatic = next(result for result in case.record.report.checks if result.id == check)
        if automatic.status not in ("unmarked", "failed", "partial"):
            continue
        member = Member(key, case.record, automatic, desk.shared_grade(key))
        has_own_score = member.ruling and member.ruling.score is not None
        likeness = case.record.written.get(check) or case.record.symptom(automatic)
        if has_own_score or likeness == LOST_ANSWER:  # A mark for many must not undo a score that was given to one.
            likeness = f"alone {key}"
        name = pile_name(check, likeness)
        piles.setdefault(name, Pile(name, likeness in (BLANK, BLANK_ANSWER))).members.append(member)
    if is_written(desk, check):
        return sorted(piles.values(), key=lambda pile: (not pile.is_blank, pile.name))
    return sorted(piles.values(), key=lambda pile: (pile.is_blank, -len(pile.members), pile.name))


@cache
def pile_name(check: str, likeness: str) -> str:
    return digest(check, likeness)[:12]
