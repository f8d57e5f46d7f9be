"""Give each check its inputs and its points. The expected values come from the notebook's solution."""

from typing import Any

import numpy as np

from grader import Check, Mistake


def random_line(rng: np.random.Generator) -> dict[str, Any]:
    """other lines, and other numbers of points."""
    return {"x": rng.normal(size=rng.integers(2, 20)), "slope": rng.normal(), "intercept": rng.normal()}


def random_fit(rng: np.random.Generator) -> dict[str, Any]:
    """other lines, and other clouds of points."""
    x, y = rng.normal(size=(2, rng.integers(2, 20)))
    return {"x": x, "y": y, "slope": rng.normal(), "intercept": rng.normal()}


def replay(student: Any, run: int) -> dict[str, Any]:
    """The start of the experiment. Grading also asks for a run that is in nobody's results, which starts elsewhere."""
    return {"losses": student.descend(10, start=np.log(run))}


checks = [
    Check(
        "predict",
        points=30,
        public=[{"x": np.array([0.0, 1.0, 2.0]), "slope": 3.0, "intercept": 1.0}],
        hidden=random_line,
        mistakes=[Mistake("no intercept", {" + intercept": ""}, "Your line always passes through the origin.")],
    ),
    Check(
        "gradient",
        points=50,
        public=[{"x": np.array([0.0, 1.0, 2.0]), "y": np.array([1.0, 2.0, 6.0]), "slope": 1.0, "intercept": 0.5}],
        hidden=random_fit,
        mistakes=[Mistake("sum for mean", {"mean(errors * x)": "sum(errors * x)"}, "The loss is a mean, not a sum.")],
    ),
]
