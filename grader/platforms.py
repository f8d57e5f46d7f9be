"""What a packaged autograder runs: grade the platform's submission folder, and answer in its format."""

import json
import shutil
import sys
from pathlib import Path

from .author.upgrade import open_assignment
from .core.archive import read_paths
from .core.errors import GradekitError
from .core.files import write_file
from .core.layout import RESULTS, SOLUTION
from .core.report import Report
from .grading.grader import Grader
from .grading.submission import Submission
from .sandbox.choose import for_submissions
from .sandbox.confine import has_landlock, hide_memory

ASSIGNMENT = Path("assignment").resolve()


def gradescope(report: Report, root: Path) -> None:
    tests = [
        {
            "name": f"{check.id}: {check.title}",
            "score": check.score,
            "max_score": check.max_score,
            "status": "passed" if check.status == "passed" else "failed",
            "output": check.message,
            "output_format": "text",
        }
        for check in report.checks
    ]
    results = {
        "score": report.score,
        "output": "\n".join(report.notes + report.review),
        "output_format": "text",
        "tests": tests,
        "extra_data": {"review": report.review},
    }
    write_file(root / "results" / "results.json", json.dumps(results).encode())


def coursera(report: Report, root: Path) -> None:
    # Only the text file is certain to be shown as text, so the student's own lines go there.
    write_file(root / "txtFeedback.txt", str(report).encode())
    summary = f"Score: {report.score:g} / {report.max_score:g}"
    share = min(report.score / (report.max_score or 1), 1.0)  # Extra credit cannot take it past the whole.
    feedback = {"fractionalScore": share, "feedback": summary, "feedbackType": "TXT"}
    write_file(root / "feedback.json", json.dumps(feedback).encode())


def automatic_part(paths: list[Path], *, only_once: bool = False) -> Report:
    """With `only_once`, this machine is thrown away after the grade, and the solution's files may go first."""
    hide_memory()
    with for_submissions(ASSIGNMENT, unconfined=False, may_share_user=only_once) as sandbox:
        assignment = open_assignment(ASSIGNMENT)
        key, hidden = assignment.keys()
        if only_once and not has_landlock():  # The sandbox proves that they are out of reach before any child starts.
            shutil.rmtree(ASSIGNMENT / "reference", ignore_errors=True)
        grader = Grader(key, hidden, sandbox, ASSIGNMENT / "data", assignment.settings.notebook_libraries)
        report = grader.grade(Submission(read_paths(paths, key.limits.file_mb), key), results_count_alone=False)
    if key.outline and key.outline.written:
        written = {question.id: question.points for question in key.outline.written}
        report.checks = [check for check in report.checks if check.id not in written]
        report.max_score = round(report.max_score - sum(written.values()), 6)
        listed = ", ".join(f"{name} (worth {points:g})" for name, points in written.items())
        report.notes.insert(0, f"Marked by hand, and not part of this score: {listed}.")
    return report


def prove() -> None:
    """While the image is built, so that a fault shows to the instructor and not to students."""
    report = automatic_part([path for path in (ASSIGNMENT / SOLUTION, ASSIGNMENT / RESULTS) if path.is_file()])
    if not all(check.has_full_marks for check in report.checks):
        raise GradekitError(f"the solution does not get full marks here.\n{report}")
    print(f"gradekit: the solution scores {report.score:g} / {report.max_score:g}.")


def main(words: list[str]) -> None:
    try:
        match words:
            case ["gradescope", root]:
                gradescope(automatic_part([Path(root, "submission")]), Path(root))
            case ["coursera", root]:
                coursera(automatic_part([Path(root, "submission")], only_once=True), Path(root))
            case _:
                prove()
    except GradekitError as error:  # With no result written, the platform shows a grader's error and not a zero.
        print(f"gradekit: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main(sys.argv[1:])
