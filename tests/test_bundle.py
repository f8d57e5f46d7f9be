"""`grade release`, and the self-check as a student has it."""

import json
import shutil
import sys

import pytest

from grader.author.build import authors_checks
from grader.author.source import Source
from grader.core.assignment import Assignment
from grader.core.files import unzipped, zipped
from grader.core.values import unpack
from kit import (
    BLANK,
    NO_MASK,
    RESULTS,
    ROOT,
    SGD_STEP,
    SOLUTION,
    UV,
    as_bytes,
    code,
    edit,
    grade,
    grade_files,
    notebook,
    npy,
    refusal,
    result_files,
    run,
    write,
)


@pytest.fixture(scope="module")
def student_python(released, tmp_path_factory):
    venv = tmp_path_factory.mktemp("student")
    run("venv", "--python", sys.executable, venv, command=UV)
    run("pip", "install", "--python", venv, "-r", released / "requirements.txt", command=UV)
    return venv / "bin/python"


@pytest.fixture
def selfcheck(student_python, bundle):
    return lambda *options, status: (
        run(*options, command=(student_python, "selfcheck.py"), cwd=bundle, status=status).stdout
    )


def test_the_blank_fails_and_the_solution_passes_and_packs(selfcheck, bundle, student_python):
    run("-c", "import importlib.util as u; assert not u.find_spec('grader')", command=(student_python,), cwd=bundle)
    printed = selfcheck(status=1)
    assert "`get_value` is not written yet" in printed
    assert "Next: mend get_value" in printed
    write(bundle, {"assignment.ipynb": SOLUTION.read_bytes()})
    assert "run the whole notebook" in selfcheck(status=1)
    write(bundle / "results", result_files())
    assert "further inputs" in selfcheck("--pack", status=0)
    assert grade_files({"submission.zip": (bundle / "submission.zip").read_bytes()}).score == 100


def test_stale_results_are_warned_of(selfcheck, bundle):
    write(bundle, {"assignment.ipynb": notebook(NO_MASK), "results.zip": RESULTS.read_bytes()})
    assert "results.zip does not come from the notebook" in selfcheck(status=1)


def test_an_endless_loop_ends_with_a_message(selfcheck, bundle):
    write(bundle, {"assignment.ipynb": notebook((SGD_STEP, "while True: pass"))})
    assert "endless loop" in selfcheck(status=1)


def test_it_needs_no_fork_signal_or_shell(bundle):
    write(bundle, {"assignment.ipynb": SOLUTION.read_bytes(), "results.zip": RESULTS.read_bytes()})
    script = (
        "import os, runpy, signal, sys; del os.fork, os.system, signal.alarm, signal.setitimer;"
        "sys.modules.update(resource=None, numba=None); runpy.run_path('selfcheck.py', run_name='__main__')"
    )
    run("-c", script, command=(sys.executable,), cwd=bundle)


def test_the_self_check_agrees_with_grade_on_every_listed_mistake(selfcheck, bundle):
    files = Assignment(ROOT).files
    source = Source(files)
    with authors_checks(ROOT, files) as checks:
        mistakes = [(check, mistake) for check in checks for mistake in check.mistakes]
    for check, mistake in mistakes:
        work = as_bytes(list(map(code, source.edited(check.answer, mistake.edits, ""))))
        write(bundle, {"assignment.ipynb": work})
        ours, theirs = json.loads(selfcheck("--json", status=1))["checks"], grade(work).checks
        for own, graded in zip(ours, theirs, strict=True):
            if own["status"] == "blocked":
                assert check.answer in graded.stood_in
            else:
                assert (own["score"], own["mistake"]) == (graded.score, graded.mistake)
        assert [c.mistake for c in theirs if c.mistake] == [mistake.name]


def test_the_zip_is_the_same_each_time_and_holds_only_what_is_allowed(starter, tmp_path):
    write(starter, {"student_template/notes.txt": "mine", "student_template/old.ipynb": "{}"})
    run("build", "--assignment", starter)
    for name in ("a.zip", "b.zip"):
        run("release", "--assignment", starter, "--out", tmp_path / name)
    assert (tmp_path / "a.zip").read_bytes() == (tmp_path / "b.zip").read_bytes()
    files = unzipped((tmp_path / "a.zip").read_bytes())
    assert {name for name in files if not name.startswith("_selfcheck/")} == {
        *("README.md", "assignment.html", "assignment.ipynb", "requirements.txt", "selfcheck.py"),
        *("asserts/public.msgpack", "data/points.csv"),
    }
    assert files["_selfcheck/core/compare.py"] == (ROOT / "grader/core/compare.py").read_bytes()


LINE = "errors = predict(x,slope,intercept)-y"


@pytest.mark.parametrize(
    "planted",
    [
        {"student_template/helper.py": f"# {LINE}"},
        {"data/notes.txt": LINE.encode("utf-16")},
        {"data/old.zip": zipped({"old.py": LINE.encode()})},
    ],
)
def test_solution_text_stops_the_release(starter, tmp_path, planted):
    run("build", "--assignment", write(starter, planted))
    assert "holds the solution's" in refusal("release", "--assignment", starter, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_solution_in_the_lesson_stops_the_release_unless_it_is_not_secret(starter, tmp_path):
    edit(starter / "reference/notebook.py", "# ## The gradient", f"# Try `{LINE}`.")
    run("build", "--assignment", starter)
    assert "assignment.ipynb holds" in refusal("release", "--assignment", starter, "--out", tmp_path / "out")
    edit(starter / "reference/notebook.py", "intercept) - y\n", "intercept) - y  # not secret\n")
    run("build", "--assignment", starter)
    run("release", "--assignment", starter, "--out", tmp_path / "out")


@pytest.mark.parametrize("saved", [npy, lambda x: str(x.tolist())])
def test_a_hidden_input_stops_the_release(starter, tmp_path, saved):
    x = unpack(Assignment(starter).keys()[1].examples["predict"][0].inputs)["x"]
    run("build", "--assignment", write(starter, {"data/extra": saved(x)}))
    assert "hidden input of predict" in refusal("release", "--assignment", starter, "--out", tmp_path / "out")


def test_a_folder_with_other_files_is_not_released_into(bundle):
    shutil.copy(BLANK, bundle / "mine.ipynb")
    assert "mine.ipynb" in refusal("release", "--out", bundle)
