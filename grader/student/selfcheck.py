"""`python selfcheck.py`: checks the saved notebook and results, and packs them."""

import argparse
import re
import sys
import tempfile
from pathlib import Path

from ..core.errors import GradekitError
from ..core.files import Files, read_folder, write_file, write_folder, zipped
from ..core.key import PublicKey, decode_stored
from ..core.layout import PUBLIC_KEY
from ..core.report import UNTRACED, CheckResult, Report, indented, score_line
from ..sandbox.spawn import SpawnSandbox

BUNDLE = Path(__file__).absolute().parents[2]
FURTHER_INPUTS = "Grading also tries further inputs, so an answer must work in general and not only on these examples."


def public_key() -> PublicKey:
    mend = "unpack the bundle again"
    if not (BUNDLE / PUBLIC_KEY).is_file():
        raise GradekitError(f"{PUBLIC_KEY} is missing: {mend}")
    return decode_stored((BUNDLE / PUBLIC_KEY).read_bytes(), PublicKey, PUBLIC_KEY, mend)


def pack_results() -> None:
    """Zip the results folder, if the experiment has made one."""
    if files := read_folder(BUNDLE / "results"):
        write_file(BUNDLE / "results.zip", zipped(files))
        print("Wrote results.zip.")


def main() -> None:
    parser = argparse.ArgumentParser(description="Check your saved work.", epilog="example: python selfcheck.py --pack")
    parser.add_argument("notebook", nargs="?", type=Path, default=BUNDLE / "assignment.ipynb")
    parser.add_argument("--pack", action="store_true", help="write results.zip and submission.zip too")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    arguments = parser.parse_args()
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        if not arguments.notebook.is_file():
            raise GradekitError(f"{arguments.notebook} is not there. If you renamed it: python selfcheck.py NAME.ipynb")
        if arguments.pack:
            pack_results()
        files = [file for file in (arguments.notebook, BUNDLE / "results.zip") if file.is_file()]
        report, modules = _check(files)
    except GradekitError as error:
        parser.exit(2, f"selfcheck: {error}\n")
    if arguments.pack:
        packed = {file.name: file.read_bytes() for file in files} | modules
        write_file(BUNDLE / "submission.zip", zipped(packed))
        print(f"Wrote submission.zip, which holds {', '.join(packed)}.\n")
    print(report.to_json() if arguments.json else _summary(report, arguments.pack))
    sys.exit(bool(_to_mend(report)))


def _to_mend(report: Report) -> list[CheckResult]:
    """Extra credit may be left undone, and what was not judged here may be right."""
    return [check for check in report.checks if check.status not in ("passed", "unmarked") and not check.extra_credit]


def _check(files: list[Path]) -> tuple[Report, Files]:
    """Return the student's own Python files too. The child is given what it would be given in grading."""
    with (
        tempfile.TemporaryDirectory(prefix="gradekit-") as support,
        SpawnSandbox(Path(support), [BUNDLE / "data", BUNDLE / "asserts"], own_code=True) as sandbox,
    ):
        # Imported only now, so that NumPy loads here and in the sandbox at the same time.
        from ..core.archive import Upload, read_paths
        from ..grading.grader import Grader
        from ..grading.submission import Submission

        key = public_key()
        present = [name for name in key.lesson.support if (BUNDLE / name).is_file()]
        write_folder(Path(support), {name: (BUNDLE / name).read_bytes() for name in present})
        modules = _own_modules(files[0], [*key.lesson.support, *(key.outline.files if key.outline else [])])
        uploads = [*read_paths(files, key.limits.file_mb), *map(Upload, modules, modules.values())]
        submission = Submission(uploads, key)
        return Grader(key, None, sandbox, BUNDLE / "data").grade(submission), submission.modules


def _own_modules(notebook: Path, support: list[str]) -> Files:
    """The Python files beside the notebook, and those in each folder that it or they import from."""
    folder = notebook.absolute().parent
    paths = sorted(folder.glob("*.py"))
    code = b"\n".join(path.read_bytes() for path in (notebook, *paths))
    for name in sorted(set(re.findall(rb"\b(?:import|from) +(\w+)", code))):
        paths += sorted((folder / name.decode()).rglob("*.py"))
    files = {path.relative_to(folder).as_posix(): path for path in paths}
    return {name: path.read_bytes() for name, path in files.items() if name not in support}


def _summary(report: Report, packed: bool) -> str:
    lines = [report.assignment, "", *(score_line(check, report) for check in report.checks), ""]
    further = f" {FURTHER_INPUTS}" if any(check.has_hidden_inputs for check in public_key().checks) else ""
    further = further or (" Grading may try further tests." if public_key().outline else "")
    lines.append(f"On the public examples: {report.score:g} / {report.max_score:g}.{further}")
    lines += [f"Not judged here: {check.id}. {check.message}" for check in report.checks if check.status == "unmarked"]
    if public_key().results:
        lines.append("Results are checked here for their form and their origin. Their ranges are for grading alone.")
    if UNTRACED in report.review:
        lines.append("Warning: results.zip does not come from the notebook as it is now, so it would score 0.")
    lines += [f"Warning: {doubt}" for doubt in report.review if doubt != UNTRACED]
    failed = _to_mend(report)
    failed.sort(key=lambda check: check.status == "blocked")
    if not failed:
        step = "hand in submission.zip, or the files in it." if packed else "python selfcheck.py --pack, and hand in."
        return "\n".join([*lines, "", f"Next: {step}"])
    if failed[0].id in (check.id for check in public_key().questions):
        step = f"mend {failed[0].id}, save the notebook, and run this again."
    else:
        step = "restart the kernel, run the whole notebook, save it, and run python selfcheck.py --pack."
    return "\n".join([*lines, "", f"First failure: {failed[0].id}", indented(failed[0].message), "", f"Next: {step}"])
