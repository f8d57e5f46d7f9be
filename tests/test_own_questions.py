"""Tests, variables and written questions in a notebook of our own."""

import re
import shutil

import pytest

from kit import ROOT, check, edit, grade, notebook, refusal, run, write
from sources import points

NOTEBOOK = "reference/notebook.py"
TYPICAL = "typical = np.median(celsius(readings))"
NO_OFFSET = ("(fahrenheit - 32)", "fahrenheit")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    run("new", folder := tmp_path_factory.mktemp("new") / "week")
    return folder


@pytest.fixture
def week(built, tmp_path):
    return shutil.copytree(built, tmp_path / "week")


def graded(root, *edits, **cells):
    return grade(notebook(*edits, base=root / "reference/solution.ipynb", **cells), assignment=root)


def test_the_starter_needs_no_checks_and_keeps_its_secrets(built, tmp_path):
    assert not (built / "reference/checks.py").exists()
    assert points(graded(built)) == {"conversion": 4, "typical": 3}
    for command in (["audit"], ["release", "--out", tmp_path], ["package", "gradescope", "--out", tmp_path / "a.zip"]):
        run(*command, "--assignment", built)
    given = (tmp_path / "assignment.ipynb").read_bytes() + (tmp_path / "asserts/public.msgpack").read_bytes()
    assert not any(secret in given for secret in (b"36.5", b"np.median", b"outlier", b"fifth"))


def test_a_variable_is_compared_without_telling_its_value(built):
    assert graded(built, (TYPICAL, "typical = 11.5")).score == 7
    assert check(graded(built, (TYPICAL, "typical = 14")), "typical").message == "typical holds a wrong value."


def test_part_of_a_line_may_be_the_answer(week):
    edit(week / NOTEBOOK, TYPICAL, f"{TYPICAL}  # SOLUTION\nprint(typical)")
    run("build", "--assignment", week)
    assert '"typical = ...\\n",\n    "print(typical)"' in (week / "student_template/assignment.ipynb").read_text()
    assert graded(week).score == 7


def test_a_variable_has_no_second_guess(built):
    assert points(graded(built, (TYPICAL, "typical = 14"), last=[TYPICAL]))["typical"] == 0


def test_a_right_function_stands_in_for_a_variable(built):
    report = graded(built, NO_OFFSET)
    assert (points(report), check(report, "typical").stood_in) == ({"conversion": 0, "typical": 3}, ["conversion"])


@pytest.mark.parametrize(
    ("right", "also_right", "wrong"),
    [
        ('"b"', "'B'.lower()", '"c"'),
        ("np.arange(9000) / 7", "[n / 7 for n in range(9000)]", "np.arange(9000) / 7.001"),
        ("pd.DataFrame({'a': [1], 'b': [2.5]})", "pd.DataFrame({'b': [2.5], 'a': [1.0]})", "{'a': [1], 'b': [2.5]}"),
    ],
)
def test_a_variable_may_be_a_choice_an_array_or_a_table(week, right, also_right, wrong):
    edit(week / NOTEBOOK, "import numpy as np", "import numpy as np\nimport pandas as pd")
    edit(week / NOTEBOOK, TYPICAL, f"typical = {right}")
    run("build", "--assignment", week)
    earned = [
        points(graded(week, (f"typical = {right}", f"typical = {other}")))["typical"] for other in (also_right, wrong)
    ]
    assert earned == [3, 0]


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("points=4", 'points="many"', "cell 6, line 1: its metadata"),
        (' test="conversion" points=4', "", "hidden tests belong in a test cell"),
        ("assert np.isclose(celsius(212)", "# HIDDEN\nassert np.isclose(celsius(212)", "would hide nothing"),
        (TYPICAL, "typical = object()", "cannot be compared"),
        (
            TYPICAL,
            "typical = np.random.default_rng(__import__('time').time_ns()).random()",
            "fails 1 of its tests: typical.",
        ),
    ],
)
def test_a_slip_is_named(week, old, new, says):
    edit(week / NOTEBOOK, old, new)
    assert says in refusal("build", "--assignment", week)


def test_checks_py_and_the_notebooks_questions_go_together(week):
    manual = (ROOT / "docs/authoring.md").read_text()
    write(
        week, {"reference/checks.py": re.search(r"(?s)`week/reference/checks.py`:\n\n```python\n(.*?)```", manual)[1]}
    )
    run("build", "--assignment", week)
    assert points(graded(week)) == {"celsius": 5, "conversion": 4, "typical": 3}
    report = graded(week, NO_OFFSET)
    assert points(report) == {"celsius": 0, "conversion": 0, "typical": 3}
    assert check(report, "celsius").mistake == "no offset"
