"""The HTML pages of a class. Jinja escapes every value, and each page's policy lets it load nothing."""

import base64
import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from msgspec import json

from ..core.files import code_digest, digest, write_file
from . import figures, markup
from .charts import HEIGHT, WIDTH, charts
from .course import Course
from .lines import Line
from .records import Record
from .standing import Grade

TEMPLATES = Path(__file__).with_name("templates")


@dataclass
class ClassReport:
    """What index.html shows, and the marking pages too."""

    title: str
    points: dict[str, float]
    lines: list[Line]
    missing: list[Line]
    unused: dict[str, str]
    alarms: list[str]
    notes: list[str]

    @property
    def out_of(self) -> float:
        return sum(self.points.values())

    @property
    def queue(self) -> list[Line]:
        return [line for line in self.lines if line.review]

    @property
    def noted(self) -> dict[str, list[Line]]:
        found: dict[str, list[Line]] = {}
        for line in self.lines:
            for note in line.notes:
                found.setdefault(note, []).append(line)
        return found


def environment(*folders: Path) -> Environment:
    templates = Environment(
        loader=FileSystemLoader([*folders, TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {
        "g": "{:g}".format,
        "signed": lambda points: f"{points:+g}".replace("-", "−"),
        "sentence": markup.sentence,
        "with_code": markup.with_code,
        "markdown": markup.markdown,
        "cleaned": markup.cleaned,
        "highlighted_lines": markup.highlighted_lines,
    }
    templates.globals |= {"figures": figures, "score_cells": _score_cells}
    return templates


def _score_cells(scores: list[float | None], points: list[float]) -> Markup:
    """A large class has tens of thousands of these, which Jinja would escape one by one."""
    cells = (
        "<td>?" if score is None else f"<td class=lost>{score:g}" if score < most else f"<td>{score:g}"
        for score, most in zip(scores, points, strict=True)
    )
    return Markup("".join(cells))


def script_of(templates: Environment, *names: str) -> dict[str, object]:
    """A page's one script, and the digest by which its policy allows that alone."""
    script = "\n".join(templates.get_template(name).render() for name in names)
    return {
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }


@cache
def _templates() -> Environment:
    return environment()


def feedback_page(course: Course, name: str, record: Record | None, grade: Grade) -> bytes:
    page = (
        _templates()
        .get_template("feedback.html")
        .render(
            title=course.key.title,
            out_of=course.out_of,
            points=course.points,
            name=name,
            record=record,
            grade=grade,
            answers={question: course.answer(answer) for question, answer in record.written.items()} if record else {},
            charts=charts(course.key.results, course.hidden.results, record.curves) if record else [],
            width=WIDTH,
            height=HEIGHT,
        )
    )
    return page.encode()


def written_feedback(path: Path, course: Course, name: str, record: Record | None, grade: Grade) -> bytes:
    """Each page ends with a digest of what it was made from, so that only those that change are made again."""
    shown = json.encode([name, record and record.fingerprint, grade.score, grade.checks, grade.items, grade.remarks])
    ending = f"<!-- {digest(shown, course.fingerprint, _design())} -->".encode()
    if path.is_file() and (page := path.read_bytes()).endswith(ending):
        return page
    write_file(path, page := feedback_page(course, name, record, grade) + ending)
    return page


@cache
def _design() -> str:
    return digest(code_digest(TEMPLATES.parent), *(path.read_bytes() for path in sorted(TEMPLATES.iterdir())))


def index_page(report: ClassReport) -> bytes:
    def address_of(line: Line) -> str:
        return "" if line.score is None else f"feedback/{quote(line.slug)}.html"

    template = _templates().get_template("index.html")
    return template.render(report=report, address_of=address_of, **script_of(_templates(), "table.js")).encode()
