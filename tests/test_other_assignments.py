"""Assignments unlike the shipped one."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from grader.author.ranges import prediction_range
from grader.core.files import unzipped, zipped
from kit import ROOT, check, edit, grade, notebook, npy, refusal, run, write

PANDAS = {
    "reference/assignment.toml": 'title = "Sales"\nlibraries = ["pandas>=2"]',
    "data/sales.csv": "shop,amount\nnorth,3\nsouth,5\nnorth,8\neast,1\n",
    "reference/notebook.py": """# %%
import pandas as pd
# %%
def totals(least):
    sales = pd.read_csv("data/sales.csv")
    # BEGIN SOLUTION
    table = sales[sales.amount >= least].groupby("shop", as_index=False).sum()
    # END SOLUTION
    return table
""",
    "reference/checks.py": """from grader import Check
checks = [Check("totals", points=5, public=[{"least": 2}], hidden=lambda rng: {"least": rng.integers(9)})]""",
}


def test_pandas_and_a_csv_reach_the_child_the_bundle_and_the_package(tmp_path):
    root = write(tmp_path / "sales", PANDAS)
    for command in (
        ["build"],
        ["audit"],
        ["release", "--out", tmp_path / "b"],
        ["package", "coursera", "--out", tmp_path / "c.zip"],
    ):
        run(*command, "--assignment", root)
    solution = root / "reference/solution.ipynb"
    report = grade(solution.read_bytes(), assignment=root)
    assert (report.score, report.max_score, report.confined) == (5, 5, True)
    assert (
        "['amount'][0] is 5.5, not 11"
        in grade(notebook((".sum()", ".mean()"), base=solution), assignment=root).checks[0].message
    )
    run("selfcheck.py", solution, command=(sys.executable,), cwd=tmp_path / "b")
    packaged = unzipped((tmp_path / "c.zip").read_bytes())
    assert "private/assignment/data/sales.csv" in packaged
    assert b"pandas>=2" in packaged["requirements.txt"]
    assert "pandas>=2" in (tmp_path / "b/requirements.txt").read_text()


def test_a_missing_library_is_the_instructors_fault(tmp_path):
    root = write(tmp_path / "sales", PANDAS)
    write(tmp_path, {"site-packages/rare.py": "import pandas\nread_csv = pandas.read_csv"})
    edit(root / "reference/notebook.py", "import pandas as pd", "import rare as pd")
    script = f"import sys, grader.cli; sys.path.append({str(tmp_path / 'site-packages')!r}); grader.cli.main()"
    run("build", "--assignment", root, command=(sys.executable, "-c", script))
    assert "install the assignment's libraries" in refusal(root / "reference/solution.ipynb", "--assignment", root)
    edit(root / "reference/assignment.toml", "pandas>=2", "absent-library>=2")
    run("build", "--assignment", root, command=(sys.executable, "-c", script))
    assert "pip install 'absent-library>=2'" in refusal(root / "reference/solution.ipynb", "--assignment", root)


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    """Write each file and run each command of the authoring tutorial, in order."""
    folder = tmp_path_factory.mktemp("tutorial")
    blocks = re.findall(r"(?s)(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)```", (ROOT / "docs/authoring.md").read_text())
    for name, language, text in blocks:
        if name:
            write(folder, {name: text})
        elif language == "sh":
            path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
            subprocess.run(["sh", "-ec", text], cwd=folder, env={"PATH": path}, check=True)
    return folder


def test_the_tutorials_unseeded_experiment(tutorial):
    root = tutorial / "dice"
    solution, blank = root / "reference/solution.ipynb", root / "student_template/assignment.ipynb"
    right, wrong = (zipped({"estimate.npy": npy([3.5, spread])}) for spread in (2.9, 6.0))
    assert run("build", "--check", "--assignment", root).stdout == "Up to date.\n"
    assert grade(solution.read_bytes(), right, assignment=root).score == 100
    assert "outside its range" in check(grade(solution.read_bytes(), wrong, assignment=root), "estimate").message
    assert grade(blank.read_bytes(), right, assignment=root).score == 0
    assert grade(notebook(("- 1)", "- 0)"), base=solution), right, assignment=root).review


def test_an_unseeded_experiment_must_be_declared(starter):
    edit(starter / "reference/assignment.toml", 'replay = "replay"', "")
    edit(starter / "reference/notebook.py", "descend(200)", "descend(200) + np.random.rand()")
    assert "repeats = 30" in refusal("build", "--assignment", starter)
    edit(starter / "reference/notebook.py", 'check("predict")', "np.random.seed(1)")
    run("build", "--assignment", starter)


@pytest.mark.parametrize(("averaged", "points"), [(1, 1), (1, 20), (20, 20)])
@pytest.mark.parametrize("kind", ["normal", "uniform", "lognormal", "squared error"])
def test_the_false_rejection_rate(kind, averaged, points):
    rng, stated = np.random.default_rng(0), 0.01
    draw = {
        "normal": lambda *shape: rng.normal(size=shape),
        "uniform": lambda *shape: rng.uniform(size=shape),
        "lognormal": lambda *shape: rng.lognormal(0, 0.5 if averaged == 1 else 0.1, shape),
        "squared error": lambda *shape: rng.chisquare(1 if averaged == 1 else 200, shape),
    }[kind]
    rejected = []
    for _ in range(1000):
        low, high = prediction_range(draw(30, points), averaged, stated)
        fresh = draw(50, averaged, points).mean(axis=1)
        rejected.append(((fresh < low) | (fresh > high)).any(axis=1).mean())
    assert np.mean(rejected) < stated * (1.1 if kind in ("normal", "uniform") else 1.5)
    if kind == "normal":
        assert np.mean(rejected) > stated / 3, "the range is needlessly wide"
