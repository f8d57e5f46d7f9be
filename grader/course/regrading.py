"""Grades each student whose work, or whose assignment, has changed."""

import time
from contextlib import closing
from functools import partial
from pathlib import Path

from tqdm import tqdm

from ..core.files import zipped
from ..core.report import printable
from .course import Course
from .migration import is_the_work_of
from .pools import ClusterLost, cluster_pool, grade_all, local_pool
from .records import Record, Student, digest_of
from .worker import Setup, engine_digest

SAVE_EVERY_SECONDS = 0.25  # Each save waits for the disk.


def regrade(course: Course, private: tuple[Path, ...], scheduler: str | None, unconfined: bool) -> str:
    """Return what was done. `course.faults` has those who could not be graded."""
    stored = course.store.fingerprints()
    waiting = [s for s in course.students if course.attempts[s.key] and stored.get(s.key) != course.stamp(s)]
    setup = Setup(course.fingerprint, engine_digest(), course.assignment.root, unconfined, private)
    open_pool = partial(local_pool, setup)
    if scheduler:
        open_pool = partial(
            cluster_pool, setup._replace(assignment=zipped(course.assignment.files), private=()), scheduler
        )
    jobs = ((student, list(course.uploads(student))) for student in waiting)
    graded, trouble = 0, ""
    progress = tqdm(total=len(waiting), unit="student", leave=False, mininterval=0.5, disable=None)
    with progress, closing(Saver(course)) as saver:
        try:
            for student, outcome in grade_all(jobs, open_pool):
                if isinstance(outcome, Record):
                    saver.add(student, outcome)
                    graded += 1
                else:
                    course.faults[student.key] = printable(outcome)
                progress.update()
        except ClusterLost as lost:
            trouble = f" Then {lost}: run this again for the rest."
    return (
        f"Graded {graded} of {len(course.students)} students; {len(course.students) - len(waiting)} unchanged.{trouble}"
    )


class Saver:
    def __init__(self, course: Course) -> None:
        self.course = course
        self.unsaved: list[tuple[Student, Record]] = []
        self.saved_at = 0.0

    def add(self, student: Student, record: Record) -> None:
        self.unsaved.append((student, record))
        if time.monotonic() > self.saved_at + SAVE_EVERY_SECONDS:
            self.close()

    def close(self) -> None:
        """Save what has been added. More may follow."""
        course, store = self.course, self.course.store
        with store.transaction():
            for student, record in self.unsaved:
                assert record.work
                old, record.fingerprint = store.record(student.key), course.stamp(student)
                if old and not old.work and is_the_work_of(old, record):
                    store.save_work(student.key, digest_of([]), record.work)
                store.save_work(student.key, digest_of(course.attempts[student.key]), record.work)
                store.save_record(student.key, record)
        self.unsaved, self.saved_at = [], time.monotonic()
