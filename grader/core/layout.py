"""Where an assignment keeps its files."""

from os import PathLike
from pathlib import Path

from .errors import GradekitError

PACKAGE = Path(__file__).resolve().parents[1]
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
NOTEBOOKS = ("reference/notebook.py", "reference/notebook.md", "reference/notebook.ipynb")

# Any other file in the four folders is ignored.
FOR_STUDENTS = (TEMPLATE, "student_template/*.py", "student_template/figures/*", "asserts/*", "data/*")
PRIVATE = (SETTINGS, *NOTEBOOKS, CHECKS, RECIPES, LOCK, HIDDEN_KEY, SOLUTION, RESULTS, REPEATS, "reference/private/*")


def locate(folder: str | PathLike[str] | None) -> Path:
    """The assignment's root. A wheel carries the shipped one inside the package; a checkout has it beside."""
    shipped = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent
    root = shipped if folder is None else Path(folder).resolve()
    if not (root / SETTINGS).is_file():
        raise GradekitError(f"{folder} is not an assignment: it has no {SETTINGS}. `grade new DIR` starts one")
    return root
