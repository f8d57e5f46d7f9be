"""Scores results against the ranges that the build derived from the reference."""

import numpy as np

from ..core.key import ResultsKey
from ..core.plain import unpack
from ..core.report import CheckResult
from ..core.settings import ResultCheck, Results
from .arrays import Arrays


def run_count(settings: Results, arrays: Arrays) -> int:
    return next((len(arrays[name]) for name, declared in settings.arrays.items() if declared.per_run), settings.runs)


def one_run(settings: Results, arrays: Arrays, run: int) -> Arrays:
    return {name: array[run] if settings.arrays[name].per_run else array for name, array in arrays.items()}


def mean_figure(settings: Results, check: ResultCheck, arrays: Arrays) -> np.ndarray:
    array = arrays[check.array]
    with np.errstate(all="ignore"):
        return np.asarray(array.mean(axis=0)) if settings.arrays[check.array].per_run else array


def score_mean(key: ResultsKey, check: ResultCheck, arrays: Arrays) -> CheckResult:
    settings = key.settings
    if (count := run_count(settings, arrays)) < settings.runs:
        problem = f"The results hold {count} runs, not {settings.runs}."
    elif not np.isfinite(arrays[check.array]).all():
        problem = f"{_not_finite(check.array)}."
    else:
        name = f"Averaged over the runs, {check.array}" if settings.arrays[check.array].per_run else check.array
        problem = _outside(name, mean_figure(settings, check, arrays), *unpack(key.ranges[check.id]))
    return CheckResult(
        check.id,
        check.title,
        0.0 if problem else check.points,
        check.points,
        "failed" if problem else "passed",
        problem,
    )


def score_runs(key: ResultsKey, check: ResultCheck, arrays: Arrays, flaws: list[str]) -> tuple[CheckResult, list[int]]:
    """`flaws` says what is already known to be wrong with each run. Return the runs that earn marks too."""
    settings, (low, high) = key.settings, unpack(key.ranges[check.id])
    problems = [
        flaw or _outside(check.array, one_run(settings, arrays, run)[check.array], low[run], high[run])
        for run, flaw in enumerate(flaws)
    ]
    earning = [run for run, problem in enumerate(problems) if not problem]
    result = CheckResult(check.id, check.title, check.points, check.points, "passed")
    if len(earning) < settings.runs:
        result.score, result.status = (
            round(check.points * len(earning) / settings.runs, 6),
            "partial" if earning else "failed",
        )
        first = next((f"Run {n}: {p}" for n, p in enumerate(problems, 1) if p), f"The results hold only {len(flaws)}.")
        result.message = f"{len(earning)} of {settings.runs} runs earn marks. {first}"
    return result, earning


def not_finite(run: Arrays) -> str:
    return next((f"{_not_finite(name)}." for name, array in run.items() if not np.isfinite(array).all()), "")


def _not_finite(name: str) -> str:
    return f"`{name}` holds NaN or infinity, where all should be finite"


def _outside(name: str, figure: np.ndarray, low: np.ndarray, high: np.ndarray) -> str:
    figure, low, high = map(np.asarray, (figure, low, high))
    inside = (low <= figure) & (figure <= high)
    if inside.all():
        return ""
    index = tuple(map(int, np.argwhere(~inside)[0]))
    place = str(list(index)) if index else ""
    return f"{name}{place} is {figure[index]:.5g}, outside its range of {low[index]:.5g} to {high[index]:.5g}."
