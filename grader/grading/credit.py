"""What a check is worth, and how much of that an outcome earns."""

from ..core.key import CheckKey
from ..core.outcome import Cause, Outcome
from ..core.outline import Test, Written
from ..core.report import CheckResult
from ..questions.call import CallQuestion
from .results import zero


def unearned(check: CheckKey | Test | Written, problem: str = "") -> CheckResult:
    """For when there is no notebook to try."""
    result = zero(check.id, check.title, check.points, problem, "No notebook was handed in.")
    return _as_extra_credit(result) if isinstance(check, CheckKey) and check.extra_credit else result


def earned(question: CallQuestion, outcome: Outcome) -> CheckResult:
    check = question.check
    result = CheckResult(check.id, check.title, 0.0, check.points, "failed")
    if outcome.cause is Cause.RIGHT:
        result.score, result.status = check.points, "passed"
    elif outcome.cause is Cause.UNJUDGED:
        result.status = "unmarked"
    elif outcome.cause is Cause.BLOCKED:
        result.status = "blocked"
    elif outcome.cases_passed:
        result.score, result.status = round(check.points * outcome.cases_passed / question.case_count, 6), "partial"
    return _as_extra_credit(result) if check.extra_credit else result


def _as_extra_credit(result: CheckResult) -> CheckResult:
    result.extra_credit, result.max_score = result.max_score, 0.0
    return result
