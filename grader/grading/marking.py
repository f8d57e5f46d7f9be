"""Decides each question's outcome, so that one mistake costs its own check only."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from ..core.outcome import Cause, Outcome
from ..core.target import Target
from ..notebook.dependencies import Dependencies
from ..questions.call import CallQuestion
from ..questions.question import Question
from .plan import Approach, Provided, Visit
from .runner import Runner


class Marking:
    def __init__(self, runner: Runner, questions: list[CallQuestion]) -> None:
        self.runner, self.questions = runner, questions
        self.outcomes: dict[str, Outcome] = {}
        self.right_as_written: set[str] = set()  # Those that fail only because the provided code was restored.

    def mark(self, also: Question | None = None) -> dict[str, Outcome]:
        """Those with no outcome yet. `also` is tried with them, and has one only if that was enough for it to pass."""
        waiting = [question for question in self.questions if question.id not in self.outcomes]
        self._screen([*waiting, also] if also else list(waiting))
        for question in waiting:
            if question.id not in self.outcomes:
                self.outcomes[question.id] = self._decide(question, self._failed_answers(question))
        if self.runner.setting.hidden:
            for question in waiting:
                self._try_with_later_helpers(question)
        for question in waiting:
            if self._is_right_as_written(question):
                self.right_as_written.add(question.id)
        return self.outcomes

    def _try_with_later_helpers(self, question: CallQuestion) -> None:
        """A helper may be checked after its caller. It still fails when this is over, so someone always pays."""
        outcome, failed = self.outcomes[question.id], self._failed_answers(question)
        later = [other.answer for other in self.questions[self.questions.index(question) + 1 :]]
        if not outcome.passed and any(answer in later for answer in self._called(question, failed)):
            self.outcomes[question.id] = self._decide(question, failed, alone=None if outcome.helpers else outcome)

    def failures(self) -> dict[str, Outcome]:
        """By answer. A check that is optional speaks only for an answer that has no other."""
        required = [q for q in self.questions if q.check.points and not q.check.extra_credit]
        deciding = [q for q in self.questions if q in required or all(q.answer != other.answer for other in required)]
        failed = [question for question in deciding if not self.outcomes[question.id].passed]
        return {question.check.answer: self.outcomes[question.id] for question in reversed(failed)}

    def everywhere(self, question: Question, stand_ins: tuple[Target, ...] = ()) -> Iterator[Outcome]:
        """Its outcome at its place, then at the end of the notebook. Each comes from a child of its own."""
        places = self.runner.places
        tried = list(dict.fromkeys([*question.places(places), places.end]))
        attempts = [(place, Provided.RESTORED) for place in tried]
        if places.touching_provided:
            attempts += [(place, Provided.UNTOUCHED) for place in tried]
        for place, provided in attempts:
            yield self.runner.attempt([Visit(place, question)], Approach(True, provided, stand_ins))[question.id]

    def _screen(self, waiting: list[Question]) -> None:
        """Most answers are right, so try them all in one child. Only passes are kept."""
        while waiting:
            visits = [Visit(question.places(self.runner.places)[0], question) for question in waiting]
            outcomes = self.runner.attempt(visits, Approach(thorough=False))
            self.outcomes |= {name: outcome for name, outcome in outcomes.items() if outcome.passed}
            stopping = [q.answer for q in self.questions if q.id in outcomes and outcomes[q.id].stopped]
            for answer in stopping:
                self.runner.note_hang(answer)
            waiting = [
                q for q in self.questions if q in waiting and q.id not in outcomes and not self._called(q, stopping)
            ]
            if not stopping:
                return

    def _decide(self, question: CallQuestion, failed: list[Target], alone: Outcome | None = None) -> Outcome:
        called = self._called(question, failed)
        if not self.runner.setting.hidden:
            alone = alone or self._best(question)
            is_own_fault = alone.passed or not called or question.is_unwritten(alone)
            return alone if is_own_fault else Outcome(Cause.BLOCKED, helpers=tuple(map(str, called)))
        if not called:
            alone = alone or self._best(question)
            if alone.passed or not failed or question.is_unwritten(alone) or alone.stopped:
                return alone
            # It may reach a failed answer in a way that its text does not show.
            helped = self._best(question, failed)
            return helped if helped.beats(alone) else alone
        helped = self._best(question, called)
        if helped.passed:
            return helped
        # It may rely on something that the student's own helper does differently.
        for kept in called:
            others = [answer for answer in called if answer != kept]
            if others and not self._stops(kept) and (partly := self._best(question, others)).passed:
                return partly
        if any(map(self._stops, called)):
            return helped
        alone = alone or self._best(question)
        fails_alike = (alone.cause, alone.digest) == (helped.cause, helped.digest)
        helpers_made_no_difference = fails_alike and not helped.beats(alone)
        return alone if alone.beats(helped) or helpers_made_no_difference else helped

    def _best(self, question: CallQuestion, stand_ins: list[Target] | None = None) -> Outcome:
        """A pass anywhere, or else the most credit, or else the failure of the definition that was written last."""
        failures = []
        for outcome in self.everywhere(question, tuple(stand_ins or ())):
            failures.append(replace(outcome, helpers=tuple(map(str, stand_ins or ()))))
            if outcome.passed:
                return failures[-1]
        places = question.places(self.runner.places)
        is_redefined = max(self.runner.notebook.definitions(question.answer), default=-1) >= places[0]
        at_end = failures[len({*places, self.runner.places.end}) - 1]
        last_written = at_end if is_redefined or failures[0].cause is Cause.ABSENT else failures[0]
        return max([last_written, *failures], key=lambda failure: failure.cases_passed)

    def _is_right_as_written(self, question: CallQuestion) -> bool:
        outcome, places = self.outcomes[question.id], self.runner.places
        if outcome.passed or outcome.stopped or outcome.never_ran or not places.edited:
            return False
        visit = Visit(question.places(places)[0], question)
        return self.runner.attempt([visit], Approach(provided=Provided.AS_WRITTEN))[question.id].passed

    def _failed_answers(self, question: CallQuestion) -> list[Target]:
        """So far. Nothing stands in for the question's own answer."""
        failed = (q.answer for q in self.questions if q.id in self.outcomes and not self.outcomes[q.id].passed)
        return [answer for answer in dict.fromkeys(failed) if answer != question.answer]

    def _stops(self, answer: Target) -> bool:
        return any(q.answer == answer and q.id in self.outcomes and self.outcomes[q.id].stopped for q in self.questions)

    def names_behind(self, question: CallQuestion) -> set[str]:
        """The functions, methods and variables that trying it seems to reach."""
        return self._everything.mentioned_from([question.check.probe, question.answer.short_name])

    def _called(self, question: CallQuestion, answers: list[Target]) -> list[Target]:
        """Those of the answers that this question seems to call."""
        if not answers:
            return []
        mentioned = self.names_behind(question)
        called = [answer.short_name for answer in answers if answer.short_name in mentioned]
        if called and self.runner.setting.hidden:  # What stands in for those may call others.
            mentioned |= self._with_solution.mentioned_from(called)
        return [answer for answer in answers if answer.short_name in mentioned]

    @cached_property
    def _with_solution(self) -> Dependencies:
        solution = self.runner.setting.solution
        return Dependencies([*self._everything.statements, *(solution.holders if solution else ())])

    @cached_property
    def _everything(self) -> Dependencies:
        setting = self.runner.setting
        provided = [*setting.lesson.needed, *setting.lesson.holders]
        return Dependencies([*self.runner.notebook.statements, *provided, *setting.probe_statements])
