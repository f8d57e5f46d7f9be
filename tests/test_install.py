"""The wheel, with the oldest libraries that it allows, in a folder away from the checkout."""

import json
import sys
import tomllib

import pytest

from grader.core.files import unzipped
from kit import RESULTS, ROOT, SGD_STEP, SHORT, UV, cells, notebook, run, scores, write


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("installed")
    run("build", "--wheel", "--out-dir", home, ROOT, command=UV)
    run("venv", "--python", sys.executable, home / "venv", command=UV)
    # The oldest libraries have no builds for newer Pythons.
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    oldest = [line.replace(">=", "==") for line in required if sys.version_info < (3, 13)]
    run("pip", "install", "--python", home / "venv", *home.glob("*.whl"), *oldest, command=UV)
    return home


def test_the_wheel_adds_one_package(home):
    (wheel,) = home.glob("*.whl")
    assert {name.split("/")[0].split("-")[0] for name in unzipped(wheel.read_bytes())} == {"grader", "gradekit"}


def test_the_default_install_leaves_the_lessons_speed_ups_out(home):
    script = (
        "from importlib.util import find_spec; print(*filter(find_spec, 'numba joblib matplotlib IPython'.split()))"
    )
    assert run("-c", script, command=[home / "venv/bin/python"], cwd=home).stdout == "matplotlib IPython\n"


def test_every_command_works(home, tmp_path):
    write(
        tmp_path,
        {
            "in/ann/a.ipynb": notebook(),
            "in/ann/results.zip": RESULTS.read_bytes(),
            "in/bo/a.ipynb": notebook(("(x > 0.0)", "1")),
            "in/bo/r.zip": RESULTS.read_bytes(),
            "in/cy/released.zip": (ROOT / "tests/stored/lesson-1.zip").read_bytes(),
        },
    )
    write(tmp_path, {"adjust.csv": "student,check,score\nbo,sgd,1"})
    for command in (
        "build --check",
        "release --out bundle.zip",
        "package gradescope --out g.zip",
        "class in --out out --adjust adjust.csv",
        "new line",
        "audit --assignment line",
    ):
        run(*command.split(), command=[home / "venv/bin/grade"], cwd=tmp_path)
    assert scores(tmp_path / "out") == {"ann": 100, "bo": 41, "cy": 100}
    assert "def get_gradient" in (tmp_path / "out/feedback/bo.html").read_text()


def test_the_experiment_runs(home, bundle):
    lesson = [cell["source"] for cell in cells(SHORT) if cell["cell_type"] == "code"]
    done = run("-c", "\n".join(lesson), command=[home / "venv/bin/python"], cwd=bundle, env={"MPLBACKEND": "Agg"})
    assert "Wrote results.zip" in done.stdout
    assert "numba cannot be imported" in done.stdout


@pytest.mark.parametrize(("options", "score"), [([], 100), (["--unconfined"], 90)])
def test_the_solution_inside_the_installed_package_cannot_be_read(home, tmp_path, options, score):
    (solution,) = home.glob("venv/lib/*/site-packages/grader/shipped/reference/notebook.py")
    spy = f"SIGN = 1\nif open({str(solution)!r}):\n    SIGN = -1"
    write(tmp_path, {"a.ipynb": notebook((SGD_STEP, f"{SGD_STEP} * SIGN"), first=[spy])})
    done = run("a.ipynb", RESULTS, "--json", *options, command=[home / "venv/bin/grade"], cwd=tmp_path)
    assert json.loads(done.stdout)["score"] == score
