"""What every kind of question gives the grader."""

from abc import ABC, abstractmethod

import msgspec

from ..core.key import PublicKey
from ..core.observation import Observation
from ..core.outcome import Outcome
from ..notebook.places import Places
from ..sandbox.wire import Call

ROOM_TO_SPARE = 10  # A step may take this many times as long as it does in the reference.
UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError, msgspec.DecodeError)


class Question(ABC):
    id: str
    position: int  # How many of the lesson's statements come before it.
    needs: list[str]  # The notebook's names that it uses.
    public: Call | None  # What a child does at the question's place.
    hidden: Call | None  # What it does once nothing more that it says will be shown.

    @abstractmethod
    def places(self, places: Places) -> list[int]:
        """Where to try it in a student's notebook, the likeliest first."""

    @abstractmethod
    def judge(self, observations: list[Observation], *, hidden: bool) -> Outcome:
        """May raise one of UNREADABLE, since a child can send anything."""

    def goes_on_after(self, public: Outcome) -> bool:
        """Whether the hidden part is worth trying."""
        return public.passed

    def combined(self, public: Outcome, hidden: Outcome) -> Outcome:
        return hidden


def time_limit(key: PublicKey, reference_seconds: float, times_the_least: int = 1) -> float:
    return max(times_the_least * key.limits.cpu_seconds, ROOM_TO_SPARE * reference_seconds)
