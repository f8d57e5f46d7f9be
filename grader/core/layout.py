"""Where an assignment keeps its files."""

import os
from os import PathLike
from pathlib import Path

from .errors import GradekitError

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries it inside the package, and a checkout has it beside.
SHIPPED = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent
ENGINE_FOLDERS = ("core", "sandbox", "notebook", "questions", "grading")  # The code that decides a grade.
FOLDERS = ("reference", "student_template", "asserts", "data")
SETTINGS = "reference/assignment.toml"
LOCK = "reference/build.json"
PUBLIC_KEY = "asserts/public.msgpack"
HIDDEN_KEY = "reference/hidden.msgpack"
TEMPLATE = "student_template/assignment.ipynb"
SOLUTION = "reference/solution.ipynb"
RESULTS = "reference/results.zip"
REPEATS = "reference/repeats.npz"
CHECKS = "reference/checks.py"
RECIPES = "reference/recipes.py"
IMPORTED = "reference/notebook.ipynb"
NOTEBOOKS = ("reference/notebook.py", "reference/notebook.md", IMPORTED)
HIDDEN_BESIDE = "reference/private/beside/"  # Its files lie beside the notebook only when hidden tests run.
BESIDE = "student_template/beside/"  # Its files lie beside the notebook, wherever that runs.

# Any other file in the four folders is ignored.
FOR_STUDENTS = (TEMPLATE, "student_template/*.py", "student_template/figures/*", f"{BESIDE}*", "asserts/*", "data/*")
PRIVATE = (SETTINGS, *NOTEBOOKS, CHECKS, RECIPES, LOCK, HIDDEN_KEY, SOLUTION, RESULTS, REPEATS, "reference/private/*")


def locate(folder: str | PathLike[str] | None) -> Path:
    """The assignment's root: the one named, else the one that the working folder is in, else the one shipped."""
    around = (place for place in (Path.cwd(), *Path.cwd().parents) if os.path.isfile(place / SETTINGS))  # noqa: PTH113
    root = next(around, SHIPPED) if folder is None else Path(folder).resolve()
    if not (root / SETTINGS).is_file():
        raise GradekitError(f"{folder} is not an assignment: it has no {SETTINGS}. `grade new DIR` starts one")
    return root
