"""Derives the range of each results check from the reference's runs. docs/reference.md gives the reasoning."""

import math
from statistics import NormalDist

import numpy as np

from ..core.settings import ResultCheck, Results
from ..grading.arrays import Arrays
from ..grading.ranges import mean_figure

FEWEST_SAMPLES = 5
Range = tuple[np.ndarray, np.ndarray]


def settings_problem(settings: Results, check: ResultCheck) -> tuple[str, str] | None:
    """The setting at fault, and its mend."""
    if check.array not in settings.arrays:
        return "array", f"[results.arrays] declares no `{check.array}`. Choose from {', '.join(settings.arrays)}"
    per_run = settings.arrays[check.array].per_run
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


def derive_range(settings: Results, check: ResultCheck, arrays: Arrays, repeats: Arrays) -> Range:
    figure = arrays[check.array] if check.judge == "each run" else mean_figure(settings, check, arrays)
    if check.between:
        return np.full(figure.shape, check.between[0]), np.full(figure.shape, check.between[1])
    if check.margin:
        return np.asarray(figure - check.margin), np.asarray(figure + check.margin)
    if settings.repeats > 1:
        return prediction_range(repeats[check.array], 1, check.false_rejections)
    return prediction_range(arrays[check.array], settings.runs, check.false_rejections)


def prediction_range(samples: np.ndarray, averaged: int, false_rejections: float) -> Range:
    """Where the mean of `averaged` new samples falls, at every point at once, but for that share of the time."""
    count, points = len(samples), samples[0].size
    z = -NormalDist().inv_cdf(false_rejections / (2 * points))
    t = math.sqrt((count - 1) * math.expm1(z**2 / (count - 1.5)))  # Wallace's upper bound on Student's quantile.

    def interval(values: np.ndarray) -> Range:
        centre = values.mean(axis=0)
        reach = t * values.std(axis=0, ddof=1) * math.sqrt(1 / averaged + 1 / count) + 1e-6 * abs(centre) + 1e-9
        return centre - reach, centre + reach

    low, high = interval(samples)
    if averaged == 1:  # A single error or loss has a long tail away from zero, which a log scale allows for.
        with np.errstate(all="ignore"):
            far = np.exp(interval(np.log(abs(samples)))[1])
        high = np.where((samples > 0).all(axis=0), np.maximum(high, far), high)
        low = np.where((samples < 0).all(axis=0), np.minimum(low, -far), low)
    return np.asarray(low), np.asarray(high)
