"""The start of the experiment, run again with a notebook's code."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.compare import Difference, Tolerance, first_difference
from ..core.key import HiddenResults, PublicKey, ResultsKey
from ..core.observation import Observation
from ..core.outcome import RIGHT, Cause, Outcome
from ..core.values import pack, unpack_for_judging
from ..notebook.places import Places
from ..sandbox.wire import Call
from .arrays import Arrays
from .question import Question, time_limit

REPLAY = "the replay"  # No check's id has a space.
FULL_SIZE = 5  # A replay works at the experiment's size, so it gets this many times the least time.


class Replay(Question):
    """Right if the code gives the `claimed` runs, and the reference's figures for a run that nobody has seen."""

    def __init__(
        self, key: PublicKey, results: ResultsKey, hidden: HiddenResults | None, claimed: Mapping[int, Arrays]
    ) -> None:
        self.results, self.reference, self.claimed = results, hidden, claimed
        self.id, self.position, self.needs = REPLAY, results.position, results.needs
        self.tolerance = Tolerance(0, results.settings.replay_tolerance, for_integers=True)
        probe, seconds = results.settings.replay, time_limit(key, key.timings.calls.get(REPLAY, 0), FULL_SIZE)
        self.public = Call(probe, "", [pack({"run": run + 1}) for run in claimed], seconds) if claimed else None
        self.hidden = Call(probe, "", [hidden.unseen.inputs], seconds) if hidden and hidden.unseen else None
        self.follows_the_seed = (
            False  # Whether code that missed the unseen run came far nearer to it than other runs do.
        )

    def places(self, places: Places) -> list[int]:
        return places.of_experiment(self.results.answers)

    def judge(self, observations: list[Observation], *, hidden: bool) -> Outcome:
        if raised := next(filter(None, (observation.raised for observation in observations)), None):
            return Outcome(Cause.RAISED, raised=raised)
        replayed = [unpack_for_judging(observation.value) for observation in observations]
        if hidden:
            return self._judge_unseen(*replayed)
        for (run, arrays), figures in zip(self.claimed.items(), replayed, strict=True):
            if difference := self.against_claim(run, arrays, figures):
                return Outcome(Cause.DIFFERENT, f"run {run + 1}", difference=difference)
        return RIGHT

    def against_claim(self, run: int, arrays: Arrays, figures: dict[str, Any]) -> Difference | None:
        """The shapes of the starts are the reference's, or a notebook could return none of each."""
        shapes = self.results.starts
        starts = {name: np.asarray(arrays[name][tuple(map(slice, shapes[name][run]))]) for name in shapes}
        return first_difference(starts, {name: figures[name] for name in starts if name in figures}, self.tolerance)

    def _judge_unseen(self, figures: Any) -> Outcome:
        assert self.reference and self.reference.unseen
        expected = unpack_for_judging(self.reference.unseen.expected)
        if first_difference(expected, figures, self.tolerance) is None:
            return RIGHT
        others = [_distance(expected, unpack_for_judging(example.expected)) for example in self.reference.replays]
        self.follows_the_seed |= _distance(expected, figures) < float(np.median(others)) / 2 < np.inf
        return Outcome(Cause.DIFFERENT)


def _distance(expected: dict[str, Any], figures: dict[str, Any]) -> float:
    try:
        with np.errstate(all="ignore"):
            squares = [
                np.sum((np.asarray(figures[name], float).reshape(np.shape(value)) - value) ** 2)
                for name, value in expected.items()
            ]
        return float(np.sqrt(sum(squares)))
    except (ValueError, TypeError, KeyError):
        return np.inf
