"""Runs a solution as a student's notebook is run, until each test is split as far as its values allow."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from msgspec.structs import replace

from ..core.errors import GradekitError
from ..core.observation import Observation
from ..core.outline import Role
from ..grading.cell_diagnosis import explain
from ..grading.cell_plan import Cases, Trying
from ..grading.cell_runner import CellRunner, Run
from ..grading.stage import Stage
from ..grading.words import describe_error
from ..notebook.notebook import Notebook
from ..notebook.statements import Statement
from ..questions.cases import credit_in, holds, judge, notes_in
from .formats.draft import RECORDED, Draft, DraftCase
from .libraries import Libraries
from .progress import with_progress
from .splitting import DEPTHS, Choices, Splitter
from .survey import noticeable
from .variables import recorded_value

MOST_NOTED = 500_000  # Bytes for one case of the reference, so that a student's fit in a reply.
SLOW_SECONDS = 0.25
PATIENCE = 12.0  # A cell that is said to take the reference this many seconds gets two minutes for each statement.

Drafts = dict[str, list[DraftCase]]  # By test.


class Settler:
    def __init__(self, stage: Stage, draft: Draft, solution: Notebook, libraries: Libraries) -> None:
        self.stage, self.draft, self.solution, self.libraries = stage, draft, solution, libraries
        self.timings = stage.key.timings
        self.provided = [
            place for place, cell in enumerate(draft.cells) if cell.role is Role.PROVIDED and cell.kind == "code"
        ]
        self.choices: dict[int, Choices] = {}
        self.troubles: dict[int, str] = {}  # By the source's cell.
        self._failures: dict[str, str] = {}

    def run(self, cases: Cases, notebook: Notebook | None = None) -> Run:
        return CellRunner(self.stage, notebook or self.solution, {}, judges_whole=False).run(cases)

    def splitters(self, drafts: Drafts) -> dict[Trying, Splitter]:
        found = {}
        for test, cases in drafts.items():
            for number, case in enumerate(cases):
                choices = self.choices.setdefault(id(case), Choices(case.may_give_credit and case.points > 0))
                try:
                    found[Trying(test, number)] = Splitter(case, choices, self.libraries)
                except SyntaxError as error:
                    raise GradekitError(
                        f"the test {test} does not parse, at line {error.lineno}: {error.msg}"
                    ) from None
        return found

    def settle_all(self, drafts: Drafts) -> Cases:
        """At first, a provided cell gets only the least time, so that a long experiment is not run even once."""
        places = range(len(self.draft.cells))
        self.timings.cells = {place: 0.0 if place in self.provided else PATIENCE for place in places}
        cases, run = self.settle(drafts)
        if failures_in(run) and self.timings.slow_cells:
            self.timings.cells, self.timings.slow_cells = dict.fromkeys(places, PATIENCE), []
            self.choices, self.troubles, self._failures = {}, {}, {}
            cases, run = self.settle(drafts)
        if failed := failures_in(run):
            reasons = [f"{test}: {self._failures[test]}" for test in failed]
            headline = f"the solution fails {len(failed)} of its tests: {', '.join(failed)}."
            raise GradekitError(" ".join([headline, *reasons, *self.troubles.values()]))
        self._skip_what_is_slow(cases, run)
        return cases

    def settle(self, drafts: Drafts) -> tuple[Cases, Run]:
        for _ in with_progress(count(), "Trying the tests on the solution", "run"):
            splitters = self.splitters(drafts)
            cases: Cases = {test: [] for test in drafts}
            for trying, splitter in splitters.items():
                cases[trying.test].append(splitter.case())
            run = self.run(cases)
            stopped = {run.places[item] for item in run.left_out if run.places[item] in self.provided}
            self.timings.slow_cells = sorted({*self.timings.slow_cells, *stopped})
            self.troubles = dict(self._troubles_in(run)) | self.troubles
            changes = [self._learn(splitter, trying, cases, run) for trying, splitter in splitters.items()]
            if not any(changes):
                break
        return cases, run

    def _learn(self, splitter: Splitter, trying: Trying, cases: Cases, run: Run) -> bool:
        """Return whether the case is to be made anew."""
        case, choices, verdict = cases[trying.test][trying.number], splitter.choices, run.verdicts[trying]
        before = repr(choices)
        observation = None if trying in run.left_out else run.observed.get(trying)
        if not verdict.outcome.passed:
            verdict = judge(case, observation) if observation else verdict  # The author may see all.
            reason = explain(replace(case, hidden=False), verdict, self.solution.locate)
            self._remember_failure(trying.test, reason)
        if not observation:
            return False
        if splitter.draft.variable:
            if not choices.expected and not observation.raised:
                choices.expected = recorded_value(splitter.draft, observation)
        else:
            _learn_from_notes(splitter, observation)
            if not verdict.outcome.passed and repr(choices) == before and RECORDED not in splitter.draft.code:
                choices.as_written = True
        return repr(choices) != before

    def _remember_failure(self, test: str, reason: str) -> None:
        """The latest reason is kept, unless it only repeats the start of the last: a split test also shows values."""
        if not self._failures.get(test, "").startswith(reason):
            self._failures[test] = reason

    def _skip_what_is_slow(self, cases: Cases, run: Run) -> None:
        """Each slow provided cell without which the solution still passes."""
        seconds: dict[int, float] = defaultdict(float)
        for item, observation in run.observed.items():
            if not (isinstance(item, Statement) and item.only_defines):
                seconds[run.places[item]] += observation.seconds
        slow = [place for place in self.provided if seconds[place] > SLOW_SECONDS]
        skipped = self.timings.slow_cells
        self.timings.cells = {place: noticeable(spent) for place, spent in seconds.items() if noticeable(spent)}
        attempts = [slow]  # All at once, and then one at a time.
        if len(slow) > 1:
            attempts += [[place] for place in slow]
        for candidates in with_progress(attempts, "Leaving out slow cells", "run"):
            if not set(candidates) <= set(skipped):
                self.timings.slow_cells = sorted({*skipped, *candidates})
                if not failures_in(self.run(cases)):
                    skipped = self.timings.slow_cells
        self.timings.slow_cells = skipped

    def _troubles_in(self, run: Run) -> Iterator[tuple[int, str]]:
        """By the source's cell, and in reverse order, so that a dict of them keeps the first trouble in each cell."""
        for item in (item for item in reversed(run.places) if isinstance(item, Statement)):
            number, observation = self.draft.cells[run.places[item]].number, run.observed.get(item)
            if item in run.left_out and run.places[item] not in self.provided:
                yield number, f"Cell {number} was left unfinished: {run.left_out[item].detail.partition('. ')[0]}."
            elif observation and observation.raised and not (observation.raised.undefined and self.timings.slow_cells):
                yield number, f"Cell {number} raises {describe_error(observation.raised)[:120].rstrip('.')}."


def failures_in(run: Run) -> list[str]:
    return list(dict.fromkeys(trying.test for trying, verdict in run.verdicts.items() if not verdict.outcome.passed))


def _learn_from_notes(splitter: Splitter, observation: Observation) -> None:
    choices, notes, setbacks = splitter.choices, notes_in(observation), dict(splitter.choices.setbacks)
    for index, values in (note for note in notes if note[0] >= 0):
        assertion, number = splitter.assertions[index], splitter.numbers[index]
        if assertion.condition.endswith(RECORDED) and values:
            choices.recorded[number] = values[0]
        elif values is None or not holds(assertion, values) or len(observation.value) > MOST_NOTED:
            choices.setbacks[number] = min(setbacks.get(number, 0) + 1, len(DEPTHS))
    if choices.gives_credit and not observation.raised and credit_in(notes, splitter.draft.points) is None:
        choices.gives_credit = False
