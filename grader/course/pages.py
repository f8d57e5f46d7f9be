"""The HTML pages of a class. Jinja escapes every value, and each page's policy lets it load nothing."""

import base64
import hashlib
import multiprocessing
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..core.files import write_file
from .charts import HEIGHT, WIDTH, charts
from .course import Course
from .people import Person
from .pools import SPAWN, cores, follow_parent
from .preview import render
from .records import Record
from .standing import Case, Grade
from .store import Store

BINS = 10
RENDER_SECONDS = 30

_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters["g"] = "{:g}".format


@dataclass(slots=True)
class Line:
    """What the class's sheets and its report keep of one person."""

    key: str
    name: str
    slug: str
    submission: str  # The key that the work is filed under.
    score: float | None
    scores: list[float]
    full_marks: list[bool]
    review: list[str]
    comment: str
    unmarked: int
    late_percent: float | None
    lateness_is_known: bool
    awaits_marks: bool
    is_current: bool  # Whether the latest work has been graded.
    automatic_score: float = 0.0
    failed: list[str] | None = None  # None if there is no automatic grade.
    mistakes: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    notebook: str = ""  # If the notebook is to be shown, what that page was made from.


def line_of(person: Person, slug: str, case: Case, grade: Grade) -> Line:
    line = Line(
        key=person.key,
        name=person.name,
        slug=slug,
        submission=person.student.key if person.student else "",
        score=grade.score,
        scores=[] if grade.score is None else [check.score for check in grade.checks],
        full_marks=[check.has_full_marks for check in grade.checks],
        review=grade.review,
        comment=" ".join(f"{subject}: {remark}" for subject, remark in grade.remarks.items()),
        unmarked=sum(check.status == "unmarked" for check in grade.checks),
        late_percent=grade.late_percent,
        lateness_is_known=grade.lateness.is_known or grade.late_percent is not None,
        awaits_marks=grade.awaits_marks,
        is_current=not (case.fault and case.attempts),
        notes=[f"{subject}: {remark}" for subject, remark in grade.remarks.items()],
    )
    if record := case.record:
        line.automatic_score = record.report.score
        line.failed = [c.id for c in record.report.checks if c.status == "failed" and not c.extra_credit]
        line.mistakes = [(check.id, check.mistake) for check in grade.checks if check.mistake]
        line.notes = record.report.notes + line.notes
        line.notebook = record.fingerprint if record.notebook is not None and grade.review else ""
    return line


def _rendered(template: str, **values: object) -> bytes:
    return _templates.get_template(template).render(values).encode()


def _write(path: Path, template: str, **values: object) -> None:
    write_file(path, _rendered(template, **values))


def feedback_page(course: Course, name: str, record: Record | None, grade: Grade) -> bytes:
    drawn = charts(course.key.results, course.hidden.results, record.curves) if record else []
    values = {"title": course.key.title, "out_of": course.out_of, "points": course.points, "charts": drawn}
    figures = {
        name: [base64.b64encode(png).decode() for png in pngs]
        for name, pngs in (record.figures if record else {}).items()
    }
    return _rendered(
        "feedback.html", figures=figures, name=name, record=record, grade=grade, width=WIDTH, height=HEIGHT, **values
    )


def write_index(
    out: Path,
    title: str,
    points: dict[str, float],
    lines: list[Line],
    unused: dict[str, str],
    alarms: list[str],
    notes: list[str],
) -> None:
    graded, most = [line for line in lines if line.score is not None], sum(points.values()) or 1
    scores = sorted(line.score or 0 for line in graded)
    bins = Counter(min(int(BINS * score / most), BINS - 1) for score in scores)
    noted: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        for note in line.notes:
            noted[note].append(line)
    script = _templates.get_template("sort.js").render()
    _write(
        out / "index.html",
        "index.html",
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        title=title,
        lines=lines,
        points=points,
        scores=scores,
        distribution=[(most * at / BINS, bins[at]) for at in range(BINS)],
        passes={check: sum(line.full_marks[at] for line in graded) for at, check in enumerate(points)},
        mistakes=Counter(mistake for line in graded for mistake in line.mistakes).most_common(10),
        unused=unused,
        alarms=alarms,
        notes=notes,
        noted=noted,
    )


def _notebook_page(out: Path, line: Line) -> Path:
    return out / "notebooks" / f"{line.slug}.html"


def _is_written(out: Path, line: Line) -> bool:
    """Each page ends with what it was made from."""
    page = _notebook_page(out, line)
    return page.is_file() and line.notebook.encode() in page.read_bytes()[-200:]


def write_notebooks(out: Path, lines: list[Line]) -> None:
    """In other processes, so that a notebook that hangs or crashes the renderer costs only its own page."""
    while waiting := [line for line in lines if line.notebook and not _is_written(out, line)]:
        with SPAWN.Pool(min(cores(), len(waiting)), follow_parent) as pool:
            tasks = [pool.apply_async(_render_notebook, (out, line)) for line in waiting]
            for line, task in zip(waiting, tasks, strict=True):
                try:
                    task.get(RENDER_SECONDS)
                except multiprocessing.TimeoutError:
                    _write(_notebook_page(out, line), "notebook.html", line=line, body="")
                    break


def _render_notebook(out: Path, line: Line) -> None:
    with closing(Store(out)) as store:
        record = store.record(line.submission)
    try:
        body = render(record.notebook if record and record.notebook else [])
    except Exception:  # nbconvert raises many kinds on odd Markdown.
        body = ""
    _write(_notebook_page(out, line), "notebook.html", line=line, body=body)


def remove_others(out: Path, lines: list[Line]) -> None:
    """A page that no longer stands must not be sent to anyone."""
    kept = {out / "feedback" / f"{line.slug}.html" for line in lines if line.score is not None}
    kept |= {_notebook_page(out, line) for line in lines if line.notebook}
    for page in [*out.glob("feedback/*.html"), *out.glob("notebooks/*.html")]:
        if page not in kept:
            page.unlink()
