"""Marks a notebook's answers, so that one mistake costs its own check only."""

import re
from collections.abc import Collection
from contextlib import suppress

from ..core.key import CheckKey, Example, HiddenKey, Raised
from ..core.report import CheckResult
from ..sandbox import wire
from ..sandbox.session import Stopped
from .program import Program
from .runner import Loaded, Runner
from .verdict import Failure, describe_error, hidden_failure, on_hidden_input, public_failure


def question(check: CheckKey, examples: list[Example], seed: int = 0) -> wire.Ask:
    return wire.Ask(check.probe, check.answer, [example.inputs for example in examples], seed)


class Marking:
    def __init__(self, runner: Runner, program: Program) -> None:
        self.runner, self.program = runner, program
        self.failures: dict[str, Failure] = {}  # By answer.
        self.passed: set[str] = set()

    def screen(self, hidden: HiddenKey) -> None:
        """Most answers are right, so try them all in one child. Any that fails gets a child of its own in `mark`.

        Only passes are kept: this child has seen hidden inputs, so nothing that it says may be shown.
        """
        checks = [check for check in self.runner.key.checks if not self.program.why_absent(check.owner)]
        needs = [name for check in checks for name in check.needs]
        with suppress(Stopped), self.runner.load(self.program, needs) as (session, _):
            for check in checks:
                examples = check.public + hidden.examples[check.id]
                seen = session.ask(question(check, examples))
                if not hidden_failure(check, examples, seen, self.program.locate):
                    self.passed.add(check.id)

    def mark(self, check: CheckKey) -> CheckResult:
        """Checks come in order: a helper's check before those of the answers that call it."""
        failure, helped = (None, set()) if check.id in self.passed else self._with_help(check)
        result = CheckResult(check.id, check.title, check.points, check.points, "passed")
        lines = []
        if failure:
            self.failures.setdefault(check.answer, failure)
            result.score, result.status = 0.0, "failed"
            lines.append(failure.message)
            if failure.mistake:
                result.mistake, result.hint = failure.mistake.name, failure.mistake.hint
                lines.append(f"Hint: {result.hint}")
            if len(copies := self.program.definitions(check.owner)) > 1:
                lines.append(
                    f"`{check.owner}` is defined {len(copies)} times. The one in {copies[-1].filename} counts."
                )
        if helped:
            lines.append(f"A right {' and '.join(f'`{name}`' for name in sorted(helped))} stood in for yours.")
        result.message = "\n".join(lines)
        return result

    def _with_help(self, check: CheckKey) -> tuple[Failure | None, set[str]]:
        if absent := self.program.why_absent(check.owner):
            return Failure(absent, absent=True), set()
        failed = {name: failure for name, failure in self.failures.items() if name != check.answer}
        used = {name for statement in self.program.dependencies.needed_for(check.needs) for name in statement.uses}
        stand_ins = [name for name in failed if name in used or name in check.needs]
        set_aside = [name for name in failed if "." in name and failed[name].stopped]
        failure, helped = self._attempt(check, stand_ins, set_aside)
        if failure and helped and not any(failed[name].stopped for name in helped):
            # The answer may rely on something that the student's own helper does differently.
            alone, _ = self._attempt(check, (), set_aside)
            if alone is None:
                return None, set()
        return failure, helped

    def _attempt(
        self, check: CheckKey, stand_ins: Collection[str], set_aside: Collection[str]
    ) -> tuple[Failure | None, set[str]]:
        try:
            with self.runner.load(self.program, check.needs, stand_ins=stand_ins, set_aside=set_aside) as loaded:
                return self._examine(check, loaded), loaded.session.helped
        except Stopped as stop:
            return Failure(f"`{check.answer}` gave no answer: {stop}", stopped=True), set()

    def _examine(self, check: CheckKey, loaded: Loaded) -> Failure | None:
        locate = self.program.locate
        if failure := public_failure(check, loaded.session.ask(question(check, check.public)), locate):
            return failure._replace(message=failure.message + self._why_undefined(failure.raised, loaded))
        if not self.runner.hidden:
            return None
        # Hidden inputs go last, and this child is never asked anything else, so its words cannot carry them out.
        examples = self.runner.hidden.examples[check.id]
        try:
            return hidden_failure(check, examples, loaded.session.ask(question(check, examples)), locate)
        except Stopped as stop:
            return Failure(on_hidden_input(check, str(stop)), stopped=True)

    def _why_undefined(self, raised: Raised | None, loaded: Loaded) -> str:
        """Trace a NameError back to the statement that should have defined the name."""
        if not raised or raised.kind != "NameError" or not (found := re.search(r"'(\w+)'", raised.text)):
            return ""
        for statement in reversed(self.program.dependencies.binders.get(found[1], [])):
            if error := loaded.failures.get(statement):
                return f"\nIts definition failed with {describe_error(error)}{self.program.locate(error)}"
            if cause := self.program.skipped.get(statement):
                return f"\nIts definition, in {statement.filename}, line {statement.node.lineno}, was left out: {cause}"
        return f"\n{self.program.why_absent(found[1])}".rstrip()
