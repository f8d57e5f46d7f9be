"""An Otter Assign source: raw cells open and close its questions, prompts, solutions and tests."""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml
from nbformat import NotebookNode

from ...core.outline import Role, Written
from ..regions import MarkerError, without_mark_scheme
from .draft import Draft, DraftCell, DraftTest, as_points
from .otter_solutions import blanked, seed_lines, without_ignored
from .otter_tests import read_case, shared_out

BOUNDARY = re.compile(r"(?i)#\s*(?:(BEGIN|END)\s+(QUESTION|PROMPT|SOLUTION|TESTS)|(ASSIGNMENT CONFIG))\s*(?:\n|\Z)")
FENCED = re.compile(r"(?s)\A```otter\s*\n(.*?)\n?```\Z")
IGNORED_CELL = re.compile(r"(?i)\A\s*##\s*ignore\s*##")
PROMPT = "_Type your answer here, replacing this text._"


@dataclass
class Question:
    settings: dict[str, Any]
    answers: list[int] = field(default_factory=list)
    tests: list[NotebookNode] = field(default_factory=list)
    unshown: list[int] = field(default_factory=list)


def recognises(cells: list[NotebookNode]) -> bool:
    return any(boundary[2] == "QUESTION" for cell in cells if (boundary := _boundary(cell)))


def read(cells: list[NotebookNode]) -> Draft:
    reader = Reader()
    for number, cell in enumerate(cells, 1):
        try:
            reader.read(number, cell)
        except yaml.YAMLError as error:
            raise MarkerError(1, f"its settings are not YAML: {error}".split("\n")[0], number) from None
        except MarkerError as problem:
            problem.cell = number
            raise
    if reader.question:
        raise MarkerError(1, "the last question is never closed. Add a raw cell with # END QUESTION", len(cells))
    return reader.draft


def _boundary(cell: NotebookNode) -> re.Match[str] | None:
    if cell.cell_type == "raw":
        return BOUNDARY.match(cell.source.strip())
    if cell.cell_type == "markdown" and (fenced := FENCED.match(cell.source.strip())):
        return BOUNDARY.match(fenced[1])
    return None


class Reader:
    def __init__(self) -> None:
        self.draft = Draft()
        self.question: Question | None = None
        self.block = ""
        self.seeding = self.seed_variable = self.student_seed = ""

    def read(self, number: int, cell: NotebookNode) -> None:
        if boundary := _boundary(cell):
            settings = yaml.safe_load(boundary.string[boundary.end() :]) or {}
            if not isinstance(settings, dict):
                raise MarkerError(2, "its settings must be lines such as `name: q1`")
            self._cross(number, (boundary[1] or "").upper(), (boundary[2] or "").upper(), settings)
        elif IGNORED_CELL.match(cell.source):
            return
        elif self.question and self.block == "TESTS":
            self.question.tests += [cell] if cell.cell_type == "code" and cell.source.strip() else []
        elif cell.cell_type == "code":
            self._add_code(number, cell)
        elif self.block != "SOLUTION":
            self._add_text(number, cell)
        elif self.question:
            self.question.unshown.append(number)

    def _cross(self, number: int, side: str, block: str, settings: dict[str, Any]) -> None:
        if not block:
            self._configure(settings)
        elif (side, block) == ("BEGIN", "QUESTION") and not self.question:
            if "name" not in settings:
                raise MarkerError(1, "this question has no name. Add a line such as `name: q1`")
            self.question = Question(settings)
        elif (side, block) == ("END", "QUESTION") and self.question and not self.block:
            self._close(number, self.question)
            self.question = None
        elif block != "QUESTION" and self.block == ("" if side == "BEGIN" else block):
            self.block = block if side == "BEGIN" else ""
        else:
            raise MarkerError(1, f"{side} {block} is out of place. Close each block before the next begins")

    def _configure(self, settings: dict[str, Any]) -> None:
        self.draft.files += map(str, settings.get("files") or [])
        self.draft.hidden_files += map(str, settings.get("autograder_files") or [])
        generate = settings["generate"] if isinstance(settings.get("generate"), dict) else {}
        seed = settings["seed"] if isinstance(settings.get("seed"), dict) else {}
        if variable := seed.get("variable") or generate.get("seed_variable"):
            self.seeding = f"{variable} = {seed.get('autograder_value', generate.get('seed'))!r}"
            self.seed_variable, self.student_seed = variable, str(seed.get("student_value", ""))
        elif (value := generate.get("seed")) is not None:
            self.seeding = "\n".join(
                f"__import__('{m}', fromlist=['_']).seed({value!r})" for m in ("random", "numpy.random")
            )
        if scale := generate.get("points_possible"):
            self.draft.remarks.append(f"The total is not scaled to {scale}. A gradebook's column is, to its maximum.")
        if other := settings.get("config_file"):
            self.draft.remarks.append(f"{other} is not read. Copy any seed or files from it to the ASSIGNMENT CONFIG.")
        if settings.get("plugins"):
            self.draft.remarks.append("Otter's plugins are not run.")

    def _add_code(self, number: int, cell: NotebookNode) -> None:
        solution = without_ignored(without_mark_scheme(cell.source))
        blank = blanked(solution)
        role = Role.ANSWER if blank != solution or self.block in ("SOLUTION", "PROMPT") else Role.PROVIDED
        if self.block == "SOLUTION" and blank == solution and solution.strip():
            self.draft.remarks.append(
                f"Cell {number} is in a solution block but has no marker, so students get it whole."
            )
        if self.student_seed:
            blank = re.sub(rf"(?m)^(\s*{self.seed_variable}\s*=)(?!=).*", rf"\1 {self.student_seed}", blank)
        seeding = f"{self.seeding}\n{seed_lines(solution)}".strip()
        place = self.draft.add(DraftCell(number, "code", role, blank, solution, _labels(cell), seeding))
        if self.question and role is Role.ANSWER:
            self.question.answers.append(place)

    def _add_text(self, number: int, cell: NotebookNode) -> None:
        text = without_mark_scheme(cell.source)
        role = Role.ANSWER if self.block == "PROMPT" else Role.PROVIDED
        attachments = cell.get("attachments", {})
        place = self.draft.add(DraftCell(number, cell.cell_type, role, text, text, _labels(cell), "", attachments))
        if self.question and role is Role.ANSWER:
            self.question.answers.append(place)

    def _close(self, number: int, question: Question) -> None:
        name, points = str(question.settings["name"]), question.settings.get("points")
        if question.settings.get("manual"):
            places = question.answers or [self.draft.add(DraftCell(number, "markdown", Role.ANSWER, PROMPT, PROMPT))]
            own_name, worth = name, 1 if points is None else points
            if question.tests:  # Otter gives them the question's points.
                own_name, worth = f"{name}-by-hand", 0
            self.draft.unshown[own_name] = question.unshown
            self.draft.written.append(
                Written(id=own_name, title="Marked by hand", points=as_points(worth), cells=places)
            )
        if not question.tests:
            return
        cases, named, texts = zip(*map(read_case, question.tests), strict=True)
        for case, share in zip(cases, shared_out(points, list(named)), strict=True):
            case.points = share
        shown = "\n\n".join(text for case, text in zip(cases, texts, strict=True) if not case.hidden)
        call = f'grader.check("{name}")'
        place = self.draft.add(DraftCell(number, "code", Role.TEST, call, call, [name], self.seeding))
        total, public = round(sum(case.points for case in cases), 5), [case for case in cases if not case.hidden]
        is_whole = bool(question.settings.get("all_or_nothing"))
        self.draft.tests.append(DraftTest(name, total, place, list(cases), public, shown, is_whole))


def _labels(cell: NotebookNode) -> list[str]:
    return [cell.id] if "id" in cell else []
