"""Where an assignment keeps its files."""

from os import PathLike
from pathlib import Path

from .errors import GradekitError

PACKAGE = Path(__file__).resolve().parents[1]
FOLDERS = ("reference", "student_template", "asserts", "data")
SETTINGS = "reference/assignment.toml"
LOCK = "reference/build.json"
PUBLIC_KEY = "asserts/public.msgpack"
HIDDEN_KEY = "reference/hidden.msgpack"
TEMPLATE = "student_template/assignment.ipynb"
SOLUTION = "reference/solution.ipynb"
RESULTS = "reference/results.zip"


def locate(folder: str | PathLike[str] | None) -> Path:
    """The assignment's root. A wheel carries the shipped one inside the package; a checkout has it beside."""
    shipped = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent
    root = shipped if folder is None else Path(folder).resolve()
    if not (root / SETTINGS).is_file():
        raise GradekitError(f"{folder} is not an assignment: it has no {SETTINGS}. `grade new DIR` starts one")
    return root
