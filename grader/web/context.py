"""What every page's view needs: the class, the marker, and the way to answer."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from flask import abort, current_app, get_flashed_messages, redirect, request, url_for
from jinja2 import Environment
from werkzeug import Response

from ..course.lines import Line
from ..course.pages import environment, script_of
from .claims import Claims, Marker
from .desk import Desk, alias

MARKER_COOKIE = "gradekit-marker"


@dataclass
class Site:
    desk: Desk
    claims: Claims
    unconfined: bool  # Whether student code may be run so.


class Refusal(Exception):
    """Nothing was saved. The page is shown again, with this text."""


def site() -> Site:
    found: Site = current_app.extensions["gradekit"]
    return found


def known_marker() -> Marker | None:
    browser, _, name = request.cookies.get(MARKER_COOKIE, "").partition(" ")
    return Marker(name, browser) if name else None


def marker() -> Marker:
    """Someone who has given no name yet is asked for it first."""
    return known_marker() or abort(redirect(url_for("overview.who", then=request.path), 303))


def go_to(address: str) -> Response:
    """Only to a page of ours."""
    is_ours = address.startswith("/") and not address.startswith(("//", "/\\")) and address.isprintable()
    return redirect(address if is_ours else "/", 303)


def page(template: str, **values: object) -> str:
    values |= {"marker": known_marker(), "notices": get_flashed_messages(with_categories=True), "request": request}
    return _templates().get_template(template).render(values)


def address_of(line: Line) -> str:
    return f"/student/{alias(line.key)}"


@cache
def _templates() -> Environment:
    templates = environment(Path(__file__).with_name("templates"))
    templates.globals |= {"url_for": url_for, "address_of": address_of, **script_of(templates, "table.js", "keys.js")}
    return templates
