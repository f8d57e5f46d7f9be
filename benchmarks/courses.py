"""Grades the same submissions to real courses with gradekit and with nbgrader or Otter, and compares each question.

The original graders run the notebooks unconfined, so give this only sources and samples that you have read.
"""

import argparse
import json
import math
import os
import random
import re
import sys
import sysconfig
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import grader
from common import GRADE, run
from grader.core.report import CheckResult
from originals import Mark, Marks, Nbgrader, Release, original_grader
from peers import read_csv

SLIPS: tuple[tuple[str, Callable[[re.Match[str]], str]], ...] = (
    (r"(?<![\w.])\d+(?![\w.])", lambda found: str(int(found[0]) + 1)),
    (r"(?<=[\w)\] ])\+", lambda _: "-"),
    (r" [-*/] ", lambda _: " + "),
    (r"==", lambda _: "!="),
    (r" < ", lambda _: " > "),
    (r" > ", lambda _: " < "),
    (r"\bTrue\b", lambda _: "False"),
    (r"\bFalse\b", lambda _: "True"),
)
COLUMNS = ("submissions", "marks", "agree", "stand-in", "peer-fault", "unexplained")


def share_our_libraries(folder: Path) -> None:
    """Give the peers a kernel that imports from our environment first, so that no version explains a difference."""
    kernel = {
        "argv": ["python", "-m", "ipykernel_launcher", "-f", "{connection_file}"],
        "display_name": "Python 3",
        "language": "python",
        "env": {"PYTHONPATH": sysconfig.get_path("purelib")},
    }
    (folder / "kernels/python3").mkdir(parents=True, exist_ok=True)
    (folder / "kernels/python3/kernel.json").write_text(json.dumps(kernel))
    os.environ["JUPYTER_PATH"] = str(folder)


def slips(answer: str, blank: str) -> Iterator[str]:
    """The answer with one small change, in a line that the student wrote."""
    if re.search(r"^\s*while\b", answer, re.MULTILINE):
        return  # A changed loop may never end, and Otter has no time limit of its own.
    lines, given = answer.split("\n"), set(blank.split("\n"))
    for n, line in enumerate(lines):
        for pattern, change in () if line in given else SLIPS:
            for found in re.finditer(pattern, line.partition("#")[0]):
                changed = line[: found.start()] + change(found) + line[found.end() :]
                yield "\n".join([*lines[:n], changed, *lines[n + 1 :]])


def write_submissions(release: Release, folder: Path, spoiled: int, seed: int) -> dict[str, Path]:
    """The solution, the blank, and solutions with one answer spoiled: wrong and blank in turn."""
    cells, rng = release.blank["cells"], random.Random(seed)
    code = [n for n, text in release.answers.items() if cells[n]["cell_type"] == "code" and text != cells[n]["source"]]
    blanks = [(f"blank-cell-{n + 1}", n, cells[n]["source"]) for n in code]
    wrongs = [
        (f"wrong-cell-{n + 1}", n, rng.choice(choices))
        for n in code
        if (choices := list(slips(release.answers[n], cells[n]["source"])))
    ]
    chosen = rng.sample(wrongs, min(len(wrongs), (spoiled + 1) // 2))
    chosen += rng.sample(blanks, min(len(blanks), spoiled - len(chosen)))
    versions = {"solution": release.answers, "blank": {}}
    versions |= {name: release.answers | {n: text} for name, n, text in chosen}
    folder.mkdir()
    for name, answers in versions.items():
        filled = [cell | {"source": answers.get(n, cell["source"])} for n, cell in enumerate(cells)]
        (folder / f"{name}.ipynb").write_text(json.dumps(release.blank | {"cells": filled}))
    return {name: folder / f"{name}.ipynb" for name in versions}


def mark(check: CheckResult) -> Mark:
    return Mark(check.score, check.max_score, check.status == "passed")


def agree(ours: Mark, theirs: Mark) -> bool:
    if not math.isclose(ours.points, theirs.points, abs_tol=1e-3):
        return False
    return math.isclose(ours.score, theirs.score, abs_tol=1e-3) if ours.points else ours.passed == theirs.passed


def verdicts(student: str, checks: list[CheckResult], theirs: Marks, solution: Marks) -> Iterator[tuple[str, str]]:
    """For each automatic question of either grader, its column in the table and what to say if they differ."""
    # An unanswered question for a person is `missing`, not `unmarked`, and the original has no test for it.
    ours = {check.id: check for check in checks if check.id in theirs or check.status not in ("unmarked", "missing")}
    for name in ours | theirs:
        if name not in ours or name not in theirs:
            yield "unexplained", f"{name}: only {'gradekit' if name in ours else 'the original'} grades it"
            continue
        check, other = ours[name], theirs[name]
        both = f"{name}: gradekit {mark(check)}, the original {other}"
        better = (check.score, check.status == "passed") > (other.score, other.passed)
        if student == "solution" and check.status != "passed":
            yield "unexplained", f"{both}, and the solution must pass"
        elif agree(mark(check), other):
            yield "agree", ""
        # A stand-in only ever adds points, and must add none to the blank.
        elif check.stood_in and better and student != "blank":
            yield "stand-in", f"{both}, with a stand-in for {', '.join(check.stood_in)}"
        elif check.status == "passed" and other == solution[name] and not other.passed and student != "blank":
            yield "peer-fault", f"{both}, which is all that it gives the solution"
        else:
            yield "unexplained", f"{both}. {check.message}"


def refusal_verdicts(refusal: str, solution: Marks) -> Iterator[tuple[str, str]]:
    """We may refuse a source only for the tests that its solution fails in the original too."""
    for name, theirs in solution.items():
        named = re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", refusal)
        if bool(named) == theirs.passed:
            yield "unexplained", f"{name}: {'' if named else 'not '}named in the refusal, the original {theirs}"
        else:
            yield "agree", ""
    if all(theirs.passed for theirs in solution.values()):
        yield "unexplained", "refused, though the solution passes in the original"


def class_verdicts(folder: Path, work: Path, reports: dict[str, list[CheckResult]]) -> Iterator[tuple[str, str]]:
    """nbgrader's submitted/ as it stands must give the marks that its notebooks got one by one."""
    run(GRADE, "class", folder, "--assignment", work / "ours", "--out", work / "class", statuses=(0, 1))
    rows = {row["student"]: row for row in read_csv(work / "class/grades.csv")}
    for student, checks in reports.items():
        for check in checks:
            got = rows.get(student, {}).get(check.id)
            if check.status != "unmarked" and (not got or not math.isclose(float(got), check.score, abs_tol=1e-2)):
                yield "unexplained", f"{student}, {check.id}: {got!r} in the class, {check.score:g} alone"


def compare(source: Path, work: Path, spoiled: int, seed: int, samples: Path | None) -> Counter[str]:
    """Print the source's row of the table, with each disagreement under it."""
    peer = original_grader(source, work / "theirs")
    submissions = write_submissions(peer.release(), work / "submissions", spoiled, seed)
    given = peer.samples(samples) if samples else {}
    try:
        run(GRADE, "import", source, work / "ours")
    except SystemExit as refusal:
        solution = peer.grade({"solution": submissions["solution"]})["solution"]
        found, size = list(refusal_verdicts(str(refusal), solution)), 1
        remark = f"refused; the solution fails {sum(not theirs.passed for theirs in solution.values())} in the original"
    else:
        submissions |= given
        start = time.perf_counter()
        theirs = peer.grade(submissions)
        middle = time.perf_counter()
        ours = {name: grader.grade(path, assignment=work / "ours").checks for name, path in submissions.items()}
        size = len(submissions)
        remark = f"{(time.perf_counter() - middle) / size:.2f} s, {type(peer).__name__} {(middle - start) / size:.2f} s"
        found = [
            (kind, f"{name}, {why}")
            for name in ours
            for kind, why in verdicts(name, ours[name], theirs[name], theirs["solution"])
        ]
        if samples and given and isinstance(peer, Nbgrader):
            found += class_verdicts(samples, work, {name: ours[name] for name in given})
    counts = Counter(kind for kind, _ in found) + Counter(submissions=size, marks=len(found))
    print(row(f"{source.parent.name}/{source.stem}", counts), remark)
    for kind, why in found:
        if kind != "agree":
            print(f"    {kind}: {' '.join(why.split())[:300]}")
    return counts


def row(title: str, counts: Counter[str]) -> str:
    return f"{title[:36]:<36}" + "".join(f"  {counts[column]:>{len(column)}}" for column in COLUMNS) + " "


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", type=Path, metavar="SOURCE.ipynb")
    parser.add_argument("--spoiled", type=int, default=2, help="how many submissions have one answer blank or wrong")
    parser.add_argument("--seed", type=int, default=0, help="chooses those answers, and their mistakes")
    parser.add_argument("--samples", type=Path, help="nbgrader's submitted/, or a folder of submissions to Otter")
    parser.add_argument("--keep", type=Path, help="a new folder to work in, which is left to look into")
    arguments = parser.parse_args()
    samples, total = arguments.samples and arguments.samples.resolve(), Counter[str]()
    print(f"{'source':<36}  {'  '.join(COLUMNS)}  per submission")
    with tempfile.TemporaryDirectory() as folder:
        work = (arguments.keep or Path(folder)).resolve()
        share_our_libraries(work / "jupyter")
        for n, source in enumerate(arguments.sources):
            try:
                total += compare(source.resolve(), work / str(n), arguments.spoiled, arguments.seed, samples)
            except SystemExit as failure:  # One source that a grader cannot take should not end the run.
                print(f"{source} was not compared: {failure}")
                total["not compared"] += 1
            sys.stdout.flush()
    print(row("all", total))
    return int(bool(total["unexplained"] or total["not compared"]))


if __name__ == "__main__":
    sys.exit(main())
