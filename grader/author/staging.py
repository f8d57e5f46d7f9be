"""Where a build tries the solution: in a copy of the assignment, and confined if that is possible."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..core.errors import GradekitError
from ..core.files import Files, write_folder
from ..core.report import CheckResult
from ..sandbox.base import Sandbox
from ..sandbox.choose import for_submissions
from ..sandbox.fork import NoConfinement


@contextmanager
def staged(files: Files, *, ignore_cleanup_errors: bool = False) -> Iterator[Path]:
    """A temporary assignment that holds these files."""
    with tempfile.TemporaryDirectory(prefix="gradekit-", ignore_cleanup_errors=ignore_cleanup_errors) as folder:
        stage = Path(folder)
        (stage / "student_template").mkdir()
        write_folder(stage, files)
        yield stage


def for_the_solution(stage: Path, stack: ExitStack, imports: list[str], fallback: Sandbox | None = None) -> Sandbox:
    """A confined sandbox, so that what a student's answer cannot reach shows up now.

    Where nothing can be confined, it is `fallback`, or else an unconfined one for submissions.
    """
    try:
        sandbox = stack.enter_context(for_submissions(stage, unconfined=False))
        sandbox.require(imports)
        sandbox.prove()
    except NoConfinement:
        return fallback or stack.enter_context(for_submissions(stage, unconfined=True))
    return sandbox


def solution_fails(result: CheckResult) -> GradekitError:
    return GradekitError(f"the solution must score full marks, but fails {result.id}: {result.message}")
