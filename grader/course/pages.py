"""The HTML pages of a class. Jinja escapes every value, and each page's policy lets it load nothing."""

import base64
import hashlib
import multiprocessing
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..core.files import write_file
from ..core.key import HiddenKey, PublicKey
from .adjust import Grade
from .charts import HEIGHT, WIDTH, charts
from .download import Student
from .pools import SPAWN, cores, follow_parent
from .preview import render
from .store import Record, Store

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
    """What the class report keeps of one student."""

    student: Student
    score: float | None = None  # None after a fault on our side.
    scores: list[float] = field(default_factory=list)
    mistakes: list[tuple[str, str]] = field(default_factory=list)
    review: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    has_notebook: bool = False


def _write(path: Path, template: str, **values: object) -> None:
    write_file(path, _templates.get_template(template).render(values).encode())


def write_feedback(
    out: Path, key: PublicKey, hidden: HiddenKey, student: Student, record: Record, grade: Grade
) -> None:
    values = {
        "student": student,
        "record": record,
        "grade": grade,
        "charts": charts(key.results, hidden.results, record.curves),
    }
    _write(out / "feedback" / f"{student.slug}.html", "feedback.html", width=WIDTH, height=HEIGHT, **values)


def write_index(
    out: Path, title: str, points: dict[str, float], lines: list[Line], unused: dict[str, str], notes: list[str]
) -> None:
    graded, most = [line for line in lines if line.score is not None], sum(points.values())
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
        passes={
            check: sum(line.scores[at] >= full for line in graded) for at, (check, full) in enumerate(points.items())
        },
        mistakes=Counter(mistake for line in graded for mistake in line.mistakes).most_common(10),
        unused=unused,
        notes=notes,
        noted=noted,
    )


def notebook_page(out: Path, student: Student) -> Path:
    return out / "notebooks" / f"{student.slug}.html"


def write_notebooks(out: Path, store: Store, students: list[Student]) -> None:
    """In other processes, so that a notebook that hangs or crashes the renderer costs only its own page."""
    while waiting := [student for student in students if not notebook_page(out, student).exists()]:
        with SPAWN.Pool(min(cores(), len(waiting)), follow_parent) as pool:
            tasks = [pool.apply_async(_write_notebook, (notebook_page(out, s), store, s.slug, s.key)) for s in waiting]
            for student, task in zip(waiting, tasks, strict=True):
                try:
                    task.get(RENDER_SECONDS)
                except multiprocessing.TimeoutError:
                    _write(notebook_page(out, student), "notebook.html", name=student.key, body="")
                    break


def _write_notebook(path: Path, store: Store, slug: str, name: str) -> None:
    record = store.record(slug)
    try:
        body = render(record.notebook if record and record.notebook else [])
    except Exception:  # nbconvert raises many kinds on odd Markdown.
        body = ""
    _write(path, "notebook.html", name=name, body=body)
