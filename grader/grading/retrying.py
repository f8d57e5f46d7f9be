"""When a child is stopped or killed, its plan is made anew and another carries it out."""

from collections.abc import Callable, Sized
from typing import TypeVar

from ..core.outcome import Cause, Outcome
from ..sandbox.base import Killed

MOST_KILLS = 3
MOST_LEFT_OUT = 12  # Past this many, only what the answers seem to need still runs. Past twice as many, nothing.
CHILDREN_FOR_A_NOTEBOOK = 3  # How many children's time a notebook may use up.
OUT_OF_MEMORY = Outcome(Cause.OVER_LIMIT, detail="it ran out of memory")
GIVEN_UP = Outcome(Cause.OUT_OF_TIME, detail="too much of the notebook hangs, crashes or runs slowly")

Result = TypeVar("Result")


class Again(Exception):
    """The plan must be made anew."""


class Allowance:
    """The time that all of one notebook's children have between them."""

    def __init__(self, seconds_for_a_child: float) -> None:
        self.seconds, self.spent = CHILDREN_FOR_A_NOTEBOOK * seconds_for_a_child, 0.0

    def retrying(self, carry_out: Callable[[], Result], left_out: Sized) -> Result | None:
        """None if it had to give up. `left_out` grows with each step that stops a child."""
        kills = 0
        while len(left_out) <= 2 * MOST_LEFT_OUT and self.spent < self.seconds:
            try:
                return carry_out()
            except Again:
                continue
            except Killed:
                kills += 1
                if kills == MOST_KILLS:
                    raise
        return None

    def is_running_out(self, left_out: Sized) -> bool:
        return len(left_out) > MOST_LEFT_OUT or self.spent > self.seconds / 2
