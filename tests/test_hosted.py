"""The bundle on Colab and JupyterLite. Neither can be reached from a test, so a real kernel plays each."""

import base64
import json
import os
import re
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from grader.core.files import read_folder, unzipped, zipped
from kit import SHORT, SOLUTION, as_bytes, cells, code, grade_files, notebook, run, write
from sources import Imported, answer, graded, markdown, points, tested

# The three things that we ask of Colab. The student's computer is a folder.
COLAB = {
    "google/colab/__init__.py": "",
    "google/colab/files.py": (
        "import pathlib, shutil\n"
        "COMPUTER = pathlib.Path(__file__).parents[2]\n"
        "def upload():\n    return {'bundle (1).zip': (COMPUTER / 'bundle.zip').read_bytes()}\n"
        "def download(name):\n    shutil.copy(name, COMPUTER / 'downloaded.zip')\n"
    ),
    "google/colab/_message.py": (
        "import json\nfrom .files import COMPUTER\n"
        "def blocking_request(kind, request, timeout_sec):\n"
        "    return {'ipynb': json.loads((COMPUTER / 'open.ipynb').read_bytes())}\n"
    ),
}
# What Pyodide lacks, and the errors that it gives.
LITE = """
import subprocess, sys
def refuse(*arguments, **options):
    raise OSError(138, "emscripten does not support processes.")
subprocess.Popen.__init__ = refuse
sys.modules.update(psutil=None, numba=None, joblib=None, tqdm=None)
"""
PICTURE = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")


def handed_out(bundle):
    return cells(base=bundle / "assignment.ipynb")


def solved(bundle, *edits):
    first, *_, last = handed_out(bundle)
    return [first, *cells(*edits)[1:], last]


def printed(found, folder):
    book = nbformat.reads(as_bytes(found).decode(), as_version=4)
    NotebookClient(book, timeout=300, kernel_name="python3").execute(cwd=folder)
    return "".join(output.get("text", "") for cell in book.cells for output in cell.get("outputs", []))


def on_colab(found, files, folder):
    """Return what was printed, and the file that was downloaded, if any."""
    computer = write(folder / "computer", COLAB | files)
    (folder / "content").mkdir()
    start = f"import sys; sys.path.insert(0, {str(computer)!r}); import google.colab; del sys"
    said = printed([code(start), *found], write(folder / "content", {"drive/MyDrive/diary.py": ""}))
    return said, read_folder(computer).get("downloaded.zip")


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imported")
    attached = {"attachments": {"b.gif": {"image/gif": base64.b64encode(PICTURE).decode()}}}
    source = [
        markdown('![a](pictures/a%20a.gif "A") <img width=5 src="pictures/a a.gif"> `![a](pictures/a%20a.gif)`'),
        answer("double", "def double(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION"),
        tested("doubles", "assert double(2) == 4"),
        markdown("Why?", grade_id="why", solution=True, grade=True, points=1),
        markdown("![b](attachment:b.gif)") | attached,
        graded("print(1)", "plot", solution=True, grade=True, points=1),
    ]
    made = Imported(folder, source, {"pictures/a a.gif": PICTURE})
    run("release", "--assignment", made.root, "--out", folder / "bundle")
    return made, folder / "bundle"


def test_the_lesson_is_set_up_run_and_downloaded_on_colab(bundle, tmp_path):
    work = [*solved(bundle, SHORT), code("if 0:\n    from google.colab import drive")]
    said, downloaded = on_colab(
        work, {"bundle.zip": zipped(read_folder(bundle)), "open.ipynb": as_bytes(work)}, tmp_path
    )
    assert (said.count("✓"), "Installing" in said, "On the public examples: 60 / 100" in said) == (7, False, True)
    assert set(unzipped(downloaded)) == {"assignment.ipynb", "results.zip"}
    report = grade_files({"submission.zip": downloaded})
    assert (report.score, report.review) == (60, [])
    assert all("ot run" in note for note in report.notes)


def test_an_imported_assignment_works_on_colab_from_a_zip_with_a_folder_in_it(imported, tmp_path):
    made, bundle = imported
    first, *_, last = handed_out(bundle)
    work = [first, *made.cells(), last]
    files = {"bundle.zip": zipped(read_folder(bundle, "week 1/")), "open.ipynb": as_bytes(work)}
    said, downloaded = on_colab(work, files, tmp_path)
    assert "✓ doubles" in said
    assert points(grade_files({"submission.zip": downloaded}, assignment=made.root)) == {"doubles": 1}


def test_the_blank_is_not_handed_in_when_colab_does_not_give_the_notebook(imported, tmp_path):
    first, *_, last = handed_out(imported[1])
    said, downloaded = on_colab([first, last], {"bundle.zip": zipped(read_folder(imported[1]))}, tmp_path)
    assert (downloaded, "Nothing was packed" in said, "Download .ipynb" in said) == (None, True, True)


def test_colab_installs_only_what_it_lacks(bundle):
    pip = "import sys; open('asked.txt', 'w').write(' '.join(sys.argv[1:]))"
    write(bundle, {"requirements.txt": "ipython>=999\njupyterlab\nlacking>=1\n", "pip.py": pip})
    run("-c", "from _selfcheck.student.colab import *; install_missing()", command=[sys.executable], cwd=bundle)
    assert (bundle / "asked.txt").read_text() == "install --quiet lacking>=1"


def test_the_lessons_pictures_are_in_its_notebook_and_its_page(bundle):
    figures = {base64.b64encode(content).decode() for content in read_folder(bundle / "figures").values()}
    assert len(figures) == 4
    for name in ("assignment.ipynb", "assignment.html"):
        assert figures <= set(re.findall(r"data:image/png;base64,([\w+/=]+)", (bundle / name).read_text()))


def test_linked_and_attached_pictures_are_embedded_but_not_in_code(imported):
    url = f"data:image/gif;base64,{base64.b64encode(PICTURE).decode()}"
    texts = [cell["source"] for cell in handed_out(imported[1])]
    assert f'![a]({url} "A") <img width=5 src="{url}"> `![a](pictures/a%20a.gif)`' in texts
    assert f"![b]({url})" in texts


def test_what_the_release_adds_is_no_part_of_an_answer(imported):
    made, bundle = imported
    without_ids = [cell | {"id": None, "metadata": {}} for cell in handed_out(bundle)]
    assert made.grade(without_ids).checks == made.blank().checks


def test_jupyterlite_runs_and_packs_with_no_child_process(bundle):
    work = solved(bundle, SHORT)
    write(bundle, {"assignment.ipynb": as_bytes(work), "helper.py": ""})
    pretend = f"import matplotlib.pyplot\n{LITE}\nsys.platform = 'emscripten'"
    said = printed([code(pretend), *work], bundle)
    assert (said.count("✓"), "It was not checked" in said, "right-click" in said) == (7, True, True)
    packed = (bundle / "submission.zip").read_bytes()
    assert set(unzipped(packed)) == {"assignment.ipynb", "results.zip", "helper.py"}
    assert grade_files({"submission.zip": packed}).score == 60


def test_the_command_packs_with_no_child_process(bundle):
    script = f"{LITE}\nimport runpy; runpy.run_path('selfcheck.py', run_name='__main__')"
    assert "--pack still packs" in run("-c", script, command=[sys.executable], cwd=bundle, status=2).stderr
    assert "not checked" in run("-c", script, "--pack", command=[sys.executable], cwd=bundle).stdout
    assert "assignment.ipynb" in unzipped((bundle / "submission.zip").read_bytes())


def test_the_last_cell_packs_the_copy_that_is_open(bundle):
    write(bundle, {"mine.ipynb": SOLUTION.read_bytes()})
    environment = os.environ | {"JPY_SESSION_NAME": "course/mine.ipynb"}
    done = run("-c", handed_out(bundle)[-1]["source"], command=[sys.executable], cwd=bundle, env=environment)
    assert "On the public examples: 60 / 100" in done.stdout
    assert set(unzipped((bundle / "submission.zip").read_bytes())) == {"mine.ipynb"}


def test_a_pipe_in_a_windows_code_page_gets_every_verdict(bundle):
    options = {"command": [sys.executable], "cwd": bundle, "encoding": "cp1252"}
    options["env"] = os.environ | {"PYTHONIOENCODING": "cp1252"}
    wrong = ("    return grads", "    raise ValueError('δ é')")
    sources = [cell["source"] for cell in cells(wrong) if cell["cell_type"] == "code"]
    said = run("-c", "\n".join(sources[: sources.index('check("sgd")')]), **options).stdout
    assert ("ok get_value passes" in said, "FAIL get_gradient" in said, "? é" in said) == (True, True, True)
    write(bundle, {"assignment.ipynb": notebook(wrong)})
    assert "? é" in run("selfcheck.py", status=1, **options).stdout
    assert "δ é" in json.loads(run("selfcheck.py", "--json", status=1, **options).stdout)["checks"][1]["message"]
