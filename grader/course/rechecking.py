"""Amends a record when only some checks have changed, by running those alone."""

from msgspec.structs import replace

from ..core.archive import Upload
from ..core.outcome import Cause, Outcome
from ..grading import evidence
from ..grading.diagnosis import Diagnosis
from ..grading.grader import Grader
from ..grading.lacking import refuse_if_lacking
from ..grading.marking import Marking
from ..grading.runner import Runner
from ..grading.submission import Submission
from .recording import Recorded, work_of
from .records import Record


def rechecked(grader: Grader, uploads: list[Upload], earlier: Record, changed: tuple[str, ...]) -> Recorded | None:
    """None where the others' results could move too. Tests in the notebook share its state, so they always could."""
    submission = Submission(uploads, grader.key)
    if grader.key.outline or not submission.notebook or len(submission.rivals) > 1:
        return None
    marking = Marking(Runner(grader.setting, submission.notebook, submission.modules), grader.questions)
    causes = {question.id: Cause[earlier.evidence[question.id].cause] for question in grader.questions}
    marking.outcomes = {name: Outcome(cause) for name, cause in causes.items() if name not in changed}
    marking.mark()
    has_moved = any(marking.outcomes[name].cause is not causes[name] for name in changed)
    if has_moved and _may_depend_on(changed, earlier, grader):
        return None

    record = replace(earlier, report=replace(earlier.report), evidence=dict(earlier.evidence))
    report, results = record.report, {check.id: check for check in earlier.report.checks}
    for question in grader.questions:
        if question.id in changed:
            diagnosis = Diagnosis(marking, question)
            refuse_if_lacking(diagnosis.errors(), grader.offered)
            results[question.id] = diagnosis.result()
            record.evidence[question.id] = evidence.of_check(marking, question)
    answered = set(_doubts_in(earlier)) - set(_doubts_in(record))
    report.review = [reason for reason in dict.fromkeys(report.review + _doubts_in(record)) if reason not in answered]
    report.checks = list(results.values())
    report.add_up()
    record.work = work_of(grader.key, submission, record, {})
    return Recorded(record, [])


def _may_depend_on(changed: tuple[str, ...], earlier: Record, grader: Grader) -> bool:
    """Whether the rest of the record could follow from those checks' verdicts. A pass with no stand-in does not."""
    results = grader.hidden.results if grader.hidden else None
    if earlier.report.review or (results and not results.unseen):  # Then only the checks vouch for the results.
        return True
    return any(check.status != "passed" or check.stood_in for check in earlier.report.checks if check.id not in changed)


def _doubts_in(record: Record) -> list[str]:
    return [doubt for found in record.evidence.values() for doubt in found.doubts]
