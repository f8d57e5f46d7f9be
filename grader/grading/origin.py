"""Tells whether results come from the notebook beside them."""

from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from ..core.compare import first_difference
from ..core.key import Example, ResultsKey
from ..core.plain import unpack
from ..core.report import printable
from ..core.settings import Limits
from ..sandbox import wire
from ..sandbox.session import Stopped, value_of
from .arrays import Arrays
from .program import Program
from .ranges import one_run, run_count
from .runner import Runner
from .verdict import Failure, describe_error, same

RUNS_TO_VOUCH_FOR_A_MEAN = 3


class Origin(NamedTuple):
    foreign: str = ""  # Why the results cannot be this notebook's.
    doubtful: bool = False


def replay_limits(limits: Limits) -> Limits:
    """A replay works at the experiment's full size, so it gets more time than a check."""
    return replace(limits, cpu_seconds=5 * limits.cpu_seconds, wall_seconds=2 * limits.wall_seconds)


def trace_by_answers(key: ResultsKey, failures: dict[str, Failure]) -> Origin:
    """All that can be said of an experiment that has no replay."""
    failed = [answer for answer in key.answers if answer in failures]
    if unwritten := [answer for answer in failed if failures[answer].never_ran]:
        return Origin(f"its `{unwritten[0]}` is missing or not written yet.")
    return Origin(doubtful=bool(failed))


def trace_by_replay(runner: Runner, key: ResultsKey, program: Program, arrays: Arrays, earning: set[int]) -> Origin:
    """Run the start of each run that earns marks again or, if none does, of a few."""
    handed_in = range(run_count(key.settings, arrays))
    order = [
        run for run in dict.fromkeys([*(n - 1 for n in key.settings.replay_order), *handed_in]) if run in handed_in
    ]
    runs = [run for run in order if run in earning] or order[:RUNS_TO_VOUCH_FOR_A_MEAN]
    examples = runner.hidden.replays if runner.hidden else key.replays
    like_reference = False
    try:
        with runner.load(program, key.needs, limits=replay_limits(runner.key.limits)) as (session, _):
            for run in runs:
                expected = unpack(examples[run].expected)
                if like_reference:  # Code that has just matched the reference to the last digits needs no more runs.
                    replayed = expected
                else:
                    (seen,) = session.ask(_question(key, examples[run]))
                    if seen.raised:
                        return Origin(f"its code raises {describe_error(seen.raised)}{program.locate(seen.raised)}")
                    replayed = _only(expected, value_of(seen))
                    like_reference = same(expected, replayed)
                claimed = one_run(key.settings, arrays, run)
                starts = {name: _start(claimed[name], expected[name]) for name in claimed if name in expected}
                tolerance = key.settings.replay_tolerance
                if difference := first_difference(starts, _only(starts, replayed), 0, tolerance):
                    return Origin(
                        f"its code gives other figures: in a replay of run {run + 1}, {printable(str(difference))}."
                    )
    except Stopped as stop:
        return Origin(f"its code could not be replayed: {stop}")
    return Origin(doubtful=bool(earning) and not like_reference)


def _question(key: ResultsKey, example: Example) -> wire.Ask:
    return wire.Ask(key.settings.replay, "", [example.inputs])


def _only(names: dict[str, Any], value: Any) -> Any:
    return {name: value[name] for name in names if name in value} if isinstance(value, dict) else value


def _start(claimed: np.ndarray, replayed: Any) -> np.ndarray:
    return np.asarray(claimed[tuple(map(slice, np.shape(replayed)))])
