"""Has children carry out plans for one notebook, and leaves out each statement that stops one."""

import marshal
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from ..core.files import Files, digest
from ..core.key import HiddenKey, PublicKey
from ..core.likeness import likeness_of
from ..core.observation import Observation
from ..core.outcome import RIGHT, Cause, Outcome
from ..core.target import Target
from ..core.values import unpack_for_judging
from ..notebook.dependencies import mentions
from ..notebook.lesson import Lesson
from ..notebook.notebook import Notebook
from ..notebook.places import Places
from ..notebook.statements import Statement
from ..notebook.syntax import compiled
from ..questions.question import UNREADABLE, Question, time_limit
from ..sandbox import wire
from ..sandbox.base import Sandbox
from ..sandbox.session import GARBLED, Session, Stopped
from .plan import Approach, Entry, Planner, Setbacks, Visit
from .retrying import GIVEN_UP, OUT_OF_MEMORY, Again, Allowance

TIMES_FOR_A_CHILD = 60  # Of the least time limit, for all its steps together.
IPYTHONS_NAMES = {"get_ipython", "In", "Out"}


@dataclass
class Setting:
    """What all the notebooks of an assignment are run in. Without the hidden key, it is the self-check's."""

    key: PublicKey
    hidden: HiddenKey | None
    sandbox: Sandbox

    @cached_property
    def lesson(self) -> Lesson:
        return Lesson(self.key.lesson, self.key.timings)

    @cached_property
    def solution(self) -> Lesson | None:
        return Lesson(self.key.lesson, self.key.timings, self.hidden.solution) if self.hidden else None

    @cached_property
    def probes(self) -> bytes:
        return marshal.dumps(compiled(self.key.probes, "probes"))

    @cached_property
    def probe_statements(self) -> list[Statement]:
        return Notebook.of_code([self.key.probes], "probes").statements

    @cached_property
    def seconds_for_a_child(self) -> float:
        timings, examples = self.key.timings, self.hidden.examples if self.hidden else {}
        inputs = {check.id: len(check.public) + len(examples.get(check.id, ())) for check in self.key.checks}
        calls = sum(seconds * inputs.get(question, 5) for question, seconds in timings.calls.items())
        return time_limit(self.key, 2 * (sum(timings.statements.values()) + calls), TIMES_FOR_A_CHILD)


class Runner:
    def __init__(self, setting: Setting, notebook: Notebook, modules: Files | None = None) -> None:
        """`modules` are the Python files that were handed in beside the notebook."""
        self.setting, self.notebook, self.modules = setting, notebook, modules or {}
        self.places = Places(notebook, setting.lesson)
        # A report may show these two, so they hold only what unsealed children told.
        self.setbacks = Setbacks()
        self.observed: dict[Statement, Observation] = {}
        self._sealed_setbacks: dict[tuple[Target, ...], Setbacks] = {}
        self._step_by_step = False
        self._allowance = Allowance(setting.seconds_for_a_child)

    def attempt(self, visits: list[Visit], approach: Approach, until: int = 0) -> dict[str, Outcome]:
        """Return outcomes by question. When one question stops the child, some others have none."""
        setbacks = self._setbacks_for(approach)
        until = max([until, *(visit.place for visit in visits)])
        questions = [visit.question for visit in visits]
        solution = self.setting.solution if approach.stand_ins else None

        def plan_and_carry_out() -> dict[str, Outcome]:
            setbacks.bare = self._allowance.is_running_out(setbacks.left_out)
            plan = list(Planner(self.setting.key, self.places, approach, setbacks, solution).plan(visits, until))
            return self._carry_out(plan, questions, approach, setbacks)

        outcomes = self._allowance.retrying(plan_and_carry_out, setbacks.left_out)
        return {question.id: GIVEN_UP for question in questions} if outcomes is None else outcomes

    def note_hang(self, answer: Target) -> None:
        self.setbacks.hanging |= self.notebook.dependencies.leading_to([answer.short_name])

    def _setbacks_for(self, approach: Approach) -> Setbacks:
        """A statement that a wrong helper stopped may work with a right one."""
        if not approach.stand_ins:
            return self.setbacks
        if approach.stand_ins not in self._sealed_setbacks:
            helped = self.notebook.dependencies.leading_to(answer.short_name for answer in approach.stand_ins)
            left_out = {s: why for s, why in self.setbacks.left_out.items() if helped.isdisjoint(mentions(s.node))}
            self._sealed_setbacks[approach.stand_ins] = Setbacks(left_out, self.setbacks.hanging - helped)
        return self._sealed_setbacks[approach.stand_ins]

    def _carry_out(
        self, plan: list[Entry], questions: list[Question], approach: Approach, setbacks: Setbacks
    ) -> dict[str, Outcome]:
        setting, is_sealed = self.setting, bool(approach.stand_ins)
        statements = [entry.statement for entry in plan if entry.statement]
        cells = self.notebook.by_filename | setting.lesson.notebook.by_filename
        sources = {filename: cell.source for filename, cell in cells.items()}
        start = Entry(begin(setting.key, setting.sandbox, statements, sources, setting.probes))
        session = Session(setting.sandbox, setting.key.limits, self.modules, setting.seconds_for_a_child)
        outcomes: dict[str, Outcome] = {}
        try:
            with session:
                public = {question.id: RIGHT for question in questions if not question.public}
                public |= self._perform(session, [start, *plan], setbacks, is_sealed=is_sealed, hidden=False)
                further = [q for q in questions if q.hidden and q.id in public and q.goes_on_after(public[q.id])]
                outcomes = {name: o for name, o in public.items() if name not in (q.id for q in further)}
                # Hidden inputs go last: from here on, nothing that the child says may be shown.
                if further and not any(outcome.stopped for outcome in public.values()):
                    entries = [Entry(question.hidden, question=question) for question in further if question.hidden]
                    hidden = dict(self._perform(session, entries, setbacks, is_sealed=True, hidden=True))
                    outcomes |= {q.id: q.combined(public[q.id], hidden[q.id]) for q in further if q.id in hidden}
        except Stopped as stop:  # In a step that is nobody's.
            outcomes = {question.id: stop.outcome for question in questions}
        finally:
            self._allowance.spent += session.watchdog.spent
        return outcomes

    def _perform(
        self, session: Session, entries: list[Entry], setbacks: Setbacks, *, is_sealed: bool, hidden: bool
    ) -> Iterator[tuple[str, Outcome]]:
        entry = entries[0]
        batches = [[entry] for entry in entries] if self._step_by_step else [entries]
        try:
            for batch in batches:
                replies = session.perform([entry.step for entry in batch])
                for entry in batch:
                    observations = next(replies)
                    if entry.statement:
                        self._note(entry.statement, observations[0], is_sealed)
                    elif entry.question:
                        yield entry.question.id, _judged(entry.question, observations, is_sealed, hidden)
                session.check_usage()
        except Stopped as stop:
            if stop.outcome.cause is Cause.OVER_LIMIT and stop.outcome != OUT_OF_MEMORY and not self._step_by_step:
                self._step_by_step = True  # Files and threads outlast the step that made them.
                raise Again from None
            if entry.statement:
                setbacks.left_out[entry.statement] = stop.outcome
                raise Again from None
            if not entry.question:
                raise
            yield entry.question.id, replace(stop.outcome, hidden=hidden)

    def _note(self, statement: Statement, observation: Observation, is_sealed: bool) -> None:
        if observation.raised and observation.raised.kind == "MemoryError":  # What it took may still be held.
            raise Stopped(OUT_OF_MEMORY)
        if not is_sealed and statement not in self.observed:
            raised = observation.raised
            if raised:
                raised.text, raised.frames = raised.text[:500], raised.frames[-30:]
            self.observed[statement] = Observation(raised=raised, bound=observation.bound, seconds=observation.seconds)


def begin(
    key: PublicKey, sandbox: Sandbox, statements: list[Statement], sources: dict[str, str], probes: bytes
) -> wire.Begin:
    """The first step of a child. The sandbox is told which libraries these statements will load."""
    imported = []
    for statement in statements:
        for module in statement.modules:
            imported += [module.partition(".")[0], module]
    needs_ipython = "IPython" in imported or any(not s.uses.isdisjoint(IPYTHONS_NAMES) for s in statements)
    offered = [name for name in dict.fromkeys(imported) if name in key.lesson.modules]
    sandbox.offer(["IPython", *offered] if needs_ipython else offered)
    return wire.Begin(sources, probes, needs_ipython, time_limit(key, 0))


def _judged(question: Question, observations: list[Observation], is_sealed: bool, hidden: bool) -> Outcome:
    try:
        outcome = question.judge(observations, hidden=hidden)
    except UNREADABLE:
        outcome = GARBLED
    if outcome.passed:
        return outcome
    outcome = replace(outcome, hidden=hidden, digest=digest(*map(_likeness_of, observations)))
    return outcome.sealed() if is_sealed else outcome


def _likeness_of(observation: Observation) -> str | bytes:
    if raised := observation.raised:
        return f"{raised.kind} {raised.text}"
    try:
        return likeness_of(unpack_for_judging(observation.value))
    except UNREADABLE:
        return bytes(observation.value)
