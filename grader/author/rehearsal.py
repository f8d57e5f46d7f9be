"""Runs the whole lesson with its solution, among the files that students get, so that a broken one is not released."""

from contextlib import suppress

from ..core.errors import GradekitError
from ..core.files import Files, unzipped
from ..core.layout import RESULTS
from ..notebook.statements import Statement
from ..sandbox.wire import Run
from .bundle import bundle_files
from .source import Source
from .steps import cell_places, run_task
from .worker import Task

MAY_FAIL = "raises-exception"  # Jupyter's own tag.


def rehearse(files: Files) -> None:
    source, bundle = Source(files, strict=False), bundle_files(files)
    statements = source.notebook.statements
    if source.experiment and RESULTS in files:
        # The build has run the experiment, and its files are usually all that the later cells need of it.
        results = {f"results/{name}": content for name, content in unzipped(files[RESULTS]).items()}
        with suppress(GradekitError):
            run_task(_task(source, [s for s in statements if s not in source.experiment]), bundle | results)
            return
    try:
        run_task(_task(source, statements), bundle)
    except GradekitError as error:
        mend = f'Mend it, tag the cell "{MAY_FAIL}" if it should fail, or give --skip-run'
        raise GradekitError(f"not released: {error}. {mend}") from None


def _task(source: Source, statements: list[Statement]) -> Task:
    may_fail = {cell.number for cell in source.code if MAY_FAIL in cell.tags}
    runs = [Run(statement.marshalled, 0, statement.fallback, cell=statement.cell) for statement in statements]
    return Task(runs, [index for index, run in enumerate(runs) if run.cell in may_fail], cell_places(source))
