"""Puts a decision into words, for those who mark."""

from .records import ATTEMPT, LATE, REMOVED, REVIEW, TOTAL, Decision
from .rubric import Rubric, in_words, items_of


def told(decision: Decision, rubric: Rubric) -> str:
    """To follow the name of who made it."""
    return _deed(decision, rubric) + (f": “{decision.comment}”" if decision.comment else "")


def _deed(decision: Decision, rubric: Rubric) -> str:
    subject = decision.subject
    if decision.item:
        return f"{'deleted' if decision.item.is_deleted else 'wrote'} the rubric item {in_words(decision.item)}"
    if decision.items is not None:
        items = ", ".join(map(in_words, items_of(decision, rubric)))
        return f"marked {subject} with {items or 'no rubric item'}"
    if decision.due:
        return f"set the due date to {decision.due:%Y-%m-%d %H:%M}"
    if subject == LATE and decision.score is not None:
        return f"set the late penalty to {decision.score:g}%" if decision.score else "waived the late penalty"
    if decision.score is not None:
        return f"set {'the total' if subject == TOTAL else subject} to {decision.score:g}"
    deeds = {REVIEW: "settled the review", REMOVED: "removed the student", ATTEMPT: "chose the attempt that counts"}
    return deeds.get(subject, "commented" if subject == TOTAL else f"commented on {subject}")
