"""A runaway answer costs only the checks that reach it."""

import io
import os
import subprocess
import sys
import zipfile

import pytest

import grader
from kit import SGD_STEP, check, edit, grade, lost, notebook, run

RUNAWAYS = {
    "while True: print('x' * 999)": "ran out of time",
    "kept = [bytes(10**8) for _ in range(99)]": "out of memory",
    "import ctypes; ctypes.string_at(0)": "crashed (SIGSEGV)",
    "import os; os._exit(0)": "ended the Python process",
    "raise SystemExit": "SystemExit",
    "input()": "EOFError",
    "return np.zeros(10**6)": "size limit of 4 MB",
    "self.update_weights(weights, g)": "RecursionError",
}


@pytest.mark.parametrize("unconfined", [False, True])
@pytest.mark.parametrize(("line", "says"), RUNAWAYS.items())
def test_a_runaway_answer(line, says, unconfined):
    report = grade(notebook((SGD_STEP, line)), unconfined=unconfined)
    assert lost(report) == {"sgd"}
    assert says in check(report, "sgd").message
    assert (report.confined, "unconfined" in str(report)) == (not unconfined, unconfined)


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("[open(f'{n}', 'wb').write(bytes(10**6)) for n in range(99)]; time.sleep(5)", "wrote more than"),
        ("[(os.mkdir('d', 0o700), os.chdir('d')) for _ in range(3000)]; time.sleep(5)", "wrote more than"),
        (
            "threading.stack_size(2**16);"
            "[threading.Thread(target=time.sleep, args=[9]).start() for _ in range(999)]; time.sleep(5)",
            "threads",
        ),
    ],
)
def test_files_and_threads_are_bounded_and_cleared_away(line, says, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    report = grade(notebook((SGD_STEP, f"import os, threading, time; {line}")))
    assert lost(report) == {"sgd"}
    assert says in check(report, "sgd").message
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("old", "failing"), [("return grads", "get_gradient"), ("self.weights = [{}, {}]", "agent_init")]
)
def test_a_crash_in_a_helper_does_not_spread(old, failing):
    assert lost(grade(notebook((old, "import os; os._exit(3)")))) == {failing}


@pytest.fixture
def impatient(starter):
    edit(starter / "reference/assignment.toml", "[results]", "[limits]\nwall_seconds = 1\n[results]")
    run("build", "--assignment", starter)
    return lambda line, **options: grade(
        notebook(
            ("return by_slope", f"import time\n    {line}\n    return by_slope"),
            base=starter / "reference/solution.ipynb",
        ),
        assignment=starter,
        **options,
    )


@pytest.mark.parametrize("unconfined", [False, True])
def test_sleep_meets_the_assignments_own_wall_limit(impatient, unconfined):
    assert "out of time after 1 s" in check(impatient("time.sleep(99)", unconfined=unconfined), "gradient").message


def test_a_busy_machine_does_not_fail_a_right_answer(impatient):
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    # Sessions of their own, or the scheduler would treat them as one.
    hogs = [subprocess.Popen([sys.executable, "-c", "while True: pass"], start_new_session=True) for _ in range(3)]
    try:
        assert check(impatient("while time.process_time() < 0.5: pass"), "gradient").status == "passed"
    finally:
        os.sched_setaffinity(0, cores)
        for hog in hogs:
            hog.kill()
            hog.wait()


def test_files_over_the_limit_are_refused_unread(tmp_path):
    with (tmp_path / "huge.ipynb").open("wb") as file:
        file.truncate(10**11)
    assert "size limit of 100 MB" in check(grader.grade(tmp_path / "huge.ipynb"), "sgd").message
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("V_td_agent.npy", bytes(101 * 10**6))
    assert "size limit of 100 MB" in check(grade(None, out.getvalue()), "results_runs").message
