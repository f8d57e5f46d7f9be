"""Times everything else that a user waits for, on usual inputs and on much larger ones."""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

from common import EVERY_ANSWER_WRONG, GRADE, ROOT, notebook, run, run_with_memory, write_class
from grader.core.layout import FOLDERS, IMPORTED


def show(job: str, *arguments: object, again: bool = True) -> float:
    """Sampling memory slows a short job, so one that can be repeated is timed apart."""
    seconds, megabytes = run_with_memory(GRADE, *arguments, interval=0.01 if again else 0.5)
    seconds = min(run(GRADE, *arguments) for _ in range(3 if seconds < 3 else 1)) if again else seconds
    print(f"{job:<44} {seconds:7.2f} s {megabytes:5.0f} MB", flush=True)
    return seconds


def commands(work: Path) -> None:
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, work / "copy" / folder)
    copy, source = ("--assignment", work / "copy"), work / "copy/reference/notebook.py"
    show("--help", "--help")
    show("build, nothing changed", "build", *copy)
    source.write_text(
        source.read_text().replace("+= self.step_size * direction[name]", "+= self.step_size * (direction[name] + 0)")
    )
    show("build, after a one-line edit of an answer", "build", *copy, again=False)
    show("audit", "audit")
    show("release", "release", "--out", work / "bundle.zip")
    show("package", "package", "gradescope", "--out", work / "autograder.zip")


def imported(work: Path, questions: int) -> None:
    """An nbgrader source in which each answer uses the one before."""

    def cell(text: str, name: str, **about: object) -> dict[str, object]:
        metadata = {"nbgrader": {"grade_id": name, **about}}
        return {"cell_type": "code", "metadata": metadata, "source": text, "outputs": [], "execution_count": None}

    cells = [cell("def f0(x):\n    return x", "given")]
    for n in range(1, questions + 1):
        answer = f"def f{n}(x):\n    ### BEGIN SOLUTION\n    return f{n - 1}(x) + 2\n    ### END SOLUTION"
        cells += [
            cell(answer, f"a{n}", solution=True),
            cell(f"assert f{n}(1) == {1 + 2 * n}", f"t{n}", grade=True, points=1),
        ]
    source, root = work / f"source{questions}.ipynb", work / f"imported{questions}"
    source.write_text(json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}))
    show(f"import, {questions} questions", "import", source, root, again=False)
    (root / IMPORTED).write_text(source.read_text().replace("f0(x) + 2", "2 + f0(x)"))
    show(f"build after a one-line edit, {questions} questions", "build", "--assignment", root, again=False)
    show(f"audit, {questions} questions", "audit", "--assignment", root, again=False)


def one_changed_check(work: Path, size: int) -> None:
    """`commands` has made the copy."""
    arguments = ("class", work / f"class{size}", "--out", work / "regraded", "--assignment", work / "copy")
    run(GRADE, *arguments)
    checks = work / "copy/reference/checks.py"
    checks.write_text(checks.read_text().replace("points=5", "points=6", 1))
    run(GRADE, "build", "--assignment", work / "copy")
    show(f"a class of {size}, after one check changed", *arguments, again=False)


def in_a_container(work: Path, size: int) -> None:
    run(GRADE, ROOT / "reference/solution.ipynb", "--container")  # The image is built once.
    for students in (size // 10, size):
        arguments = ("class", write_class(work / f"boxed{students}", students), "--out", work / f"box{students}")
        print(f"{f'a class of {students}, in a container':<44} {run(GRADE, *arguments, '--container'):7.2f} s")


def notebooks(work: Path) -> None:
    def code(source: str, text: str = "") -> dict[str, object]:
        outputs = [{"output_type": "stream", "name": "stdout", "text": text.splitlines(keepends=True)}]
        return {"cell_type": "code", "metadata": {}, "source": source, "outputs": outputs}

    scratch = [
        code(f"def try_{n}(a):\n    return np.sum(a * {n})\n\nw{n} = try_{n}(np.ones(3))\nprint(w{n})")
        for n in range(6000)
    ]
    line = "episode 1000: the value of the start state is 0.0123456789\n"
    for job, extra in {
        "one grade": [],
        "one grade, 600 more cells": scratch[:600],
        "one grade, 6,000 more cells": scratch,
        "one grade, 5 MB of outputs": [code("pass", line * (5_000_000 // len(line)))],
        "one grade, 50 MB of outputs": [code("pass", line * (50_000_000 // len(line)))],
    }.items():
        loaded = notebook(0)
        (work / "large.ipynb").write_text(json.dumps(loaded | {"cells": loaded["cells"] + extra}))
        show(job, work / "large.ipynb", ROOT / "reference/results.zip")


def classes(work: Path, size: int) -> None:
    times = []
    for students in (size, 10 * size):
        arguments = ("class", write_class(work / f"class{students}", students), "--out", work / f"out{students}")
        times.append(show(f"a class of {students}", *arguments, again=False))
        show(f"a class of {students}, rerun", *arguments)
    (work / "late").mkdir()
    shutil.copytree(work / f"class{size}/s0000", work / "late/late")
    show(f"adding one student to {10 * size}", "class", work / "late", "--out", work / f"out{10 * size}", again=False)
    print(f"Ten times the students took {times[1] / times[0]:.1f} times as long.")
    wrong = write_class(work / "wrong", size, EVERY_ANSWER_WRONG)
    show(f"a class of {size}, all wrong and for review", "class", wrong, "--out", work / "out", again=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=300)
    parser.add_argument("--container", action="store_true", help="time that too, with Docker or Podman")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        commands(Path(folder))
        notebooks(Path(folder))
        for count in (10, 100):
            imported(Path(folder), count)
        classes(Path(folder), options.students)
        one_changed_check(Path(folder), options.students)
        if options.container:
            in_a_container(Path(folder), options.students)
