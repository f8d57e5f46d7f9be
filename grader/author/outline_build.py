"""Builds an assignment whose questions are in the notebook: one of our own, or nbgrader's or Otter's."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack

import msgspec
import nbformat

from ..core.archive import Upload
from ..core.errors import GradekitError
from ..core.files import Files
from ..core.key import HiddenKey, LessonKey, PublicKey
from ..core.layout import BESIDE, CHECKS, HIDDEN_BESIDE, HIDDEN_KEY, IMPORTED, PUBLIC_KEY, SETTINGS, SOLUTION, TEMPLATE
from ..core.outline import SHOWN_TESTS, Role
from ..core.settings import Settings
from ..grading.grader import Grader
from ..grading.submission import Submission
from .author_errors import RESERVED_IDS
from .formats import FORMATS, ours
from .formats.draft import Draft
from .notebooks import new_cell, notebook_file
from .outline_keys import OutlineMaker
from .regions import MarkerError
from .source import read_source
from .staging import for_the_solution, solution_fails, staged
from .survey import support_files


def cells_of(content: bytes, name: str) -> list[nbformat.NotebookNode]:
    """As they are. A reader that validates would give each cell without an id a random one."""
    try:
        notebook = nbformat.convert(nbformat.reader.reads(content.decode("utf-8-sig")), 4)
        language = notebook.metadata.get("kernelspec", {}).get("language", "python")
        cells = [nbformat.NotebookNode(cell, source=cell.source.replace("\r\n", "\n")) for cell in notebook.cells]
    except Exception as error:
        raise GradekitError(f"{name} cannot be read as a notebook: {error}".split("\n")[0]) from None
    if odd := [cell.get("cell_type") for cell in cells if cell.get("cell_type") not in ("code", "markdown", "raw")]:
        raise GradekitError(f"{name} is damaged: a cell's type is {odd[0]!r}, and not code, markdown or raw")
    if not language.lower().startswith("python"):
        raise GradekitError(f"{name} is in {language}, and gradekit grades only Python")
    return cells


def read_draft(cells: list[nbformat.NotebookNode], source_format: str, name: str) -> Draft:
    try:
        draft: Draft = FORMATS[source_format].read(cells)
    except MarkerError as problem:
        raise GradekitError(f"{name}, cell {problem.cell}, line {problem.line}: {problem}") from None
    return draft


def source_cells(settings: Settings, files: Files) -> tuple[str, list[nbformat.NotebookNode]]:
    """With the name of their file."""
    if settings.source == "gradekit":
        name, _, cells = read_source(files)
        return name, cells
    if CHECKS in files or settings.results or IMPORTED not in files:
        raise GradekitError(
            f"with `source` in {SETTINGS}, all is in {IMPORTED}: there is no {CHECKS}, and no [results]"
        )
    return IMPORTED, cells_of(files[IMPORTED], IMPORTED)


def draft_of(settings: Settings, files: Files) -> Draft | None:
    """None if all its questions are in checks.py."""
    name, cells = source_cells(settings, files)
    has_questions = settings.source != "gradekit" or ours.recognises(cells)
    return read_draft(cells, settings.source, name) if has_questions else None


def empty_keys(settings: Settings, files: Files) -> tuple[PublicKey, HiddenKey]:
    lesson = LessonKey(cells=[], answers=[], needed=[], support=support_files(files))
    public = PublicKey(title=settings.title, limits=settings.limits, lesson=lesson, probes="", checks=[])
    return public, HiddenKey(solution=[], examples={})


def with_outline(draft: Draft, public: PublicKey, hidden: HiddenKey, files: Files, say: Callable[[str], None]) -> Files:
    """Add the notebook's own questions to the keys. Return the keys and both notebooks."""
    ids = [test.id for test in draft.tests]
    ids += [question.id for question in draft.written]
    ids += [check.id for check in public.checks]
    _refuse_clashes(ids)
    with staged(files) as stage, ExitStack() as stack:
        sandbox = for_the_solution(stage, stack, public.lesson.imports)
        maker = OutlineMaker(public, draft, _inside(BESIDE, files), _inside(HIDDEN_BESIDE, files), sandbox)
        remarks = maker.make()
        hidden.outline = maker.hidden
        made = {TEMPLATE: _notebook(draft, solved=False), SOLUTION: _notebook(draft, solved=True)}
        grader = Grader(public, hidden, sandbox, stage / "data")
        solved = grader.grade(Submission([Upload("a.ipynb", made[SOLUTION])], public))
        blank = grader.grade(Submission([Upload("a.ipynb", made[TEMPLATE])], public))
    if failed := [check for check in solved.checks if check.id in ids and check.status not in ("passed", "unmarked")]:
        raise solution_fails(failed[0])
    if free := [f"{check.id} ({check.score:g})" for check in blank.checks if check.score]:
        remarks.append(f"The blank notebook earns points in {', '.join(free)}.")
    for remark in remarks:
        say(remark)
    return made | {PUBLIC_KEY: msgspec.msgpack.encode(public), HIDDEN_KEY: msgspec.msgpack.encode(hidden)}


def _refuse_clashes(ids: list[str]) -> None:
    if repeated := [name for name, count in Counter(ids).items() if count > 1]:
        raise GradekitError(f"two questions are called {repeated[0]}. Rename one")
    if reserved := [name for name in ids if name in RESERVED_IDS]:
        raise GradekitError(f"a class's sheets use the name {reserved[0]}, so no question can. Rename it")


def _inside(folder: str, files: Files) -> Files:
    return {name.removeprefix(folder): content for name, content in files.items() if name.startswith(folder)}


def _notebook(draft: Draft, *, solved: bool) -> bytes:
    """A test becomes its public text, and a cell that calls the self-check."""
    tests = {test.cell: test for test in draft.tests}
    cells = []
    if solved:
        for number, text in enumerate(draft.for_the_instructor):
            cells.append(nbformat.v4.new_code_cell(text, id=f"instructor-{number}"))
    for place, cell in enumerate(draft.cells):
        text = cell.solution if solved and cell.role is Role.ANSWER else cell.blank
        if test := tests.get(place):
            if test.shown.strip():
                shown = f"{SHOWN_TESTS}{test.shown.strip()}\n````"
                cells.append(nbformat.v4.new_markdown_cell(shown, id=f"{cell.id}-tests"))
            text = f"import selfcheck\nselfcheck.check({test.id!r})"
        cells.append(new_cell(cell.kind, text, cell.id, cell.tags, cell.attachments))
    return notebook_file(cells)
