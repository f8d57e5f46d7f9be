"""Tells whether results come from the notebook beside them, by running the start of the experiment again."""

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
from .ranges import one_run
from .runner import Runner
from .verdict import describe_error, same


class Origin(NamedTuple):
    foreign: str = ""  # Why the results cannot be this notebook's.
    like_reference: bool = False


def replay_limits(limits: Limits) -> Limits:
    """A replay works at the experiment's full size, so it gets more time than a check."""
    return replace(limits, cpu_seconds=5 * limits.cpu_seconds, wall_seconds=2 * limits.wall_seconds)


def replay(runner: Runner, key: ResultsKey, program: Program, arrays: Arrays, runs: list[int]) -> Origin:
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
    return Origin(like_reference=like_reference)


def _question(key: ResultsKey, example: Example) -> wire.Ask:
    return wire.Ask(key.settings.replay, "", [example.inputs])


def _only(names: dict[str, Any], value: Any) -> Any:
    return {name: value[name] for name in names if name in value} if isinstance(value, dict) else value


def _start(claimed: np.ndarray, replayed: Any) -> np.ndarray:
    return np.asarray(claimed[tuple(map(slice, np.shape(replayed)))])
