"""Reads what a marker typed into the rubric."""

from flask import request

from ..core.report import CheckResult
from ..course.records import NOBODY, Decision, RubricItem
from ..course.sheets import number
from .context import Refusal
from .desk import Act

LONGEST_TEXT = 5_000


def typed(field: str) -> str:
    if len(text := request.form.get(field, "").replace("\r\n", "\n").strip()) > LONGEST_TEXT:
        raise Refusal(f"Not saved: a text is longer than the limit of {LONGEST_TEXT:,} characters.")
    return text


def add_item(act: Act, check: CheckResult) -> int:
    """Return its number."""
    decision = Decision(student=NOBODY, subject=check.id, item=_read_item("new", check))
    act.decide(decision)
    return decision.number


def edit_items(act: Act, check: CheckResult) -> None:
    """Only those that this marker changed, so that the others' edits stay."""
    desk, form = act.desk, request.form
    for name in form.getlist("editing", int):
        fields = [f"{name}-points", f"{name}-text"]
        if all(typed(field) == typed(f"{field}-was") for field in fields) and f"{name}-delete" not in form:
            continue
        old = desk.course.rubric.get(check.id, {}).get(name)
        if not old or [f"{old.points:g}", old.text] != [typed(f"{field}-was") for field in fields]:
            raise Refusal(
                "Not saved: another marker changed that item while you had it open. It is shown as it is now."
            )
        new = old if f"{name}-delete" in form else _read_item(str(name), check)
        item = RubricItem(new.points, new.text, name, is_deleted=f"{name}-delete" in form)
        act.decide(Decision(student=NOBODY, subject=check.id, item=item))


def _read_item(prefix: str, check: CheckResult) -> RubricItem:
    points, text = typed(f"{prefix}-points").replace("−", "-"), " ".join(typed(f"{prefix}-text").split())
    size = number(points[1:] if points.startswith(("+", "-")) else points)
    if size is None or size > check.attainable:
        most = f"{check.attainable:g}"
        raise Refusal(f"Not saved: the points of “{text}” must be a number from -{most} to {most}, not “{points}”.")
    if not text:
        raise Refusal("Not saved: a rubric item needs a sentence, which the student will read.")
    return RubricItem(-size if size and points.startswith("-") else size, text)
