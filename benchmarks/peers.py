"""Times gradekit, nbgrader and Otter side by side, on the same answers and tests."""

import argparse
import csv
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from common import GRADE, ROOT, medians, notebook, run, write_class
from grader.core.assignment import Assignment

PEERS = {"nbgrader": "nbgrader==0.9.6", "otter": "otter-grader"}
POINTS = {check.id: check.points for check in Assignment(ROOT).keys()[0].checks}
# The peers run our probes on our public and hidden inputs, in the notebook's own process, as their tests do.
TESTS = """\
from pathlib import Path
import msgspec
from _selfcheck.core.key import HiddenKey
from _selfcheck.questions.call import call_questions
from _selfcheck.sandbox.probing import observe
from _selfcheck.student.selfcheck import public_key

key, probes = public_key(), {}
hidden = msgspec.msgpack.decode(Path(__file__).with_name("hidden.msgpack").read_bytes(), type=HiddenKey)
questions = {question.id: question for question in call_questions(key, hidden)}
exec(key.probes, probes)

def passes(name, namespace):
    question = questions[name]
    calls = {False: question.public, True: question.hidden}
    return all(question.judge(list(observe(calls[h], probes, dict(namespace))), hidden=h).passed for h in calls)
"""
OTTER_TEST = """\
from otter.test_files import test_case
OK_FORMAT = False
name = {name!r}

@test_case(points={points})
def test(env):
    from peer_tests import passes
    assert passes({name!r}, env)
"""


def install(peer: str) -> Path:
    venv = ROOT / ".bench" / peer
    if not (venv / "bin" / peer).exists():
        run(sys.executable, "-m", "venv", venv)
        run(venv / "bin/pip", "install", PEERS[peer], "ipykernel", "numpy", "matplotlib", "msgspec")
    return venv / "bin" / peer


def for_peer(student: int, peer: str) -> str:
    """Without the experiments, their plots and its packing. nbgrader's tests take the place of our check cells."""
    loaded, cells = notebook(student), []
    for cell in loaded["cells"]:
        source = cell["source"]
        marks = {"schema_version": 3, "grade_id": cell["id"], "grade": False, "locked": False, "solution": True}
        if cell["metadata"].get("tags") or source.startswith(("plot_script.", "pack_results")):
            continue
        if found := re.fullmatch(r'check\("(\w+)"\)', source):
            if peer == "otter":
                continue
            cell["source"] = f"from peer_tests import passes\nassert passes({found[1]!r}, globals())"
            cell["metadata"]["nbgrader"] = marks | {
                "grade": True,
                "locked": True,
                "solution": False,
                "points": POINTS[found[1]],
            }
        elif cell["cell_type"] == "code" and "END CODE HERE" in source:
            cell["metadata"]["nbgrader"] = marks
        cells.append(cell)
    return json.dumps(loaded | {"cells": cells})


def set_up_nbgrader(nbgrader: Path, course: Path, support: Path, size: int) -> None:
    shutil.copytree(support, course / "source/td")
    (course / "source/td/assignment.ipynb").write_text(for_peer(0, "nbgrader"))
    run(nbgrader, "generate_assignment", "td", cwd=course)
    released: dict[str, Any] = json.loads((course / "release/td/assignment.ipynb").read_text())
    for student in range(size):
        answers = {cell["id"]: cell["source"] for cell in json.loads(for_peer(student, "nbgrader"))["cells"]}
        cells = [cell | {"source": answers[cell["id"]]} for cell in released["cells"]]
        (place := course / f"submitted/s{student:04}/td").mkdir(parents=True)
        (place / "assignment.ipynb").write_text(json.dumps(released | {"cells": cells}))


def set_up_otter(otter: Path, folder: Path, support: Path, size: int) -> None:
    shutil.copytree(support, folder)
    files = [path.name for path in folder.iterdir()]
    (folder / "tests").mkdir()
    for name, points in POINTS.items():
        (folder / f"tests/{name}.py").write_text(OTTER_TEST.format(name=name, points=points))
    run(otter, "generate", *files, cwd=folder)
    for student in range(size):
        (folder / f"s{student}.ipynb").write_text(for_peer(student, "otter"))


def read_csv(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def compare(work: Path, size: int, rounds: int) -> None:
    nbgrader, otter = map(install, PEERS)
    bundle, course, otters, support = (work / name for name in ("bundle", "course", "otter", "support"))
    ours = sorted(write_class(work / "class", size).iterdir())
    run(GRADE, "release", "--out", bundle)
    shutil.copytree(bundle, support, ignore=shutil.ignore_patterns("assignment.*", "figures", "*.txt", "*.md"))
    shutil.copy(ROOT / "reference/hidden.msgpack", support)
    (support / "peer_tests.py").write_text(TESTS)
    set_up_nbgrader(nbgrader, course, support, size)
    set_up_otter(otter, otters, support, rounds + 1)

    whole_class = {
        "gradekit": run(GRADE, "class", work / "class", "--out", work / "graded") / size,
        "nbgrader": run(nbgrader, "autograde", "td", cwd=course) / size,
    }
    run(nbgrader, "export", cwd=course)
    scores = [sum(float(row[check]) for check in POINTS) for row in read_csv(work / "graded/grades.csv")]
    theirs = sorted(read_csv(course / "grades.csv"), key=lambda row: row["student_id"])
    assert scores == [float(row["score"]) for row in theirs], "nbgrader disagrees"

    def otter_run(n: int) -> float:
        seconds = run(otter, "run", f"s{n}.ipynb", cwd=otters)
        tests = json.loads((otters / "results.json").read_text())["tests"]
        assert sum(test.get("score", 0) for test in tests) == scores[n], "Otter disagrees"
        return seconds

    def self_check(n: int) -> float:
        shutil.copytree(ours[n], bundle, dirs_exist_ok=True)
        return run(sys.executable, "selfcheck.py", cwd=bundle, statuses=(int(scores[n] < sum(POINTS.values())),))

    def validate(n: int) -> float:
        shutil.copy(course / f"submitted/s{n:04}/td/assignment.ipynb", course / "release/td")
        return run(nbgrader, "validate", "assignment.ipynb", cwd=course / "release/td")

    one = {
        "gradekit": lambda n: run(GRADE, *ours[n].iterdir()),
        "nbgrader": lambda n: run(nbgrader, "autograde", "td", "--force", "--student", f"s{n:04}", cwd=course),
        "Otter": otter_run,
    }
    own = {
        "gradekit": self_check,
        "nbgrader": validate,
        "Otter": lambda n: run(otter, "check", f"s{n}.ipynb", cwd=otters),
    }
    table = {
        "One submission": medians(one, rounds),
        f"A class of {size}, per submission": whole_class,
        "The student's self-check": medians(own, rounds),
    }
    print(f"All agree on the scores, which are {sorted(set(scores))} for the notebooks.")
    for job, times in table.items():
        peers = [f"{name} {times[name]:.2f} s ({times[name] / times['gradekit']:.1f}x)" for name in list(times)[1:]]
        print(f"{job}: gradekit {times['gradekit']:.3f} s, {', '.join(peers)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=10)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(Path(folder), max(arguments.students, arguments.rounds + 1), arguments.rounds)
