"""Grades one student of a class, in a worker on this machine or on a cluster."""

import atexit
import tempfile
import threading
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..author.upgrade import open_assignment
from ..core.archive import Upload
from ..core.errors import GradekitError
from ..core.files import code_digest, digest, unzipped, write_folder
from ..core.key import PublicKey
from ..core.layout import ENGINE_FOLDERS, PACKAGE
from ..core.report import printable
from ..core.target import Target
from ..grading.grader import Grader
from ..grading.submission import Submission
from ..grading.written import answer_texts, figures_drawn
from ..questions.ranges import mean_figure
from ..sandbox.choose import for_submissions
from ..sandbox.fork import NoConfinement
from .preview import trimmed_cells
from .records import Record, Work

LONGEST_ANSWER = 20_000
_local = threading.local()  # A Dask worker grades on several threads, each with a sandbox of its own.


class Setup(NamedTuple):
    fingerprint: str  # Of all that decides a grade, but for the submission.
    engine: str
    assignment: Path | bytes  # Its root, or the whole of it zipped.
    unconfined: bool
    private: tuple[Path, ...] = ()


@cache
def engine_digest() -> str:
    return code_digest(*(PACKAGE / folder for folder in ENGINE_FOLDERS))


def grade_student(setup: Setup, uploads: list[Upload]) -> Record:
    try:
        return _record(_grader(setup), uploads)
    except NoConfinement:
        raise
    except GradekitError:  # The sandbox may have been killed from outside. A second failure stands.
        _local.fingerprint = None
        return _record(_grader(setup), uploads)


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
        _local.grader, _local.fingerprint = (
            Grader(*open_assignment(root).keys(), sandbox, root / "data"),
            setup.fingerprint,
        )
    grader: Grader = _local.grader
    return grader


def _record(grader: Grader, uploads: list[Upload]) -> Record:
    submission = Submission(uploads, grader.key)
    record = Record(report=grader.grade(submission, results_count_alone=False))
    record.unused = {f"{file.attempt}:{file.name}": reason for file, reason in submission.unused().items()}
    if not submission.notebook_file and not submission.notebook_problem:
        record.report.review = ["No notebook was handed in."]
    scores = {check.id: check.score for check in record.report.checks}
    results_earn = any(scores[check] for check in scores.keys() - {check.id for check in grader.key.questions})
    for file in submission.graded_files():
        is_idle = file in submission.results_files.values() and not results_earn  # It cannot make the rest late.
        record.graded_files[printable(file.name, 200)] = [] if is_idle else submission.attempts_holding(file)
    if notebook := submission.notebook:
        for check in grader.key.checks:
            record.answers[check.id] = notebook.source_of(Target.parse(check.answer))[:LONGEST_ANSWER]
    if runner := grader.cell_runner(submission):
        record.answers |= {name: text[:LONGEST_ANSWER] for name, text in answer_texts(runner).items()}
        record.figures = figures_drawn(runner)
    if (results := grader.key.results) and submission.arrays:
        for ranged in results.settings.checks:
            figure = mean_figure(results.settings, ranged.array, submission.arrays)
            if figure.ndim == 1 and len(figure) > 1:
                record.curves[ranged.id] = figure.clip(-1e300, 1e300).tolist()
    if submission.notebook and submission.notebook_file and record.report.review:
        record.notebook = trimmed_cells(submission.notebook_file.content)
    record.work = _work(grader.key, submission, record)
    return record


def _work(key: PublicKey, submission: Submission, record: Record) -> Work:
    """Outputs, metadata and file names are no part of the work."""
    modules = digest(*(part for module in sorted(submission.modules.items()) for part in module))
    results = digest(*(file.content for _, file in sorted(submission.results_files.items())))
    if notebook := submission.notebook:
        text = digest(*(cell.source for cell in notebook.cells if cell.source.strip()))
    else:
        text = digest(*sorted(digest(file.content) for file in submission.files))
    report = record.report
    work = Work(digest(text, modules, results), score=report.score)
    answers = {check.id: Target.parse(check.answer) for check in key.checks}
    for check in report.checks:
        if check.id not in answers and check.id in record.answers:
            figures = record.figures.get(check.id, [])
            work.parts[check.id] = digest(modules, str(check.score), record.answers[check.id], *figures)
        elif check.id not in answers:
            work.parts[check.id] = digest(results, str(check.score))
        elif notebook and notebook.definitions(answers[check.id]):
            needed = notebook.dependencies.needed_for([answers[check.id].owner])
            cells = sorted({statement.cell for statement in needed})
            work.parts[check.id] = digest(modules, str(check.score), *(notebook.sources[cell] for cell in cells))
    return work
