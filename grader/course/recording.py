"""Makes a student's record of what grading their files found."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import msgpack

from ..core.archive import Upload
from ..core.files import digest
from ..core.key import PublicKey
from ..core.outline import Written
from ..core.report import printable
from ..core.target import Target
from ..grading import evidence
from ..grading.cell_runner import CellRunner
from ..grading.evidence import Evidence
from ..grading.excerpts import MOST_CODE
from ..grading.grader import Examination, Grader
from ..grading.submission import Submission
from ..grading.written import Drawing, answer_cells, drawings
from ..notebook.cells import load_cells
from ..questions.ranges import mean_figure
from .preview import Answer, Previewer, data_address
from .records import Record, Work


class Recorded(NamedTuple):
    record: Record
    files: list[bytes]  # What it names by digest.


def recorded(grader: Grader, uploads: list[Upload]) -> Recorded:
    submission = Submission(uploads, grader.key)
    examination = grader.examine(submission, results_count_alone=False)
    record = Record(report=examination.report, evidence=dict(_evidence(examination)))
    _note_files(record, submission)
    if notebook := submission.notebook:
        record.answers = {c.id: notebook.source_of(Target.parse(c.answer))[:MOST_CODE] for c in grader.key.checks}
    if (results := grader.key.results) and submission.arrays:
        for ranged in results.settings.checks:
            figure = mean_figure(results.settings, ranged.array, submission.arrays)
            if figure.ndim == 1 and len(figure) > 1:
                record.curves[ranged.id] = figure.clip(-1e300, 1e300).tolist()
    answers = dict(_written(examination.cell_marking.runner, submission)) if examination.cell_marking else {}
    packed = {question: msgpack.encode(answer) for question, answer in answers.items()}
    record.written = {question: digest(content) for question, content in packed.items()}
    record.work = work_of(grader.key, submission, record, answers)
    return Recorded(record, list(packed.values()))


def _note_files(record: Record, submission: Submission) -> None:
    record.unused = {f"{file.attempt}:{file.name}": reason for file, reason in submission.unused().items()}
    if submission.notebook_file:
        record.notebook_file = digest(submission.notebook_file.content)
    elif not submission.notebook_problem:
        record.report.review = ["No notebook was handed in."]
    answered = {question.id for question in submission.key.questions}
    results_earn = any(check.score for check in record.report.checks if check.id not in answered)
    for file in submission.graded_files():
        is_idle = file in submission.results_files.values() and not results_earn  # It cannot make the rest late.
        record.graded_files[printable(file.name, 200)] = [] if is_idle else submission.attempts_holding(file)


def _evidence(examination: Examination) -> Iterator[tuple[str, Evidence]]:
    if marking := examination.marking:
        yield from ((question.id, evidence.of_check(marking, question)) for question in marking.questions)
    if cell_marking := examination.cell_marking:
        yield from ((test.id, evidence.of_test(cell_marking, test)) for test in cell_marking.outline.tests)


def _written(runner: CellRunner, submission: Submission) -> Iterator[tuple[str, Answer]]:
    questions: list[Written] = runner.stage.outline.written
    if not questions or not submission.notebook_file:
        return
    saved, drawn = load_cells(submission.notebook_file.content), drawings(runner)
    for question in questions:
        previewer = Previewer(submission.files)
        answer = Answer([previewer.cell(saved[cell.number - 1]) for cell in answer_cells(runner.alignment, question)])
        drawing = drawn.get(question.id, Drawing())
        answer.figures = [data_address("image/png", figure) for figure in drawing.figures]
        answer.trouble = drawing.trouble if answer.cells else ""
        answer.is_lost = not answer.cells and any(p not in runner.alignment.counterparts for p in question.cells)
        answer.unshown = previewer.unshown
        yield question.id, answer


def work_of(key: PublicKey, submission: Submission, record: Record, answers: dict[str, Answer]) -> Work:
    """Outputs, metadata and file names are no part of the work."""
    modules = digest(*(part for module in sorted(submission.modules.items()) for part in module))
    results = digest(*(file.content for _, file in sorted(submission.results_files.items())))
    pasted = {name: [p for cell in answer.cells for p in cell.pictures.values()] for name, answer in answers.items()}
    if notebook := submission.notebook:
        text = digest(*(cell.source for cell in notebook.cells if cell.source.strip()))
    else:
        text = digest(*sorted(digest(file.content) for file in submission.files))
    work = Work(
        digest(text, modules, results, *(p for some in pasted.values() for p in some)), score=record.report.score
    )
    targets = {check.id: Target.parse(check.answer) for check in key.checks}
    for check in record.report.checks:
        score = str(check.score)
        if answer := answers.get(check.id):
            sources = [text] if answer.is_lost else [answer.unshown, *(cell.source for cell in answer.cells)]
            work.parts[check.id] = digest(modules, *sources, *pasted[check.id], *answer.figures)
        elif check.id in targets:
            if notebook and notebook.definitions(targets[check.id]):
                needed = notebook.dependencies.needed_for([targets[check.id].owner])
                cells = sorted({statement.cell for statement in needed})
                work.parts[check.id] = digest(modules, score, *(notebook.sources[cell] for cell in cells))
        elif check.id in record.evidence:
            work.parts[check.id] = digest(modules, score, *(excerpt.text for excerpt in record.excerpts(check.id)))
        else:
            work.parts[check.id] = digest(results, score)
    return work
