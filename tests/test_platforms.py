"""What each platform's zip answers. systems/test_podman.py builds and runs them as the platforms do."""

import json
import shutil
import sys
from pathlib import Path

from kit import NO_MASK, RESULTS, edit, notebook, run, write


class Package:
    """Unpacked, with this Python in place of the one that setup.sh installs."""

    def __init__(self, platform, root, *options):
        self.root, self.source = root, root / "source"
        self.said = run("package", platform, "--out", root / "package.zip", *options).stdout
        shutil.unpack_archive(root / "package.zip", self.source)
        (self.source / "venv").symlink_to(Path(sys.executable).parents[1])

    def hand_in(self, files):
        shutil.rmtree(self.root / "submission", ignore_errors=True)
        write(self.root / "submission", files)

    def gradescope(self, files):
        self.hand_in(files)
        (self.root / "results").mkdir(exist_ok=True)
        run(shutil.copy(self.source / "run_autograder", self.root), command=["bash"])
        return json.loads((self.root / "results/results.json").read_text())

    def coursera(self, files):
        self.hand_in(files)
        run(self.source / "run_grader", self.root, command=["bash"])
        return json.loads((self.root / "feedback.json").read_text())

    def prove(self, status):
        return run(
            "-m", "grader.platforms", "prove", command=[sys.executable], cwd=self.source / "private", status=status
        )


def test_gradescope(tmp_path):
    package = Package("gradescope", tmp_path)
    results = package.gradescope({"hw.ipynb": notebook(NO_MASK), "results.zip": RESULTS.read_bytes()})
    assert results["score"] == sum(test["score"] for test in results["tests"]) == 50
    assert sum(test["max_score"] for test in results["tests"]) == 100
    assert {test["status"] for test in results["tests"]} == {"passed", "failed"}
    assert "ReLU" in results["tests"][1]["output"]
    assert results["output_format"] == "text"
    assert package.gradescope({"results.zip": RESULTS.read_bytes()})["score"] == 0


def test_coursera(tmp_path):
    feedback = Package("coursera", tmp_path).coursera({"renamed": notebook()})
    assert feedback == {"fractionalScore": 0.6, "feedback": "Score: 60 / 100", "feedbackType": "TXT"}
    assert "Total: 60 / 100" in (tmp_path / "txtFeedback.txt").read_text()


def test_a_question_that_is_marked_by_hand_is_left_to_the_platform(tmp_path):
    run("new", week := tmp_path / "week")
    solution = {"a.ipynb": (week / "reference/solution.ipynb").read_bytes()}
    package = Package("gradescope", tmp_path / "one", "--assignment", week)
    results = package.gradescope(solution)
    assert "why_median (worth 3)" in package.said and "by hand, and not part of this score" in results["output"]
    assert [(test["status"], test["max_score"]) for test in results["tests"]] == [("passed", 4), ("passed", 3)]
    assert Package("coursera", tmp_path / "other", "--assignment", week).coursera(solution)["fractionalScore"] == 1


def test_set_up_fails_if_the_solution_does(tmp_path):
    package = Package("gradescope", tmp_path)
    assert "scores 100 / 100" in package.prove(0).stdout
    edit(package.source / "private/assignment/reference/solution.ipynb", *NO_MASK)
    assert "does not get full marks" in package.prove(2).stderr
