"""`grade audit`: every wrong variant of the solution must lose marks, and every right one must keep them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

from ..core.assignment import Assignment
from ..core.key import HiddenKey, PublicKey, Watch
from ..core.outcome import Outcome
from ..core.report import printable
from ..grading.grader import Grader
from ..grading.marking import Marking
from ..grading.plan import Approach, Visit
from ..grading.runner import Runner, Setting
from ..grading.words import explain
from ..notebook.notebook import Notebook
from ..questions.call import CallQuestion, call_questions
from ..sandbox.choose import for_own_code
from .build import authors_checks
from .checks import Check
from .mutants import harmless_rewrites, mutants
from .outline_audit import OutlineAudit
from .outline_build import draft_of
from .progress import say_above_bars, with_progress
from .source import Source
from .staging import for_the_solution
from .upgrade import open_assignment


class Audit:
    def __init__(self, source: Source, checks: list[Check], setting: Setting) -> None:
        self.source, self.checks, self.setting = source, checks, setting
        self.questions = call_questions(setting.key, setting.hidden)
        self.counts = dict.fromkeys(("mistakes", "mutants", "right rewrites"), 0)
        self.equivalents: list[str] = []

    def faults(self) -> Iterator[str]:
        for check in with_progress(self.checks, "Trying the known mistakes", "check"):
            yield from self._mistakes(check)
        checked = [name for name in self.source.answers if any(check.answer == name for check in self.checks)]
        for answer in with_progress(checked, "Trying rewrites and mutants", "answer"):
            yield from self._rewrites(answer)
            yield from self._mutants(answer)

    def _failures(self, cells: list[str]) -> dict[CallQuestion, Outcome]:
        outcomes = Marking(Runner(self.setting, Notebook.of_code(cells)), self.questions).mark()
        return {question: outcomes[question.id] for question in self.questions if not outcomes[question.id].passed}

    def _survives(self, cells: list[str], answer: str) -> bool:
        """A mutant has one definition and no scratch work, so one try for each check is enough."""
        runner = Runner(self.setting, Notebook.of_code(cells))
        visits = [Visit(question.position, question) for question in self.questions if question.check.answer == answer]
        return all(runner.attempt([visit], Approach(thorough=False))[visit.question.id].passed for visit in visits)

    def _mistakes(self, check: Check) -> Iterator[str]:
        for mistake in check.mistakes:
            self.counts["mistakes"] += 1
            failures = self._failures(self.source.edited(check.answer, mistake.edits, mistake.place))
            name = f"{mistake.place}: the mistake {mistake.name!r}"
            outcome = next((outcome for question, outcome in failures.items() if question.id == check.id), None)
            if outcome is None:
                yield f"SURVIVOR {name} passes {check.id}. Add an input that shows it"
            elif outcome.hidden:
                yield f"{name} passes the public examples. Add one that shows it"
            elif (taken_for := outcome.mistake.name if outcome.mistake else "") != mistake.name:
                yield f"{name} looks like {taken_for!r}. Add a public example that tells them apart"
            elif others := [question.id for question in failures if question.check.answer != check.answer]:
                yield f"{name} also costs {', '.join(others)}. Have their probes set the state that they need"

    def _rewrites(self, answer: str) -> Iterator[str]:
        # A print in a helper would show in what its caller prints.
        may_print = all(question.check.watch is not Watch.PRINTS for question in self.questions)
        variants = {
            label: self.source.with_function(answer, text)
            for label, text in harmless_rewrites(self.source.function_of(answer), may_print=may_print)
        }
        for check in self.checks:
            if check.answer != answer:
                continue
            for number, edits in enumerate(check.rewrites, 1):
                variants[f"in rewrite {number} of {check.id}"] = self.source.edited(answer, edits, check.place)
        for label, cells in variants.items():
            self.counts["right rewrites"] += 1
            if failures := self._failures(cells):
                question, outcome = next(iter(failures.items()))
                why = explain(question.check, outcome, locate=lambda raised: "")
                yield f"{answer}, {label}, is right but fails {question.id}: {why}"

    def _mutants(self, answer: str) -> Iterator[str]:
        listed = {
            label: why for check in self.checks if check.answer == answer for label, why in check.equivalent.items()
        }
        survivors = []
        for region in (region for region in self.source.cell_of(answer).regions if region.answer == answer):
            variants = dict.fromkeys(mutants(self.source.function_of(answer), region))
            for label, text in with_progress(variants, answer, "mutant"):
                self.counts["mutants"] += 1
                if self._survives(self.source.with_function(answer, text), answer):
                    survivors.append(label)
        for label in dict.fromkeys(survivors):
            entry = {label: "the reason"}
            if label in listed:
                self.equivalents.append(f"equivalent  {answer}: {label}\n            {listed[label]}")
            else:
                yield f"SURVIVOR {answer}: {label}\n  Add an input that shows it. If it is right: equivalent={entry}"
        for label in listed.keys() - survivors:
            yield f"{answer}: {label!r} is listed as equivalent, but is no surviving mutant. Delete it"


def audit(root: Path, say: Callable[[str], None]) -> bool:
    assignment = open_assignment(root)
    public, hidden = assignment.keys()
    is_sound = _audit_checks(assignment, public, hidden, say) if public.checks else True
    if not (draft := draft_of(assignment.settings, assignment.files) if public.outline else None):
        return is_sound
    with ExitStack() as stack:
        sandbox = for_the_solution(root, stack, public.lesson.imports)
        stage = Grader(public, hidden, sandbox, root / "data").stage
        assert stage
        run, survivors = OutlineAudit(draft, stage), 0
        for fault in run.faults():
            survivors += 1
            say_above_bars(say, printable(fault))
    advice = f"{survivors} pass. Add a test for each that is wrong" if survivors else "they fail them all"
    say(f"Tried {run.tried} mutants on the notebook's tests: {advice}.")
    return is_sound and not survivors


def _audit_checks(assignment: Assignment, public: PublicKey, hidden: HiddenKey, say: Callable[[str], None]) -> bool:
    root = assignment.root
    with for_own_code(root) as sandbox, authors_checks(root, assignment.files) as checks:
        sandbox.require(public.lesson.imports)
        run = Audit(Source(assignment.files, strict=False), checks, Setting(public, hidden, sandbox))
        faults = 0
        for fault in run.faults():
            faults += 1
            say_above_bars(say, fault)
    for line in run.equivalents:
        say(line)
    tried = ", ".join(f"{count} {kind}" for kind, count in run.counts.items())
    verdict = f"{faults} to mend" if faults else "the checks judge them all rightly"
    say(f"Tried {tried}: {verdict}.")
    return not faults
