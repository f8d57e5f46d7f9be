"""Puts an outcome into words. The self-check and the grader say the same."""

from collections.abc import Callable

from ..core.key import CheckKey
from ..core.observation import Raised
from ..core.outcome import Cause, Outcome, exception_class
from ..core.report import printable

Locate = Callable[[Raised], str]

UNJUDGED = "It runs, but this question has many right answers, and only grading can tell whether yours is one."


def explain(check: CheckKey, outcome: Outcome, locate: Locate) -> str:
    """Why it failed."""
    line = locate(outcome.raised) if outcome.raised else ""
    if outcome.cause is Cause.BLOCKED:
        return f"It calls {listed(outcome.helpers)}, which does not pass yet: fix `{outcome.helpers[0]}` first."
    if outcome.hidden:
        further = f"\nHidden inputs: {check.hidden_inputs}" if check.hidden_inputs else ""
        return f"It passes the public examples, but on a hidden input {_problem(outcome)}{line}{further}"
    if outcome.cause is Cause.ABSENT:
        return f"`{check.answer.partition('.')[0]}` is not defined."
    if outcome.cause is Cause.UNWRITTEN:
        return f"`{check.answer}` is not written yet.{line}"
    if outcome.stopped:
        return f"`{check.answer}` gave no answer: {outcome.detail}"
    return f"On {outcome.example}, {_problem(outcome)}{line}"


def _problem(outcome: Outcome) -> str:
    if outcome.should_raise:
        instead = f"raised {describe_error(outcome.raised)}" if outcome.raised else "raised nothing."
        return f"it should raise {outcome.should_raise}, but {instead}"
    if outcome.raised:
        return f"it raised {describe_error(outcome.raised)}"
    if outcome.cause in (Cause.REJECTED, Cause.JUDGE_RAISED):
        return (
            f"its result does not meet this: {outcome.detail}" if outcome.detail else "its result is not a right one."
        )
    if outcome.difference:
        return f"{printable(str(outcome.difference))}."
    if outcome.cause is Cause.ALTERED:
        return f"it changes its argument `{outcome.detail}`, which the caller still needs."
    return outcome.detail


def left_out(stop: Outcome) -> str:
    return f"A statement was left out: {stop.detail.rstrip('.')}{'' if stop.detail.endswith('?') else '.'}"


def raised_by_a_statement(raised: Raised) -> str:
    return f"A statement raised {describe_error(raised).rstrip('.')}."


def describe_error(raised: Raised) -> str:
    kind = exception_class(raised)
    text = "it ran out of memory" if kind is MemoryError else printable(raised.text)
    return f"{'an exception' if kind is Exception else kind.__name__}: {text}".removesuffix(": ")


def listed(names: tuple[str, ...] | list[str]) -> str:
    return " and ".join(f"`{name}`" for name in names)
