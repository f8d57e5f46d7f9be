"""`python selfcheck.py`: checks the saved notebook and results, and packs them."""

import argparse
import os
import re
import sys
import tempfile
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import GradekitError
from ..core.files import Files, read_folder, write_file, write_folder, zipped
from ..core.key import PublicKey, decode_stored
from ..core.layout import PUBLIC_KEY
from ..core.report import CheckResult, Doubt, Report, indented, score_line
from ..sandbox.spawn import SpawnSandbox
from .console import say

if TYPE_CHECKING:
    from ..grading.submission import Submission

BUNDLE = Path(__file__).absolute().parents[2]
NOTEBOOK, SUBMISSION = BUNDLE / "assignment.ipynb", BUNDLE / "submission.zip"
FIXTURES = [BUNDLE / "data", BUNDLE / "asserts"]
# In `from google.colab import drive`, drive is no folder to pack.
IMPORT = re.compile(rb"\bfrom +(\w+)[\w.]* +import\b|\bimport +(\w+)")
FURTHER_INPUTS = "Grading also tries further inputs, so an answer must work in general and not only on these examples."
UNPACK_AGAIN = "unpack the bundle again"


def public_key() -> PublicKey:
    """The file is read each time, since a new bundle may be unpacked while a kernel runs."""
    if not (BUNDLE / PUBLIC_KEY).is_file():
        raise GradekitError(f"{PUBLIC_KEY} is missing: {UNPACK_AGAIN}")
    return _decoded((BUNDLE / PUBLIC_KEY).read_bytes())


@lru_cache(maxsize=1)
def _decoded(content: bytes) -> PublicKey:
    return decode_stored(content, PublicKey, PUBLIC_KEY, UNPACK_AGAIN)


def pack_results() -> None:
    """Zip the results folder, if the experiment has made one."""
    if files := read_folder(BUNDLE / "results"):
        write_file(BUNDLE / "results.zip", zipped(files))
        print("Wrote results.zip.")


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Starting more would add a fifth to the wait.
    parser = argparse.ArgumentParser(description="Check your saved work.", epilog="example: python selfcheck.py --pack")
    parser.add_argument("notebook", nargs="?", type=Path, default=NOTEBOOK)
    parser.add_argument("--pack", action="store_true", help="write results.zip and submission.zip too")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    arguments = parser.parse_args()
    try:
        if not arguments.notebook.is_file():
            raise GradekitError(f"{arguments.notebook} is not there. If you renamed it: python selfcheck.py NAME.ipynb")
        report = check_work(arguments.notebook, arguments.notebook.absolute().parent, pack=arguments.pack)
    except GradekitError as error:
        parser.exit(2, f"selfcheck: {error}\n")
    if report:
        say(report.to_json() if arguments.json else summary(report, packed=arguments.pack))
        sys.exit(1 if _to_mend(report) else 0)


def check_work(notebook: Path, folder: Path, *, pack: bool) -> Report | None:
    """The student's own Python files are in `folder`. With `pack`, what cannot be checked here is packed unchecked."""
    if pack:
        pack_results()
    files = [file for file in (notebook, BUNDLE / "results.zip") if file.is_file()]
    report, problem = None, ""
    with tempfile.TemporaryDirectory(prefix="gradekit-") as support, ExitStack() as stack:
        sandbox = None
        try:
            sandbox = stack.enter_context(SpawnSandbox(Path(support), FIXTURES, own_code=True))
        except OSError as error:  # As in JupyterLite.
            problem = f"no second Python can be started here ({error.strerror or error})"
            if not pack:
                raise GradekitError(f"{problem}. Use the notebook's check cells; --pack still packs") from None
        submission = _submission(files, folder)
        if sandbox:
            report = _graded(submission, sandbox, Path(support))
    if pack:
        packed = {file.name: file.read_bytes() for file in files} | submission.modules
        write_file(SUBMISSION, zipped(packed))
        say(f"Wrote submission.zip, which holds {', '.join(packed)}.\n")
    if problem:
        say(f"It was not checked, since {problem}. Run the whole notebook, and read what its check cells say.")
    return report


def _to_mend(report: Report) -> list[CheckResult]:
    """Extra credit may be left undone, and what was not judged here may be right."""
    return [check for check in report.checks if check.status not in ("passed", "unmarked") and not check.extra_credit]


def _submission(files: list[Path], folder: Path) -> "Submission":
    # Imported only now, so that NumPy loads here and in the sandbox at the same time.
    from ..core.archive import Upload, read_paths
    from ..grading.submission import Submission

    key = public_key()
    modules = _own_modules(files[0], folder, [*key.lesson.support, *(key.outline.files if key.outline else [])])
    uploads = read_paths(files, key.limits.file_mb) + [Upload(name, content) for name, content in modules.items()]
    return Submission(uploads, key)


def _graded(submission: "Submission", sandbox: SpawnSandbox, support: Path) -> Report:
    """The child is given what it would be given in grading."""
    from ..grading.grader import Grader

    present = [name for name in submission.key.lesson.support if (BUNDLE / name).is_file()]
    write_folder(support, {name: (BUNDLE / name).read_bytes() for name in present})
    return Grader(submission.key, None, sandbox, BUNDLE / "data").grade(submission)


def _own_modules(notebook: Path, folder: Path, support: list[str]) -> Files:
    """The Python files in the folder, and those in each folder there that the notebook or they import from."""
    paths = sorted(folder.glob("*.py"))
    code = b"\n".join(path.read_bytes() for path in (notebook, *paths))
    for name in sorted({first or second for first, second in IMPORT.findall(code)}):
        if name != b"_selfcheck":
            paths += sorted((folder / name.decode()).rglob("*.py"))
    files = {path.relative_to(folder).as_posix(): path for path in paths}
    return {name: path.read_bytes() for name, path in files.items() if name not in support}


def summary(report: Report, *, packed: bool, packing: str = "python selfcheck.py --pack") -> str:
    key = public_key()
    lines = [report.assignment, "", *(score_line(check, report) for check in report.checks), ""]
    total = f"On the public examples: {report.score:g} / {report.max_score:g}."
    if any(check.has_hidden_inputs for check in key.checks):
        total += f" {FURTHER_INPUTS}"
    elif key.outline:
        total += " Grading may try further tests."
    lines.append(total)
    lines += [f"Not judged here: {check.id}. {check.message}" for check in report.checks if check.status == "unmarked"]
    if key.results:
        lines.append("Results are checked here for their form and their origin. Their ranges are for grading alone.")
    if any(doubt is Doubt.UNTRACED for doubt in report.review):
        lines.append("Warning: results.zip does not come from the notebook as it is now, so it would score 0.")
    lines += [f"Warning: {doubt}" for doubt in report.review if doubt is not Doubt.UNTRACED]
    failed = _to_mend(report)
    failed.sort(key=lambda check: check.status == "blocked")
    if not failed:
        step = "hand in submission.zip, or the files in it." if packed else "python selfcheck.py --pack, and hand in."
        return "\n".join([*lines, "", f"Next: {step}"])
    if failed[0].id in (check.id for check in key.questions):
        step = f"mend {failed[0].id}, save the notebook, and run this again."
    else:
        step = f"restart the kernel, run the whole notebook, save it, and run {packing}."
    return "\n".join([*lines, "", f"First failure: {failed[0].id}", indented(failed[0].message), "", f"Next: {step}"])
