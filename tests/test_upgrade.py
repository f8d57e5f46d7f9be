"""What the released version stored still opens. It made the files in stored/ itself, at commit d78c02a."""

import sys
from pathlib import Path

import pytest

from grader.core.files import unzipped
from kit import edit, grade, notebook, refusal, run, scores, snapshot, table, write

STORED = Path(__file__).with_name("stored")


@pytest.fixture
def old(tmp_path):
    return write(tmp_path / "old", unzipped((STORED / "assignment-1.zip").read_bytes()))


def test_it_grades_with_no_step_by_hand_and_is_left_as_it_was(old, tmp_path):
    before, solution = snapshot(old), old / "reference/solution.ipynb"
    assert "Total: 105 / 105" in run(solution, old / "reference/results.zip", "--assignment", old).stdout
    # Its own keys held these keys as text, and took 0 for 1e-19.
    assert grade(notebook(("step * 1e-19", "0"), base=solution), assignment=old).score == 80
    write(tmp_path, {"in/ann.ipynb": solution.read_bytes()})
    run("class", tmp_path / "in", "--out", tmp_path / "out", "--assignment", old)
    assert scores(tmp_path / "out") == {"ann": 85}
    run("release", "--out", tmp_path / "bundle", "--assignment", old)
    assert (
        "85 / 105" in run("selfcheck.py", solution, command=(sys.executable,), cwd=tmp_path / "bundle", status=1).stdout
    )
    assert snapshot(old) == before


def test_an_edit_still_asks_for_a_build_which_stores_the_new_format(old):
    edit(old / "reference/checks.py", "Point(1, 2)", "(1, 2)")
    assert "checks.py changed" in refusal(old / "reference/solution.ipynb", "--assignment", old)
    assert "Running" not in run("build", "--assignment", old).stdout
    assert '"format": 2' in (old / "reference/build.json").read_text()


@pytest.fixture
def old_class(tmp_path):
    """Two downloads were graded into it, and the second dropped the first's one student."""
    return write(tmp_path, unzipped((STORED / "class-1.zip").read_bytes()))


def test_a_class_opens_whole(old_class):
    out = old_class / "out"
    before = scores(out) | {"earlyeve_10": 80}
    assert "another assignment" in refusal("class", "--out", out, cwd=old_class)
    for words in (["--assignment", "line"], [], ["download"]):
        run("class", "--out", "out", *words, cwd=old_class)
        assert (
            scores(out)
            == before
            == {"doejane_11": 80, "müllerjo_12": 40, "poeed_14": 0, "roeal_13": 55, "earlyeve_10": 80}
        )
        assert {student for student, row in table(out).items() if row["review"]} == {"poeed_14", "earlyeve_10"}
        assert [line.rpartition(",")[2] for line in (out / "gradebook.csv").read_text().split("\n")[2:7]] == [
            "8",
            "8",
            "4",
            "5.5",
            "0",
        ]
        assert "Neat work" in (out / "feedback/doejane_11.html").read_text()


def test_an_old_adjustment_lapses_when_new_work_comes(old_class):
    write(old_class, {"new/roeal_13_9_hw.ipynb": (old_class / "line/reference/solution.ipynb").read_bytes()})
    run("class", "new", "--out", "out", "--assignment", "line", cwd=old_class)
    row = table(old_class / "out")["roeal_13"]
    assert (row["score"], 'gradient = 25 "Half right"' in row["review"]) == ("80", True)
