"""Runs the whole lesson with its solution, among the files that students get, so that a broken one is not released."""

from contextlib import suppress

from ..core.errors import GradekitError
from ..core.files import Files, unzipped
from ..core.layout import RESULTS
from ..notebook.cells import Cell
from ..notebook.notebook import Notebook
from ..notebook.statements import Statement
from ..sandbox.wire import Run
from .bundle import bundle_files
from .regions import without_mark_scheme
from .source import EXPERIMENT, INSTRUCTOR_ONLY, read_source
from .steps import cell_places, run_task
from .worker import Task

MAY_FAIL = "raises-exception"  # Jupyter's own tag.


def rehearse(files: Files) -> None:
    name, _, nodes = read_source(files)
    tags = {number: node.metadata.get("tags", []) for number, node in enumerate(nodes, 1)}
    code = [(number, node) for number, node in enumerate(nodes, 1) if node.cell_type == "code"]
    notebook = Notebook(
        [Cell(n, True, without_mark_scheme(node.source)) for n, node in code if INSTRUCTOR_ONLY not in tags[n]]
    )
    bundle, places = bundle_files(files), cell_places(name, notebook)

    def task(statements: list[Statement]) -> Task:
        runs = [Run(statement.marshalled, 0, statement.fallback, cell=statement.cell) for statement in statements]
        return Task(runs, [index for index, run in enumerate(runs) if MAY_FAIL in tags[run.cell]], places)

    if RESULTS in files:
        # The build has run the experiment, and its files are usually all that the later cells need of it.
        results = {f"results/{path}": content for path, content in unzipped(files[RESULTS]).items()}
        with suppress(GradekitError):
            run_task(task([s for s in notebook.statements if EXPERIMENT not in tags[s.cell]]), bundle | results)
            return
    try:
        run_task(task(notebook.statements), bundle)
    except GradekitError as error:
        mend = f'Mend it, tag the cell "{MAY_FAIL}" if it should fail, or give --skip-run'
        raise GradekitError(f"not released: {error}. {mend}") from None
