"""What a packaged autograder runs: grade the platform's submission folder, and answer in its format."""

import json
import sys
from pathlib import Path

from .api import grade
from .core.errors import GradekitError
from .core.files import write_file
from .core.report import Report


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


def main(platform: str, root: Path) -> None:
    try:
        report = grade(root / "submission", assignment="assignment", results_count_alone=False)
    except GradekitError as error:  # With no result written, the platform shows a grader's error and not a zero.
        print(f"gradekit: {error}", file=sys.stderr)
        sys.exit(2)
    {"gradescope": gradescope, "coursera": coursera}[platform](report, root)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
