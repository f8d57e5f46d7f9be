"""One student's page: why they are in the queue, what to decide, and their history."""

import io
from collections.abc import Iterator
from pathlib import PurePosixPath

from flask import Blueprint, abort, flash, request, send_file, url_for
from flask.typing import ResponseReturnValue

from ..core.report import printable
from ..course.adjustments import read_score
from ..course.history import told
from ..course.pages import feedback_page
from ..course.people import Person
from ..course.records import ATTEMPT, LATE, REVIEW, TOTAL, Decision, in_order
from ..course.standing import fates
from .context import Refusal, go_to, marker, page, site
from .desk import Act, Desk, alias
from .finishing import grade_waiting, refuse_unless_able_to_grade
from .notebooks import NotebookSource
from .rubric_forms import typed

views = Blueprint("students", __name__, url_prefix="/student/<name>")


@views.get("")
def show(name: str) -> ResponseReturnValue:
    marker()
    with site().desk.reading() as desk:
        person = _person(desk, name)
        case, (grade, line) = desk.case_of(person), desk.standing(person)
        history, states = _history(desk, person), fates(grade)
        values = {
            "name": name,
            "person": person,
            "case": case,
            "grade": grade,
            "line": line,
            "out_of": desk.course.out_of,
            "points": desk.course.points,
            "attempts": in_order(case.handed_in),
            "history": [(d, told(d, desk.course.rubric), states.get(d.number, "undone")) for d in history],
            "seen": len(desk.course.history),
            "following": _next_in_queue(desk, person),
        }
        source = NotebookSource(desk.course, case)
    return page("student.html", notebook=source.read(), **values)


@views.get("/notebook")
def notebook(name: str) -> ResponseReturnValue:
    """It names nobody, since a marker comes here from an answer."""
    with site().desk.reading() as desk:
        source = NotebookSource(desk.course, desk.case_of(_person(desk, name)), request.args.get("attempt", type=int))
    back = request.args.get("back", "")
    back = back if back.startswith("/mark/") else url_for(".show", name=name)
    return page("notebook.html", notebook=source.read(request.args.get("check")), back=back)


@views.get("/feedback")
def feedback(name: str) -> ResponseReturnValue:
    with site().desk.reading() as desk:
        person = _person(desk, name)
        if (grade := desk.standing(person).grade).score is None:
            abort(404)
        return feedback_page(desk.course, person.name, desk.case_of(person).record, grade)


@views.get("/file/<int:attempt>/<int:place>")
def file(name: str, attempt: int, place: int) -> ResponseReturnValue:
    with site().desk.reading() as desk:
        try:
            found = in_order(desk.case_of(_person(desk, name)).handed_in)[attempt].files[place]
        except IndexError:
            abort(404)
        content = desk.store.file(found.digest) if found.digest else abort(404)
    saved_as = printable(PurePosixPath(found.name).name, 200)
    return send_file(io.BytesIO(content), "application/octet-stream", as_attachment=True, download_name=saved_as)


@views.post("")
def decide(name: str) -> ResponseReturnValue:
    try:
        with site().desk.deciding(marker().name) as act:
            person = _person(act.desk, name)
            decisions = list(_decisions_asked_for(act.desk, person))
            _save(act, person, decisions)
            said = "; ".join(told(decision, {}) for decision in decisions)
        flash(f"{person.name}: you {said}." if said else "Nothing was changed.")
    except Refusal as refusal:
        flash(str(refusal), "alarm")
        return go_to(url_for(".show", name=name))
    if any(decision.subject == ATTEMPT for decision in decisions):
        grade_waiting()
    with site().desk.reading() as desk:
        if "settle" in request.form and not desk.standing(_person(desk, name)).grade.review:
            return go_to(_next_in_queue(desk, person))
    return go_to(url_for(".show", name=name))


@views.post("/undo/<int:number>")
def undo(name: str, number: int) -> ResponseReturnValue:
    with site().desk.deciding(marker().name) as act:
        old = next((d for d in act.desk.course.decisions_of(_person(act.desk, name)) if d.number == number), None)
        if old and old.subject == ATTEMPT:
            refuse_unless_able_to_grade(act.desk)
        if old:
            act.decider.take_back(old)
            flash(f"Undone: {old.who} {told(old, act.desk.course.rubric)}.")
    if old and old.subject == ATTEMPT:
        grade_waiting()
    return go_to(url_for(".show", name=name))


def _decisions_asked_for(desk: Desk, person: Person) -> Iterator[Decision]:
    form, student = request.form, person.student
    key = student.key if student and "member-only" not in form else person.key
    if attempt := form.get("attempt"):
        refuse_unless_able_to_grade(desk)
        if not student or attempt not in (one.identity for one in desk.case_of(person).handed_in):
            abort(404)
        yield Decision(student=student.key, subject=ATTEMPT, attempt=attempt)
        return
    most = {check.id: check.attainable for check in desk.course.blanks}
    for subject, limit in (most | {TOTAL: sum(most.values())}).items():
        score, comment = typed(f"score {subject}"), typed(f"comment {subject}")
        if typed(f"was {subject}") and not score:
            raise Refusal(f"Not saved: {subject} has no score. To take a decision back, use its Undo below.")
        try:
            new = read_score(score, subject, limit) if score and score != typed(f"was {subject}") else None
        except ValueError as problem:
            raise Refusal(f"Not saved: {problem}.") from None
        if new is not None or comment:
            yield Decision(student=key, subject=subject, score=new, comment=comment)
    if "waive" in form:
        yield Decision(student=key, subject=LATE, score=0.0)
    if "settle" in form:
        yield Decision(student=key, subject=REVIEW)


def _save(act: Act, person: Person, decisions: list[Decision]) -> None:
    desk, record = act.desk, act.desk.case_of(person).record
    if request.form.get("work") != f"{desk.case_of(person).digest} {record.fingerprint if record else ''}":
        raise Refusal("Not saved: this student's work or grade has changed since the page was shown. Look again.")
    subjects = {TOTAL, REVIEW, ATTEMPT, *(decision.subject for decision in decisions)}
    if other := desk.decided_since(request.form.get("seen", 0, int), person.keys, subjects):
        raise Refusal(f"Not saved: {other.who} decided on this while you had it open. See the history below.")
    for decision in decisions:
        act.decide(decision, person.student.key if person.student else "")


def _history(desk: Desk, person: Person) -> list[Decision]:
    keys = person.keys
    return [decision for decision in desk.course.history if decision.student in keys and not decision.undoes]


def _next_in_queue(desk: Desk, current: Person) -> str:
    queue = [p for p in desk.people.values() if p.key != current.key and desk.standing(p).grade.review]
    later = [person for person in queue if person.key.casefold() > current.key.casefold()]
    return url_for(".show", name=alias((later or queue)[0].key)) if queue else url_for("overview.queue")


def _person(desk: Desk, name: str) -> Person:
    return desk.people.get(name) or abort(404)
