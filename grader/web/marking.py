"""Marking one question across the class, a pile at a time."""

from collections import Counter
from typing import NamedTuple

from flask import Blueprint, abort, flash, request, url_for
from flask.typing import ResponseReturnValue

from ..core.report import CheckResult
from ..course.history import told
from ..course.lines import Failure
from ..course.names import slugs
from ..course.records import NOBODY, Decision
from .context import Refusal, go_to, marker, page, site
from .desk import Act, Desk, alias
from .piles import Pile, is_written, pile_name, piles_of
from .rubric_forms import add_item, edit_items, typed

views = Blueprint("marking", __name__, url_prefix="/mark/<question>")


class Progress(NamedTuple):
    check: CheckResult
    address: str
    is_written: bool
    answers: int
    marked: int
    piles: int


def progress_of(desk: Desk, check: CheckResult, piles: list[Pile]) -> Progress:
    members = [member for pile in piles for member in pile.members]
    address = url_for("marking.next_unmarked", question=slugs(desk.course.points)[check.id])
    marked = sum(member.is_marked for member in members)
    return Progress(check, address, is_written(desk, check.id), len(members), marked, len(piles))


def questions_in(desk: Desk) -> list[Progress]:
    """Those that have anything to mark."""
    found = (progress_of(desk, check, piles_of(desk, check.id)) for check in desk.course.blanks)
    return sorted((progress for progress in found if progress.answers), key=lambda progress: not progress.is_written)


def address_of_mistake(failure: Failure) -> str:
    question = slugs(site().desk.course.points)[failure.check]
    return url_for("marking.show", question=question, name=pile_name(failure.check, failure.symptom))


@views.get("/")
def next_unmarked(question: str) -> ResponseReturnValue:
    who = marker()
    with site().desk.reading() as desk:
        check = _check(desk, question)
        piles = piles_of(desk, check.id)
        start = next((at + 1 for at, pile in enumerate(piles) if pile.name == request.args.get("after")), 0)
        # A failure needs no mark, so one that was passed over is not offered again.
        ahead = piles[start:] + (piles[:start] if is_written(desk, check.id) else [])
        if name := site().claims.take_first(who, (pile.name for pile in ahead if not pile.is_marked)):
            if name == request.args.get("after"):
                flash("This is the last answer that is left to mark.")
            return go_to(url_for(".show", question=question, name=name))
        taken = site().claims.of_others(who)
        return page(
            "marked.html",
            question=question,
            progress=progress_of(desk, check, piles),
            piles=piles,
            taken={pile.name: taken[pile.name] for pile in piles if pile.name in taken and not pile.is_marked},
            others=[other for other in questions_in(desk) if other.check is not check],
        )


@views.get("/<name>")
def show(question: str, name: str) -> ResponseReturnValue:
    who = marker()
    with site().desk.reading() as desk:
        check = _check(desk, question)
        piles = piles_of(desk, check.id)
        if (place := next((at for at, pile in enumerate(piles) if pile.name == name), None)) is None:
            flash("Those answers have changed, or have been given scores of their own.")
            return go_to(url_for(".next_unmarked", question=question))
        pile = piles[place]
        sample = request.args.get("sample", 0, int) % len(pile.members)
        member, leader = pile.members[sample], pile.leader
        site().claims.take_first(who, [name])
        return page(
            "marking.html",
            question=question,
            progress=progress_of(desk, check, piles),
            pile=pile,
            place=place,
            neighbours=[piles[(place + step) % len(piles)].name for step in (-1, 1)],
            sample=sample,
            member=member,
            person=alias(desk.people_of[member.key][0].key),
            answer=desk.course.answer(member.record.written[check.id]) if check.id in member.record.written else None,
            ruling=leader.ruling,
            result=next(result for result in leader.grade.checks if result.id == check.id),
            items=list(desk.course.rubric.get(check.id, {}).values()),
            uses=_uses(piles, check.id) if "edit" in request.args else None,
            remarks=[d for d in member.grade.standing if d.subject == check.id and not d.sets_score],
            guide=desk.guides[check.id],
            seen=len(desk.course.history),
            rival=site().claims.of_others(who).get(name),
        )


@views.post("/<name>")
def mark(question: str, name: str) -> ResponseReturnValue:
    """Every button of the rubric's form comes here, so that none loses a comment that was just typed."""
    try:
        with site().desk.deciding(marker().name) as act:
            check = _check(act.desk, question)
            if "editing" in request.form:
                edit_items(act, check)
            else:
                _mark(act, check, name)
    except Refusal as refusal:
        comment = request.form.get("comment", "")
        unsaved = f" Your comment was: “{comment[:1000]}”" if comment != request.form.get("comment-was", "") else ""
        flash(f"{refusal}{unsaved}", "alarm")
        return go_to(request.full_path)
    return go_to(
        request.form.get("then") or url_for(".show", question=question, name=name, sample=request.args.get("sample"))
    )


@views.post("/<name>/undo")
def undo(question: str, name: str) -> ResponseReturnValue:
    """The marker's own last act on this question. A new rubric item stays, since others may have used it."""
    who = marker().name
    with site().desk.deciding(who) as act:
        course, check = act.desk.course, _check(act.desk, question)
        in_force = (d for decisions in (*course.decisions.values(), course.rubric_decisions) for d in decisions)
        own = [
            d
            for d in in_force
            if d.who == who and d.subject == check.id and (d.items is not None or (d.item and d.item.number))
        ]
        last = max((decision.act for decision in own), default=0)
        undone = [decision for decision in own if decision.act == last]
        keys = {decision.student for decision in undone} - {NOBODY}
        later = [
            d
            for key in keys
            for d in course.decisions[key]
            if d.subject == check.id and d.number > last and d.act != last and d.sets_score
        ]
        if later:
            flash(f"Not undone: {later[-1].who} has marked this since.", "alarm")
        elif undone:
            for decision in undone:
                act.decider.take_back(decision)
            flash(f"Undone: you {told(undone[0], course.rubric)}.")
        else:
            flash("You have nothing to undo in this question.")
        holding = (pile.name for pile in piles_of(act.desk, check.id) if any(m.key in keys for m in pile.members))
        return go_to(url_for(".show", question=question, name=next(holding, name)))


def _mark(act: Act, check: CheckResult, name: str) -> None:
    form, comment = request.form, typed("comment")
    is_adding = bool(typed("new-points") or typed("new-text"))
    if not ("item" in form or "to-all" in form or is_adding or comment != typed("comment-was")):
        return
    pile = _as_it_was_seen(act.desk, check, name)
    ruling = pile.leader.ruling
    items = set(ruling.items or () if ruling else ())
    if is_adding:
        items.add(add_item(act, check))
    if toggled := form.get("item", type=int):
        if toggled not in act.desk.course.rubric.get(check.id, {}):
            raise Refusal("Another marker has deleted that rubric item.")
        items ^= {toggled}
    for member in pile.members:
        # A comment alone leaves a score that was given in another way.
        score = ruling.score if ruling and not items else None
        marked = sorted(items) if score is None else None
        act.decide(
            Decision(student=member.key, subject=check.id, score=score, items=marked, comment=comment), member.key
        )


def _as_it_was_seen(desk: Desk, check: CheckResult, name: str) -> Pile:
    pile = next((pile for pile in piles_of(desk, check.id) if pile.name == name), None)
    if not pile or pile.work != request.form.get("work"):
        raise Refusal("Not saved: these answers have changed since the page was shown. Look again.")
    keys = {member.key for member in pile.members}
    if other := desk.decided_since(request.form.get("seen", 0, int), keys, [check.id]):
        raise Refusal(f"Not saved: {other.who} marked this while you had it open. That mark is shown now.")
    return pile


def _uses(piles: list[Pile], check: str) -> Counter[int]:
    """How many answers have each item."""
    members = [member for pile in piles for member in pile.members]
    return Counter(item.number for member in members for item in member.grade.items.get(check, []))


def _check(desk: Desk, question: str) -> CheckResult:
    names = slugs(desk.course.points)
    return next((check for check in desk.course.blanks if names[check.id] == question), None) or abort(404)
