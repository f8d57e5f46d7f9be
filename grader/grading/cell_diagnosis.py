"""Says why each test in a notebook failed: to the student, and where it is in doubt to the reviewer."""

import ast
import re
from collections.abc import Callable, Iterator

from ..core.observation import Raised
from ..core.outcome import Cause
from ..core.outline import Case, Test, Written
from ..core.report import CheckResult, Report, printable
from ..notebook.statements import Statement
from ..questions.cases import Verdict
from .cell_marking import CellMarking
from .cell_plan import Trying
from .diagnosis import OBSTACLES
from .remarks import FOR_ANOTHER_ASSIGNMENT, MOST_NOTES
from .words import describe_error, left_out, raised_by_a_statement


class CellDiagnosis:
    def __init__(self, marking: CellMarking) -> None:
        self.marking, self.runner, self.shown = marking, marking.runner, marking.shown
        self.notebook, self.outline = marking.runner.notebook, marking.outline

    def report_to(self, report: Report) -> None:
        if self.runner.alignment.is_a_stranger and not any(map(self.marking.passes, self._real_tests())):
            report.review.append(FOR_ANOTHER_ASSIGNMENT)
        for question in self.outline.questions:
            if isinstance(question, Written):
                report.checks.append(unmarked(question))
                continue
            report.checks.append(self._result(question))
            report.review += [doubt for doubt in dict.fromkeys(self._doubts(question)) if doubt not in report.review]
        report.notes += [*self._syntax_errors(), *self._troubles_with(self.notebook.statements)][:MOST_NOTES]
        if changed := sorted({statement.cell for statement in self.runner.work.overruled()}):
            cells = printable(", ".join(map(str, changed)))
            report.notes.append(f"The provided code took the place of the notebook's own, in cell {cells}.")

    def _real_tests(self) -> list[Test]:
        return [test for test in self.outline.tests if test.depends_on]

    def _result(self, test: Test) -> CheckResult:
        result = CheckResult(test.id, test.title, self.marking.score(test), test.points, "passed")
        lines: list[str] = []
        if helper := self.marking.blocked.get(test.id):
            result.score, result.status = 0.0, "blocked"
            result.message = f"It needs the answer to {helper}, which does not pass yet: fix that first."
            return result
        if not self.marking.passes(test):
            result.status = "partial" if result.score else "failed"
            lines += self._why(test)
        elif not self.runner.stage.hidden and not test.cases:
            lines.append("All its tests are hidden.")
        if helpers := self.marking.stood_in.get(test.id):
            result.stood_in = [self.marking.wrong[place] for place in helpers]
            lines.append(f"A right answer to {' and '.join(result.stood_in)} stood in for yours.")
        result.message = "\n".join(lines)
        return result

    def _why(self, test: Test) -> Iterator[str]:
        if test.depends_on and self.runner.alignment.is_blank(test.depends_on[-1]):
            elsewhere = self._misplaced(test)
            yield (
                f"The answer's cell is blank. Is the answer in cell {elsewhere}?"
                if elsewhere
                else "The answer is not written yet."
            )
            return
        case, verdict = self._first_failure(test)
        yield explain(case, verdict, self.notebook.locate)
        yield from self._troubles_with(self.upstream(test))[-2:]
        for cell in (cell for place in test.depends_on for cell in self.runner.alignment.answer_at(place)):
            if error := self.notebook.errors.get(cell.number):
                yield f"SyntaxError: {printable(error.msg, 100)}{self.notebook.line(cell.number, error.lineno or 1)}"
            elif not cell.is_code and self.runner.alignment.counterparts.get(test.depends_on[-1]) is cell:
                yield f"Cell {cell.number} is a Markdown or raw cell. Make it a code cell."

    def _first_failure(self, test: Test) -> tuple[Case, Verdict]:
        """A public case comes first, unless a stand-in helped: the public cases were run without it."""
        judged = list(zip(self.marking.cases[test.id], self.marking.verdicts(test), strict=True))
        if test.id not in self.marking.stood_in:
            public = [(case, self.shown.verdicts[Trying(test.id, number)]) for number, case in enumerate(test.cases)]
            judged = public + judged
        return next((case, verdict) for case, verdict in judged if not verdict.outcome.passed)

    def _stood_in_where_tested(self, test: Test) -> str:
        """The name of a stand-in that an assertion asks about without naming the test's own answer."""
        helpers = [name for place in self.marking.stood_in.get(test.id, []) for name in self.outline.cells[place].names]
        if not helpers:
            return ""
        for verdict in self.marking.verdicts(test, self.marking.first):
            words = set(re.findall(r"\w+", verdict.assertion.text if verdict.assertion else ""))
            if words.isdisjoint(self.outline.cells[test.depends_on[-1]].names) and not words.isdisjoint(helpers):
                return next(name for name in helpers if name in words)
        return ""

    def _misplaced(self, test: Test) -> int:
        """The cell that seems to hold an answer whose own cell is blank, or 0."""
        if not test.depends_on or not self.runner.alignment.is_blank(own := test.depends_on[-1]):
            return 0
        return next(
            (statement.cell for statement in self.runner.work.written_elsewhere(self.outline.cells[own].names)), 0
        )

    def upstream(self, test: Test) -> list[Statement]:
        """The student's statements that the test seems to need."""
        cells = {cell.number for place in test.depends_on for cell in self.runner.alignment.answer_at(place)}
        answers = {statement for statement in self.notebook.statements if statement.cell in cells}
        errors = [verdict.outcome.raised for trying, verdict in self.shown.verdicts.items() if trying.test == test.id]
        names = [*(error.undefined for error in errors if error), *(name for s in answers for name in s.uses)]
        needed = answers.union(self.notebook.dependencies.needed_for(names))
        statements = (statement for statement in self.notebook.statements if statement in needed)
        return [
            statement
            for statement in statements
            if self.marking.first.places.get(statement, test.cell + 1) <= test.cell
        ]

    def _troubles_with(self, statements: list[Statement]) -> list[str]:
        return [trouble for statement in statements if (trouble := self._trouble_with(statement))]

    def _trouble_with(self, statement: Statement) -> str:
        line = self.notebook.line(statement.cell, statement.node.lineno).replace("\n", " ")
        if stop := self.shown.left_out.get(statement):
            return left_out(stop) + line
        observation = None if statement in self.shown.sealed else self.shown.observed.get(statement)
        if not observation or not observation.raised:
            return ""
        if observation.raised.kind != "NotImplementedError":
            return raised_by_a_statement(observation.raised) + line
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

    def errors(self, test: Test) -> list[Raised]:
        """Those behind a failure."""
        if self.marking.passes(test):
            return []
        observed = self.marking.runs[test.id].observed
        errors = [verdict.outcome.raised for verdict in self.marking.verdicts(test)]
        errors += [observed[statement].raised for statement in self.upstream(test) if statement in observed]
        return [error for error in errors if error]

    def _doubts(self, test: Test) -> Iterator[str]:
        run = self.marking.runs[test.id]
        for number, verdict in enumerate(self.marking.verdicts(test)):
            if verdict.outcome.passed and Trying(test.id, number) in run.whole:
                yield f"A case of {test.id} passes, but only the student's own process could compare its values."
            if verdict.outcome.cause in (Cause.OUT_OF_TIME, Cause.OVER_LIMIT, Cause.GARBLED):
                yield f"{test.id} was stopped, and may be right: {verdict.outcome.detail}"
        if name := self._stood_in_where_tested(test):
            yield f"{test.id} gained from a right `{name}`, though an assertion that failed is about `{name}` itself."
        if self.marking.passes(test):
            return
        upstream = self.upstream(test)
        yield from (f"{test.id} fails on {OBSTACLES[error.obstacle]}." for error in self.errors(test) if error.obstacle)
        used = {name for statement in upstream for name in statement.uses}
        if any(statement.binds & used for statement in self.runner.work.overruled()):
            yield f"{test.id} fails, and may rely on the student's changes to the provided code."
        if cell := self._misplaced(test):
            yield f"{test.id} fails, and its answer may be in the wrong place: cell {cell}."
        if any(statement in run.left_out for statement in upstream):
            yield f"{test.id} may need a statement that was left out."
        if test.depends_on and test.depends_on[-1] not in self.runner.alignment.counterparts:
            yield f"{test.id} fails, and the cell for its answer was not found."


def unmarked(question: Written) -> CheckResult:
    return CheckResult(question.id, question.title, 0.0, question.points, "unmarked", "A person marks this.")


def explain(case: Case, verdict: Verdict, locate: Callable[[Raised], str]) -> str:
    outcome, raised = verdict.outcome, verdict.outcome.raised
    if case.expected and outcome.difference and outcome.difference.kind == "name":
        return f"{case.expected.name} has other labels, keys or members than the right value."
    if outcome.difference:
        return f"{outcome.difference}."
    if raised and raised.kind == "AssertionError":
        problem = printable(raised.text) + locate(raised)
    elif raised:
        problem = f"It raised {describe_error(raised)}{locate(raised)}"
    elif verdict.assertion and not case.hidden:
        problem = " ".join([f"`{verdict.assertion.text}` does not hold.", *verdict.found, verdict.assertion.message])
    else:
        problem = outcome.detail[:1].upper() + outcome.detail[1:]
    if case.hidden and not case.expected:
        return f"It fails a hidden test. {problem}".strip()
    return f"{problem.strip() or 'An assertion does not hold.'}\n{case.message}".strip()
