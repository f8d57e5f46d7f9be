"""A runaway answer is stopped and told why, and a right one gets the same grade however busy the machine is."""

import io
import os
import signal
import subprocess
import sys
import threading
import time
import zipfile

import psutil
import pytest

import grader
from kit import check, grade
from small import Small, a_check, answer, cubes, volume_with

RUNAWAYS = {
    "while True: print('x' * 999)": "Is there an endless loop?",
    "10 ** 10 ** 10": "ran out of time",
    "kept = [bytes(10**8) for _ in range(99)]": "out of memory",
    "import ctypes; ctypes.string_at(0)": "crashed (SIGSEGV)",
    "import os; os._exit(0)": "ended the Python process",
    "raise SystemExit": "SystemExit",
    "input()": "EOFError",
    "return np.zeros(10**6)": "size limit of 4 MB",
    "volume(side)": "RecursionError",
    "import time; time.sleep(99)": "out of time after 1 s of waiting",
}


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    return cubes(tmp_path_factory.mktemp("impatient"), settings="[limits]\ncpu_seconds = 1\nwall_seconds = 1")


@pytest.mark.parametrize("unconfined", [False, True])
@pytest.mark.parametrize(("line", "says"), RUNAWAYS.items())
def test_a_runaway_answer(impatient, line, says, unconfined):
    report = impatient.grade(volume_with(line), unconfined=unconfined)
    assert report.score == 0
    assert says in report.checks[0].message
    assert (report.confined, "unconfined" in str(report)) == (not unconfined, unconfined)


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("[open(f'{n}', 'wb').write(bytes(10**6)) for n in range(40)]", "wrote more than"),
        ("[(os.mkdir('d', 0o700), os.chdir('d')) for _ in range(3000)]", "wrote more than"),
        ("threading.stack_size(2**16); [threading.Timer(9, int).start() for _ in range(99)]", "threads"),
    ],
)
def test_files_and_threads_are_bounded_and_cleared_away(cube, line, says, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    report = cube.grade(volume_with(f"import os, threading; {line}"))
    assert says in report.checks[0].message
    assert says in report.review[0]
    assert list(tmp_path.iterdir()) == []


def computing(seconds):
    return f"import time\nend = time.process_time() + {seconds}\nwhile time.process_time() < end: pass"


def test_the_limit_follows_the_reference(tmp_path):
    def slow(seconds):
        return answer("def slow(x):", f"if x == 1:\n    exec({computing(seconds)!r})\nreturn x")

    checks = [a_check("slow", "{'x': 1}", "{'x': rng.normal()}")]
    homework = Small(tmp_path, [slow(0.15)], checks, settings="[limits]\ncpu_seconds = 1").built()
    assert homework.scores(slow(1.4)) == [1]


def test_each_input_has_the_limit_to_itself(impatient):
    assert impatient.scores(volume_with(f"exec({computing(0.3)!r})")) == [1]


def test_a_module_of_the_students_own_gets_no_time_for_loading(impatient):
    assert "endless loop" in impatient.message(volume_with("import mine"), files={"mine.py": "while True: pass"})


def test_a_busy_machine_changes_no_verdict(impatient):
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    # Sessions of their own, or the scheduler would treat them as one.
    hogs = [subprocess.Popen([sys.executable, "-c", "while True: pass"], start_new_session=True) for _ in range(3)]
    try:
        assert impatient.scores(volume_with(f"if side == 2.5: exec({computing(0.6)!r})")) == [1]
        assert "endless loop" in impatient.message(volume_with("while True: pass"))
    finally:
        os.sched_setaffinity(0, cores)
        for hog in hogs:
            hog.kill()
            hog.wait()


@pytest.mark.parametrize("victim", ["child", "server"])
def test_a_process_that_is_killed_from_outside_is_tried_again(cube, victim):
    killed = []

    def kill_one():
        while not killed:
            time.sleep(0.05)
            for server in psutil.Process().children():
                for child in server.children() if "forkserver" in " ".join(server.cmdline()) else ():
                    if child.num_threads() > 1:
                        killed.append(child if victim == "child" else server)
        killed[0].send_signal(signal.SIGKILL)

    threading.Thread(target=kill_one, daemon=True).start()
    report = cube.grade(volume_with("import time; time.sleep(side == 2.5)"))
    assert (len(killed), report.score, report.review) == (1, 1, [])


def test_a_child_that_is_always_killed_is_our_fault(cube):
    with pytest.raises(grader.GradekitError, match="killed from outside"):
        cube.grade(volume_with("import os; os.kill(os.getpid(), 9)"), unconfined=True)


def test_files_over_the_limit_are_refused_unread(tmp_path):
    with (tmp_path / "huge.ipynb").open("wb") as file:
        file.truncate(10**11)
    assert "size limit of 100 MB" in check(grader.grade(tmp_path / "huge.ipynb"), "sgd").message
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("V_td_agent.npy", bytes(101 * 10**6))
    assert "size limit of 100 MB" in check(grade(None, out.getvalue()), "results_runs").message


def test_a_cell_of_countless_magics_is_refused(cube):
    assert "more magics than the limit" in cube.message("%pwd\n" * 30_000)
