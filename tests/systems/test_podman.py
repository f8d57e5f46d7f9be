"""Containers and both platforms' packages, in a real Podman. It needs root, debootstrap and micromamba."""

import json
import os
import shutil
import signal
import ssl
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from classroom import RIGHT, WRONG, Classroom
from kit import GRADE, run, without_landlock, write
from small import ipynb, volume_with

BASE, OLD_BASE = "localhost/gradekit-test-base", "localhost/gradekit-test-old-base"
LANDLOCK = pytest.mark.parametrize("engine", [True, False], ids=["Landlock", "no Landlock"], indirect=True)
NO_LANDLOCK = pytest.mark.parametrize("engine", [False], ids=["no Landlock"], indirect=True)
WRITES = """
import os, shutil, sqlite3, tempfile, threading
import numpy as np
assert not os.path.exists("made")
os.makedirs("made/deep")
np.save("made/deep/a.npy", [3])
os.rename("made/deep", "made/moved")
with sqlite3.connect("made/b.sqlite") as db:
    db.execute("CREATE TABLE t AS SELECT 3")
(thread := threading.Thread(target=lambda: open("data/new.txt", "w").write("x"))).start()
thread.join()
with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as file, open(os.devnull, "w"):
    shutil.copy("data/new.txt", folder)
POWER = int(np.load("made/moved/a.npy")[0]) * (not os.path.exists(folder))
"""
ESCAPES = [
    "open(SOLUTION).read()",
    "os.listdir(os.path.dirname(os.path.dirname(os.getcwd()))) if OTHERS else open('/nowhere')",
    "open('/tmp/left', 'w')",
    "open('/dev/shm/left', 'w')",
    "open('data/three.txt', 'w')",
    "open('../left', 'w')",
    "os.mkdir('data/../../left')",
    "os.rename('data/three.txt', '/tmp/left')",
    "os.symlink('/tmp', 'link')",
    "open('/proc/1/mem', 'rb')",
    "open('/proc/1/environ', 'rb')",
    "socket.socket()",
    "os.kill(os.getppid(), 0)",
    "os.fork() or os._exit(0)",
]


def podman(*words, **options):
    return run(*words, command=["podman"], **options).stdout


def trying(solution, has_neighbours=True):
    """It is right only if it can use its folder, and every escape fails."""
    tries = [f"try:\n    {escape}\n    POWER = 0\nexcept OSError:\n    pass" for escape in ESCAPES]
    opening = f"import socket\nSOLUTION, OTHERS = {solution}, {has_neighbours}"
    return ipynb(WRITES, opening, *tries, "def volume(side):\n    return side ** POWER")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A store of images of its own, with two bases: no registry is asked for any."""
    home = tmp_path_factory.mktemp("podman")
    profile = json.loads(Path("/usr/share/containers/seccomp.json").read_text())
    for rule in profile["syscalls"]:
        rule["names"] = [name for name in rule["names"] if "landlock" not in name]
    settings = 'default_ulimits = ["nofile=1024:1024", "nproc=512:512"]\nnetns = "host"\n[engine]\nruntime = "runc"'
    run_root = tempfile.mkdtemp()  # Podman refuses a long path here.
    files = {
        "no-landlock.json": json.dumps(profile),
        "True.conf": f"[containers]\n{settings}",
        "False.conf": f'[containers]\nseccomp_profile = "{home}/no-landlock.json"\n{settings}',
        "storage.conf": f'[storage]\ndriver = "overlay"\ngraphroot = "{home}/images"\nrunroot = "{run_root}"',
    }
    write(home, files)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONTAINERS_CONF", str(home / "True.conf"))
        patch.setenv("CONTAINERS_STORAGE_CONF", str(home / "storage.conf"))
        patch.setenv("GRADEKIT_ENGINE", "podman")
        patch.setenv("GRADEKIT_BASE_IMAGE", BASE)
        import_bases(home / "root")
        yield home
        podman("rm", "--all", "--force")
    subprocess.run(["umount", home / "images/overlay"], capture_output=True, check=False)
    run("-rf", home, run_root, command=["rm"])


def import_bases(root):
    run(
        "--variant=minbase",
        "--include=python3-venv,ca-certificates,libseccomp2",
        "bookworm",
        root,
        command=["debootstrap"],
    )
    shutil.rmtree(root / "var/cache/apt")
    # This machine may reach its packages through a mirror with a certificate of its own.
    trusted = "/etc/ssl/certs/ca-certificates.crt"
    shutil.copy(ssl.get_default_verify_paths().cafile, root / trusted[1:])
    changes = [f"--change=ENV {name}={trusted}" for name in ("PIP_CERT", "SSL_CERT_FILE")]
    run("-cf", root.with_suffix(".tar"), "-C", root, ".", command=["tar"])
    podman("import", "--change=ENV PATH=/usr/local/bin:/usr/bin:/usr/sbin", *changes, root.with_suffix(".tar"), BASE)
    # As on Gradescope, where python3 is 3.10.
    old = root.with_name("old")
    run("create", "-qy", "-p", old / "python", "-c", "conda-forge", "python=3.10", command=["micromamba"])
    write(old, {"Dockerfile": f"FROM {BASE}\nCOPY python /old\nRUN ln -s /old/bin/python3 /usr/local/bin/python3"})
    podman("build", "--tag", OLD_BASE, old)


@pytest.fixture
def engine(home, request, monkeypatch):
    has_landlock = getattr(request, "param", True)
    monkeypatch.setenv("CONTAINERS_CONF", str(home / f"{has_landlock}.conf"))
    found = podman(
        "run", "--rm", BASE, "python3", "-c", "import ctypes; print(ctypes.CDLL(None).syscall(444, 0, 0, 1))"
    )
    assert (int(found) > 0) == has_landlock
    yield
    assert podman("ps", "--all", "--quiet") == ""


def test_a_container_gives_the_same_report_and_is_built_once(engine, cube, tmp_path):
    words = [write(tmp_path, {"a.ipynb": WRONG}) / "a.ipynb", "--assignment", cube.root, "--json"]
    first, second = run(*words, "--container"), run(*words, "--container")
    assert "building" in first.stderr and second.stderr == ""
    assert first.stdout == second.stdout == run(*words).stdout


@NO_LANDLOCK
def test_with_no_landlock_a_container_is_used_unasked(engine, cube, tmp_path):
    room, command = Classroom(tmp_path, cube), without_landlock(GRADE)
    run(*room.words({"ann.ipynb": RIGHT, "bo.ipynb": WRONG}), command=command)
    assert room.scores() == {"ann": 1, "bo": 0}
    work = write(tmp_path, {"a.ipynb": RIGHT}) / "a.ipynb"
    assert "Total: 1 / 1" in run(work, "--assignment", cube.root, command=command).stdout


@LANDLOCK
def test_in_a_container_an_answer_has_its_folder_and_nothing_else(engine, cube, tmp_path):
    unpacked = "next(iter(__import__('glob').glob('/tmp/*/reference/hidden.msgpack')), '/nowhere')"
    room = Classroom(tmp_path, cube)
    room.run({f"s{n}.ipynb": trying(unpacked) for n in range(4)}, "--container")
    assert room.column("review") == {}
    assert set(room.scores().values()) == {1}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_one_container_has_no_network_or_mounts_and_ends_with_the_run(engine, cube, tmp_path, stop):
    room = Classroom(tmp_path, cube)
    slow = ipynb(volume_with("import time; time.sleep(5)"))
    words = room.words({f"s{n}.ipynb": slow for n in range(6)}, "--container")
    grading = subprocess.Popen([GRADE, *words], stderr=subprocess.PIPE, start_new_session=True)
    while not (running := podman("ps", "--quiet").split()):
        assert grading.poll() is None
    time.sleep(3)
    (container,) = json.loads(podman("inspect", *podman("ps", "--quiet").split()))
    assert (container["Id"][:12], container["Mounts"], container["HostConfig"]["NetworkMode"]) == (*running, [], "none")
    os.killpg(grading.pid, stop)
    assert b"Traceback" not in grading.communicate(timeout=60)[1]
    deadline = time.monotonic() + (30 if stop == signal.SIGKILL else 0)
    while podman("ps", "--all", "--quiet") and time.monotonic() < deadline:
        time.sleep(0.2)


def unpacked(platform, folder, *options):
    run("package", platform, "--out", folder / "package.zip", *options)
    shutil.unpack_archive(folder / "package.zip", folder / "source")
    return folder / "source"


@NO_LANDLOCK
def test_gradescope_gets_a_released_python_and_grades(engine, cube, tmp_path):
    unpacked("gradescope", tmp_path, "--assignment", cube.root)
    steps = "COPY source /autograder/source\nRUN cp /autograder/source/run_autograder /autograder\n"
    write(tmp_path, {"Dockerfile": f"FROM {OLD_BASE}\n{steps}RUN bash /autograder/source/setup.sh"})
    assert "the solution scores 1 / 1" in podman("build", "--tag", "gradescope", tmp_path)
    assert podman("run", "--rm", "gradescope", "/autograder/source/venv/bin/python", "-V").startswith("Python 3.12.")
    solution = "'/autograder/source/private/assignment/reference/hidden.msgpack'"
    write(tmp_path, {"submission/a.ipynb": trying(solution), "results/stdout": ""})
    folders = [f"--volume={tmp_path / name}:/autograder/{name}" for name in ("submission", "results")]
    podman("run", "--rm", "--network=none", *folders, "gradescope", "bash", "/autograder/run_autograder")
    assert json.loads((tmp_path / "results/results.json").read_text())["score"] == 1


@pytest.fixture(scope="module")
def coursera(home, cube, tmp_path_factory):
    source = unpacked("coursera", tmp_path_factory.mktemp("coursera"), "--assignment", cube.root)
    assert "the solution scores 1 / 1" in podman("build", "--from", BASE, "--tag", "coursera", source)
    return "coursera"


@LANDLOCK
@pytest.mark.parametrize("user", ["4242", "0"])
def test_coursera_grades_as_any_user(engine, coursera, tmp_path, user):
    solution = "'/grader/private/assignment/reference/hidden.msgpack'"
    shared = write(tmp_path / "shared", {"submission/renamed": trying(solution, has_neighbours=False)})
    shared.chmod(0o777)
    podman("run", "--rm", "--network=none", f"--user={user}", f"--volume={shared}:/shared", coursera)
    assert json.loads((shared / "feedback.json").read_text())["fractionalScore"] == 1


@NO_LANDLOCK
def test_coursera_gives_no_grade_where_the_solution_cannot_be_put_out_of_reach(engine, coursera, tmp_path):
    (shared := write(tmp_path / "shared", {"submission/a.ipynb": RIGHT})).chmod(0o777)
    words = ["run", "--rm", "--read-only", "--user=4242", f"--volume={shared}:/shared", coursera]
    assert "student code could read" in run(*words, command=["podman"], status=2).stderr
    assert not (shared / "feedback.json").exists()
