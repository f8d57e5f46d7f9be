"""Drives nbgrader and Otter on a course's source: they make the student version, and grade submissions."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from common import run
from peers import install

Notebook = dict[str, Any]
# What only the instructor's copy holds. A student's answer has no markers, prompts or seeds.
MARKERS = re.compile(
    r"^[^\n]*# BEGIN PROMPT.*?# END PROMPT[^\n]*\n?"
    r"|^[ \t]*#+ *(BEGIN|END) SOLUTION[^\n]*\n?"
    r"|^[^\n]*# ?SEED *$\n?"
    r"|[ \t]*# ?SOLUTION( NO PROMPT)? *$",
    re.MULTILINE | re.DOTALL,
)
SCORES = """
SELECT student_id, name, auto_score FROM grade
JOIN base_cell ON base_cell.id = grade.cell_id
JOIN submitted_notebook ON submitted_notebook.id = grade.notebook_id
JOIN submitted_assignment ON submitted_assignment.id = submitted_notebook.assignment_id
"""


class Mark(NamedTuple):
    score: float
    points: float
    passed: bool  # All that tells right from wrong in a test worth 0.

    def __str__(self) -> str:
        return f"{self.score:g}/{self.points:g}" if self.points else "pass" if self.passed else "fail"


Marks = dict[str, Mark]


class Release(NamedTuple):
    blank: Notebook
    answers: dict[int, str]  # The solution's text for each answer cell, by its index.


def read(path: Path) -> Notebook:
    loaded: Notebook = json.loads(path.read_text(encoding="utf-8"))
    for cell in loaded["cells"]:
        cell["source"] = "".join(cell["source"])
    return loaded


def flags(cell: dict[str, Any]) -> dict[str, Any]:
    return dict(cell["metadata"].get("nbgrader", {}))


class Nbgrader:
    def __init__(self, source: Path, work: Path) -> None:
        self.program, self.source, self.course = install("nbgrader"), source, work

    def release(self) -> Release:
        # Other notebooks stay behind, as nbgrader would take them for parts of the assignment.
        shutil.copytree(self.source.parent, self.course / "source/ps", ignore=shutil.ignore_patterns("*.ipynb"))
        copy = Path(shutil.copy(self.source, self.course / "source/ps"))
        # A course keeps AUTOTEST's templates at its root, above source/ASSIGNMENT/.
        for templates in self.source.parent.parent.parent.glob("autotests.yml"):
            shutil.copy(templates, self.course)
        if any(flags(cell).get("schema_version", 0) < 3 for cell in read(copy)["cells"] if flags(cell)):
            run(self.program, "update", copy, cwd=self.course)
        run(self.program, "generate_assignment", "ps", cwd=self.course)
        blank = read(self.course / "release/ps" / copy.name)
        solved = {
            flags(cell)["grade_id"]: cell["source"] for cell in read(copy)["cells"] if flags(cell).get("solution")
        }
        ids = [flags(cell).get("grade_id") for cell in blank["cells"]]
        return Release(blank, {n: MARKERS.sub("", solved[name]) for n, name in enumerate(ids) if name in solved})

    def samples(self, folder: Path) -> dict[str, Path]:
        return {path.parts[-3]: path for path in sorted(folder.glob(f"*/*/{self.source.name}"))}

    def grade(self, submissions: dict[str, Path]) -> dict[str, Marks]:
        for student, path in submissions.items():
            (place := self.course / "submitted" / student / "ps").mkdir(parents=True)
            shutil.copy(path, place / self.source.name)
        run(self.program, "autograde", "ps", cwd=self.course)
        with closing(sqlite3.connect(self.course / "gradebook.db")) as gradebook:
            scores = {(student, name): score for student, name, score in gradebook.execute(SCORES)}
        marks: dict[str, Marks] = {student: {} for student in submissions}
        for student in submissions:
            for cell in read(self.course / "autograded" / student / "ps" / self.source.name)["cells"]:
                test = flags(cell)
                if test.get("grade") and not test.get("solution") and cell["cell_type"] == "code":
                    # nbgrader's own rule: an error fails a cell, and so does anything on stderr.
                    failed = any(
                        out["output_type"] == "error" or out.get("name") == "stderr" for out in cell["outputs"]
                    )
                    name = test["grade_id"]
                    marks[student][name] = Mark(scores[student, name], test["points"], not failed)
        return marks


class Otter:
    def __init__(self, source: Path, work: Path) -> None:
        self.program, self.source, self.folder = install("otter"), source, work

    def release(self) -> Release:
        # Not on a copy, as the source may name a configuration anywhere above it. Otter writes only to dist/.
        self.folder.mkdir(parents=True)
        run(self.program, "assign", "--no-pdfs", "--no-run-tests", self.source, self.folder / "dist", cwd=self.folder)
        blank, solved = (read(self.folder / "dist" / kind / self.source.name) for kind in ("student", "autograder"))
        # The two versions differ in their prose cells, but have the same code cells.
        places = [n for n, cell in enumerate(blank["cells"]) if cell["cell_type"] == "code"]
        code = [cell for cell in solved["cells"] if cell["cell_type"] == "code"]
        answers = {
            n: MARKERS.sub("", cell["source"])
            for n, cell in zip(places, code, strict=True)
            if cell["source"] != blank["cells"][n]["source"] and "SOLUTION" in cell["source"]
        }
        return Release(blank, answers)

    def samples(self, folder: Path) -> dict[str, Path]:
        return {path.name: path for path in sorted(folder.rglob("*")) if path.suffix in (".ipynb", ".zip")}

    def grade(self, submissions: dict[str, Path]) -> dict[str, Marks]:
        [autograder] = (self.folder / "dist/autograder").glob("*autograder*.zip")
        marks = {}
        for student, path in submissions.items():
            run(self.program, "run", "--autograder", autograder, path, cwd=self.folder)
            tests = json.loads((self.folder / "results.json").read_text())["tests"]
            marks[student] = {
                test["name"]: Mark(test["score"], test["max_score"], "Test case failed" not in test["output"])
                for test in tests
                if "max_score" in test
            }
        return marks


def original_grader(source: Path, work: Path) -> Nbgrader | Otter:
    is_otter = any("# BEGIN QUESTION" in cell["source"] for cell in read(source)["cells"])
    return Otter(source, work) if is_otter else Nbgrader(source, work)
