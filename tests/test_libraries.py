"""Everyday libraries work when confined, and what cannot work here goes to review with its cause."""

from importlib.util import find_spec

import pytest

from classroom import Classroom
from kit import refusal, run, write
from small import VOLUME, WRONG_VOLUME, cubes, ipynb, volume_with

USES = {
    "KMeans": "from sklearn.cluster import KMeans; KMeans(2, n_init=1).fit(np.eye(9))",
    "a forest on all cores": "from sklearn.ensemble import RandomForestRegressor as F;"
    "F(3, n_jobs=-1).fit([[0], [1]], [0, 1])",
    "cross-validation on all cores": "from sklearn import linear_model as m, model_selection as s;"
    "s.cross_val_score(m.Ridge(), np.eye(9), range(9), cv=3, n_jobs=-1)",
    "SQLite": "import sqlite3; db = sqlite3.connect('x.db');db.execute('create table if not exists t(x)'); db.commit()",
    "asyncio": "import asyncio; asyncio.run(asyncio.to_thread(abs, 1))",
    "a thread pool": "from concurrent.futures import ThreadPoolExecutor as P; list(P(8).map(abs, range(99)))",
    "Polars": "import polars as pl; pl.DataFrame({'a': [1, 1]}).lazy().group_by('a').len().collect()",
    "a plot": "import matplotlib.pyplot as plt; plt.plot([1]); plt.savefig('x.png'); plt.close()",
    "a temporary folder": "import shutil, tempfile as t; shutil.rmtree(t.mkdtemp()); t.TemporaryFile().close()",
    "a copied file": "import shutil; shutil.copy('data/x.txt', 'mine.txt'); shutil.copy2('mine.txt', 'b')",
    "torch.optim": pytest.param(
        "import torch; w = torch.ones(2, requires_grad=True); w.sum().backward(); torch.optim.Adam([w]).step()",
        marks=pytest.mark.skipif(not find_spec("torch"), reason="PyTorch is not installed"),
    ),
}


@pytest.fixture(scope="module", params=["undeclared", "declared"])
def homework(request, tmp_path_factory):
    libraries = ["scikit-learn", "polars", "matplotlib", "numba", *(["torch"] if find_spec("torch") else [])]
    settings = f"libraries = {libraries}" if request.param == "declared" else ""
    return cubes(tmp_path_factory.mktemp("libraries"), settings=settings, files={"data/x.txt": "x"})


@pytest.mark.parametrize("line", USES.values(), ids=USES)
def test_a_library_works_when_confined(homework, line):
    imports = [statement for statement in line.split(";")[0].split("\n") if "import" in statement]
    report = homework.grade(*imports, volume_with(line))
    assert (report.score, report.confined, report.notes) == (1, True, []), str(report)


@pytest.mark.parametrize("options", ["", "cache=True", "parallel=True"])
def test_numba_works_and_its_compiling_is_not_the_students_time(homework, options):
    body = "\n".join(f"    total += np.sort(np.linspace(0, x, 9 + {n})).cumsum().std() * 0" for n in range(3))
    helper = f"from numba import njit\n@njit({options})\ndef cubed(x):\n    total = x ** 3\n{body}\n    return total"
    report = homework.grade(helper, "def volume(side):\n    return cubed(side)")
    assert report.score == 1, str(report)


FROM_TABLE = "def volume(side):\n    return side ** POWER"
DOUBTS = {
    "a path of their own": (["POWER = np.loadtxt('C:/Users/me/three.txt')", FROM_TABLE], "a file that is not here"),
    "a path in the answer": ([volume_with("open('/content/drive/x')")], "a file that is not here"),
    "a script of their own": (["%run mine.py", FROM_TABLE], "a file that is not here"),
    "a missing library": (["from nowhere import POWER", FROM_TABLE], "not installed here"),
    "all of a missing library": (["from nowhere import *", FROM_TABLE], "not installed here"),
    "a missing library in the answer": ([volume_with("import nowhere")], "not installed here"),
    "the network": ([volume_with("import urllib.request as u; u.urlopen('http://127.0.0.1:9')")], "does not allow"),
    "a process pool": ([volume_with("import multiprocessing as m; m.Pool(2)")], "fails on"),
    "a shell command": (["POWER = !echo 3", "POWER = int(POWER[0])", FROM_TABLE], "does not allow"),
    "a changed data file": ([volume_with("open('data/three.txt', 'w')")], "does not allow"),
    "a statement that crashed": (
        ["import os", "POWER = os._exit(0) or 3", FROM_TABLE],
        "a statement that was left out",
    ),
    "another assignment": (["def area(side):\n    return side ** 2"], "another assignment"),
}


@pytest.mark.parametrize(("cells", "says"), DOUBTS.values(), ids=DOUBTS)
def test_a_zero_that_may_not_be_the_students_fault_goes_to_review(cube, cells, says):
    report = cube.grade(*cells)
    assert report.score == 0
    assert says in " ".join(report.review), str(report)


@pytest.mark.parametrize("answer", [VOLUME, WRONG_VOLUME, volume_with("slip")])
def test_an_obstacle_that_has_no_bearing_on_the_answer_does_not(cube, answer):
    assert cube.grade("from google.colab import drive\ndrive.mount('x')", "!pip install x", answer).review == []


def test_an_answer_that_needs_an_offered_library_which_is_not_here_is_not_graded(tmp_path):
    homework = cubes(tmp_path, settings='notebook_libraries = ["Far-Away>=2"]')
    needs, idle, other = volume_with("import far_away.part"), "import far_away", volume_with("import never_offered")
    room = Classroom(tmp_path, homework)
    works = {"needs.ipynb": ipynb(needs), "idle.ipynb": ipynb(idle, VOLUME), "other.ipynb": ipynb(other)}
    assert "pip install 'Far-Away>=2'" in run(*room.words(works), status=2).stdout
    assert room.scores() == {"needs": None, "idle": 1, "other": 0}
    assert "needs Far-Away" in refusal(write(tmp_path, works) / "needs.ipynb", "--assignment", homework.root)
