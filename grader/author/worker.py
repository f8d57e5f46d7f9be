"""Runs one slow step of a build, in a process of its own whose working directory is laid out like a bundle."""

import gc
import sys
import traceback
from pathlib import Path
from types import SimpleNamespace

import msgspec

from ..sandbox.kernel import execute
from ..sandbox.main import Main
from ..sandbox.probing import Namespace
from ..sandbox.wire import Run


class Task(msgspec.Struct):
    notebook: list[Run]
    optional: list[int]  # Those of them that may fail.
    places: dict[str, str]  # What to call each file name in a message.
    recipes: list[Run] = []
    recipe: str = ""
    repeats: int = 1


def main() -> None:
    task = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Task)
    folder = Path.cwd()
    notebook = Main(str(folder))
    try:
        for repeat in range(task.repeats):
            (folder / "results").mkdir(exist_ok=True)
            notebook.clear()
            _run(task.notebook, notebook.namespace, task.optional)
            if task.recipe:
                recipes = _run(task.recipes, {"__name__": "__main__"}, [])
                recipes[task.recipe](SimpleNamespace(**notebook.namespace))
            else:
                notebook.clear()
                gc.collect()  # Closes the files that it left open, with which Windows would not move their folder.
                (folder / "results").rename(folder / f"results-{repeat}")
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in task.places]
        place = f"{task.places[frames[-1].filename]}, line {frames[-1].lineno}" if frames else task.recipe
        sys.exit(f"{place}: {type(error).__name__}: {' '.join(str(error).split())}")


def _run(steps: list[Run], namespace: Namespace, optional: list[int]) -> Namespace:
    failed_cell = 0
    for index, step in enumerate(steps):
        if step.cell and step.cell == failed_cell:  # As in Jupyter, an error ends its cell.
            continue
        try:
            execute(step, namespace)
        except (Exception, SystemExit):
            if index not in optional:
                raise
            failed_cell = step.cell
    return namespace
