"""Times a class of each real course with gradekit, and with the grader that the course was written for.

The original graders run the notebooks unconfined, so give this only sources that you have read.
"""

import argparse
import json
import random
import statistics
import tempfile
import time
from pathlib import Path

from common import GRADE, run
from courses import share_our_libraries, slips
from originals import Nbgrader, Otter, Release, original_grader


def write_class(release: Release, folder: Path, size: int) -> list[Path]:
    """No two students' answers are the same text. In every five, one has a wrong answer and one a blank."""
    cells, rng = release.blank["cells"], random.Random(0)
    code = [n for n, text in release.answers.items() if cells[n]["cell_type"] == "code" and text != cells[n]["source"]]
    wrongs = [{n: text} for n in code for text in slips(release.answers[n], cells[n]["source"])]
    blanks = [{n: cells[n]["source"]} for n in code]
    folder.mkdir()
    for student in range(size):
        answers = {n: f"{text}\nstudent = {student}" if n in code else text for n, text in release.answers.items()}
        answers |= rng.choice({1: wrongs, 3: blanks}.get(student % 5) or [{}])
        filled = [cell | {"source": answers.get(n, cell["source"])} for n, cell in enumerate(cells)]
        (folder / f"s{student:04}.ipynb").write_text(json.dumps(release.blank | {"cells": filled}))
    return sorted(folder.iterdir())


def peers_seconds(peer: Nbgrader | Otter, sample: list[Path]) -> float:
    """For each student. nbgrader starts once for a class, so the time of a run with nobody to grade is left out."""
    start = time.perf_counter()
    peer.grade({path.stem: path for path in sample})
    seconds = time.perf_counter() - start
    if isinstance(peer, Nbgrader):
        seconds -= run(peer.program, "autograde", "ps", cwd=peer.course)
    return seconds / len(sample)


def ratio_for(source: Path, work: Path, size: int, sample: int) -> float:
    peer = original_grader(source, work / "theirs")
    students = write_class(peer.release(), work / "class", size)
    importing = run(GRADE, "import", source, work / "ours")
    ours = run(GRADE, "class", work / "class", "--assignment", work / "ours", "--out", work / "graded") / size
    theirs = peers_seconds(peer, students[:sample])
    times = f"gradekit {ours:.3f} s, {type(peer).__name__} {theirs:.2f} s ({theirs / ours:.1f}x)"
    print(f"{source.stem[:32]:<32} import {importing:5.1f} s; per student: {times}", flush=True)
    return theirs / ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", type=Path, metavar="SOURCE.ipynb")
    parser.add_argument("--students", type=int, default=100)
    parser.add_argument("--sample", type=int, default=5, help="how many of them the original grader gets")
    arguments, ratios = parser.parse_args(), []
    for source in arguments.sources:
        with tempfile.TemporaryDirectory() as folder:
            share_our_libraries(Path(folder, "jupyter"))
            try:
                ratios.append(ratio_for(source.resolve(), Path(folder), arguments.students, arguments.sample))
            except SystemExit as failure:
                print(f"{source} was not timed: {str(failure)[-300:]}", flush=True)
    print(
        f"Over {len(ratios)} sources, the median is {statistics.median(ratios):.1f}x and the least {min(ratios):.1f}x."
    )


if __name__ == "__main__":
    main()
