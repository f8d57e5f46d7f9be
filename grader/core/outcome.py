"""How an answer fared, before it is put into words."""

import builtins
from dataclasses import dataclass, replace
from enum import Enum, auto

from .compare import Difference
from .key import KnownMistake
from .observation import Raised


class Cause(Enum):
    RIGHT = auto()
    ABSENT = auto()  # The notebook does not define it.
    UNWRITTEN = auto()
    RAISED = auto()
    DIFFERENT = auto()
    NOT_RAISED = auto()  # It returned where it should raise.
    REJECTED = auto()  # By the author's judge.
    JUDGE_RAISED = auto()
    UNJUDGED = auto()  # Only in a self-check: it gave a result, and the judge is not there.
    ALTERED = auto()  # It changed an argument.
    OUT_OF_TIME = auto()
    OVER_LIMIT = auto()
    CRASHED = auto()
    GARBLED = auto()
    BLOCKED = auto()  # Only in a self-check: it calls an answer that fails.


STOPS = (Cause.OUT_OF_TIME, Cause.OVER_LIMIT, Cause.CRASHED, Cause.GARBLED)


@dataclass(frozen=True)
class Outcome:
    cause: Cause
    example: str = ""  # The label of the public example. Empty on a hidden input.
    detail: str = ""  # Our own text: the limit that was passed, the name of an argument, or a judge's rule.
    difference: Difference | None = None
    raised: Raised | None = None
    mistake: KnownMistake | None = None
    hidden: bool = False
    digest: str = ""  # Of what was observed, give or take rounding: it tells two attempts apart and shows neither.
    helpers: tuple[str, ...] = ()  # The failed answers that it calls. Right ones stood in, unless it is BLOCKED.
    should_raise: str = ""
    cases_passed: int = 0  # Counted only for a failure that earns partial credit.
    hidden_stop: str = ""  # Why no hidden input counts, after a failure on a public one.

    @property
    def passed(self) -> bool:
        """Whether no fault was found."""
        return self.cause in (Cause.RIGHT, Cause.UNJUDGED)

    def beats(self, other: "Outcome") -> bool:
        return (self.passed, self.cases_passed) > (other.passed, other.cases_passed)

    @property
    def stopped(self) -> bool:
        return self.cause in STOPS

    @property
    def never_ran(self) -> bool:
        does_not_compile = self.raised is not None and issubclass(exception_class(self.raised), SyntaxError)
        return does_not_compile or self.cause in (Cause.ABSENT, Cause.UNWRITTEN)

    def sealed(self) -> "Outcome":
        """With no text or value of the child's, for a child that has seen hidden inputs or a right helper."""
        raised, difference = self.raised, self.difference
        if raised:  # Its frames only ever select a line of the notebook, and `missing` one of the bundle's libraries.
            kind = exception_class(raised).__name__
            raised = Raised(kind, frames=raised.frames, obstacle=raised.obstacle, missing=raised.missing)
        if difference:  # Its path follows the expected value.
            difference = difference._replace(text=f" holds a wrong {difference.kind}")
        return replace(self, raised=raised, difference=difference)


RIGHT = Outcome(Cause.RIGHT)


def exception_class(raised: Raised) -> type[BaseException]:
    kind = vars(builtins).get(raised.kind)
    return kind if isinstance(kind, type) and issubclass(kind, BaseException) else Exception
