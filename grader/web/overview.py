"""The pages of the class as a whole, and its exports."""

import secrets
import tempfile
import zipfile
from pathlib import Path
from typing import IO

from flask import Blueprint, abort, request, send_file
from flask.typing import ResponseReturnValue

from ..core.report import printable
from ..course import summary
from ..course.exports import gradebook_name
from .context import MARKER_COOKIE, go_to, known_marker, page, site
from .finishing import grade_waiting, write_exports
from .marking import address_of_mistake, questions_in

A_YEAR = 365 * 24 * 3600
views = Blueprint("overview", __name__)


@views.get("/")
def home() -> ResponseReturnValue:
    with site().desk.reading() as desk:
        course, report = desk.course, desk.report()
        report.notes += summary.remarks(course, list(desk.people.values()), report.lines, {})
        return page(
            "home.html",
            report=report,
            questions=questions_in(desk),
            address_of_mistake=address_of_mistake,
            waiting=len(course.waiting()),
            has_gradebook=bool(course.gradebook),
        )


@views.get("/review")
def queue() -> ResponseReturnValue:
    with site().desk.reading() as desk:
        return page("queue.html", report=desk.report())


@views.get("/class")
def table() -> ResponseReturnValue:
    with site().desk.reading() as desk:
        return page("class.html", report=desk.report())


@views.route("/who", methods=["GET", "POST"])
def who() -> ResponseReturnValue:
    known = known_marker()
    if not (name := printable(request.form.get("name", ""), 60).strip()):
        return page("who.html", suggested=known.name if known else "")
    response = go_to(request.args.get("then", "/"))
    browser = known.browser if known else secrets.token_hex(8)
    response.set_cookie(MARKER_COOKIE, f"{browser} {name}", A_YEAR, httponly=True, samesite="Lax")
    return response


@views.post("/grade")
def grade() -> ResponseReturnValue:
    grade_waiting()
    return go_to("/")


@views.post("/export/<kind>")
def export(kind: str) -> ResponseReturnValue:
    with site().desk.reading() as desk:
        is_stale = bool(desk.course.waiting())
        names = {"grades": "grades.csv", "gradebook": gradebook_name(desk.course), "feedback": "feedback.zip"}
    if kind not in names:
        abort(404)
    if is_stale:  # As the command line would.
        grade_waiting()
    with_unmarked = "with-unmarked" in request.form
    report = write_exports(desk.out, with_unmarked=with_unmarked)
    path = desk.out.resolve() / names[kind]
    if kind == "feedback" and not path.is_file():  # No LMS takes these, so they go as they are.
        ready = [line for line in report.lines if line.score is not None and (with_unmarked or not line.awaits_marks)]
        pages = [desk.out / "feedback" / f"{line.slug}.html" for line in ready]
        return send_file(_zip_of(pages), as_attachment=True, download_name="feedback-pages.zip")
    return send_file(path, as_attachment=True, conditional=False) if path.is_file() else abort(404)


def _zip_of(pages: list[Path]) -> IO[bytes]:
    file = tempfile.TemporaryFile()  # noqa: SIM115 The response closes it.
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in pages:
            archive.write(path, path.name)
    file.seek(0)
    return file
