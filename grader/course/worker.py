"""Grades one student of a class, in a worker on this machine, in a container or on a cluster."""

import atexit
import tempfile
import threading
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..author.upgrade import open_assignment
from ..core.archive import Upload
from ..core.assignment import Assignment
from ..core.errors import GradekitError
from ..core.files import code_digest, unzipped, write_folder, zipped
from ..core.layout import ENGINE_FOLDERS, PACKAGE
from ..core.report import Report
from ..grading.grader import Grader
from ..grading.lacking import LibraryLacking
from ..grading.submission import Submission
from ..sandbox.choose import for_submissions
from ..sandbox.fork import NoConfinement
from .rechecking import rechecked
from .recording import Recorded, recorded
from .records import Record

_local = threading.local()  # A Dask worker grades on several threads, each with a sandbox of its own.


class Setup(NamedTuple):
    fingerprint: str  # Of all that decides a grade, but for the submission.
    engine: str
    assignment: Path | bytes  # Its root, or the whole of it zipped.
    unconfined: bool
    private: tuple[Path, ...] = ()

    def to_travel(self, assignment: Assignment) -> "Setup":
        """For workers that share no disk with us."""
        return self._replace(assignment=zipped(assignment.files), private=())


class Job(NamedTuple):
    uploads: list[Upload]
    earlier: Record | None = None  # Of the same files, if only some checks have changed since.
    changed: tuple[str, ...] = ()


@cache
def engine_digest() -> str:
    return code_digest(*(PACKAGE / folder for folder in ENGINE_FOLDERS))


def grade_student(setup: Setup, job: Job) -> Recorded:
    def grade(grader: Grader) -> Recorded:
        amended = job.earlier and rechecked(grader, job.uploads, job.earlier, job.changed)
        return amended or recorded(grader, job.uploads)

    try:
        return grade(_grader(setup))
    except (NoConfinement, LibraryLacking):
        raise
    except GradekitError:  # The sandbox may have been killed from outside. A second failure stands.
        _local.fingerprint = None
        return grade(_grader(setup))


def grade_alone(setup: Setup, uploads: list[Upload], results_count_alone: bool) -> Report:
    """Outside any class."""
    grader = _grader(setup)
    return grader.grade(Submission(uploads, grader.key), results_count_alone=results_count_alone)


def _grader(setup: Setup) -> Grader:
    if getattr(_local, "fingerprint", None) != setup.fingerprint:
        if setup.engine != engine_digest():
            raise GradekitError("a worker has another version of gradekit. Install the same one everywhere")
        getattr(_local, "stack", ExitStack()).close()
        _local.stack = stack = ExitStack()
        atexit.register(stack.close)
        if isinstance(root := setup.assignment, bytes):
            files, root = unzipped(root), Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gradekit-")))
            write_folder(root, files)
        sandbox = stack.enter_context(for_submissions(root, unconfined=setup.unconfined, private=setup.private))
        assignment = open_assignment(root)
        _local.grader = Grader(*assignment.keys(), sandbox, root / "data", assignment.settings.notebook_libraries)
        _local.fingerprint = setup.fingerprint
    grader: Grader = _local.grader
    return grader
