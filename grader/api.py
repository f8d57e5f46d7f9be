"""Grading from a script. The command line calls this too."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from .core.errors import GradekitError
from .core.layout import locate
from .sandbox.choose import for_submissions

if TYPE_CHECKING:
    from .core.report import Report

StrPath = str | PathLike[str]


def grade(
    *paths: StrPath, assignment: StrPath | None = None, unconfined: bool = False, results_count_alone: bool = True
) -> "Report":
    """Grade one student's files: a notebook, results, or a zip or folder that holds both.

    Raises GradekitError for a wrong call or a fault on the instructor's side, and never for a bad submission.
    """
    if not paths:
        raise GradekitError("name a notebook, a results zip, or both")
    files, root = list(map(Path, paths)), locate(assignment)
    if sum(file.suffix == ".ipynb" for file in files) > 1:
        raise GradekitError("give one student's notebook at a time; `grade class` grades many")
    with for_submissions(root, unconfined=unconfined) as sandbox:
        # Imported only now, so that NumPy loads here and in the sandbox at the same time.
        from .author.upgrade import open_assignment
        from .core.archive import read_paths
        from .grading.grader import Grader
        from .grading.submission import Submission

        key, hidden = open_assignment(root).keys()
        grader = Grader(key, hidden, sandbox, root / "data")
        submission = Submission(read_paths(files, key.limits.file_mb), key)
        return grader.grade(submission, results_count_alone=results_count_alone)
