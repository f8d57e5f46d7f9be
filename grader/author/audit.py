"""`grade audit`: every wrong variant of the solution must lose marks, and every right one must keep them."""

from collections.abc import Callable, Iterator
from pathlib import Path

from ..core.assignment import Assignment
from ..core.report import CheckResult
from ..grading.answers import Marking
from ..grading.runner import Runner
from ..sandbox.choose import for_own_code
from .build import authors_checks
from .checks import Check
from .mutants import harmless_rewrites, mutants
from .source import Source


class Audit:
    def __init__(self, source: Source, checks: list[Check], full: Runner, public_only: Runner) -> None:
        self.source, self.checks, self.full, self.public_only = source, checks, full, public_only
        self.counts = dict.fromkeys(("mistakes", "mutants", "right rewrites"), 0)
        self.equivalents: list[str] = []

    def faults(self) -> Iterator[str]:
        for check in self.checks:
            yield from self._mistakes(check)
        for answer in self.source.answers:
            yield from self._rewrites(answer)
            yield from self._mutants(answer)

    def _failures(self, runner: Runner, cells: list[str], answer: str = "") -> Iterator[CheckResult]:
        marking = Marking(runner, runner.program_of(cells))
        checks = [check for check in runner.key.checks if answer in ("", check.answer)]
        return (result for result in map(marking.mark, checks) if not result.score)

    def _mistakes(self, check: Check) -> Iterator[str]:
        for mistake in check.mistakes:
            self.counts["mistakes"] += 1
            cells = self.source.edited(check.answer, mistake.edits, mistake.place)
            name = f"{mistake.place}: the mistake {mistake.name!r}"
            lost = [result.id for result in self._failures(self.full, cells)]
            seen = {result.id: result.mistake for result in self._failures(self.public_only, cells)}
            related = {other.id for other in self.checks if other.answer == check.answer}
            if check.id not in lost:
                yield f"SURVIVOR {name} passes {check.id}. Add an input that shows it"
            elif check.id not in seen:
                yield f"{name} passes the public examples. Add one that shows it"
            elif seen[check.id] != mistake.name:
                yield f"{name} looks like {seen[check.id]!r}. Add a public example that tells them apart"
            elif others := sorted({*lost, *seen} - related):
                yield f"{name} also costs {', '.join(others)}. Check helpers first, and set state in probes"

    def _rewrites(self, answer: str) -> Iterator[str]:
        cell = next(cell for cell in self.source.graded if answer in (region.answer for region in cell.regions))
        variants = {
            label: self.source.with_cell(cell, text)
            for label, text in harmless_rewrites([s.node for s in cell.statements], answer)
        }
        for check in self.checks:
            for number, edits in enumerate(check.rewrites if check.answer == answer else (), 1):
                variants[f"in rewrite {number} of {check.id}"] = self.source.edited(answer, edits, check.place)
        for label, cells in variants.items():
            self.counts["right rewrites"] += 1
            if failure := next(self._failures(self.full, cells), None):
                yield f"{answer}, {label}, is right but fails {failure.id}: {failure.message}"

    def _mutants(self, answer: str) -> Iterator[str]:
        listed = {
            label: why for check in self.checks if check.answer == answer for label, why in check.equivalent.items()
        }
        survivors = []
        for cell in self.source.graded:
            for region in (region for region in cell.regions if region.answer == answer):
                for label, text in dict.fromkeys(mutants([statement.node for statement in cell.statements], region)):
                    self.counts["mutants"] += 1
                    if not any(self._failures(self.full, self.source.with_cell(cell, text), answer)):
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
    assignment = Assignment(root)
    public, hidden = assignment.keys()
    with for_own_code(root) as sandbox, authors_checks(root, assignment.files) as checks:
        run = Audit(Source(assignment.files), checks, Runner(public, hidden, sandbox), Runner(public, None, sandbox))
        faults = 0
        for fault in run.faults():
            faults += 1
            say(fault)
    for line in run.equivalents:
        say(line)
    tried = ", ".join(f"{count} {kind}" for kind, count in run.counts.items())
    say(f"Tried {tried}: {f'{faults} to mend' if faults else 'the checks judge them all rightly'}.")
    return not faults
