"""Grades each student whose work, or whose assignment, has changed."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing
from functools import partial
from itertools import chain
from pathlib import Path

from tqdm import tqdm

from ..core.archive import Upload
from ..core.layout import SOLUTION
from ..core.report import printable
from ..sandbox.choose import ONLY_ON_LINUX
from ..sandbox.fork import NoConfinement
from .basis import ALL_ELSE
from .course import Course
from .migration import is_the_work_of
from .pools import ClusterLost, Pool, cluster_pool, grade_all, local_pool
from .recording import Recorded
from .records import NOBODY, Student, digest_of
from .worker import Job, Setup, engine_digest

SAVE_EVERY_SECONDS = 0.25  # Each save waits for the disk.
tqdm.monitor_interval = 0  # Its thread would keep the workers from being forked.
THE_SOLUTION = Student(NOBODY, "the solution")


def regrade(course: Course, private: tuple[Path, ...], scheduler: str | None, container: bool) -> str:
    """Return what was done. `course.faults` has those who could not be graded."""
    setup = Setup(course.fingerprint, engine_digest(), course.assignment.root, course.memory.unconfined, private)
    if scheduler:
        return _grade_waiting(course, partial(cluster_pool, setup.to_travel(course.assignment), scheduler))
    if container:
        why = "--container was given"
    elif sys.platform != "linux" and not setup.unconfined:
        why = ONLY_ON_LINUX
    else:
        try:
            return _grade_waiting(course, partial(local_pool, setup))
        except NoConfinement as error:
            why = str(error)
    from .container import container_pool

    return _grade_waiting(course, partial(container_pool, setup, course.assignment, why))


def _grade_waiting(course: Course, open_pool: Callable[[], AbstractContextManager[Pool]]) -> str:
    waiting = course.waiting()
    jobs = chain(((student, _job_for(course, student)) for student in waiting), _solution_to_draw(course))
    trouble = ""
    progress = tqdm(total=len(waiting), unit="student", leave=False, mininterval=0.5, disable=None)
    with progress, closing(Saver(course)) as saver:
        try:
            for student, outcome in grade_all(jobs, open_pool):
                if isinstance(outcome, Recorded):
                    saver.add(student, outcome)
                else:
                    course.faults[student.key or student.name] = printable(outcome)
                if student is not THE_SOLUTION:
                    progress.update()
        except ClusterLost as lost:
            trouble = f" Then {lost}: run this again for the rest."
    graded, unchanged = len(waiting) - len(course.waiting()), len(course.students) - len(waiting)
    return f"Graded {graded} of {len(course.students)} students; {unchanged} unchanged.{trouble}"


def _job_for(course: Course, student: Student) -> Job:
    job, earlier = Job(list(course.uploads(course.attempts[student.key]))), course.store.record(student.key)
    basis = course.basis_for(student)
    if not earlier or earlier.basis.keys() != basis.keys() or earlier.basis[ALL_ELSE] != basis[ALL_ELSE]:
        return job
    return job._replace(earlier=earlier, changed=tuple(name for name in basis if basis[name] != earlier.basis[name]))


def _solution_to_draw(course: Course) -> Iterator[tuple[Student, Job]]:
    """A marker holds each student's figures against the solution's."""
    outline = course.key.outline
    draws = outline and any(outline.cells[place].is_code for written in outline.written for place in written.cells)
    if draws and course.store.fingerprints().get(NOBODY) != course.stamp(THE_SOLUTION):
        yield THE_SOLUTION, Job([Upload("solution.ipynb", course.assignment.files[SOLUTION])])


class Saver:
    def __init__(self, course: Course) -> None:
        self.course = course
        self.unsaved: list[tuple[Student, Recorded]] = []
        self.saved_at = 0.0

    def add(self, student: Student, recorded: Recorded) -> None:
        self.unsaved.append((student, recorded))
        if time.monotonic() > self.saved_at + SAVE_EVERY_SECONDS:
            self.close()

    def close(self) -> None:
        """Save what has been added. More may follow."""
        course, store = self.course, self.course.store
        with store.transaction():
            for student, (record, files) in self.unsaved:
                assert record.work
                for content in files:
                    store.add_file(content)
                old, record.fingerprint = store.record(student.key), course.stamp(student)
                record.basis = course.basis_for(student)
                if old and not old.work and is_the_work_of(old, record):
                    store.save_work(student.key, digest_of([]), record.work)
                store.save_work(student.key, digest_of(course.attempts[student.key]), record.work)
                store.save_record(student.key, record)
        self.unsaved, self.saved_at = [], time.monotonic()
