"""Marks the results: first against their ranges, then by whether they are the notebook's own."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core.key import HiddenResults, ResultsKey
from ..core.report import CheckResult, Doubt, Report
from ..core.values import unpack
from ..questions.arrays import Arrays
from ..questions.ranges import Ranges, not_finite, one_run, run_count, score_mean, score_runs
from .marking import Marking
from .origin import Origin, Tracer, trace_by_answers
from .submission import Submission

ONLY_IF = "The results count only if they come from the notebook, but"


class Scored(NamedTuple):
    results: list[CheckResult]
    runs_in_range: set[int]  # The runs that earn marks of their own.

    @property
    def earns(self) -> bool:
        return any(result.score for result in self.results)


class ResultsMarker:
    def __init__(self, key: ResultsKey, hidden: HiddenResults | None, data: Path) -> None:
        self.key, self.hidden, self.settings, self.data = key, hidden, key.settings, data
        self.ranges = {check.id: ranges_of(hidden, check.id) for check in self.settings.checks}
        probes: dict[str, Any] = {}
        exec(key.agreement, probes)
        self.agreement = probes.get(self.settings.agreement)

    def score(self, submission: Submission) -> Scored:
        """On the ranges alone."""
        if (arrays := submission.arrays) is None:
            return Scored(self._zeros(submission.results_problem), set())
        flaws = [self._flaw(one_run(self.settings, arrays, run)) for run in range(run_count(self.settings, arrays))]
        scored = Scored([], set())
        for check in self.settings.checks:
            if check.judge == "mean":
                scored.results.append(score_mean(self.settings, check, self.ranges[check.id], arrays))
            else:
                result, runs = score_runs(self.settings, check, self.ranges[check.id], arrays, flaws)
                scored.results.append(result)
                scored.runs_in_range.update(runs)
        return scored

    def traced(
        self, scored: Scored, submission: Submission, marking: Marking | None, report: Report, alone: bool
    ) -> list[CheckResult]:
        """With `alone`, results count even when no notebook came with them."""
        if not scored.earns or submission.arrays is None:
            return scored.results
        if marking and self.settings.replay:
            origin = Tracer(marking, self.key, self.hidden, submission.arrays).trace(scored.runs_in_range)
        elif marking:
            report.notes.append("This experiment cannot be replayed, so the origin of its results is not proven.")
            origin = trace_by_answers(self.key, marking)
        elif submission.notebook_problem or not alone:
            origin = Origin("no readable notebook came with them.")
        else:
            report.notes.append("The results came without a notebook, so their origin was not checked.")
            origin = Origin()
        if origin.foreign:
            report.review.append(Doubt.UNTRACED)
            return self._zeros(f"{ONLY_IF} {origin.foreign}")
        if not origin.doubtful:
            return scored.results
        report.review.append("The results lie in range, though the notebook's code differs from a right answer.")
        exact = self.hidden.exact if self.hidden and self.hidden.unseen else []
        zeros = self._zeros(
            f"{ONLY_IF} these are a right answer's figures, and on a further run its code gives others."
        )
        return [zero if r.id in exact and r.score else r for r, zero in zip(scored.results, zeros, strict=True)]

    def _flaw(self, run: Arrays) -> str:
        if (flaw := not_finite(run)) or not self.agreement:
            return flaw
        with np.errstate(all="ignore"):
            return "" if self.agreement(self.data, run) else f"this does not hold: {self.agreement.__doc__}"

    def _zeros(self, message: str) -> list[CheckResult]:
        return [
            zero(check.id, check.title, check.points, message, "No results were handed in.")
            for check in self.settings.checks
        ]


def ranges_of(hidden: HiddenResults | None, check: str) -> Ranges:
    return {name: unpack(packed) for name, packed in hidden.ranges[check].items()} if hidden else {}


def zero(check: str, title: str, points: float, problem: str, if_missing: str) -> CheckResult:
    if problem:
        return CheckResult(check, title, 0.0, points, "failed", problem)
    return CheckResult(check, title, 0.0, points, "missing", if_missing)
