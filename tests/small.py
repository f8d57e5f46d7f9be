"""Small assignments, which tests write for themselves."""

import textwrap

from kit import as_bytes, code, grade_files, refusal, run, write

OPENING = "import math\nimport numpy as np\nfrom selfcheck import check"
VOLUME = "def volume(side):\n    return side ** 3"
WRONG_VOLUME = "def volume(side):\n    return side ** 2"
CHECK = 'check("volume")'


def ipynb(*sources):
    return as_bytes([source if isinstance(source, dict) else code(source) for source in sources])


def answer(head, body):
    """A function whose body is a graded region."""
    last = head.split("\n")[-1]
    margin = " " * (len(last) - len(last.lstrip()) + 4)
    return f"{head}\n" + textwrap.indent(f"# BEGIN SOLUTION\n{body}\n# END SOLUTION", margin)


def a_check(name, public, hidden, more=""):
    return f"Check({name!r}, points=1, public=[{public}], hidden=lambda rng: {hidden}, hidden_count=6, {more})"


def volume_with(*lines):
    return "def volume(side):\n" + "".join(f"    {line}\n" for line in lines) + "    return side ** 3"


class Small:
    def __init__(self, folder, cells, checks, *, probes="", settings="", files=None):
        self.root = write(
            folder / "homework",
            {
                "reference/notebook.ipynb": ipynb(OPENING, *cells),
                "reference/assignment.toml": f'title = "Homework"\n{settings}',
                "reference/checks.py": "import numpy as np\nfrom grader import Check, Mistake\n"
                f"{probes}\nchecks = [{', '.join(checks)}]",
                **(files or {}),
            },
        )

    def built(self):
        run("build", "--assignment", self.root)
        return self

    def refusal(self):
        return refusal("build", "--assignment", self.root)

    def grade(self, *cells, files=None, **options):
        return grade_files({"work.ipynb": ipynb(OPENING, *cells), **(files or {})}, assignment=self.root, **options)

    def scores(self, *cells, **options):
        return [check.score for check in self.grade(*cells, **options).checks]

    def message(self, *cells, **options):
        return self.grade(*cells, **options).checks[-1].message

    def released(self):
        run("release", "--assignment", self.root, "--out", self.root.parent / "bundle")
        return self.root.parent / "bundle"


def cubes(folder, **options):
    checks = [a_check("volume", '{"side": 2.5}', '{"side": rng.uniform(3, 9)}')]
    return Small(folder, [answer("def volume(side):", "return side * side * side"), CHECK], checks, **options).built()
