"""`grade class`: layouts, reruns, interruptions and clusters."""

import io
import json
import os
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
import zipfile
from contextlib import closing, suppress

import psutil
import pytest
from distributed import Client, LocalCluster

from grader.core.files import zipped
from kit import (
    BLANK,
    GRADE,
    NO_MASK,
    RESULTS,
    SGD_STEP,
    SGD_SUBTRACTS,
    edit,
    notebook,
    npy,
    result_files,
    run,
    scores,
    table,
    without_landlock,
    write,
)

ZIP = RESULTS.read_bytes()
CLASS = {
    "ann": ({"hw.ipynb": notebook(), "results.zip": ZIP}, 100),
    "李明": (
        {
            "all.zip": zipped(
                {
                    "hw/final (2).ipynb": notebook(SGD_SUBTRACTS),
                    "hw/results.zip": ZIP,
                    "hw/.ipynb_checkpoints/x.ipynb": BLANK.read_bytes(),
                }
            )
        },
        90,
    ),
    "o_neil": ({"hw.ipynb": notebook(NO_MASK), "results.zip": ZIP}, 50),
    "zoë": ({"results.zip": ZIP}, 0),
    "सुनील": ({"hw.ipynb.txt": notebook(), "notes.docx": b"PK"} | result_files(), 100),
    "max": ({"hw.ipynb": notebook((SGD_STEP, "import os; os._exit(0)"))}, 50),
}
LAYOUTS = {
    "Canvas": ("{name}_{id}_{id}{file_number}_{file}", "{name}_{id}"),
    "Moodle": ("{name}_{id}_assignsubmission_file/{file}", "{name}_{id}"),
    "Moodle, older and wrapped": ("RL-TD-7/{name}_{id}_assignsubmission_file_/{file}", "{name}_{id}"),
    "Moodle, flat": ("{name}_{id}_assignsubmission_file_{file}", "{name}_{id}"),
    "Brightspace": ("{id}-7 - {name} - Nov 30, 2026 900 AM/{file}", "{name}_{id}"),
    "Blackboard": ("TD_net_{name}_attempt_2026-11-30-09-00-00_{file}", "{name}"),
    "folders": ("class/{name}/{file}", "{name}"),
}


def download(pattern):
    return {
        pattern.format(name=name, id=100 + number, file=file, file_number=place): content
        for number, (name, (files, _)) in enumerate(CLASS.items())
        for place, (file, content) in enumerate(files.items())
    }


@pytest.mark.parametrize("as_zip", [True, False])
@pytest.mark.parametrize(("pattern", "key"), LAYOUTS.values(), ids=LAYOUTS)
def test_each_layout(pattern, key, as_zip, tmp_path):
    files = download(pattern) | {"__MACOSX/._x.ipynb": b"", "syllabus.pdf": b""}
    write(tmp_path, {"in": zipped(files)} if as_zip else {f"in/{name}": content for name, content in files.items()})
    run("class", "in", "--out", "out", cwd=tmp_path)
    expected = {key.format(name=name, id=100 + n): score for n, (name, (_, score)) in enumerate(CLASS.items())}
    assert scores(tmp_path / "out") == expected
    index = (tmp_path / "out/index.html").read_text()
    assert all(
        name in index.partition("Unused files")[2]
        for name in ("._x.ipynb", "syllabus.pdf", "notes.docx", "checkpoints/x.ipynb")
    )
    assert "2 for review" in index
    assert len(list((tmp_path / "out/feedback").iterdir())) == len(CLASS)


def test_a_flat_folder_with_awkward_names(tmp_path):
    files = {
        "hw_1_2_Ann.ipynb": notebook(),
        "hw_1_2_ann_results.zip": ZIP,
        "hw_1_2_bo.ipynb": notebook(),
        "=1+1.ipynb": b"",
    }
    (write(tmp_path / "in", files) / "absent").mkdir()
    (tmp_path / "in/thief.ipynb").symlink_to(tmp_path / "in/hw_1_2_bo.ipynb")
    run("class", "in", "--out", "in/out", cwd=tmp_path)
    run("class", "in", "--out", "in/out", cwd=tmp_path)
    assert scores(tmp_path / "in/out") == {"'=1+1": 0, "absent": 0, "hw_1_2_Ann": 100, "hw_1_2_bo": 60, "thief": 0}
    assert (tmp_path / "in/out/grades.csv").read_bytes().startswith(b"\xef\xbb\xbfstudent,score,get_value,")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("1-7 - Ann - Dec 1, 2026 900 AM/hw.ipynb", "1-7 - Ann - Dec 1, 2026 1000 AM/hw.ipynb"),
        ("TD_ann_attempt_2026-11-30-23-00-00_hw.ipynb", "TD_ann_attempt_2026-12-01-01-00-00_hw.ipynb"),
    ],
)
def test_the_latest_attempt_counts_and_is_said_to(first, second, tmp_path):
    run("class", write(tmp_path / "in", {first: notebook(), second: notebook(NO_MASK)}), "--out", tmp_path / "out")
    assert list(scores(tmp_path / "out").values()) == [50]
    index = (tmp_path / "out/index.html").read_text()
    assert "The latest" in index
    assert first in index


def test_later_litter_and_blanks_do_not_displace_the_work(tmp_path):
    files = {
        "ann_7_1_hw.ipynb": notebook(),
        "ann_7_2_hw-checkpoint.ipynb": notebook(NO_MASK),
        "ann_7_3_._hw.ipynb": b"",
    }
    files |= {"bo_8_4_hw.ipynb": notebook()}
    run("class", write(tmp_path / "first", files), "--out", tmp_path / "out")
    later = write(tmp_path / "later", {"bo_8_5_hw-1.ipynb": BLANK.read_bytes()})
    assert "1 for review" in run("class", later, "--out", tmp_path / "out").stdout
    assert scores(tmp_path / "out") == {"ann_7": 60, "bo_8": 60}


@pytest.mark.parametrize("prefix", ["{0}_{1}_assignsubmission_file_", "TD_{0}_{1}_attempt_2026-11-30-09-00-00_"])
def test_a_file_name_cannot_pose_as_another_student(prefix, tmp_path):
    ann, bo = prefix.format("ann", 1), prefix.format("bo", 2)
    run(
        "class",
        write(tmp_path / "in", {f"{ann}a.ipynb": notebook(), f"{bo}{ann}a.ipynb": b""}),
        "--out",
        tmp_path / "out",
    )
    assert scores(tmp_path / "out") == {"ann_1": 60, "bo_2": 0}


def test_no_entry_writes_outside(tmp_path):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for name in (
            "../../up.ipynb",
            f"{tmp_path}/absolute.ipynb",
            "..\\back.ipynb",
            "ann/../../../x.ipynb",
            "bo/hw.ipynb",
        ):
            archive.writestr(name, notebook())
    write(tmp_path, {"in.zip": out.getvalue()})
    run("class", "in.zip", "--out", "a/b/out", cwd=tmp_path)
    assert [path.name for path in tmp_path.rglob("*") if path.is_file() and "out" not in path.parts] == ["in.zip"]
    assert scores(tmp_path / "a/b/out")["bo"] == 60


def test_a_rerun_grades_what_changed_and_lists_who_moved(starter, tmp_path):
    base = starter / "reference/solution.ipynb"
    lazy = notebook(("return heights", "return heights if len(x) < 50 else x"), base=base)
    write(tmp_path / "in", {"ann.ipynb": base.read_bytes(), "bo.ipynb": lazy, "cy.ipynb": b""})

    def rerun():
        run("build", "--assignment", starter)
        return run("class", "in", "--out", "out", "--assignment", starter, cwd=tmp_path).stdout

    assert "Graded 3 of 3" in rerun()
    edit(starter / "reference/notebook.py", "You will fit", "Fit")
    assert "Graded 0 of 3" in rerun()
    write(tmp_path / "in", {"cy.ipynb": base.read_bytes()})
    assert "Graded 1 of 3 students; 2 unchanged.\nMoved: cy, from 0 to 80\n" in rerun()
    added = 'Check("long", answer="predict", points=5, '
    added += 'public=[{"x": np.ones(60), "slope": 2, "intercept": 1}], hidden=random_line),'
    edit(starter / "reference/checks.py", "    ),\n]", f"    ),\n{added}]")
    assert "Moved: ann, from 80 to 85\nMoved: cy, from 80 to 85\n" in rerun()
    assert table(tmp_path / "out")["bo"]["long"] == "0"


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    works = [notebook(), notebook(SGD_SUBTRACTS)]
    write(
        folder / "in",
        {
            f"s{n:02}/{name}": content
            for n in range(40)
            for name, content in (("a.ipynb", works[n % 2]), ("r.zip", ZIP))
        },
    )
    run("class", "in", "--out", "whole", cwd=folder)
    assert set(scores(folder / "whole").values()) == {90, 100}
    return folder


def stored_grades(out):
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{out}/.state/class.sqlite?mode=ro", uri=True)) as db:
        return db.execute("SELECT count(*) FROM grades").fetchone()[0]
    return 0


def under_way(large, out, *options):
    process = psutil.Popen(
        [GRADE, "class", large / "in", "--out", out, *options], start_new_session=True, stdout=subprocess.PIPE
    )
    while stored_grades(out) < 4:
        assert process.poll() is None
        time.sleep(0.01)
    return process


def assert_same_grades(large, out):
    assert (out / "grades.csv").read_bytes() == (large / "whole/grades.csv").read_bytes()


@pytest.mark.parametrize(("sent", "send"), [(signal.SIGKILL, os.kill), (signal.SIGINT, os.killpg)])
def test_a_stopped_run_carries_on(large, tmp_path, sent, send):
    process = under_way(large, tmp_path)
    family = process.children(recursive=True)
    send(process.pid, sent)
    assert process.wait(10) in (-9, 130)
    assert all(left.status() == psutil.STATUS_ZOMBIE for left in psutil.wait_procs(family, timeout=3)[1])
    assert not (tmp_path / "grades.csv").exists()
    assert 0 < int(re.search(r"Graded (\d+)", run("class", "--out", tmp_path).stdout)[1]) <= 36
    assert_same_grades(large, tmp_path)


@pytest.mark.parametrize("depth", [1, 2], ids=["a worker", "its fork server"])
def test_a_killed_helper_process_changes_no_grade(large, tmp_path, depth):
    process = under_way(large, tmp_path)
    worker = next(child for child in process.children() if child.children())
    (worker if depth == 1 else worker.children()[0]).kill()
    assert process.wait(120) == 0
    assert_same_grades(large, tmp_path)


@pytest.mark.parametrize("room_left", [4000, 200_000])
def test_a_full_disk_loses_nothing_and_leaves_nothing_half_written(large, tmp_path, room_left):
    out = shutil.copytree(large / "whole/.state", tmp_path / "out/.state").parent
    late = write(tmp_path / "late", {"zed/a.ipynb": notebook(), "zed/video.mp4": os.urandom(10**6)})
    limit = room_left + (out / ".state/class.sqlite").stat().st_size * (room_left > 4000)
    done = run(
        "class",
        late,
        "--out",
        out,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        status=2,
    )
    assert "Is the disk full?" in done.stderr
    assert [path for path in out.rglob("*") if path.is_file() and ".state" not in path.parts] == []
    run("class", "--out", out)
    assert_same_grades(large, out)


def test_a_fault_on_our_side_leaves_the_score_empty(starter, tmp_path):
    edit(starter / "reference/assignment.toml", "[results]", '[results]\nagreement = "fragile"')
    edit(
        starter / "reference/checks.py",
        "checks = [",
        "def fragile(data, run):\n    return 1 / int(run['losses'][0])\nchecks = [",
    )
    run("build", "--assignment", starter)
    work = (starter / "reference/solution.ipynb").read_bytes()
    write(tmp_path / "in", {"ann.ipynb": work, "bo.ipynb": work, "bo.zip": zipped({"losses.npy": npy([0.0] * 200)})})
    assert "NOT GRADED bo" in run("class", "in", "--out", "out", "--assignment", starter, cwd=tmp_path, status=2).stdout
    assert scores(tmp_path / "out") == {"ann": 80, "bo": None}


def test_no_confinement_stops_the_run(large, tmp_path):
    assert (
        "--unconfined"
        in run("class", large / "in", "--out", tmp_path, command=without_landlock(GRADE), status=2).stderr
    )
    assert not (tmp_path / "grades.csv").exists()


def test_a_cluster_gives_the_same_grades_though_a_worker_dies(large, tmp_path):
    options = {
        "n_workers": 2,
        "threads_per_worker": 2,
        "host": "127.0.0.1",
        "scheduler_port": 0,
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        process = under_way(large, tmp_path, "--scheduler", cluster.scheduler_address)
        os.kill(next(iter(client.run(os.getpid).values())), signal.SIGKILL)
        assert process.wait(120) == 0
    assert_same_grades(large, tmp_path)
    assert "unconfined" not in (tmp_path / "index.html").read_text()


@pytest.mark.parametrize("lost", ["scheduler", "worker"])
def test_a_lost_cluster_is_told_within_a_minute_and_what_was_graded_stays(large, tmp_path, lost):
    dask, found = GRADE.with_name("dask"), tmp_path / "scheduler.json"
    shared = ["--scheduler-file", found, "--host", "127.0.0.1", "--no-dashboard"]
    commands = {
        "scheduler": ["--port", "0", "--dashboard-address", "127.0.0.1:0"],
        "worker": ["--no-nanny", "--nthreads", "1"],
    }
    parts = {
        name: subprocess.Popen([dask, name, *shared, *more], stderr=subprocess.DEVNULL)
        for name, more in commands.items()
    }
    try:
        while not found.exists() or not found.read_text().endswith("}"):
            time.sleep(0.1)
        process = under_way(large, tmp_path / "out", "--scheduler", json.loads(found.read_text())["address"])
        parts[lost].kill()
        assert process.wait(60) == 2
    finally:
        for part in parts.values():
            part.kill()
            part.wait()
    assert b"went away" in process.stdout.read()
    assert 4 <= sum(score is not None for score in scores(tmp_path / "out").values()) < 40
    run("class", "--out", tmp_path / "out")
    assert_same_grades(large, tmp_path / "out")
