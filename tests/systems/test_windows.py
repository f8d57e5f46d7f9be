"""An instructor and a student on Windows, in folders with spaces and accents."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from http.cookiejar import CookieJar
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import psutil
import pytest
from wine import installed, windows_path

from grader.core.files import unzipped, zipped
from kit import as_bytes, edit, notebook, run, scores, snapshot, table, write
from small import OPENING, cubes, ipynb, volume_with
from sources import answer, hidden, markdown, tested
from test_portability import converting_clone

LINE = "la droite é"


@pytest.fixture(scope="module")
def windows(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("windows") / "Outils d'été") as windows:
        yield windows


@pytest.fixture
def desk(tmp_path):
    (folder := tmp_path / "Cours d'été").mkdir()
    return folder


@pytest.fixture(scope="module")
def line_made_on_windows(windows):
    windows.grade("new", LINE, "--with-checks")
    return windows.home / LINE


@pytest.fixture
def line(line_made_on_windows, desk):
    return shutil.copytree(line_made_on_windows, desk / LINE)


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    return cubes(tmp_path_factory.mktemp("impatient"), settings="[limits]\ncpu_seconds = 1\nwall_seconds = 1").root


def first_check(windows, desk, root, source):
    write(desk, {"mon devoir é.ipynb": ipynb(OPENING, source)})
    said = windows.grade("mon devoir é.ipynb", "--unconfined", "--json", "--assignment", windows_path(root), cwd=desk)
    return json.loads(said)["checks"][0]


def pythons_of(windows):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.name() == "python.exe" and process.environ().get("WINEPREFIX") == str(windows.home / "wine"):
                found.append(process)
    return found


def test_it_is_a_windows_venv_that_pipes_in_cp1252(windows):
    facts = "sys.platform, sys.stdout.encoding, sys.prefix != sys.base_prefix, tempfile.gettempdir()"
    said = windows.python("-c", f"import sys, tempfile; print({facts})")
    assert said == "win32 cp1252 True C:\\users\\Zoé Müller\\Temp\n"


def test_what_windows_builds_holds_on_linux(line):
    assert [path for path, content in snapshot(line).items() if b"\r\n" in content and b"\0" not in content] == []
    run("build", "--check", "--assignment", line)


def test_what_linux_builds_holds_in_a_clone_with_autocrlf(windows, starter, desk):
    clone = converting_clone(starter, desk / "clone é")
    assert windows.grade("build", "--check", cwd=clone) == "Up to date.\n"


def test_the_suggested_command_rebuilds_even_code_that_leaves_files_open(windows, line, desk):
    edit(line / "reference/notebook.py", 'print(f"The loss', 'kept = open("results/losses.npy")\nprint(f"The loss')
    edit(line / "reference/checks.py", "checks = [", 'np.kept = open("data/points.csv")\nchecks = [')
    said = windows.grade("release", "--assignment", LINE, "--out", "bundle", status=2, cwd=desk)
    (suggested,) = re.findall(r"`grade (.*)`", said)
    command = f'"{windows_path(windows.venv)}\\Scripts\\grade.exe" {suggested}'
    write(desk, {"paste.py": f"import subprocess; subprocess.run({command!r}, shell=True, check=True)"})
    assert "Running the experiment" in windows.python("paste.py", cwd=desk)


def test_a_build_names_the_file_that_is_held_open(windows, line):
    edit(line / "reference/notebook.py", "## Predict", "## Predict a height")
    with windows.holding_open(line / "reference/solution.ipynb"):
        assert "solution.ipynb cannot be replaced" in windows.grade("build", cwd=line, status=2)
    assert "updated: reference/solution.ipynb" in run("build", cwd=line).stdout


@pytest.fixture(scope="module")
def bundle_made_on_windows(windows, line_made_on_windows):
    windows.grade("release", "--assignment", LINE, "--out", "à rendre.zip")
    return unzipped((windows.home / "à rendre.zip").read_bytes())


def test_a_student_checks_and_packs(windows, bundle_made_on_windows, line, desk):
    bundle = write(desk / "mon devoir é", bundle_made_on_windows)
    assert "First failure: predict" in windows.python("selfcheck.py", cwd=bundle, status=1)
    solved = notebook(base=line / "reference/solution.ipynb", last=["# θ → ✓"])
    write(bundle, {"assignment.ipynb": solved})
    write(bundle / "results", unzipped((line / "reference/results.zip").read_bytes()))
    assert "hand in submission.zip" in windows.python("selfcheck.py", "--pack", cwd=bundle)
    assert "Total: 100 / 100" in run(bundle / "submission.zip", "--assignment", line).stdout


def test_a_failed_check_can_be_piped(windows, bundle_made_on_windows, desk):
    work = "from selfcheck import check\ndef predict(x, slope, intercept):\n    return slope * x\ncheck('predict')"
    write(desk, bundle_made_on_windows | {"work.py": work})
    said, _ = windows.start("python.exe", "work.py", cwd=desk).communicate(timeout=100)
    assert "passes through the origin" in said and "UnicodeEncodeError" not in said


def test_an_imported_assignment_is_graded_and_reviewed(windows, desk):
    solution = "word = open('données.txt', encoding='utf-8').read().strip()"
    cells = [
        markdown("# Température θ"),
        answer("word", f"### BEGIN SOLUTION\n{solution}\n### END SOLUTION\nprint('✓', 'données.txt')"),
        tested("reading", "assert len(word) == 4" + hidden("assert word == 'étéθ'"), points=2),
    ]
    write(desk, {"à importer/sujet é.ipynb": as_bytes(cells), "à importer/données.txt": "étéθ\r\n"})
    assert "données.txt" in windows.grade("import", "à importer\\sujet é.ipynb", "devoir é", cwd=desk)
    right, blank = desk / "devoir é/reference/solution.ipynb", desk / "devoir é/student_template/assignment.ipynb"
    work = {"Zoé Müller": right, "李雷": blank, "Con": right, 'Al "Bo" C?': right}
    write(desk, {"copies é.zip": zipped({f"{name}/a.ipynb": path.read_bytes() for name, path in work.items()})})
    grading = "class", "copies é.zip", "--out", "notes é", "--assignment", "devoir é", "--unconfined"
    windows.grade(*grading, cwd=desk)
    out = desk / "notes é"
    assert scores(out) == {"Zoé Müller": 2, "李雷": 0, "Con": 2, 'Al "Bo" C?': 2}
    assert len(list(out.glob("feedback/*.html"))) == 4

    write(desk, {"adjust.csv": "student,check,score,comment\r\nZoé Müller,reading,1,À revoir\r\n".encode("cp1252")})
    with windows.holding_open(out / "grades.csv"):
        assert "open in Excel" in windows.grade(*grading, "--adjust", "adjust.csv", cwd=desk, status=2)
    assert scores(out)["Zoé Müller"] == 2

    server = windows.start("grade.exe", "review", "notes é", "--no-browser", "--port", "0", cwd=desk)
    try:
        assert "Marking notes é" in server.stdout.readline()
        browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
        assert "Température θ" in browser.open(server.stdout.readline().strip(), timeout=60).read().decode()
    finally:
        (python,) = [process for process in pythons_of(windows) if "Scripts" not in process.cmdline()[0]]
        python.send_signal(signal.SIGINT)  # Wine makes it a Ctrl-C.
    assert "are up to date" in server.communicate(timeout=60)[0]
    assert table(out)["Zoé Müller"]["score"] == "1"

    moved = shutil.move(desk, desk.with_name("on Linux"))
    run("class", "--out", moved / "notes é")


RUNAWAYS = {
    "while True: pass": "Is there an endless loop?",
    "10 ** 10 ** 10": "1 s of computing",
    "import time; time.sleep(999)": "1 s of waiting",
    "while True: __import__('time').sleep(0.02)": "ran out of time",
    "import subprocess, sys; subprocess.run([sys.executable, '-c', 'import time; time.sleep(999)'])": "of waiting",
    "import os; os._exit(0xC0000005 - 2**32)": "crashed (access violation)",
    "input()": "EOFError",
}


@pytest.mark.parametrize(("source", "says"), RUNAWAYS.items())
def test_a_runaway_answer_is_stopped_and_leaves_nothing(windows, desk, impatient, source, says):
    folders = set(windows.temp.glob("gradekit-*"))
    assert says in first_check(windows, desk, impatient, volume_with(source))["message"]
    assert psutil.wait_procs(pythons_of(windows), timeout=5)[1] == []
    assert set(windows.temp.glob("gradekit-*")) == folders


def test_an_answer_finds_what_libraries_expect(windows, desk, impatient):
    needs = "import getpass, os, platform; getpass.getuser(); os.environ['WINDIR']; assert platform.machine()"
    assert first_check(windows, desk, impatient, volume_with(needs))["score"] == 1


def test_waiting_for_a_busy_cpu_does_not_count(windows, desk, impatient):
    """The answer moves to a core that seven loops share, and so waits for several times the limit."""
    core = min(os.sched_getaffinity(0))
    hog = f"import os, time\nos.sched_setaffinity(0, [{core}])\n"
    hog += "while not os.path.exists('go'): time.sleep(0.01)\nwhile os.path.exists('go'): pass"
    source = f"""import os, psutil, time
def volume(side):
    if side == 2.5:
        psutil.Process().cpu_affinity([{core}])
        with open({windows_path(desk / "go")!r}, "w"):
            end = time.process_time() + 0.7
            while time.process_time() < end: sum(range(10**6))
        os.remove({windows_path(desk / "go")!r})
    return side ** 3"""
    hogs = [subprocess.Popen([sys.executable, "-c", hog], cwd=desk, start_new_session=True) for _ in range(7)]
    try:
        check = first_check(windows, desk, impatient, source)
        assert check["score"] == 1, check["message"]
    finally:
        for process in hogs:
            process.kill()
            process.wait()
