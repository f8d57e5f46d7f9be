"""Times everything else that a user waits for, on usual inputs and on much larger ones."""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

from common import EVERY_ANSWER_WRONG, GRADE, ROOT, notebook, run, run_with_memory, write_class
from grader.core.layout import FOLDERS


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
    print(f"Ten times the students took {times[1] / times[0]:.1f} times as long.")
    wrong = write_class(work / "wrong", size, EVERY_ANSWER_WRONG)
    show(f"a class of {size}, all wrong and for review", "class", wrong, "--out", work / "out", again=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=300)
    size = parser.parse_args().students
    with tempfile.TemporaryDirectory() as folder:
        commands(Path(folder))
        notebooks(Path(folder))
        classes(Path(folder), size)
