"""Brings a class of format 1 into the store. That kept grades and adjustments as JSON, and none of the files."""

import re
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from ..core.key import decode_stored
from .gradebook import Gradebook
from .names import slugs
from .records import LATE, TOTAL, Decision, Memory, Record, SheetFile, Student, Work, digest_of
from .store import Store

WHO = "gradekit 0.1"
DROPPED = "An earlier gradekit graded this work, then dropped it from the class. Check its lateness."


class OldAdjustment(Struct):
    student: str
    check: str
    score: float | None
    comment: str


class OldGradebook(Struct):
    name: str
    content: bytes
    column: str | None


class OldClass(Struct):
    scores: dict[str, float | None] = {}
    adjustments: list[OldAdjustment] = []
    gradebook: OldGradebook | None = None


def migrate(store: Store, out: Path) -> None:
    """The old files stay where they are."""
    state_file = out / ".state" / "class.json"
    if not state_file.is_file():
        return
    old = decode_stored(state_file.read_bytes(), OldClass, str(state_file), "restore it from a backup")
    keys = {slug: key for key, slug in slugs({*old.scores, *(a.student for a in old.adjustments)}).items()}
    memory = Memory(scores=old.scores)
    when = datetime.fromtimestamp(state_file.stat().st_mtime).astimezone()

    def decide(student: str, subject: str, score: float | None, comment: str) -> None:
        fields = {"student": student, "subject": subject, "comment": comment}
        store.add_decision(Decision(score=score, who=WHO, when=when, about=digest_of([]), **fields))  # type: ignore[arg-type]

    # A power cut could leave one of these empty. The last run's students come first, and say which assignment it is.
    paths = [path for path in (out / ".state" / "students").glob("*.json") if path.stat().st_size]
    for path in sorted(paths, key=lambda path: (keys.get(path.stem) not in old.scores, path)):
        record = decode_stored(path.read_bytes(), Record, str(path), "delete it, and give the download again")
        key = keys.get(path.stem) or _key_of(path.stem)
        memory.title = memory.title or record.report.assignment
        if record.report.assignment != memory.title:
            continue
        memory.answers = sorted(record.answers) or memory.answers
        if key not in old.scores and old.scores:
            record.report.review.append(DROPPED)
        store.save_student(Student(key, key))
        store.save_record(key, record)
        store.save_work(key, digest_of([]), Work(whole=record.fingerprint, score=record.report.score))
        if percent := _late_percent(old, key, record):
            decide(key, LATE, percent, "")
    for adjustment in old.adjustments:
        decide(adjustment.student, adjustment.check, adjustment.score, adjustment.comment)
    if old.gradebook:
        memory.gradebook = SheetFile(old.gradebook.name, old.gradebook.content)
        grades = list(Gradebook(memory.gradebook).columns.grades.values())
        memory.column = old.gradebook.column or (grades[0] if len(grades) == 1 else "")
    store.remember(memory)


def _key_of(slug: str) -> str:
    """Of a student whom the last download did not hold. A name with spaces gained a digest in its slug."""
    guess = re.sub(r"_(?=.*_)", " ", slug.rpartition("-")[0])
    return guess if slugs([guess]).get(guess) == slug else slug


def _late_percent(old: OldClass, key: str, record: Record) -> float:
    """Lateness was not stored, but it is all that can have kept a score below its checks' sum."""
    adjusted = {a.check: a.score for a in old.adjustments if a.student == key and a.score is not None}
    earned = sum(adjusted.get(check.id, check.score) for check in record.report.checks)
    if (score := old.scores.get(key)) is None or not earned or {LATE, TOTAL} & adjusted.keys():
        return 0.0
    return max(round(100 * (1 - score / earned), 3), 0.0)


def is_the_work_of(old: Record, new: Record) -> bool:
    """Whether files that have come now are those that a record of format 1 was made from."""
    answers = [check for check in old.answers if check in new.answers]
    return all(old.answers[check] == new.answers[check] for check in answers) and (
        bool(answers) == bool(new.answers) and old.curves == new.curves
    )
