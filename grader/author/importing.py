"""`grade import`: makes an assignment of an nbgrader or Otter source, with the files and libraries that it needs."""

import json
import re
import sys
import tempfile
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from ..core.assignment import Assignment
from ..core.errors import GradekitError
from ..core.files import Files, read_folder, write_folder
from ..core.layout import BESIDE, HIDDEN_BESIDE, IMPORTED, SETTINGS
from ..core.outline import Test
from ..core.report import printable
from ..core.settings import Limits
from .beside import files_beside, modules_imported
from .build import build
from .formats import OTHER_GRADERS
from .formats.draft import Draft
from .links import missing_links
from .new import keep_line_ends, refuse_if_in_use
from .outline_build import cells_of, read_draft

MOST_LISTED = 6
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
    is_all_handed_out = name == "nbgrader" and source.absolute().parent.parent.name == "source"
    beside, hidden, left = files_beside(source, draft, takes_all=is_all_handed_out)
    libraries, missing = _libraries(draft, beside | hidden)
    files = {IMPORTED: content, SETTINGS: _settings(source, name, draft, libraries, beside | hidden)}
    files |= {HIDDEN_BESIDE + path: file for path, file in hidden.items()}
    remarks = [f"Not installed here: {', '.join(missing)}."] if missing else []
    if hidden:
        remarks.append(f"Kept from students, for the hidden tests: {', '.join(hidden)}.")
    if left:
        listed = ", ".join(left[:MOST_LISTED])
        if len(left) > MOST_LISTED:
            listed += f" and {len(left) - MOST_LISTED} more"
        remarks.append(f"Left behind, since nothing names them: {listed}. Files in {BESIDE} go to students.")
    with tempfile.TemporaryDirectory(prefix="gradekit-") as folder:
        write_folder(Path(folder), files | {BESIDE + path: file for path, file in beside.items()})
        try:
            build(Path(folder), check=False, force=False, say=remarks.append)
        except GradekitError as error:
            raise GradekitError(" ".join([f"{source.name} was not imported:", str(error), *remarks])) from None
        write_folder(root, read_folder(Path(folder)))
    keep_line_ends(root)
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


def _libraries(draft: Draft, beside: Files) -> tuple[list[str], list[str]]:
    """The distributions that it imports, and the modules that none here has."""
    modules = [file.decode(errors="replace") for name, file in beside.items() if name.endswith(".py")]
    code = [cell.solution for cell in draft.cells if cell.kind == "code"]
    code += [case.code for test in draft.tests for case in test.cases]
    own = {*re.findall(r"%%writefile +(\w+)", "\n".join(code))}
    own |= {part.removesuffix(".py") for name in beside for part in name.split("/")}
    wanted = modules_imported("\n".join([*code, *modules])) - own - set(sys.stdlib_module_names) - {"otter"}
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
