"""A function or a method, called on examples whose right results the reference gave."""

from ..core.compare import Difference, Tolerance, first_difference
from ..core.key import CheckKey, Example, HiddenKey, KnownMistake, PublicKey, Watch
from ..core.observation import Observation
from ..core.outcome import RIGHT, Cause, Outcome
from ..core.target import Target
from ..core.values import Packed, unpack, unpack_for_judging
from ..notebook.places import Places
from ..sandbox.wire import Call
from .question import Question, time_limit


class CallQuestion(Question):
    def __init__(self, key: PublicKey, check: CheckKey, hidden_examples: list[Example]) -> None:
        self.check, self.hidden_examples = check, hidden_examples
        self.id, self.position, self.needs = check.id, check.position, check.needs
        self.answer = Target.parse(check.answer)
        atol, parts = unpack(check.atol)
        self.tolerance = Tolerance(check.rtol, atol, check.atol_is_authors, parts)
        seconds = time_limit(key, key.timings.calls.get(check.id, 0))

        def call(examples: list[Example]) -> Call:
            inputs = [example.inputs for example in examples]
            return Call(check.probe, self.answer.owner, inputs, seconds, check.parameters, check.watch)

        self.public = call(check.public)
        self.hidden = call(hidden_examples) if hidden_examples else None

    def places(self, places: Places) -> list[int]:
        return places.of_check(self.check)

    def judge(self, observations: list[Observation], *, hidden: bool) -> Outcome:
        for example, observation in zip(
            self.hidden_examples if hidden else self.check.public, observations, strict=True
        ):
            if fault := self._fault(example, observation):
                cause, difference, argument = fault
                if difference and hidden:
                    difference = difference._replace(path=self._public_part_of(difference))
                return Outcome(
                    cause,
                    example="" if hidden else example.label,
                    detail=argument,
                    difference=difference,
                    raised=observation.raised,
                    mistake=None if hidden else self._known_mistake(observations),
                )
        return RIGHT

    def is_unwritten(self, outcome: Outcome) -> bool:
        """Whether this very answer, and not one that it calls, is missing, blank or broken."""
        innermost = outcome.raised.frames[-1].function if outcome.raised and outcome.raised.frames else ""
        return outcome.cause is Cause.ABSENT or (outcome.never_ran and innermost == self.answer.short_name)

    def _fault(self, example: Example, observation: Observation) -> tuple[Cause, Difference | None, str] | None:
        if raised := observation.raised:
            if raised.undefined == self.answer.owner:
                return Cause.ABSENT, None, ""
            return Cause.UNWRITTEN if raised.kind == "NotImplementedError" else Cause.RAISED, None, ""
        if difference := self._difference(example.expected, observation):
            return Cause.DIFFERENT, difference, ""
        if self._forbidden_changes(observation):
            names = [
                name for name in unpack_for_judging(example.inputs) if name in self._forbidden_changes(observation)
            ]
            return Cause.ALTERED, None, "".join(names[:1])
        return None

    def _difference(self, expected: Packed, observation: Observation) -> Difference | None:
        if observation.value == expected:
            return None
        return first_difference(unpack_for_judging(expected), unpack_for_judging(observation.value), self.tolerance)

    def _forbidden_changes(self, observation: Observation) -> set[str]:
        return set() if self.check.watch is Watch.ARGUMENTS else set(observation.altered) - set(self.check.may_alter)

    def _public_part_of(self, difference: Difference) -> tuple[str, ...]:
        """The rest of its path could tell of a hidden input."""
        names = unpack_for_judging(self.check.public[0].expected)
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


def call_questions(key: PublicKey, hidden: HiddenKey | None) -> list[CallQuestion]:
    return [CallQuestion(key, check, hidden.examples[check.id] if hidden else []) for check in key.checks]
