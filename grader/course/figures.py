"""The figures of a class as a whole."""

from collections import Counter, defaultdict
from typing import NamedTuple

from .lines import Failure, Line

BINS = 10
MOST_MISTAKES = 10


class Bar(NamedTuple):
    label: str
    students: int


def histogram(lines: list[Line], out_of: float) -> list[Bar]:
    """Each bar runs from its label up to the next one's. Full marks have the last to themselves."""
    shares = [round(line.score / (out_of or 1), 9) for line in lines if line.score is not None]
    counts = Counter(min(int(round(BINS * share, 8)), BINS) for share in shares)
    return [Bar(f"{out_of * at / BINS:.4g}", counts[at]) for at in range(BINS + 1)]


def percent(part: int, whole: int) -> int:
    """0 only for none, and 100 only for all."""
    if part in (0, whole):
        return 100 if part else 0
    return min(max(round(100 * part / whole), 1), 99)


def pass_rates(lines: list[Line], checks: list[str]) -> dict[str, int | None]:
    """The percentage with full marks, of those who are marked. None if nobody is."""
    rates: dict[str, int | None] = {}
    for at, check in enumerate(checks):
        marked = [line.full_marks[at] for line in lines if line.score is not None and line.scores[at] is not None]
        rates[check] = percent(sum(marked), len(marked)) if marked else None
    return rates


def common_mistakes(lines: list[Line]) -> list[tuple[Failure, int]]:
    """With how many submissions make each. One that the author did not foresee must be shared to be named."""
    alike: dict[tuple[str, str], list[Failure]] = defaultdict(list)
    for line in {line.submission: line for line in lines}.values():
        for failure in line.failures:
            alike[failure.check, failure.symptom].append(failure)
    found = [(same[0], len(same)) for same in alike.values() if len(same) > 1 or same[0].is_foreseen]
    return sorted(found, key=lambda pair: -pair[1])[:MOST_MISTAKES]
