"""Writes small nbgrader and Otter sources, imports them, and answers them."""

import json

from kit import as_bytes, code, grade, run, write


def markdown(text, kind="markdown", **about):
    return {"cell_type": kind, "metadata": {"nbgrader": about} if about else {}, "source": text}


def raw(text):
    return markdown(text, "raw")


def graded(text, name, **about):
    return code(text) | {"metadata": {"nbgrader": {"grade_id": name, **about}}}


def answer(name, text):
    return graded(text, name, solution=True)


def tested(name, text, points=1):
    return graded(text, name, grade=True, points=points)


tested.__test__ = False


def hidden(text):
    return f"\n### BEGIN HIDDEN TESTS\n{text}\n### END HIDDEN TESTS"


def showing(text, result="", printed=""):
    """A cell as it was saved after a run."""
    outputs = [{"output_type": "stream", "name": "stdout", "text": printed}] if printed else []
    if result:
        outputs.append(
            {"output_type": "execute_result", "execution_count": 1, "metadata": {}, "data": {"text/plain": result}}
        )
    return code(text) | {"outputs": outputs}


def question(settings, solution, *tests):
    """Otter's blocks."""
    cells = [raw(f"# BEGIN QUESTION\n{settings}"), markdown(f"Question ({settings.split()[1]})")]
    cells += [raw("# BEGIN SOLUTION"), code(solution) if isinstance(solution, str) else solution, raw("# END SOLUTION")]
    if tests:
        cells += [raw("# BEGIN TESTS"), *(code(t) if isinstance(t, str) else t for t in tests), raw("# END TESTS")]
    return [*cells, raw("# END QUESTION")]


class Imported:
    def __init__(self, folder, cells, files=None):
        self.source, self.root = folder / "course/source.ipynb", folder / "assignment"
        write(self.source.parent, {"source.ipynb": as_bytes(cells), **(files or {})})
        self.said = run("import", self.source, self.root).stdout

    def cells(self, name="reference/solution.ipynb"):
        return [
            cell | {"source": "".join(cell["source"])} for cell in json.loads((self.root / name).read_bytes())["cells"]
        ]

    def answered(self, **answers):
        """The solution, with each cell that holds one of these words replaced."""
        cells = self.cells()
        for word, text in answers.items():
            next(cell for cell in cells if cell["cell_type"] == "code" and word in cell["source"])["source"] = text
        return cells

    def grade(self, cells=None, **answers):
        return grade(as_bytes(cells or self.answered(**answers)), assignment=self.root)

    def blank(self):
        return self.grade(self.cells("student_template/assignment.ipynb"))


def points(report):
    return {check.id: check.score for check in report.checks if check.status != "unmarked"}


def failing(report):
    return {check.id for check in report.checks if check.status in ("failed", "partial")}
