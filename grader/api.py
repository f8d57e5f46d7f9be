"""Grading from a script. The command line calls this too."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from .core.errors import GradekitError
from .core.layout import locate
from .sandbox.choose import for_submissions
from .sandbox.fork import NoConfinement

if TYPE_CHECKING:
    from .core.report import Report

StrPath = str | PathLike[str]


def grade(
    *paths: StrPath,
    assignment: StrPath | None = None,
    unconfined: bool = False,
    container: bool = False,
    results_count_alone: bool = True,
) -> "Report":
    """Grade one student's files: a notebook, results, or a zip or folder that holds both.

    Raises GradekitError for a wrong call or a fault on the instructor's side, and never for a bad submission.
    """
    if not paths:
        raise GradekitError("name a notebook, a results zip, or both")
    files, root = list(map(Path, paths)), locate(assignment)
    if sum(file.suffix == ".ipynb" for file in files) > 1:
        raise GradekitError("give one student's notebook at a time; `grade class` grades many")
    if container and unconfined:
        raise GradekitError("choose a container or no confinement, not both")
    why = "--container was given"
    if not container:
        try:
            return _grade_here(files, root, unconfined, results_count_alone)
        except NoConfinement as error:
            why = str(error)
    from .course.container import grade_in_container

    return grade_in_container(files, root, results_count_alone, why)


def _grade_here(files: list[Path], root: Path, unconfined: bool, results_count_alone: bool) -> "Report":
    with for_submissions(root, unconfined=unconfined) as sandbox:
        # Imported only now, so that NumPy loads here and in the sandbox at the same time.
        from .author.upgrade import open_assignment
        from .core.archive import read_paths
        from .grading.grader import Grader
        from .grading.submission import Submission

        assignment = open_assignment(root)
        key, hidden = assignment.keys()
        grader = Grader(key, hidden, sandbox, root / "data", assignment.settings.notebook_libraries)
        submission = Submission(read_paths(files, key.limits.file_mb), key)
        return grader.grade(submission, results_count_alone=results_count_alone)
