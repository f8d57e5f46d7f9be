"""Grades one submission after another."""

from pathlib import Path

from ..core.key import HiddenKey, PublicKey
from ..core.report import Report
from ..sandbox.base import Sandbox
from .answers import Marking
from .results import ResultsMarker, zero
from .runner import Runner
from .submission import Submission


class Grader:
    """Without the hidden key, it gives the verdict of the self-check."""

    def __init__(self, key: PublicKey, hidden: HiddenKey | None, sandbox: Sandbox, data: Path) -> None:
        self.key = key
        self.runner = Runner(key, hidden, sandbox)
        self.results = ResultsMarker(self.runner, key.results, data) if key.results else None

    def grade(self, submission: Submission, *, results_count_alone: bool = True) -> Report:
        confined = self.runner.sandbox.confined
        report = Report(assignment=self.key.title, score=0.0, max_score=0.0, checks=[], confined=confined)
        report.notes += submission.notes
        report.review += submission.review
        if not confined:
            report.notes.append("Graded unconfined: the notebook's code had the run of this machine.")
        marking = Marking(self.runner, submission.program) if submission.program else None
        if marking and self.runner.hidden:
            marking.screen(self.runner.hidden)
        for check in self.key.checks:
            absent = zero(check.id, check.title, check.points, submission.notebook_problem, "No notebook was")
            report.checks.append(marking.mark(check) if marking else absent)
        if submission.notebook_problem:
            report.review.append(submission.notebook_problem)
        if any("ModuleNotFoundError" in check.message for check in report.checks):
            report.review.append("An answer imports a library that is not installed here.")
        if self.results:
            report.checks += self.results.mark(submission, marking, report, results_count_alone)
        report.score = round(sum(check.score for check in report.checks), 6)
        report.max_score = round(sum(check.max_score for check in report.checks), 6)
        return report
