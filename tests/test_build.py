"""`grade new`, `grade build` and `grade audit`, on the starter assignment."""

import re

import jupytext
import numpy as np
import pytest

from grader.core.files import zipped
from kit import ROOT, edit, npy, refusal, run, snapshot, write

NOTEBOOK, CHECKS, SETTINGS = (f"reference/{name}" for name in ("notebook.py", "checks.py", "assignment.toml"))
START, END = "    ### START CODE HERE ###\n", "    ### END CODE HERE ###\n"


def build(folder, *options, status=0):
    return run("build", "--assignment", folder, *options, status=status).stdout


def test_the_starter_works_as_it_stands(starter, tmp_path):
    for command in (
        ["audit"],
        ["release", "--out", tmp_path / "b"],
        ["package", "gradescope", "--out", tmp_path / "g.zip"],
    ):
        run(*command, "--assignment", starter)
    assert (
        "Total: 100 / 100"
        in run("reference/solution.ipynb", "reference/results.zip", "--assignment", ".", cwd=starter).stdout
    )


def test_the_assignment_is_the_one_that_the_working_folder_is_in(starter):
    assert "Total: 80 / 100" in run("solution.ipynb", cwd=starter / "reference").stdout


def test_new_never_overwrites(starter):
    before = snapshot(starter)
    assert "already in use" in refusal("new", starter)
    assert snapshot(starter) == before


def test_a_second_build_changes_no_byte(starter):
    before = snapshot(starter)
    assert build(starter) == "Up to date.\n"
    assert "Running the experiment" in build(starter, "--force")
    assert snapshot(starter) == before


def test_check_names_drift_tolerates_rounding_and_writes_nothing(starter):
    losses = np.load(starter / "reference/results.zip")["losses"]
    write(starter, {"reference/results.zip": zipped({"losses.npy": npy(losses * (1 + 1e-12))})})
    assert build(starter, "--check").endswith("Up to date.\n")
    write(
        starter,
        {
            "reference/results.zip": zipped({"losses.npy": npy(losses + 1e-5)}),
            "student_template/assignment.ipynb": "{}",
        },
    )
    before = snapshot(starter)
    assert re.findall("drifted: (.*)", build(starter, "--check", status=1)) == [
        "reference/results.zip",
        "student_template/assignment.ipynb",
    ]
    assert snapshot(starter) == before


def test_slow_steps_rerun_only_when_their_code_changes(starter):
    recipes = (
        "import numpy as np\n\ndef heights(solution):\n    np.save('data/heights.npy', solution.predict(1, 2, 3))\n"
    )
    assert "recipe heights" in build(write(starter, {"reference/recipes.py": recipes}))
    edit(starter / NOTEBOOK, "You will fit", "Fit")
    edit(starter / NOTEBOOK, "    return heights", "    return heights  # A comment.")
    assert "Running" not in build(starter)
    edit(starter / NOTEBOOK, "2 * np.mean(errors)", "np.mean(errors) * 2")
    assert re.findall(r"Running the (.*) \.", build(starter)) == ["experiment"]
    edit(starter / NOTEBOOK, "slope * x +", "x * slope +")
    assert re.findall(r"Running the (.*) \.", build(starter)) == ["recipe heights", "experiment"]
    (starter / "reference/recipes.py").unlink()
    build(starter)
    assert not (starter / "data/heights.npy").exists()


SLIPS = {
    "an unclosed marker": (NOTEBOOK, END, "", r"notebook.py, line 28 \(cell 5, line 2\): an unclosed"),
    "a nested marker": (NOTEBOOK, START, START * 2, r"line 29 \(cell 5, line 3\): a nested"),
    "a stray marker": (NOTEBOOK, START, "", r"cell 5, line 3\): a stray"),
    "a region outside a function": (
        NOTEBOOK,
        'check("predict")',
        "# BEGIN SOLUTION\nx = 1\n# END SOLUTION",
        "inside one function",
    ),
    "a marker that hides nothing": (NOTEBOOK, 'check("predict")', "### BEGIN HIDDEN TESTS", "hides nothing here"),
    "a mistyped setting": (SETTINGS, "margin =", "margn =", r"toml, line 18: .*`margn`.* Did you mean `margin`"),
    "a setting of the wrong type": (SETTINGS, "points = 20", 'points = "20"', r"toml, line 16: .*Expected `float`"),
    "broken TOML": (SETTINGS, '"results"', "results", r"assignment.toml: .*line 14"),
    "a range of an unknown array": (SETTINGS, 'array = "losses"', 'array = "loss"', r"line 17: .*Choose from losses"),
    "a wrong shape": (SETTINGS, "[200]", "[100]", r"shape is \(200,\), not \(100,\)"),
    "a check of an unknown name": (
        CHECKS,
        '"predict",',
        '"predikt",',
        r"checks.py, line \d+: .*no `predikt`.*predict, gradient",
    ),
    "a region with no check": (
        NOTEBOOK,
        "    return np.array(losses)",
        f"{START}    return losses\n{END}",
        "`descend` has a region but no check",
    ),
    "a cell with an unknown check": (
        NOTEBOOK,
        'check("predict")',
        'check("line")',
        "cell 6, line 1: there is no check",
    ),
    "a probe that fails": (CHECKS, "student.descend(10", "student.descend(ten", r"NameError.*, in `return \{"),
    "a mistyped argument": (CHECKS, "points=30", "point=30", r"checks.py, line \d+: TypeError.*point"),
    "a probe of an unknown name": (
        CHECKS,
        "student.descend",
        "student.descent",
        r"student.descent, which the notebook lacks",
    ),
    "a pattern that no longer matches": (
        NOTEBOOK,
        "slope * x + intercept",
        "intercept + slope * x",
        r"checks.py, line \d+: the pattern.*Copy it",
    ),
    "a reference that is random": (
        NOTEBOOK,
        "    return heights",
        "    return heights + np.random.rand()",
        r"checks.py, line \d+: .*not deterministic",
    ),
    "a reference that fails": (
        NOTEBOOK,
        "    return heights",
        "    return heigths",
        r"notebook.py, cell 5, line 5: NameError",
    ),
    "a blank that passes": (CHECKS, "points=30,", "points=30, probe=nothing,", "blank notebook must score 0"),
    "a solution that fails": (SETTINGS, "margin = 0.001", "between = [5, 6]", "must score full marks"),
}


@pytest.mark.parametrize(("file", "old", "new", "says"), SLIPS.values(), ids=SLIPS)
def test_a_slip_gets_its_place_and_mend_and_leaves_the_old_files(starter, file, old, new, says):
    edit(starter / CHECKS, "checks = [", "def nothing(student, **inputs): return 1\nchecks = [")
    edit(starter / file, old, new)
    before = snapshot(starter)
    assert re.search(says, refusal("build", "--assignment", starter))
    assert snapshot(starter) == before


def test_stale_fixtures_stop_a_grade(starter):
    edit(starter / CHECKS, "points=30", "points=40")
    assert re.search(
        "checks.py changed.*grade build", refusal(starter / "reference/solution.ipynb", "--assignment", starter)
    )
    assert "drifted" in build(starter, "--check", status=1)


def test_stray_files_do_not_make_fixtures_stale(starter):
    write(starter, {"reference/solution.nbconvert.ipynb": "{}", "student_template/results/losses.npy": ""})
    assert "Total: 80" in run(starter / "reference/solution.ipynb", "--assignment", starter).stdout


def test_a_later_format_is_refused_by_name(starter):
    edit(starter / "reference/build.json", '"format": 2', '"format": 3')
    assert "upgrade gradekit" in refusal("audit", "--assignment", starter)


@pytest.mark.parametrize("marker", ["### {} SOLUTION", "# {} SOLUTION"])
def test_an_ipynb_source_with_other_graders_markers_gives_the_same_student_notebook(starter, marker):
    before = (starter / "student_template/assignment.ipynb").read_bytes()
    text = (starter / NOTEBOOK).read_text()
    text = text.replace(START.strip(), marker.format("BEGIN")).replace(END.strip(), marker.format("END"))
    book = jupytext.reads(text, fmt="py:percent")
    book.cells[2].execution_count = 7
    jupytext.write(book, starter / "reference/notebook.ipynb")
    (starter / NOTEBOOK).unlink()
    build(starter)
    assert (starter / "student_template/assignment.ipynb").read_bytes() == before


@pytest.mark.parametrize(
    ("edits", "says"),
    [
        ([('"intercept": 1.0', '"intercept": 0.0')], "'no intercept' passes the public examples"),
        (
            [('"intercept": 1.0', '"intercept": 0.0'), ('"intercept": rng.normal()', '"intercept": 0.0')],
            "SURVIVOR predict: heights = slope * x\n",
        ),
        ([("points=30,", 'points=30, rewrites=[{"slope * x": "x"}],')], "rewrite 1 of predict, is right but fails"),
        ([("points=30,", 'points=30, equivalent={"x = 1": "why"},')], "is no surviving mutant"),
    ],
)
def test_the_audit_fails_weak_checks(starter, edits, says):
    for old, new in edits:
        edit(starter / CHECKS, old, new)
    build(starter)
    assert says in run("audit", "--assignment", starter, status=1).stdout


def test_the_toolkit_knows_nothing_of_reinforcement_learning():
    texts = snapshot(ROOT / "grader")
    assert texts
    assert [path for path, text in texts.items() if re.search(rb"(?i)agent|episode|rmsve", text)] == []
