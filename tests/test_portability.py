"""Faults of Windows and macOS that can be shown on Linux. systems/test_windows.py has the others."""

import json
import os
import re
import shlex
import shutil

import psutil
import pytest

from grader.course.names import slugs
from grader.sandbox.watchdog import TICK, Stopwatch
from kit import GRADE, edit, refusal, run, snapshot, write
from small import cubes, ipynb, volume_with
from sources import Imported, answer, hidden, tested


def converting_clone(root, clone, *, autocrlf="true", keep_attributes=False):
    git = ("git", "-c", "user.name=A", "-c", "user.email=a@example.org", "-c", f"core.autocrlf={autocrlf}")
    if not keep_attributes:
        (root / ".gitattributes").unlink(missing_ok=True)
    for words in (["init"], ["add", "."], ["commit", "-m", "Add"], ["clone", ".", clone]):
        run(*words, command=git, cwd=root)
    return clone


def assert_is_up_to_date(root):
    before = snapshot(root)
    assert run("build", "--check", "--assignment", root).stdout.endswith("Up to date.\n")
    assert run("build", "--assignment", root).stdout == "Up to date.\n"
    assert snapshot(root) == before


def test_a_clone_with_autocrlf_has_not_drifted(starter, tmp_path):
    clone = converting_clone(starter, tmp_path / "clone")
    assert all(b"\r\n" in (clone / name).read_bytes() for name in ("data/points.csv", "reference/solution.ipynb"))
    assert_is_up_to_date(clone)
    edit(clone / "student_template/assignment.ipynb", "## Predict", "## Guess")
    assert "drifted: student_template/assignment.ipynb" in run("build", "--check", cwd=clone, status=1).stdout


def test_nor_has_one_whose_hidden_tests_read_a_file(tmp_path):
    cells = [
        answer("n", "### BEGIN SOLUTION\nn = 2\n### END SOLUTION"),
        tested("count", "assert n" + hidden("assert n == len(open('secret.txt').readlines())")),
    ]
    clone = converting_clone(Imported(tmp_path, cells, {"secret.txt": "a\nb\n"}).root, tmp_path / "clone")
    assert (clone / "reference/private/beside/secret.txt").read_bytes() == b"a\r\nb\r\n"
    assert_is_up_to_date(clone)


def test_nor_has_one_whose_generated_file_lost_its_crlf(tmp_path):
    recipe = "def table(solution):\n    with open('data/table.csv', 'wb') as file:\n        file.write(b'1\\r\\n')"
    root = cubes(tmp_path, files={"reference/recipes.py": recipe}).root
    clone = converting_clone(root, tmp_path / "clone", autocrlf="input")
    assert (clone / "data/table.csv").read_bytes() == b"1\n"
    assert_is_up_to_date(clone)


def test_git_converts_nothing_in_a_new_assignment(starter, tmp_path):
    clone = converting_clone(starter, tmp_path / "clone", keep_attributes=True)
    assert (clone / "data/points.csv").read_bytes() == (starter / "data/points.csv").read_bytes()


def test_the_authors_own_attributes_are_kept(tmp_path):
    run("new", write(tmp_path, {".gitattributes": "*.png binary\n"}))
    assert (tmp_path / ".gitattributes").read_text() == "*.png binary\n"


def test_a_suggested_command_can_be_pasted(starter, tmp_path):
    root = shutil.move(starter, tmp_path / "cours d'été")
    edit(root / "reference/checks.py", "points=30", "points=31")
    (suggested,) = re.findall(r"`grade (.*)`", refusal("release", "--assignment", root, "--out", tmp_path / "out"))
    assert "updated" in run("-c", f"{shlex.quote(str(GRADE))} {suggested}", command=["sh"]).stdout


def test_no_feedback_page_is_named_as_a_device():
    names = slugs(["Con", "aux", "COM1", "Conrad"])
    assert [key for key, slug in names.items() if slug == key] == ["Conrad"]


@pytest.mark.parametrize(("share", "is_stopped"), [(1 / 4, False), (1 / 30, False), (1 / 500, True), (0, True)])
def test_off_linux_a_turn_on_the_cpu_excuses_the_wait_for_it(monkeypatch, share, is_stopped):
    """A minute in which it gets a turn every second, and is always called running."""
    readings = ((int(tick * TICK) * share, 0.0, psutil.STATUS_RUNNING) for tick in range(9999))
    monkeypatch.setattr(psutil, "LINUX", False)
    monkeypatch.setattr(Stopwatch, "_reading", lambda _: next(readings))
    stopwatch = Stopwatch(0, 0.0)
    for _ in range(round(60 / TICK)):
        stopwatch.tick(0.0)
    assert (stopwatch.waiting > 10) == is_stopped


def test_json_survives_a_pipe_in_cp1252(cube, tmp_path):
    work = write(tmp_path, {"work.ipynb": ipynb(volume_with("raise ValueError('été')"))}) / "work.ipynb"
    piped = run(work, "--json", "--assignment", cube.root, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "été" in json.loads(piped.stdout)["checks"][0]["message"]
