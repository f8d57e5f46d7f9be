"""Each platform's zip, unpacked into its folder layout and run through its own scripts."""

import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from kit import NO_MASK, RESULTS, SGD_STEP, notebook, run, without_landlock, write

# On CI, setup.sh meets a Python that is too old, as on Gradescope's image, and installs the system's own.
INSTALLS_PYTHON = bool(os.environ.get("CI")) and os.geteuid() == 0 and bool(shutil.which("apt-get"))
as_root = pytest.mark.skipif(not INSTALLS_PYTHON, reason="needs root, and a Python that other users can read")


def set_up(platform, place):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        root.chmod(0o755)
        run("package", platform, "--out", root / "grader.zip")
        shutil.unpack_archive(root / "grader.zip", root / place)
        write(root, {"bin/python3": f'#!/bin/sh\n{"exit 1" if INSTALLS_PYTHON else f"exec {sys.executable}"} "$@"'})
        (root / "bin/python3").chmod(0o755)
        run(root / place / "setup.sh", command=["bash"], env=os.environ | {"PATH": f"{root}/bin:{os.environ['PATH']}"})
        yield root


@pytest.fixture(scope="module")
def autograder():
    for root in set_up("gradescope", "source"):
        shutil.copy(root / "source/run_autograder", root)
        (root / "results").mkdir()
        yield root


@pytest.fixture(scope="module")
def coursera():
    yield from set_up("coursera", "grader")


def hand_in(root, files):
    shutil.rmtree(root / "submission", ignore_errors=True)
    write(root / "submission", files)


def gradescope(root, files, command=("/bin/bash",)):
    hand_in(root, files)
    run(root / "run_autograder", command=command, cwd=root)
    return json.loads((root / "results/results.json").read_text())


def spy(*actions):
    """SGD is right only if every action fails."""
    tries = [f"try:\n    {action}\n    SIGN = -1\nexcept OSError:\n    pass" for action in actions]
    return notebook((SGD_STEP, f"{SGD_STEP} * SIGN"), first=["import os, socket\nSIGN = 1", *tries])


def test_gradescope(autograder):
    results = gradescope(autograder, {"hw.ipynb": notebook(NO_MASK), "results.zip": RESULTS.read_bytes()})
    assert results["score"] == sum(test["score"] for test in results["tests"]) == 50
    assert sum(test["max_score"] for test in results["tests"]) == 100
    assert {test["status"] for test in results["tests"]} == {"passed", "failed"}
    assert "ReLU" in results["tests"][1]["output"]
    assert results["output_format"] == "text"
    assert gradescope(autograder, {"results.zip": RESULTS.read_bytes()})["score"] == 0


@pytest.mark.parametrize(
    "command", [["/bin/bash"], pytest.param(without_landlock("/bin/bash"), marks=as_root)], ids=["Landlock", "nobody"]
)
def test_gradescope_keeps_student_code_from_the_solution(autograder, command):
    work = spy(
        f"open('{autograder}/source/private/assignment/reference/notebook.py')",
        f"open('{autograder}/results/results.json', 'w')",
        f"open('/tmp/{autograder.name}.left', 'w')",
        "socket.socket()",
        "os.kill(os.getppid(), 0)",
    )
    assert gradescope(autograder, {"hw.ipynb": work, "results.zip": RESULTS.read_bytes()}, command)["score"] == 100
    assert gradescope(autograder, {"hw.ipynb": spy("open('data/true_V.npy')")}, command)["score"] == 50


@as_root
def test_without_landlock_an_open_solution_is_found_at_start_up(autograder):
    (private := autograder / "source/private").chmod(0o755)
    command = without_landlock(autograder / "source/venv/bin/python", "-m", "grader.platforms")
    hand_in(autograder, {"hw.ipynb": notebook()})
    assert "chmod o-rwx" in run("gradescope", autograder, command=command, cwd=private, status=2).stderr


def test_coursera_as_an_unprivileged_user(coursera):
    dockerfile = (coursera / "grader/Dockerfile").read_text()
    entry = json.loads(re.search("ENTRYPOINT (.*)", dockerfile)[1].replace('"/grader', f'"{coursera}/grader'))
    work = spy(f"open('{coursera}/grader/private/assignment/reference/notebook.py')", "socket.socket()")
    hand_in(shared := coursera / "shared", {"renamed": work})
    shared.chmod(0o777)
    run(shared, command=entry, env={"PATH": "/usr/bin:/bin"}, user=4242 if INSTALLS_PYTHON else None)
    assert json.loads((shared / "feedback.json").read_text()) == {
        "fractionalScore": 0.6,
        "feedback": "Score: 60 / 100",
        "feedbackType": "TXT",
    }
    assert "Total: 60 / 100" in (shared / "txtFeedback.txt").read_text()
