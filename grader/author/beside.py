"""Chooses which of the files beside a source notebook go to students, and which only to its hidden tests."""

import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ..core.errors import GradekitError
from ..core.files import Files, is_litter
from ..core.outline import Role
from .formats.draft import Draft

IMPORT = re.compile(r"(?m)^\s*(?:from\s+(\w+)[\w.]*\s+import\b|import\s+([\w., ]+))")
DEEPEST, MOST_FILES = 4, 500


class Beside(NamedTuple):
    given: Files
    hidden: Files
    left: list[str]


def files_beside(source: Path, draft: Draft, *, takes_all: bool) -> Beside:
    """Unless `takes_all`, only those that the notebook names: its folder may hold much that students must not get."""
    folder = source.parent
    paths = (path for depth in range(DEEPEST) for path in sorted(folder.glob("*/" * depth + "*")) if path.is_file())
    names = [path.relative_to(folder).as_posix() for path in paths]
    # Another notebook is another assignment, and may hold its solution.
    names = [name for name in names if not is_litter(name) and not name.endswith(".ipynb")]
    shown = [cell.solution if cell.role is Role.ANSWER else cell.blank for cell in draft.cells]
    shown += [cell.blank for cell in draft.cells] + [case.code for test in draft.tests for case in test.public]
    withheld = _named(folder, names, list(map(repr, draft.hidden_files)))
    given = _named(folder, names, [*shown, *map(repr, draft.files)]) - withheld
    hidden = withheld | _named(folder, names, [case.code for test in draft.tests for case in test.cases]) - given
    given = set(names) - hidden if takes_all else given
    if len(given | hidden) > MOST_FILES:
        raise GradekitError(f"{source.name} comes with more than the limit of {MOST_FILES} files beside it")
    contents = ({name: (folder / name).read_bytes() for name in sorted(chosen)} for chosen in (given, hidden))
    return Beside(next(contents), next(contents), [name for name in names if name not in given and name not in hidden])


def _named(folder: Path, names: list[str], texts: list[str]) -> set[str]:
    """By these texts, or by the modules that they name."""
    found: set[str] = set()
    while text := "\n".join(texts):
        modules = modules_imported(text)
        new = [name for name in names if name not in found and _is_named(name, text, modules)]
        found.update(new)
        texts = [(folder / name).read_text("utf-8", "replace") for name in new if name.endswith(".py")]
    return found


def _is_named(name: str, text: str, modules: set[str]) -> bool:
    path = PurePosixPath(name)
    if path.suffix == ".py" and {path.parts[0], path.stem} & modules:
        return True
    if name in text or name.replace(" ", "%20") in text:
        return bool(re.search(rf"(?<![\w-])({re.escape(name)}|{re.escape(name.replace(' ', '%20'))})(?!\w)", text))
    if len(path.parts) == 1:
        return bool(path.suffix) and any(f"{before}{path.suffix}" in text for before in ("*", "}", "%s", "%d"))
    # A folder that is named alone, or before a name that the code puts together.
    folders = (re.escape(parent.as_posix()) for parent in path.parents[:-1])
    return any(re.search(rf"""["'](\./)?{folder}(/?["']|/[^"'\n]*[*{{%])""", text) for folder in folders)


def modules_imported(text: str) -> set[str]:
    lists = (first or others for first, others in IMPORT.findall(text))
    return {part.split()[0].partition(".")[0] for names in lists for part in names.split(",") if part.strip()}
