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
    if any(marking.outcomes[name].cause is not causes[name] for name in changed) and _leans_on(
        earlier, changed, grader
    ):
        return None

    record = replace(earlier, report=replace(earlier.report), evidence=dict(earlier.evidence))
    report, results = record.report, {check.id: check for check in earlier.report.checks}
    for question in (question for question in grader.questions if question.id in changed):
        diagnosis = Diagnosis(marking, question)
        refuse_if_lacking(diagnosis.errors(), grader.offered)
        results[question.id], record.evidence[question.id] = diagnosis.result(), evidence.of_check(marking, question)
    old_doubts, doubts = ([d for found in one.evidence.values() for d in found.doubts] for one in (earlier, record))
    report.review = list(dict.fromkeys([*(r for r in report.review if r in doubts or r not in old_doubts), *doubts]))
    report.checks = list(results.values())
    report.add_up()
    record.work = work_of(grader.key, submission, record, {})
    return Recorded(record, [])


def _leans_on(earlier: Record, changed: tuple[str, ...], grader: Grader) -> bool:
    """Whether anything else could depend on their verdicts. A pass with no stand-in does not."""
    others = [check for check in earlier.report.checks if check.id not in changed]
    results = grader.hidden.results if grader.hidden else None
    is_vouched_for_by_checks = results is not None and not results.unseen
    return (
        is_vouched_for_by_checks
        or bool(earlier.report.review)
        or any(c.status != "passed" or c.stood_in for c in others)
    )
