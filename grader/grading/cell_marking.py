"""Scores the tests in a notebook, so that one wrong answer costs its own tests only."""

import re

from ..core.outline import Test
from ..questions.cases import Verdict
from .cell_plan import Cases, Trying, Variation
from .cell_runner import CellRunner, Run


class CellMarking:
    def __init__(self, runner: CellRunner, failed_checks: dict[str, str]) -> None:
        """`failed_checks` has the ids of those in checks.py that failed, by the name of their answer."""
        self.runner, self.outline = runner, runner.stage.outline
        self.public: Cases = {test.id: test.cases for test in self.outline.tests}
        self.cases = runner.stage.hidden.cases if runner.stage.hidden else self.public
        self.first = self.shown = runner.run(self.cases)
        self.runs = dict.fromkeys(self.cases, self.first)
        # The answers that are paid for elsewhere, by a test that fails or by a person's mark, and where.
        self.wrong = {place: written.id for written in self.outline.written for place in written.cells}
        for place, cell in enumerate(self.outline.cells):
            for name in (name for name in cell.names if name in failed_checks):
                self.wrong[place] = failed_checks[name]
        self.blocked: dict[str, str] = {}
        self.stood_in: dict[str, list[int]] = {}
        failed = [test for test in self.outline.tests if not self.passes(test)]
        if self.first.sealed and (failed or self.first.left_out):  # A child that sees nothing hidden may say why.
            self.shown = runner.run(self.public)
        for test in sorted(failed, key=lambda test: test.depends_on[-1:]):  # A helper is settled before its users.
            self._try_again(test)

    def verdicts(self, test: Test, run: Run | None = None) -> list[Verdict]:
        run = run or self.runs[test.id]
        return [run.verdicts[Trying(test.id, number)] for number in range(len(self.cases[test.id]))]

    def passes(self, test: Test) -> bool:
        return all(verdict.outcome.passed for verdict in self.verdicts(test))

    def score(self, test: Test, run: Run | None = None) -> float:
        cases, verdicts = self.cases[test.id], self.verdicts(test, run)
        if all(verdict.outcome.passed for verdict in verdicts):
            return test.points
        earned = sum(case.points * verdict.share for case, verdict in zip(cases, verdicts, strict=True))
        return 0.0 if test.all_or_nothing else round(earned, 6)

    def _try_again(self, test: Test) -> None:
        """With the student's own later definition of a function, and with right answers for the wrong earlier ones."""
        *earlier, own = test.depends_on or [-1]
        helpers = [place for place in sorted(self.wrong) if place in earlier or self._may_have_spoiled(place, test)]
        later = self.runner.work.redefinitions(self.outline.cells[own].names, test.cell) if test.depends_on else []
        variations = [Variation(test.cell, brought_forward=later)] if later else []
        if helpers and self.runner.stage.hidden:
            variations += [variation._replace(stand_ins=helpers) for variation in variations]
            variations += [] if self.runner.alignment.is_blank(own) else [Variation(test.cell, helpers)]
        for variation in (variation for variation in variations if not self.passes(test)):
            run = self.runner.run(self.cases | self._without_stoppers(test), variation)
            all_pass = all(verdict.outcome.passed for verdict in self.verdicts(test, run))
            if all_pass or self.score(test, run) > self.score(test):
                self.runs[test.id], self.stood_in[test.id] = run, list(variation.stand_ins)
        if not self.passes(test):
            failing = [self.wrong[place] for place in helpers if self.wrong[place] in self.cases]
            if failing and not self.runner.stage.hidden and not self.runner.alignment.is_blank(own):
                self.blocked[test.id] = failing[0]
        # An answer that was mended further down is still wrong where the later ones use it.
        if not self.passes(test) or (later and self.runner.stage.hidden):
            self.wrong.setdefault(own, test.id)

    def _may_have_spoiled(self, place: int, test: Test) -> bool:
        """An answer such as `table = table.dropna()` may be harmless when it is blank, but not when it is wrong."""
        if not test.depends_on or place >= test.cell or place == test.depends_on[-1]:
            return False
        texts = [cell.source for at in test.depends_on if at > place for cell in self.runner.alignment.answer_at(at)]
        used = re.findall(r"\w+", "\n".join([*texts, *(case.code for case in self.cases[test.id])]))
        written = {name for statement in self.runner.work.statements_at(place) for name in statement.writes}
        return not written.isdisjoint(used) and not self.runner.alignment.is_blank(place)

    def _without_stoppers(self, test: Test) -> Cases:
        """A case that stopped a child would only do so again."""
        stopped = {item.test for item in self.first.left_out if isinstance(item, Trying)}
        return {name: [] for name in stopped - {test.id}}
