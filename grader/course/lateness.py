"""How late the graded work was, and what that costs."""

import math
from datetime import datetime
from typing import NamedTuple

from ..core.settings import Late
from .records import Attempt

DAY = 86400


class Lateness(NamedTuple):
    days: int = 0  # Each day that has begun.
    is_known: bool = True  # Whether the download says enough to tell.
    doubt: str = ""


def lateness_of(holders: list[list[Attempt]], policy: Late, own_due: datetime | None) -> Lateness:
    """`holders` has, for each graded file, the attempts that hold it. A file is as early as its earliest copy."""
    earliest = (min(_lateness(attempt, policy, own_due) for attempt in attempts) for attempts in holders if attempts)
    return max(
        earliest, key=lambda lateness: (lateness.days, bool(lateness.doubt), not lateness.is_known), default=Lateness()
    )


def _lateness(attempt: Attempt, policy: Late, own_due: datetime | None) -> Lateness:
    due = own_due or attempt.extension or policy.due
    if attempt.time and due:
        seconds = (attempt.time - due).total_seconds()
    elif attempt.marked_late or attempt.seconds_late:
        if own_due:
            return Lateness(doubt="It is marked late, but has no time to hold against this student's own due date.")
        if not attempt.seconds_late:
            matters = policy.percent_per_day or (policy.grace_minutes and policy.percent)
            return Lateness(1, doubt="It is marked late, but not how late. It counts as one day." if matters else "")
        seconds = attempt.seconds_late
    else:
        return Lateness(is_known=attempt.layout == "canvas" or attempt.seconds_late is not None)
    return Lateness(math.ceil(seconds / DAY) if seconds > 60 * policy.grace_minutes else 0)


def penalty(lateness: Lateness, policy: Late) -> float:
    """As a percentage of the points earned."""
    return min(policy.percent + policy.percent_per_day * lateness.days, policy.most_percent) if lateness.days else 0.0
