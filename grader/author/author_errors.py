"""Whether the settings, the checks and the notebook fit together. Asked before the experiment is run."""

import ast

from ..core.assignment import setting_error
from ..core.errors import GradekitError
from ..core.layout import CHECKS
from ..core.settings import ResultCheck, Results
from .checks import Check
from .source import Source

FEWEST_SAMPLES = 5
RESERVED_IDS = ["student", "score", "total", "late"]  # grades.csv and adjustments use them.


def refuse_author_errors(source: Source, checks: list[Check], results: Results | None, settings_text: str) -> None:
    ids = [check.id for check in checks]
    taken = RESERVED_IDS + ids
    if results:
        taken += [check.id for check in results.checks]
    for check in checks:
        if taken.count(check.id) > 1:
            raise GradekitError(f"{check.place}: the id {check.id!r} is taken. Choose another, and name the answer=")
        if check.answer not in source.answers:
            mend = f"Mark one, or set answer= to one of: {', '.join(source.answers)}"
            raise GradekitError(f"{check.place}: the notebook has no `{check.answer}` with a graded region. {mend}")
        for mistake in check.mistakes:
            source.edited(check.answer, mistake.edits, mistake.place)
    is_all_there_is = not source.has_own_questions
    if is_all_there_is and not results and not any(check.points and not check.extra_credit for check in checks):
        raise GradekitError(f"{CHECKS}: the assignment is out of 0. Give points to a check that is not extra credit")
    unchecked = [answer for answer in source.answers if answer not in (check.answer for check in checks)]
    if unchecked and is_all_there_is:
        raise GradekitError(f"{CHECKS}: `{unchecked[0]}` has a region but no check. Add one, or remove its markers")
    for name, calls in source.notebook.check_calls.items():
        statement = source.notebook.statements[calls[0]]
        is_ours = ast.unparse(statement.node).startswith("check(") and "check" not in source.answers
        if name not in ids and is_ours:
            raise GradekitError(
                f"{source.place_of(statement)}: there is no check {name!r}. Choose from {', '.join(ids)}"
            )
    for index, ranged in enumerate(results.checks if results else []):
        twice = ("id", "this id is taken. Choose another") if taken.count(ranged.id) > 1 else None
        if results and (problem := twice or _range_problem(results, ranged)):
            raise setting_error(settings_text, f"results.checks[{index}].{problem[0]}", problem[1])


def _range_problem(settings: Results, check: ResultCheck) -> tuple[str, str] | None:
    """The setting at fault, and its mend."""
    if check.array not in settings.arrays:
        return "array", f"[results.arrays] declares no `{check.array}`. Choose from {', '.join(settings.arrays)}"
    per_run = settings.arrays[check.array].per_run
    for name in check.also:
        if name not in settings.arrays or settings.arrays[name].per_run != per_run:
            return "also", f"`{name}` must be an array of [results.arrays], with runs if `{check.array}` has them"
    if check.also and not check.margin:
        return "also", "`also` holds further arrays to the reference's, so it needs a `margin` beside it"
    if check.margin and check.between:
        return "between", "give `margin` or `between`, not both"
    if check.judge == "each run" and not per_run:
        return "judge", f'to judge each run, start the shape of `{check.array}` with "runs"'
    if check.margin and settings.repeats > 1:
        return "margin", "a margin needs a seeded experiment. Delete it, or delete `repeats`"
    if check.margin or check.between:
        return None
    if check.judge == "each run":
        return "judge", "to judge each run, give a `margin` around the reference's run, or a range `between`"
    if (settings.repeats if settings.repeats > 1 or not per_run else settings.runs) < FEWEST_SAMPLES:
        return "id", f"give a `margin`, or at least {FEWEST_SAMPLES} `runs` or `repeats` to derive a range from"
    return None
