"""Tells whether results come from the notebook beside them."""

from typing import NamedTuple

from ..core.key import HiddenResults, ResultsKey
from ..core.outcome import Outcome
from ..core.report import printable
from ..core.values import unpack_for_judging
from ..questions.arrays import Arrays
from ..questions.ranges import one_run, run_count
from ..questions.replay import REPLAY, Replay
from .marking import Marking
from .words import describe_error

RUNS_TO_VOUCH = 3


class Origin(NamedTuple):
    foreign: str = ""  # Why the results cannot be this notebook's.
    doubtful: bool = False  # They may be its own, but its code is not the reference's.


def trace_by_answers(key: ResultsKey, marking: Marking) -> Origin:
    """All that can be said of an experiment that has no replay."""
    failures = marking.failures()
    failed = [answer for answer in key.answers if answer in failures]
    if unwritten := [answer for answer in failed if failures[answer].never_ran]:
        return Origin(f"its `{unwritten[0]}` is missing or not written yet.")
    return Origin(doubtful=bool(failed))


class Tracer:
    """Replays the start of the experiment."""

    def __init__(self, marking: Marking, key: ResultsKey, hidden: HiddenResults | None, arrays: Arrays) -> None:
        self.marking, self.key, self.hidden, self.arrays = marking, key, hidden, arrays

    def trace(self, runs_in_range: set[int]) -> Origin:
        """`runs_in_range` has the runs that earn marks of their own."""
        settings = self.key.settings
        handed_in = range(run_count(settings, self.arrays))
        order = [
            run for run in dict.fromkeys([*(n - 1 for n in settings.replay_order), *handed_in]) if run in handed_in
        ]
        runs = [run for run in order if run in runs_in_range] or order[:RUNS_TO_VOUCH]
        claimed = {run: one_run(settings, self.arrays, run) for run in runs}
        vouching = dict(list(claimed.items())[: RUNS_TO_VOUCH if self.hidden else 1])
        replay = Replay(self.marking.runner.setting.key, self.key, self.hidden, vouching)
        unlike_reference = self._first_unlike_reference(replay, claimed)
        if REPLAY in self.marking.outcomes and not unlike_reference:
            return Origin()
        outcomes = []
        for outcome in self.marking.everywhere(replay):
            if outcome.passed:
                return self._of_code_that_passed(unlike_reference)
            outcomes.append(outcome)
        if not any(outcome.hidden for outcome in outcomes):
            return Origin(self._explain(outcomes[0]))
        if (
            replay.follows_the_seed
        ):  # As honest but wrong code does, and as code that has learned the results by heart cannot.
            return trace_by_answers(self.key, self.marking)._replace(doubtful=True)
        return Origin("on a run that is in nobody's results, its code gives nothing like a right answer's figures.")

    def _first_unlike_reference(self, replay: Replay, claimed: dict[int, Arrays]) -> str:
        """Code that matches the reference on an unseen run needs no more runs: the reference's can speak for it."""
        if not self.hidden:
            return ""
        for run, arrays in claimed.items():
            if difference := replay.against_claim(run, arrays, unpack_for_judging(self.hidden.replays[run].expected)):
                return f"the start of `{difference.path[0]}` in run {run + 1} is not what its code gives."
        return ""

    def _of_code_that_passed(self, unlike_reference: str) -> Origin:
        if not self.hidden:
            return Origin()
        if self.hidden.unseen:
            return Origin(unlike_reference)
        # Every replay could have been learned by heart, so only the checks' hidden inputs can vouch for the code.
        if failed := [answer for answer in self.key.answers if answer in self.marking.failures()]:
            return Origin(f"its `{failed[0]}` fails, and this experiment has no further run to try it on.")
        return Origin(doubtful=bool(unlike_reference))

    def _explain(self, outcome: Outcome) -> str:
        if outcome.raised:
            return (
                f"its code raises {describe_error(outcome.raised)}{self.marking.runner.notebook.locate(outcome.raised)}"
            )
        if outcome.difference:
            return (
                f"its code gives other figures: in a replay of {outcome.example}, {printable(str(outcome.difference))}."
            )
        return f"its code could not be replayed: {outcome.detail}"
