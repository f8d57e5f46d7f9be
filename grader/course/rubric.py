"""A question's rubric items, as the decisions on them leave them."""

from collections import defaultdict

from msgspec.structs import replace

from .records import Decision, RubricItem

Rubric = dict[str, dict[int, RubricItem]]  # By check, then by number, in the order in which they were made.


def rubric_of(decisions: list[Decision]) -> Rubric:
    rubric: Rubric = defaultdict(dict)
    for decision in decisions:
        if item := decision.item:
            number = item.number or decision.number
            rubric[decision.subject][number] = replace(item, number=number)
    return {
        check: {number: item for number, item in items.items() if not item.is_deleted}
        for check, items in rubric.items()
    }


def items_of(mark: Decision, rubric: Rubric) -> list[RubricItem]:
    """Less any that have been deleted since."""
    return [item for number, item in rubric.get(mark.subject, {}).items() if number in (mark.items or ())]


def in_words(item: RubricItem) -> str:
    return f"{item.text} ({item.points:+g})"
