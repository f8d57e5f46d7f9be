import json
import sys

import pytest

import grader
from kit import NO_MASK, RESULTS, ROOT, SOLUTION, notebook, refusal, run


def test_json_follows_the_contract_and_equals_the_apis_report(tmp_path):
    (work := tmp_path / "work.ipynb").write_bytes(notebook(NO_MASK))
    printed = json.loads(run(work, "--json").stdout)
    assert printed == json.loads(grader.grade(work).to_json())
    assert (printed["format"], printed["score"], printed["max_score"]) == (1, 50.0, 100.0)
    assert [check["status"] for check in printed["checks"]] == [
        "passed",
        "failed",
        *["passed"] * 5,
        "missing",
        "missing",
    ]
    assert all({"id", "score", "max_score", "status", "message"} <= check.keys() for check in printed["checks"])


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ([], "required"),
        (["nowhere.ipynb"], "nowhere.ipynb: no such file"),
        ([SOLUTION, "--jsn"], "--jsn"),
        ([SOLUTION, SOLUTION], "one student"),
        ([SOLUTION, "--assignment", "nowhere"], "not an assignment"),
        (["class", "nowhere", "--out", "out"], "no such file"),
        (["class", SOLUTION, "--out", "out"], "neither a folder nor"),
        (["package", "moodle", "--out", "x.zip"], "invalid choice"),
        (["release", "--out", ROOT / "data/bundle"], "part of the assignment"),
    ],
)
def test_a_wrong_call_gets_one_line(arguments, says, tmp_path):
    assert says in refusal(*arguments, cwd=tmp_path)


@pytest.mark.parametrize("command", ["", "class", "review", "new", "import", "build", "audit", "release", "package"])
def test_help_has_an_example(command):
    assert f"example:\n  grade {command}" in run(*command.split(), "--help").stdout


def test_a_grade_imports_nothing_slow():
    done = run(SOLUTION, RESULTS, command=(sys.executable, "-X", "importtime", "-m", "grader"))
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"numba", "matplotlib", "nbformat", "nbconvert", "jupytext", "IPython", "jinja2"}


def test_the_demo_prints_the_report_that_the_readme_shows():
    printed = run(command=(sys.executable, ROOT / "examples/demo.py")).stdout
    assert "Total: 100 / 100" in printed
    sample = (ROOT / "README.md").read_text().split("```text\n")[1].split("```")[0]
    assert sample in printed
    assert sample.count("FAIL") == 1  # The README says that one mistake cost one check, thanks to a stand-in.
    assert "stood in" in sample
