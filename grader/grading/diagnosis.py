"""Ties a failure to what else went wrong in the notebook: for the student's message, and for the reviewer."""

from collections.abc import Iterator

from ..core.observation import Obstacle, Raised
from ..core.outcome import Cause, exception_class
from ..core.report import CheckResult, printable
from ..notebook.notebook import LONGEST_CELL
from ..notebook.statements import Statement
from ..questions.call import CallQuestion
from .credit import earned
from .marking import Marking
from .words import UNJUDGED, describe_error, explain, listed

MOST_LINES = 3
SCRIPT_MAGICS = ("run", "store", "load")
OBSTACLES = {
    Obstacle.REFUSED: "something that the grader does not allow, such as the network or another process",
    Obstacle.MISSING_FILE: "a file that is not here, and that the student may have",
    Obstacle.MISSING_LIBRARY: "a library or module that is not installed here",
}


class Diagnosis:
    def __init__(self, marking: Marking, question: CallQuestion) -> None:
        self.marking, self.question, self.outcome = marking, question, marking.outcomes[question.id]
        self.runner, self.notebook = marking.runner, marking.runner.notebook

    def result(self) -> CheckResult:
        outcome = self.outcome
        result = earned(self.question, outcome)
        lines = [UNJUDGED] if outcome.cause is Cause.UNJUDGED else []
        if not outcome.passed:
            lines += self._why()
        if outcome.cases_passed:
            lines.append(f"It passes {outcome.cases_passed} of {self.question.case_count} cases.")
        if outcome.hidden_stop:
            lines.append(f"No hidden input counts, since on one of them {outcome.hidden_stop}")
        if outcome.mistake:
            result.mistake, result.hint = outcome.mistake.name, outcome.mistake.hint
            lines.append(f"Hint: {result.hint}")
        if outcome.helpers and outcome.cause is not Cause.BLOCKED:
            result.stood_in = sorted(outcome.helpers)
            lines.append(f"A right {listed(result.stood_in)} stood in for yours.")
        result.message = "\n".join(lines)
        return result

    def errors(self) -> list[Raised]:
        """Those behind a failure."""
        if self.outcome.passed:
            return []
        errors = [self.outcome.raised, *map(self._error_of, self._upstream())]
        return [error for error in errors if error]

    def doubts(self) -> Iterator[str]:
        """Why this zero may not be the student's fault."""
        name, outcome = f"`{self.question.check.answer}`", self.outcome
        if outcome.passed or outcome.cause is Cause.BLOCKED:
            return
        for obstacle in dict.fromkeys(error.obstacle for error in self.errors() if error.obstacle):
            yield f"{name} fails on {OBSTACLES[obstacle]}."
        is_out_of_memory = outcome.raised and exception_class(outcome.raised) is MemoryError
        if is_out_of_memory or outcome.cause in (Cause.OUT_OF_TIME, Cause.OVER_LIMIT, Cause.GARBLED):
            yield f"{name} was stopped, and may be right: {outcome.detail or 'it ran out of memory'}"
        if outcome.hidden_stop:
            yield f"{name} was stopped, and may deserve more credit: {outcome.hidden_stop}"
        if outcome.cause is Cause.JUDGE_RAISED:
            yield f"{name} gives a result on which the judge itself fails."
        if self.runner.setbacks.bare or any(map(self._why_left_out, self._upstream())):
            yield f"{name} may need a statement that was left out."
        if self.question.id in self.marking.right_as_written:
            yield f"{name} passes only with the student's own version of {listed(self.runner.places.edited)}."

    def _why(self) -> Iterator[str]:
        answer, outcome = self.question.answer, self.outcome
        if outcome.cause is Cause.ABSENT:
            yield self._why_never_run(answer.owner) or (
                f"The notebook does not define `{answer.owner}`. Was its cell deleted, or the name changed?"
            )
        elif outcome.cause is Cause.UNWRITTEN and (reason := self._why_never_run(answer.short_name)):
            yield reason
        else:
            yield explain(self.question.check, outcome, self.notebook.locate)
            is_told = outcome.raised and issubclass(exception_class(outcome.raised), SyntaxError)
            for name in (answer.short_name, outcome.raised.undefined if outcome.raised else ""):
                if name.isidentifier() and not is_told and (reason := self._why_never_run(name)):
                    yield reason
        if outcome.cause is Cause.BLOCKED:
            return
        troubles = [trouble for statement in self._upstream() if (trouble := self._trouble_with(statement))]
        yield from troubles[:MOST_LINES]
        if self.question.id in self.marking.right_as_written:
            edited = listed(self.runner.places.edited)
            yield f"It relies on your changes to {edited}, and grading uses the provided code."
        definitions = self.notebook.definitions(answer)
        if len(definitions) > 1 and not self.notebook.statements[definitions[-1]].magic:
            yield f"`{answer}` is defined {len(definitions)} times. It fails at its check, and at the end."

    def _why_never_run(self, name: str) -> str:
        for cell in reversed(self.notebook.cells_that_seem_to_define(name)):
            place = f"`{name}` is in cell {cell.number}"
            if error := self.notebook.errors.get(cell.number):
                line = self.notebook.line(cell.number, error.lineno or 1)
                return f"{place}, which does not parse. SyntaxError: {printable(error.msg)}{line}"
            if cell.number in self.notebook.too_long:
                return f"{place}, which is longer than the limit of {LONGEST_CELL:,} characters."
            if not cell.is_code and name not in self.notebook.dependencies.binders and self._is_undefined(name):
                return f"{place}, which is a Markdown or raw cell. Make it a code cell."
        return ""

    def _is_undefined(self, name: str) -> bool:
        return self.outcome.cause is Cause.ABSENT or bool(self.outcome.raised and self.outcome.raised.undefined == name)

    def _upstream(self) -> list[Statement]:
        """The statements that the answer seems to need, and those that stopped their cells before them."""
        dependencies, raised = self.notebook.dependencies, self.outcome.raised
        needed = dependencies.needed_for([*self.question.needs, raised.undefined if raised else ""])
        is_untraced = bool(raised and raised.undefined and raised.undefined not in dependencies.binders)
        last_line = {statement.cell: statement.node.lineno for statement in needed}
        upstream = set(needed)
        for statement in self.notebook.statements:
            error = self._error_of(statement)
            stopped_its_cell = error and not error.obstacle and statement.node.lineno < last_line.get(statement.cell, 0)
            # A script, or a statement that never finished, may have been about to define the name.
            runs_a_script = "exec" in statement.uses or (statement.magic and statement.magic[0] in SCRIPT_MAGICS)
            may_have_defined = (error and runs_a_script) or statement in self.runner.setbacks.left_out
            if (stopped_its_cell and self._is_redefined_below(statement, needed)) or (is_untraced and may_have_defined):
                upstream.add(statement)
        return [statement for statement in self.notebook.statements if statement in upstream]

    def _is_redefined_below(self, stopper: Statement, needed: list[Statement]) -> bool:
        """Below an error, only what defines new names still runs."""
        below = [s for s in needed if s.cell == stopper.cell and s.node.lineno > stopper.node.lineno]
        binders = self.notebook.dependencies.binders
        return any(
            binders[name][0] is not statement for statement in below for name in statement.writes & binders.keys()
        )

    def _error_of(self, statement: Statement) -> Raised | None:
        observation = self.runner.observed.get(self.runner.places.originals.get(statement, statement))
        return observation.raised if observation else None

    def _why_left_out(self, statement: Statement) -> str:
        original = self.runner.places.originals.get(statement, statement)
        if stop := self.runner.setbacks.left_out.get(original):
            return stop.detail
        is_skipped = statement in self.runner.places.experiment or original in self.runner.setting.lesson.unfinished
        return "an experiment is not run" if is_skipped and self._is_undefined_by(statement) else ""

    def _is_undefined_by(self, statement: Statement) -> bool:
        return any(map(self._is_undefined, statement.binds))

    def _trouble_with(self, statement: Statement) -> str:
        line = self.notebook.line(statement.cell, statement.node.lineno)
        if reason := self._why_left_out(statement):
            return f"A statement that it may need was left out: {reason}{line}"
        if error := self._error_of(statement):
            return f"A statement that it may need raised {describe_error(error)}{line}"
        return ""
