"""Scores the tests in a notebook, so that one wrong answer costs its own tests only, and says why each failed."""

import ast
import re
from collections.abc import Callable, Iterator

from ..core.observation import Raised
from ..core.outcome import Cause
from ..core.outline import Case, Test, Written
from ..core.report import CheckResult, Report, printable
from ..notebook.statements import Statement
from ..questions.cases import Verdict
from .cell_runner import Cases, CellRunner, Run, Trying, Variation
from .diagnosis import OBSTACLES
from .words import describe_error

MOST_NOTES = 5


class CellMarking:
    def __init__(self, runner: CellRunner, failed_checks: dict[str, str]) -> None:
        """`failed_checks` has the ids of those in checks.py that failed, by the name of their answer."""
        self.runner, self.notebook, self.outline = runner, runner.notebook, runner.stage.outline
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
        failed = [test for test in self.outline.tests if not self._passes(test)]
        if self.first.sealed and (failed or self.first.left_out):  # A child that sees nothing hidden may say why.
            self.shown = runner.run(self.public)
        for test in failed:
            self._try_again(test)

    def report_to(self, report: Report) -> None:
        if self.runner.alignment.is_a_stranger and not any(map(self._passes, self._real_tests())):
            report.review.append("The notebook seems to be for another assignment: it has little of this one in it.")
        for question in self.outline.questions:
            if isinstance(question, Written):
                report.checks.append(unmarked(question))
                continue
            report.checks.append(self._result(question))
            report.review += [doubt for doubt in dict.fromkeys(self._doubts(question)) if doubt not in report.review]
        troubles = [self._trouble_with(statement) for statement in self.notebook.statements]
        report.notes += [*self._syntax_errors(), *filter(None, troubles)][:MOST_NOTES]
        if changed := sorted({statement.cell for statement in self.runner.overruled()}):
            cells = printable(", ".join(map(str, changed)))
            report.notes.append(f"The provided code took the place of the notebook's own, in cell {cells}.")

    def _real_tests(self) -> list[Test]:
        return [test for test in self.outline.tests if test.depends_on]

    def _verdicts(self, test: Test, run: Run | None = None) -> list[Verdict]:
        run = run or self.runs[test.id]
        return [run.verdicts[Trying(test.id, number)] for number in range(len(self.cases[test.id]))]

    def _passes(self, test: Test) -> bool:
        return all(verdict.outcome.passed for verdict in self._verdicts(test))

    def _score(self, test: Test, run: Run | None = None) -> float:
        cases, verdicts = self.cases[test.id], self._verdicts(test, run)
        if all(verdict.outcome.passed for verdict in verdicts):
            return test.points
        earned = sum(case.points * verdict.share for case, verdict in zip(cases, verdicts, strict=True))
        return 0.0 if test.all_or_nothing else round(earned, 6)

    def _try_again(self, test: Test) -> None:
        """With the student's own later definition of a function, and with right answers for the wrong earlier ones."""
        *earlier, own = test.depends_on or [-1]
        helpers = [place for place in sorted(self.wrong) if place in earlier or self._may_have_spoiled(place, test)]
        later = self.runner.redefinitions(self.outline.cells[own].names, test.cell) if test.depends_on else []
        variations = [Variation(test.cell, brought_forward=later)] if later else []
        if helpers and self.runner.stage.hidden:
            variations += [variation._replace(stand_ins=helpers) for variation in variations]
            variations += [] if self.runner.alignment.is_blank(own) else [Variation(test.cell, helpers)]
        for variation in (variation for variation in variations if not self._passes(test)):
            run = self.runner.run(self.cases | self._without_stoppers(test), variation)
            all_pass = all(verdict.outcome.passed for verdict in self._verdicts(test, run))
            if all_pass or self._score(test, run) > self._score(test):
                self.runs[test.id], self.stood_in[test.id] = run, list(variation.stand_ins)
        if not self._passes(test):
            failing = [self.wrong[place] for place in helpers if self.wrong[place] in self.cases]
            if failing and not self.runner.stage.hidden and not self.runner.alignment.is_blank(own):
                self.blocked[test.id] = failing[0]
        # An answer that was mended further down is still wrong where the later ones use it.
        if not self._passes(test) or (later and self.runner.stage.hidden):
            self.wrong.setdefault(own, test.id)

    def _may_have_spoiled(self, place: int, test: Test) -> bool:
        """An answer such as `table = table.dropna()` may be harmless when it is blank, but not when it is wrong."""
        if not test.depends_on or place >= test.cell or place == test.depends_on[-1]:
            return False
        texts = [cell.source for at in test.depends_on if at > place for cell in self.runner.alignment.answer_at(at)]
        used = re.findall(r"\w+", "\n".join([*texts, *(case.code for case in self.cases[test.id])]))
        written = {name for statement in self.runner.own_statements(place) for name in statement.writes}
        return not written.isdisjoint(used) and not self.runner.alignment.is_blank(place)

    def _without_stoppers(self, test: Test) -> Cases:
        """A case that stopped a child would only do so again."""
        stopped = {item.test for item in self.first.left_out if isinstance(item, Trying)}
        return {name: [] for name in stopped - {test.id}}

    def _result(self, test: Test) -> CheckResult:
        result = CheckResult(test.id, test.title, self._score(test), test.points, "passed")
        lines: list[str] = []
        if helper := self.blocked.get(test.id):
            result.score, result.status = 0.0, "blocked"
            result.message = f"It needs the answer to {helper}, which does not pass yet: fix that first."
            return result
        if not self._passes(test):
            result.status = "partial" if result.score else "failed"
            lines += self._why(test)
        elif not self.runner.stage.hidden and not test.cases:
            lines.append("All its tests are hidden.")
        if helpers := self.stood_in.get(test.id):
            result.stood_in = [self.wrong[place] for place in helpers]
            lines.append(f"A right answer to {' and '.join(result.stood_in)} stood in for yours.")
        result.message = "\n".join(lines)
        return result

    def _why(self, test: Test) -> Iterator[str]:
        if test.depends_on and self.runner.alignment.is_blank(test.depends_on[-1]):
            yield "The answer is not written yet."
            return
        public = [(case, self.shown.verdicts[Trying(test.id, number)]) for number, case in enumerate(test.cases)]
        counted = list(zip(self.cases[test.id], self._verdicts(test), strict=True))
        failed = [pair for pair in ([] if test.id in self.stood_in else public) if not pair[1].outcome.passed]
        case, verdict = (failed or [pair for pair in counted if not pair[1].outcome.passed])[0]
        yield explain(case, verdict, self.notebook.locate)
        yield from list(filter(None, map(self._trouble_with, self._upstream(test))))[-2:]
        for cell in (cell for place in test.depends_on for cell in self.runner.alignment.answer_at(place)):
            if error := self.notebook.errors.get(cell.number):
                yield f"SyntaxError: {printable(error.msg, 100)}{self.notebook.line(cell.number, error.lineno or 1)}"
            elif not cell.is_code and self.runner.alignment.counterparts.get(test.depends_on[-1]) is cell:
                yield f"Cell {cell.number} is a Markdown or raw cell. Make it a code cell."

    def _upstream(self, test: Test) -> list[Statement]:
        cells = {cell.number for place in test.depends_on for cell in self.runner.alignment.answer_at(place)}
        wanted = [v.outcome.raised.undefined for v in self.shown.verdicts.values() if v.outcome.raised]
        needed = set(self.notebook.dependencies.needed_for(wanted))
        statements = (s for s in self.notebook.statements if s.cell in cells or (s in needed and s.modules))
        return [statement for statement in statements if self.first.places.get(statement, test.cell + 1) <= test.cell]

    def _trouble_with(self, statement: Statement) -> str:
        line = self.notebook.line(statement.cell, statement.node.lineno).replace("\n", " ")
        if stop := self.shown.left_out.get(statement):
            return (
                f"A statement was left out: {stop.detail.rstrip('.')}{'' if stop.detail.endswith('?') else '.'}{line}"
            )
        observation = None if statement in self.shown.sealed else self.shown.observed.get(statement)
        if not observation or not observation.raised:
            return ""
        if observation.raised.kind != "NotImplementedError":
            return f"A statement raised {describe_error(observation.raised).rstrip('.')}.{line}"
        is_stub = isinstance(statement.node, ast.Raise) and not self.runner.alignment.is_blank(
            self.shown.places[statement]
        )
        return f"The `raise` that was handed out is still there, and stops its cell.{line}" if is_stub else ""

    def _syntax_errors(self) -> Iterator[str]:
        ours = {cell.text for cell in self.outline.cells}
        for cell, error in self.notebook.errors.items():
            if self.notebook.sources[cell] not in ours:
                yield f"Cell {cell} has a SyntaxError: {printable(error.msg, 100)}. Only what it defines was kept."
        yield from (f"Cell {cell} is too long to be run." for cell in self.notebook.too_long)

    def _doubts(self, test: Test) -> Iterator[str]:
        run = self.runs[test.id]
        for number, verdict in enumerate(self._verdicts(test)):
            if verdict.outcome.passed and Trying(test.id, number) in run.whole:
                yield f"{test.id} passes, but with a kind of value that only the student's own process could compare."
            if verdict.outcome.cause in (Cause.OUT_OF_TIME, Cause.OVER_LIMIT, Cause.GARBLED):
                yield f"{test.id} was stopped, and may be right: {verdict.outcome.detail}"
        if self._passes(test):
            return
        upstream = self._upstream(test)
        errors = [verdict.outcome.raised for verdict in self._verdicts(test)]
        errors += [run.observed[statement].raised for statement in upstream if statement in run.observed]
        yield from (f"{test.id} fails on {OBSTACLES[error.obstacle]}." for error in errors if error and error.obstacle)
        used = {name for statement in upstream for name in statement.uses}
        if any(statement.binds & used for statement in self.runner.overruled()):
            yield f"{test.id} fails, and may rely on the student's changes to the provided code."
        if any(statement in run.left_out for statement in upstream):
            yield f"{test.id} may need a statement that was left out."
        if test.depends_on and test.depends_on[-1] not in self.runner.alignment.counterparts:
            yield f"{test.id} fails, and the cell for its answer was not found."


def unmarked(question: Written) -> CheckResult:
    return CheckResult(question.id, question.title, 0.0, question.points, "unmarked", "A person marks this.")


def explain(case: Case, verdict: Verdict, locate: Callable[[Raised], str]) -> str:
    outcome, assertion = verdict.outcome, verdict.assertion
    if outcome.raised:
        is_own_words = outcome.raised.kind == "AssertionError" and outcome.raised.text
        problem = printable(outcome.raised.text) if is_own_words else f"It raised {describe_error(outcome.raised)}"
        problem += locate(outcome.raised)
    elif assertion and not case.hidden:
        found = "".join(f" `{hole}` is {value}." for hole, value in zip(assertion.holes, verdict.found, strict=False))
        problem = f"`{assertion.text}` does not hold.{found} {assertion.message}".strip()
    else:
        problem = f"{outcome.detail[:1].upper()}{outcome.detail[1:]}"
    if outcome.difference:
        return f"{outcome.difference}."
    if case.hidden and not case.expected:
        problem = "It fails a hidden test. " + (
            "" if outcome.raised and outcome.raised.kind == "AssertionError" else problem
        )
    return f"{problem.strip()}\n{case.message}".strip()
