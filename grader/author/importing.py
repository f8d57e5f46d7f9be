"""`grade import`: makes an assignment of an nbgrader or Otter source, with the files and libraries that it needs."""

import json
import re
import sys
import tempfile
from collections.abc import Callable
from importlib import metadata
from pathlib import Path, PurePosixPath

from ..core.assignment import Assignment
from ..core.errors import GradekitError
from ..core.files import Files, is_litter, read_folder, write_folder
from ..core.layout import BESIDE, IMPORTED, SETTINGS
from ..core.outline import Test
from ..core.report import printable
from ..core.settings import Limits
from .build import build
from .formats import OTHER_GRADERS
from .formats.draft import Draft
from .links import missing_links
from .new import refuse_if_in_use
from .outline_build import cells_of, read_draft

IMPORT = re.compile(r"(?m)^\s*(?:from\s+(\w+)[\w.]*\s+import\b|import\s+([\w., ]+))")
DEEPEST, MOST_FILES, MOST_LISTED = 4, 500, 6
ALREADY_THERE = ("numpy", "ipython", "otter-grader", "gradekit")


def import_source(source: Path, root: Path, say: Callable[[str], None]) -> None:
    """Nothing is written unless it builds."""
    refuse_if_in_use(root)
    content = source.read_bytes()
    cells = cells_of(content, source.name)
    if not (name := next((name for name, module in OTHER_GRADERS.items() if module.recognises(cells)), None)):
        raise GradekitError(
            f"{source} has neither nbgrader's cell metadata nor Otter's questions. Give the source version"
        )
    draft = read_draft(cells, name, source.name)
    names = _names_beside(source)
    is_all_handed_out = name == "nbgrader" and source.absolute().parent.parent.name == "source"
    beside = _wanted(source, names, draft, takes_all=is_all_handed_out)
    libraries, missing = _libraries(draft, beside)
    files = {IMPORTED: content, SETTINGS: _settings(source, name, draft, libraries, beside)}
    remarks = [f"Not installed here: {', '.join(missing)}."] if missing else []
    if left := [path for path in names if path not in beside]:
        listed = ", ".join(left[:MOST_LISTED]) + (f" and {len(left) - MOST_LISTED} more" if left[MOST_LISTED:] else "")
        remarks.append(f"Left behind, since nothing names them: {listed}. Files in {BESIDE} go to students.")
    with tempfile.TemporaryDirectory(prefix="gradekit-") as folder:
        write_folder(Path(folder), files | {BESIDE + path: file for path, file in beside.items()})
        try:
            build(Path(folder), check=False, force=False, say=remarks.append)
        except GradekitError as error:
            raise GradekitError(" ".join([f"{source.name} was not imported:", str(error), *remarks])) from None
        write_folder(root, read_folder(Path(folder)))
    key, _ = Assignment(root.resolve()).keys()
    questions = key.outline.questions if key.outline else []
    if key.outline and (links := missing_links(key.outline, beside)):
        remarks.append(f"It links to files that are not beside it, so it cannot be released yet: {', '.join(links)}.")
    width = max((len(question.id) for question in questions), default=0)
    say(printable(f"{key.title}, from {name}") + "\n")
    for question in questions:
        kind = "tests" if isinstance(question, Test) else "by hand"
        say(f"  {printable(question.id):<{width}}  {kind:<7}  {question.points:g}")
    say(f"\nFiles for students: {printable(', '.join(beside), 600) or 'none'}")
    say(f"Libraries: {', '.join(libraries) or 'none but NumPy'}")
    for remark in remarks:
        say(f"Note: {printable(remark, 600)}")


def _code(draft: Draft) -> str:
    tests = [case.code for test in draft.tests for case in test.cases]
    return "\n".join([*(cell.solution for cell in draft.cells if cell.kind == "code"), *tests])


def _names_beside(source: Path) -> list[str]:
    """Another notebook is another assignment, and may hold its solution."""
    paths = (path for depth in range(DEEPEST) for path in sorted(source.parent.glob("*/" * depth + "*")))
    names = (path.relative_to(source.parent).as_posix() for path in paths if path.is_file())
    return [name for name in names if not is_litter(name) and not name.endswith(".ipynb")]


def _wanted(source: Path, names: list[str], draft: Draft, takes_all: bool) -> Files:
    """Otherwise those that the notebook or its modules name, since its folder may hold what students must not get."""
    folder = source.parent
    text = "\n".join([_code(draft), *(cell.blank for cell in draft.cells), *map(repr, draft.files)])
    found: Files = {}
    while new := [n for n in names if n not in found and (takes_all or _is_named(n, text))]:
        found |= {name: (folder / name).read_bytes() for name in new[: MOST_FILES + 1]}
        if len(found) > MOST_FILES:
            raise GradekitError(f"{source.name} names more than the limit of {MOST_FILES} files beside it")
        text += "".join(f"\n{found[name].decode(errors='replace')}" for name in new if name.endswith(".py"))
    return dict(sorted(found.items()))


def _is_named(name: str, text: str) -> bool:
    path = PurePosixPath(name)
    if path.suffix == ".py" and {path.parts[0], path.stem} & _imported(text):
        return True
    if name in text or name.replace(" ", "%20") in text:
        return bool(re.search(rf"(?<![\w-])({re.escape(name)}|{re.escape(name.replace(' ', '%20'))})(?!\w)", text))
    if len(path.parts) == 1:
        return bool(path.suffix) and any(f"{before}{path.suffix}" in text for before in ("*", "}", "%s", "%d"))
    # A folder that is named alone, or before a name that the code puts together.
    folders = (re.escape(parent.as_posix()) for parent in path.parents[:-1])
    return any(re.search(rf"""["'](\./)?{folder}(/?["']|/[^"'\n]*[*{{%])""", text) for folder in folders)


def _imported(text: str) -> set[str]:
    lists = (first or others for first, others in IMPORT.findall(text))
    return {part.split()[0].partition(".")[0] for names in lists for part in names.split(",") if part.strip()}


def _libraries(draft: Draft, beside: Files) -> tuple[list[str], list[str]]:
    """The distributions that it imports, and the modules that none here has."""
    modules = [file.decode(errors="replace") for name, file in beside.items() if name.endswith(".py")]
    own = {part.removesuffix(".py") for name in beside for part in name.split("/")}
    wanted = _imported("\n".join([_code(draft), *modules])) - own - set(sys.stdlib_module_names) - {"otter"}
    installed = metadata.packages_distributions()
    found = {installed[module][0] for module in wanted if module in installed}
    return sorted(name for name in found if name.lower() not in ALREADY_THERE), sorted(wanted - installed.keys())


def _settings(source: Path, source_format: str, draft: Draft, libraries: list[str], beside: Files) -> bytes:
    prose = "\n".join(cell.blank for cell in draft.cells[:3] if cell.kind == "markdown")
    heading = re.search(r"(?m)^# +([^<\n]+)$", prose)
    values = {"title": heading[1].strip() if heading else source.stem, "source": source_format, "libraries": libraries}
    lines = [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in values.items()]
    if megabytes := sum(map(len, beside.values())) >> 20:  # Each child gets copies, which it may write to.
        lines += ["", "[limits]", f"scratch_mb = {Limits().scratch_mb + 2 * megabytes}"]
    return "".join(f"{line}\n" for line in lines).encode()
