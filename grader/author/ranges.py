"""Derives the range of each results check from the reference's runs. docs/reference.md gives the reasoning."""

import math
from statistics import NormalDist

import numpy as np
from msgspec.structs import replace

from ..core.settings import ResultCheck, Results
from ..questions.arrays import Arrays
from ..questions.ranges import mean_figure

Range = tuple[np.ndarray, np.ndarray]


def derive_ranges(settings: Results, check: ResultCheck, arrays: Arrays, repeats: Arrays) -> dict[str, Range]:
    """By array."""
    further = [replace(check, array=name, margin=margin) for name, margin in check.also.items()]
    return {one.array: _derive_range(settings, one, arrays, repeats) for one in (check, *further)}


def _derive_range(settings: Results, check: ResultCheck, arrays: Arrays, repeats: Arrays) -> Range:
    figure = arrays[check.array] if check.judge == "each run" else mean_figure(settings, check.array, arrays)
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
