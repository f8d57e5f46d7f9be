"""Whether two samples of a random result come from one distribution: a Kolmogorov-Smirnov test of each entry."""

import math
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from itertools import accumulate
from typing import Any

import numpy as np

from ..core.compare import Difference, Path, Tolerance
from ..core.describe import describe
from ..core.tables import python_scalar

Draws = list[dict[str, Any]]  # What each call gave, by name.
Columns = dict[Path, list[Any]]  # Each entry of the result, over all the draws.


def difference_in_distribution(
    expected: Draws, actual: Draws, tolerance: Tolerance, false_rejections: float
) -> Difference | None:
    if len(actual) != len(expected):
        raise ValueError("not as many draws as were asked for")
    wanted, found = entries_over_draws(expected), entries_over_draws(actual)
    if wanted is None or found is None or wanted.keys() != found.keys():
        return Difference("shape", tuple(expected[0])[:1], " does not have the shape of a right answer in every draw")
    limit = rejected_gap(len(expected), false_rejections / len(wanted))
    for path, column in wanted.items():
        if text := _misfit(column, found[path], tolerance, limit):
            return Difference("distribution", path, text)
    return None


def rejected_gap(draws: int, false_rejections: float) -> int:
    """The least gap between two samples' cumulative counts that chance reaches at no more than this rate.

    One sample of n leads the other by h somewhere with chance C(2n, n - h) / C(2n, n), and less often if values tie.
    """
    gap, chance = 0, 1.0
    while 2 * chance > false_rejections:
        gap += 1
        chance *= (draws - gap + 1) / (draws + gap)
    return gap


def entries_over_draws(draws: Draws) -> Columns | None:
    """None unless every draw has the same entries."""
    columns: Columns = {}
    for draw in draws:
        for path, entry in _entries(draw, ()):
            columns.setdefault(path, []).append(entry)
    return columns if all(len(column) == len(draws) for column in columns.values()) else None


def _entries(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    """An axis of length one is no part of a path, since [3] meets 3."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _entries(item, (*path, key))
    elif isinstance(value, np.ndarray):
        for index, item in np.ndenumerate(value.squeeze()):
            yield from _entries(item, (*path, *index))
    elif isinstance(value, list | tuple):
        for at, item in enumerate(value):
            yield from _entries(item, (*path, at) if len(value) > 1 else path)
    else:
        yield path, python_scalar(value)


def _misfit(expected: list[Any], actual: list[Any], tolerance: Tolerance, limit: int) -> str:
    """The test needs only some fixed order of the values: here labels by their text, and then numbers."""
    (wanted, wanted_labels), (found, found_labels) = _numbers_and_labels(expected), _numbers_and_labels(actual)

    def told(event: str, count: int, right_count: int) -> str:
        draws = len(expected)
        return f" is {event} in {count / draws:.0%} of {draws:,} draws, not in about {right_count / draws:.0%}"

    surplus = {label: found_labels[label] - wanted_labels[label] for label in sorted(wanted_labels | found_labels)}
    if any(abs(gap) >= limit for gap in accumulate(surplus.values())):
        label = max(surplus, key=lambda label: (abs(surplus[label]), surplus[label]))
        return told(describe(label) if len(label) > 40 else label, found_labels[label], wanted_labels[label])
    points = np.union1d(wanted, found)
    if not len(points):
        return ""
    # Each sample may move by the tolerance, so that 0.1 + 0.2 ties with 0.3.
    lowered = points - (tolerance.atol + tolerance.rtol * abs(points))
    found_counts, wanted_counts = _at_least(found, points), _at_least(wanted, points)
    gaps = np.maximum(found_counts - _at_least(wanted, lowered), wanted_counts - _at_least(found, lowered))
    at = gaps.argmax()
    return told(f"at least {points[at]:.4g}", found_counts[at], wanted_counts[at]) if gaps[at] >= limit else ""


def _numbers_and_labels(column: list[Any]) -> tuple[np.ndarray, Counter[str]]:
    numbers, labels = [], Counter[str]()
    for entry in column:
        if isinstance(entry, int | float | Fraction) and math.isfinite(entry):
            numbers.append(float(entry))
        else:
            labels[repr(entry) if isinstance(entry, str) else describe(entry)] += 1
    return np.sort(numbers), labels


def _at_least(ordered: np.ndarray, points: np.ndarray) -> np.ndarray:
    return len(ordered) - np.searchsorted(ordered, points)
