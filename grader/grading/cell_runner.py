"""Has children carry out a notebook's plan cell by cell, and leaves out each step that stops one."""

import marshal
from dataclasses import dataclass, field

from ..core.files import Files
from ..core.observation import Observation
from ..core.outcome import Outcome
from ..core.outline import Case
from ..notebook.notebook import Notebook
from ..notebook.statements import Statement
from ..notebook.syntax import compiled
from ..questions.cases import Verdict, judge
from ..sandbox.base import Killed
from ..sandbox.session import Session, Stopped
from .cell_plan import AS_IT_IS, Cases, CellPlanner, Item, Planned, Trying, Variation
from .own_work import OwnWork
from .retrying import GIVEN_UP, OUT_OF_MEMORY, Again, Allowance
from .runner import begin
from .stage import Stage

NO_PROBES = marshal.dumps(compiled(""))


@dataclass
class Run:
    """What came of running the notebook once."""

    verdicts: dict[Trying, Verdict] = field(default_factory=dict)
    observed: dict[Item, Observation] = field(default_factory=dict)
    places: dict[Item, int] = field(default_factory=dict)
    left_out: dict[Item, Outcome] = field(default_factory=dict)
    whole: set[Trying] = field(default_factory=set)  # The cases that had to be judged in the child.
    sealed: set[Item] = field(default_factory=set)  # Nothing that the child said of these may be shown.


class CellRunner:
    def __init__(self, stage: Stage, notebook: Notebook, modules: Files, *, judges_whole: bool = True) -> None:
        """With `judges_whole`, a case whose values cannot leave the child is run again, and judged there."""
        self.judges_whole = judges_whole
        self.stage, self.notebook, self.modules = stage, notebook, modules
        self.work = OwnWork(stage, notebook)
        self.alignment = self.work.alignment
        self._allowance = Allowance(stage.seconds_for_a_child)
        self._stoppers: dict[Item, Outcome] = {}

    def run(self, cases: Cases, variation: Variation = AS_IT_IS) -> Run:
        """What stops a child is left out of the next."""
        run, has_stand_ins = Run(), bool(variation.stand_ins)
        if not has_stand_ins:
            run.left_out = {item: why for item, why in self._stoppers.items() if isinstance(item, Statement)}

        def plan_and_carry_out() -> None:
            plan = list(CellPlanner(self.stage, self.work).plan(cases, variation, run.whole))
            run.places |= {item: place for place, item, _ in plan}
            self._carry_out([step for step in plan if step.item not in run.left_out], cases, run, has_stand_ins)

        self._allowance.retrying(plan_and_carry_out, run.left_out)
        for trying in (Trying(test, number) for test in cases for number in range(len(cases[test]))):
            if trying in run.left_out or trying not in run.verdicts:
                run.verdicts[trying] = Verdict(run.left_out.get(trying, GIVEN_UP))
        if not has_stand_ins:
            self._stoppers |= run.left_out
        return run

    def _carry_out(self, plan: list[Planned], cases: Cases, run: Run, sealed: bool) -> None:
        stage = self.stage
        statements = [item for _, item, _ in plan if isinstance(item, Statement)]
        sources = {filename: cell.source for filename, cell in self.notebook.by_filename.items()}
        stage.sandbox.offer(stage.hidden.modules if stage.hidden else [])
        start = begin(stage.key, stage.sandbox, statements, sources, NO_PROBES)
        every_case = [case for of_a_test in cases.values() for case in of_a_test]
        start.library = sorted({path for case in every_case for path in case.library})
        has_hidden_cases = any(case.hidden for case in every_case)
        hidden_files = stage.hidden.files if stage.hidden and has_hidden_cases else {}
        sealed = sealed or bool(hidden_files)
        files = self.modules | stage.files | hidden_files
        session = Session(stage.sandbox, stage.key.limits, files, stage.seconds_for_a_child)
        item: Item | None = None
        try:
            with session:
                next(session.perform([start]))
                for _, item, step in plan:
                    case = cases[item.test][item.number] if isinstance(item, Trying) else None
                    sealed = sealed or bool(case and case.hidden)
                    run.sealed.update([item] if sealed else [])
                    (run.observed[item],) = next(session.perform([step]))
                    session.check_usage()
                    if (raised := run.observed[item].raised) and raised.kind == "MemoryError":
                        raise Stopped(OUT_OF_MEMORY)
                    if case and isinstance(item, Trying):
                        self._judge(item, case, run)
        except Stopped as stop:
            if item is None:
                raise Killed(f"a child stopped before it ran any of the notebook: {stop}") from None
            run.left_out[item] = stop.outcome
            raise Again from None
        finally:
            self._allowance.spent += session.watchdog.spent

    def _judge(self, trying: Trying, case: Case, run: Run) -> None:
        verdict = judge(case, run.observed[trying], whole=trying in run.whole)
        if verdict.needs_child and self.judges_whole:
            run.whole.add(trying)
            raise Again
        run.verdicts[trying] = verdict.sealed() if trying in run.sealed else verdict
