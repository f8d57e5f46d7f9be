"""Scores results against the ranges that the build derived from the reference.

No message gives a range away. The self-check has none, and asks only that the results are whole.
"""

from collections.abc import Iterable

import numpy as np

from ..core.report import CheckResult
from ..core.settings import ResultCheck, Results
from .arrays import Arrays

Ranges = dict[str, tuple[np.ndarray, np.ndarray]]  # By array: the lowest and the highest values.


def run_count(settings: Results, arrays: Arrays) -> int:
    return next((len(arrays[name]) for name, declared in settings.arrays.items() if declared.per_run), settings.runs)


def one_run(settings: Results, arrays: Arrays, run: int) -> Arrays:
    return {name: array[run] if settings.arrays[name].per_run else array for name, array in arrays.items()}


def mean_figure(settings: Results, name: str, arrays: Arrays) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.asarray(arrays[name].mean(axis=0)) if settings.arrays[name].per_run else arrays[name]


def _first(problems: Iterable[str]) -> str:
    return next((problem for problem in problems if problem), "")


def score_mean(settings: Results, check: ResultCheck, ranges: Ranges, arrays: Arrays) -> CheckResult:
    problems = [not_finite({check.array: arrays[check.array]})]
    if (count := run_count(settings, arrays)) < settings.runs:
        problems.insert(0, f"The results hold {count} runs, not {settings.runs}.")
    for name, (low, high) in ranges.items():
        shown = f"Averaged over the runs, {name}" if settings.arrays[name].per_run else name
        problems.append(_outside(shown, mean_figure(settings, name, arrays), low, high))
    if problem := _first(problems):
        return CheckResult(check.id, check.title, 0.0, check.points, "failed", problem)
    return CheckResult(check.id, check.title, check.points, check.points, "passed")


def score_runs(
    settings: Results, check: ResultCheck, ranges: Ranges, arrays: Arrays, flaws: list[str]
) -> tuple[CheckResult, list[int]]:
    """`flaws` says what is already known to be wrong with each run. Return the runs that earn marks too."""

    def problem_of(run: int) -> str:
        outside = (_outside(name, arrays[name][run], low[run], high[run]) for name, (low, high) in ranges.items())
        return flaws[run] or _first(outside)

    problems = [problem_of(run) for run in range(len(flaws))]
    earning = [run for run, problem in enumerate(problems) if not problem]
    result = CheckResult(check.id, check.title, check.points, check.points, "passed")
    if len(earning) < settings.runs:
        result.score = round(check.points * len(earning) / settings.runs, 6)
        result.status = "partial" if earning else "failed"
        first = next((f"Run {n}: {p}" for n, p in enumerate(problems, 1) if p), f"The results hold only {len(flaws)}.")
        result.message = f"{len(earning)} of {settings.runs} runs earn marks. {first}"
    return result, earning


def not_finite(run: Arrays) -> str:
    for name, array in run.items():
        if not np.isfinite(array).all():
            return f"`{name}` holds NaN or infinity, where all should be finite."
    return ""


def _outside(name: str, figure: np.ndarray, low: np.ndarray, high: np.ndarray) -> str:
    figure, low, high = map(np.asarray, (figure, low, high))
    inside = (low <= figure) & (figure <= high)
    if inside.all():
        return ""
    index = tuple(map(int, np.argwhere(~inside)[0]))
    place = str(list(index)) if index else ""
    side = "below" if figure[index] < low[index] else "above"
    return f"{name}{place} is {figure[index]:.5g}, which lies outside its range, {side} it."
