"""A function or a method, called on examples whose right results the reference gave."""

from dataclasses import replace

from ..core.compare import Difference, Tolerance, first_difference
from ..core.key import CheckKey, Example, HiddenKey, JudgeKey, KnownMistake, PublicKey, Watch
from ..core.observation import Observation, Raised
from ..core.outcome import RIGHT, Cause, Outcome, exception_class
from ..core.target import Target
from ..core.values import Packed, unpack, unpack_for_judging
from ..notebook.places import Places
from ..sandbox.wire import Call
from .distribution import difference_in_distribution
from .judge import Judge
from .question import Question, time_limit


class CallQuestion(Question):
    def __init__(self, key: PublicKey, check: CheckKey, hidden_examples: list[Example], judge: JudgeKey | None) -> None:
        self.check, self.hidden_examples = check, hidden_examples
        self.authors_judge = Judge(judge) if judge else None
        self.case_count = len(check.public) + len(hidden_examples)
        self.id, self.position, self.needs = check.id, check.position, check.needs
        self.answer = Target.parse(check.answer)
        atol, parts = unpack(check.atol)
        self.tolerance = Tolerance(check.rtol, atol, check.atol_is_authors, parts)
        seconds = time_limit(key, key.timings.calls.get(check.id, 0))

        def call(examples: list[Example]) -> Call:
            inputs = [example.inputs for example in examples]
            return Call(
                check.probe, self.answer.owner, inputs, seconds, check.parameters, check.watch, draws=check.draws
            )

        self.public = call(check.public)
        self.hidden = call(hidden_examples) if hidden_examples else None

    def places(self, places: Places) -> list[int]:
        return places.of_check(self.check)

    def judge(self, observations: list[Observation], *, hidden: bool) -> Outcome:
        examples = self.hidden_examples if hidden else self.check.public
        failures, right, unjudged = [], 0, None
        for example, observation in zip(examples, observations, strict=True):
            outcome = self._on_example(example, observation, hidden)
            if outcome.cause is Cause.RIGHT:
                right += 1
            elif outcome.cause is Cause.UNJUDGED:
                unjudged = outcome
            else:
                failures.append(replace(outcome, example="" if hidden else example.label))
                if not self.check.partial_credit:
                    break
        if not failures:
            return unjudged or RIGHT
        first = replace(failures[0], cases_passed=right if self.check.partial_credit else 0)
        if not hidden:
            return replace(first, mistake=self._known_mistake(observations))
        if difference := first.difference:
            return replace(first, difference=difference._replace(path=self._public_part_of(difference)))
        return first

    def goes_on_after(self, public: Outcome) -> bool:
        return public.passed or (self.check.partial_credit and not public.stopped)

    def combined(self, public: Outcome, hidden: Outcome) -> Outcome:
        """A public failure is the one to tell of: it was observed before the child saw anything hidden."""
        if not self.check.partial_credit or (public.passed and hidden.passed):
            return hidden
        passed = len(self.check.public) if public.passed else public.cases_passed
        passed += len(self.hidden_examples) if hidden.passed else hidden.cases_passed
        if public.passed:
            return replace(hidden, cases_passed=passed)
        return replace(public, cases_passed=passed, hidden_stop=hidden.detail if hidden.stopped else "")

    def is_unwritten(self, outcome: Outcome) -> bool:
        """Whether this very answer, and not one that it calls, is missing, blank or broken."""
        innermost = outcome.raised.frames[-1].function if outcome.raised and outcome.raised.frames else ""
        return outcome.cause is Cause.ABSENT or (outcome.never_ran and innermost == self.answer.short_name)

    def _on_example(self, example: Example, observation: Observation, hidden: bool) -> Outcome:
        if observation.raised:
            return self._on_exception(example, observation.raised)
        if example.raises:
            return Outcome(Cause.NOT_RAISED, should_raise=example.raises)
        outcome = self._on_result(example, observation, hidden)
        if outcome.passed and (changed := self._forbidden_changes(observation)):
            names = [name for name in unpack_for_judging(example.inputs) if name in changed]
            return Outcome(Cause.ALTERED, detail="".join(names[:1]))
        return outcome

    def _on_exception(self, example: Example, raised: Raised) -> Outcome:
        if raised.undefined == self.answer.owner:
            return Outcome(Cause.ABSENT, raised=raised)
        cause = Cause.UNWRITTEN if raised.kind == "NotImplementedError" else Cause.RAISED
        failure = Outcome(cause, raised=raised, should_raise=example.raises)
        # A blank raises NotImplementedError, which is a RuntimeError, and must earn nothing by it.
        is_expected = example.raises and not failure.never_ran and is_a(raised, example.raises)
        return RIGHT if is_expected else failure

    def _on_result(self, example: Example, observation: Observation, hidden: bool) -> Outcome:
        if self.check.has_judge and observation.value != example.expected:
            judge = self.authors_judge
            return judge.outcome(example, observation.value) if judge else Outcome(Cause.UNJUDGED)
        difference = self._difference(example.expected, observation, hidden)
        return Outcome(Cause.DIFFERENT, difference=difference) if difference else RIGHT

    def _difference(self, expected: Packed, observation: Observation, hidden: bool = False) -> Difference | None:
        if observation.value == expected:
            return None
        wanted, found = unpack_for_judging(expected), unpack_for_judging(observation.value)
        if not self.check.draws:
            return first_difference(wanted, found, self.tolerance)
        # The public inputs have a fixed half of the rate, so that the self-check and the grader agree on them.
        rate = self.check.false_rejections / (2 if self.check.has_hidden_inputs else 1)
        examples = self.hidden_examples if hidden else self.check.public
        return difference_in_distribution(wanted, found, self.tolerance, rate / len(examples))

    def _forbidden_changes(self, observation: Observation) -> set[str]:
        return set() if self.check.watch is Watch.ARGUMENTS else set(observation.altered) - set(self.check.may_alter)

    def _public_part_of(self, difference: Difference) -> tuple[str, ...]:
        """The rest of its path could tell of a hidden input."""
        shown = next((example for example in self.check.public if not example.raises), None)
        if not shown:
            return ()
        expected = unpack_for_judging(shown.expected)
        names = expected[0] if self.check.draws else expected
        return tuple(name for name in names if (name,) == difference.path[:1])

    def _known_mistake(self, observations: list[Observation]) -> KnownMistake | None:
        for mistake in self.check.mistakes:
            if all(map(self._matches, mistake.observations, observations)):
                return mistake
        return None

    def _matches(self, known: Observation, observation: Observation) -> bool:
        if known.raised and observation.raised:
            return (known.raised.kind, known.raised.text) == (observation.raised.kind, observation.raised.text)
        if known.raised or observation.raised or not self._forbidden_changes(known) <= set(observation.altered):
            return False
        return self._difference(known.value, observation) is None


def is_a(raised: Raised, kind: str) -> bool:
    """Whether `except kind` would catch it."""
    return any(base.__name__ == kind for base in exception_class(raised).__mro__)


def call_questions(key: PublicKey, hidden: HiddenKey | None) -> list[CallQuestion]:
    examples, judges = (hidden.examples, hidden.judges) if hidden else ({}, {})
    return [
        CallQuestion(key, check, examples[check.id] if hidden else [], judges.get(check.id)) for check in key.checks
    ]
