"""Marks the results: first against their ranges, then by whether they are the notebook's own."""

from pathlib import Path
from typing import Any

import numpy as np

from ..core.key import ResultsKey
from ..core.report import UNTRACED, CheckResult, Report
from .answers import Marking
from .arrays import Arrays
from .origin import Origin, trace_by_answers, trace_by_replay
from .ranges import not_finite, one_run, run_count, score_mean, score_runs
from .runner import Runner
from .submission import Submission


class ResultsMarker:
    def __init__(self, runner: Runner, key: ResultsKey, data: Path) -> None:
        self.runner, self.key, self.settings, self.data = runner, key, key.settings, data
        probes: dict[str, Any] = {}
        exec(key.agreement, probes)
        self.agreement = probes.get(self.settings.agreement)

    def mark(self, submission: Submission, marking: Marking | None, report: Report, alone: bool) -> list[CheckResult]:
        """With `alone`, results count even when no notebook came with them."""
        if (arrays := submission.arrays) is None:
            return self._zeros(submission.results_problem)
        flaws = [self._flaw(one_run(self.settings, arrays, run)) for run in range(run_count(self.settings, arrays))]
        results, earning = [], set[int]()
        for check in self.settings.checks:
            if check.judge == "mean":
                results.append(score_mean(self.key, check, arrays))
            else:
                result, runs = score_runs(self.key, check, arrays, flaws)
                results.append(result)
                earning.update(runs)
        if not any(result.score for result in results):
            return results
        if marking and self.settings.replay:
            origin = trace_by_replay(self.runner, self.key, marking.program, arrays, earning)
        elif marking:
            report.notes.append("This experiment cannot be replayed, so the origin of its results is not proven.")
            origin = trace_by_answers(self.key, marking.failures)
        elif submission.notebook_problem or not alone:
            origin = Origin("no readable notebook came with them.")
        else:
            report.notes.append("The results came without a notebook, so their origin was not checked.")
            origin = Origin()
        if origin.foreign:
            report.review.append(UNTRACED)
            return self._zeros(f"The results count only if they come from the notebook, but {origin.foreign}")
        if origin.doubtful:
            report.review.append("The results lie in range, though the notebook's code differs from a right answer.")
        return results

    def _flaw(self, run: Arrays) -> str:
        if (flaw := not_finite(run)) or not self.agreement:
            return flaw
        with np.errstate(all="ignore"):
            return "" if self.agreement(self.data, run) else f"this does not hold: {self.agreement.__doc__}"

    def _zeros(self, message: str) -> list[CheckResult]:
        return [zero(check.id, check.title, check.points, message, "No results were") for check in self.settings.checks]


def zero(check: str, title: str, points: float, problem: str, nothing_was: str) -> CheckResult:
    if problem:
        return CheckResult(check, title, 0.0, points, "failed", problem)
    return CheckResult(check, title, 0.0, points, "missing", f"{nothing_was} handed in.")
