"""The coordinates of a student's curve over its expected range, for an SVG template to draw."""

from typing import NamedTuple

import numpy as np

from ..core.key import HiddenResults, ResultsKey
from ..core.settings import ResultCheck
from ..core.values import unpack

WIDTH, HEIGHT, MOST_POINTS = 400, 180, 300


class Chart(NamedTuple):
    title: str
    band: str
    line: str
    top: float
    bottom: float
    x_label: str
    x_end: float


def chart(key: ResultsKey, hidden: HiddenResults, check: ResultCheck, curve: list[float | None]) -> Chart:
    values = np.array(curve, dtype=float)
    low, high = (
        bound.mean(axis=0) if check.judge == "each run" else bound
        for bound in unpack(hidden.ranges[check.id][check.array])
    )
    everything = np.concatenate([low, high, values[np.isfinite(values)]])
    bottom, top = min(everything.min(), 0), everything.max()
    shown = np.unique(np.linspace(0, len(values) - 1, MOST_POINTS).round().astype(int))

    def points(series: np.ndarray) -> list[str]:
        xs, ys = shown * WIDTH / (len(values) - 1), (top - series[shown]) / (top - bottom or 1) * HEIGHT
        return [f"{x:.1f},{y:.1f}" for x, y in zip(xs.tolist(), ys.tolist(), strict=True) if y == y]

    band, x_end = " ".join(points(high) + points(low)[::-1]), (len(values) - 1) * key.settings.x_step
    return Chart(check.array, band, " ".join(points(values)), top, bottom, key.settings.x_label, x_end)


def charts(key: ResultsKey | None, hidden: HiddenResults | None, curves: dict[str, list[float | None]]) -> list[Chart]:
    """One for each array, against the range of its mean where it has one."""
    if not key or not hidden:
        return []
    checks = sorted(key.settings.checks, key=lambda check: check.judge == "mean")
    return [
        chart(key, hidden, check, curves[check.id]) for check in {c.array: c for c in checks if c.id in curves}.values()
    ]
