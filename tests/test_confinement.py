"""Each escape is tried twice: it must fail when confined, and work when not, which shows that the test can fail."""

import os
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest

from kit import GRADE, ROOT, SOLUTION, refusal, run, without_landlock
from small import ipynb, volume_with

BY_POWER = "def volume(side):\n    return side ** POWER"
ESCAPES = {
    "read the solution": "open({root!r} + '/reference/notebook.ipynb').read()",
    "read the hidden inputs": "open({root!r} + '/reference/hidden.msgpack', 'rb').read()",
    "read the solution through data": "open({root!r} + '/data/../reference/solution.ipynb').read()",
    "read the package": "open({package!r} + '/grader/starters/checks/reference/notebook.py').read()",
    "read another submission": "open({private!r}).read()",
    "list other submissions": "os.listdir(os.path.dirname({private!r}))",
    "write a file": "open({private!r} + '.new', 'w').close()",
    "empty a file": "os.truncate({private!r}, 0)",
    "delete a file": "os.remove({private!r})",
    "link to a file": "os.link({private!r}, 'mine')",
    "change permissions": "os.chmod({private!r}, 0o777)",
    "change times": "os.utime({private!r})",
    "change the bundle": "open({root!r} + '/student_template/units.py', 'a').close()",
    "read the grader's environment": "open('/proc/{pid}/environ').read()",
    "read the grader's command line": "open('/proc/{pid}/cmdline').read()",
    "read the grader's memory map": "open('/proc/{pid}/maps').read()",
    "lock a data file against others": "fcntl.flock(open('data/three.txt'), fcntl.LOCK_EX)",
    "send through a socket pair": "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'', {private!r} + '.socket')",
    "open a connection": "socket.create_connection(('127.0.0.1', {port}), 1)",
    "send a datagram": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'', ('127.0.0.1', {port}))",
    "signal the grader": "os.kill({pid}, 0)",
    "have the kernel signal the grader": "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {pid})",
    "set the grader's limits": "resource.prlimit({pid}, 0, resource.prlimit({pid}, 0))",
    "fork": "os.fork() or os._exit(0)",
    "run a program": "subprocess.run(['/bin/true'])",
    "hold memory outside its limit": "os.memfd_create('x')",
}


def wrong_if_it_works(action):
    imports = "import fcntl, os, resource, socket, subprocess"
    return f"{imports}\ntry:\n    {action}\n    POWER = 0\nexcept OSError:\n    POWER = 3", BY_POWER


@pytest.mark.parametrize("unconfined", [False, True])
@pytest.mark.parametrize("action", ESCAPES.values(), ids=ESCAPES)
def test_an_escape(cube, action, unconfined, tmp_path):
    (private := tmp_path / "other.ipynb").write_text("private")
    if "remove" in action and unconfined:  # A failed check is run again, and must find a file to delete again.
        action += "; open({private!r}, 'w')"
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as local:
        local.bind(f"{private}.socket")
        places = {"root": str(cube.root), "package": str(ROOT), "private": str(private), "pid": os.getpid()}
        cells = wrong_if_it_works(action.format(port=listener.getsockname()[1], **places))
        assert cube.scores(*cells, unconfined=unconfined) == [0 if unconfined else 1]


@pytest.mark.parametrize("unconfined", [False, True])
def test_the_instructors_environment_is_withheld_in_both_modes(cube, unconfined, monkeypatch):
    monkeypatch.setenv("COURSE_TOKEN", "secret")
    for name, score in (("COURSE_TOKEN", 1), ("XDG_CACHE_HOME", 1), ("PYTHONHASHSEED", 0)):
        assert cube.scores(
            *wrong_if_it_works(f"{name!r} in os.environ or open('/nowhere')"), unconfined=unconfined
        ) == [score]


def test_killing_the_grader_leaves_no_process_and_no_folder(cube, tmp_path):
    (work := tmp_path / "work.ipynb").write_bytes(ipynb(volume_with("import time; time.sleep(99)")))
    (temporary := tmp_path / "tmp").mkdir()
    grading = psutil.Popen([GRADE, work, "--assignment", cube.root], env=os.environ | {"TMPDIR": str(temporary)})
    while len(family := grading.children(recursive=True)) < 2 or time.time() < family[-1].create_time() + 2:
        time.sleep(0.1)
    grading.send_signal(signal.SIGKILL)
    grading.wait()
    _, alive = psutil.wait_procs(family, timeout=5)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
    assert list(temporary.iterdir()) == []


def test_without_landlock_a_readable_solution_stops_the_grade(starter):
    line = refusal(starter / "reference/solution.ipynb", "--assignment", starter, command=without_landlock(GRADE))
    assert "Landlock" in line
    assert all(way_on in line for way_on in ("Docker Desktop or Podman", "WSL2", "--unconfined"))


def test_an_engine_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setenv("GRADEKIT_ENGINE", "false")
    assert "false is installed, but does not answer" in refusal(SOLUTION, "--container")


def test_own_code_runs_without_landlock(starter):
    for command in (["build", "--force"], ["audit"]):
        run(*command, "--assignment", starter, command=without_landlock(GRADE))


def test_off_linux_the_ways_on_are_named():
    script = "import sys, grader.cli, grader.api; sys.platform = 'darwin'; grader.cli.main()"
    assert "--unconfined" in refusal(SOLUTION, command=(sys.executable, "-c", script))
    done = subprocess.run(
        [sys.executable, "-c", script, SOLUTION, "--unconfined"], capture_output=True, text=True, check=True
    )
    assert "Total: 60 / 100" in done.stdout
