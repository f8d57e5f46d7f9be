"""Fills in the sheet that was downloaded from Canvas, Moodle or Blackboard."""

import re
from collections import defaultdict

from ..core.errors import GradekitError
from .download import Student
from .sheets import Row, Sheet, cell, number, plain
from .store import GradebookFile

CANVAS_IDS = ("id", "sis user id", "sis login id")
CANVAS_ITEM = re.compile(r"(.*) \(\d+\)")
BLACKBOARD_ITEM = re.compile(r"(.*?) ?(?:\[[^\d\]]*([\d.,]*).*\])? ?\| ?\d+")
BLACKBOARD_SUMS = ("total", "weighted total")
MOODLE_ID = re.compile(r"\D+(\d+)")  # "Participant 7", in any language.
# Moodle translates its headers, but each of its two dates has a word in brackets.
MOODLE_DATE = re.compile(r".+[(（].+[)）]")


def _is_canvas(row: Row) -> bool:
    return "id" in row and ("student" in row or "lastname" in row)


def _is_blackboard(row: Row) -> bool:
    return "username" in row or (len(row) > 3 and any(map(BLACKBOARD_ITEM.fullmatch, row)))


def _is_moodle(row: Row) -> bool:
    return {"identifier", "grade"} <= set(row) or (len(row) > 4 and sum(map(bool, map(MOODLE_DATE.fullmatch, row))) > 1)


class Gradebook:
    def __init__(self, file: GradebookFile, title: str) -> None:
        self.file, self.title = file, title
        self.sheet = sheet = Sheet(
            file.name,
            file.content,
            lambda row: _is_canvas(row) or _is_moodle(row) or _is_blackboard(row),
            "the columns of a Canvas, Moodle or Blackboard gradebook",
        )
        self.ids: dict[int, list[str]] = {}  # By row, the surest first.
        self.names: dict[int, str] = {}
        self.maximum = ""
        header = sheet.header
        if _is_canvas(header):
            self._canvas()
        elif "identifier" in header or not _is_blackboard(header):
            self._moodle()
        else:
            self._blackboard()

    def _canvas(self) -> None:
        header = self.sheet.header
        self._choose({at: item[1] for at, name in enumerate(header) if (item := CANVAS_ITEM.fullmatch(name))})
        for line, row in self.sheet.body():
            name = ", ".join(cell(row, header.index(h)) for h in ("student", "lastname", "firstname") if h in header)
            if ids := [value for h in CANVAS_IDS if h in header and (value := cell(row, header.index(h)))]:
                self.ids[line], self.names[line] = ids, name
            elif plain(name).startswith("points possible"):
                self.maximum = cell(row, self.column)

    def _blackboard(self) -> None:
        header = self.sheet.header
        items = {at: item for at, name in enumerate(header) if (item := BLACKBOARD_ITEM.fullmatch(name))}
        self._choose({at: item[1] for at, item in items.items() if item[1] not in BLACKBOARD_SUMS})
        self.maximum = (items[self.column][2] or "") if self.column in items else ""
        for line, row in self.sheet.body():
            self.names[line] = cell(row, header.index("username") if "username" in header else 2)
            self.ids[line] = [self.names[line]]

    def _moodle(self) -> None:
        header, body = self.sheet.header, self.sheet.body()
        identifier = header.index("identifier") if "identifier" in header else 0
        # In any language the maximum is the last column that holds one number throughout, and follows the grade.
        constant = [
            at for at in range(1, len(header)) if len(v := {cell(r, at) for _, r in body}) == 1 and number(v.pop())
        ]
        maximum = header.index("maximum grade") if "maximum grade" in header else max(constant, default=None)
        if "grade" in header:
            self._choose({header.index("grade"): "grade"})
        else:
            self._choose({maximum - 1: header[maximum - 1]} if maximum else {})
        for line, row in body:
            if found := MOODLE_ID.fullmatch(cell(row, identifier)):
                self.ids[line], self.maximum = [found[1]], cell(row, maximum)
                self.names[line] = cell(row, header.index("full name") if "full name" in header else 1) or found[0]

    def _choose(self, items: dict[int, str]) -> None:
        """`items` has the title of each column that holds grades."""
        wanted = plain(self.file.column or self.title)
        found = [at for at, name in enumerate(self.sheet.header) if wanted in (name, items.get(at))]
        if not found and not self.file.column:
            found = list(items)
        if len(found) != 1:
            choices = ", ".join(repr(self.sheet.rows[self.sheet.start][at]) for at in items) or "none holds grades"
            raise GradekitError(f"{self.file.name}: say which column to fill with --column ({choices})")
        self.column = found[0]

    def fill(self, students: list[Student], scores: dict[str, float | None], out_of: float) -> tuple[bytes, list[str]]:
        """Return the sheet, and what the instructor should know about it."""
        rows = self._match(students)
        maximum = number(self.maximum) or out_of
        notes = [f"Scores were scaled from {out_of:g} to the gradebook's {maximum:g} points."] * (maximum != out_of)
        values = {}
        for student in students:
            if (line := rows.get(student.key)) is None:
                notes.append(f"Submitted, but not in the gradebook: {student.key}")
            elif plain(cell(self.sheet.rows[line - 1], self.column)) == "ex":
                notes.append(f"Excused in the gradebook, and left so: {student.key}")
            elif (score := scores[student.key]) is not None:
                values[line] = f"{round(score * maximum / out_of, 4):.10g}".replace(
                    ".", "," if "," in self.maximum else "."
                )
        filled = set(rows.values())
        notes += [
            f"In the gradebook, but no submission: {name}" for line, name in self.names.items() if line not in filled
        ]
        return self.sheet.with_cells(self.column, values), notes

    def _match(self, students: list[Student]) -> dict[str, int]:
        """By the LMS's own id, then by its others. A row that two students could claim goes to neither."""
        by_id: dict[tuple[bool, str], list[int]] = defaultdict(list)
        for line, ids in self.ids.items():
            for place, value in enumerate(ids):
                by_id[place > 0, plain(value)].append(line)
            by_id[True, plain(self.names[line])].append(line)
        claims: dict[int, list[str]] = defaultdict(list)
        for student in students:
            # Only a folder's name can be a login or a full name. An id from an LMS is its own id or nothing.
            kinds = (False, True) if student.lms_ids == [student.key] else (False,)
            found = (by_id.get((other, plain(value)), []) for other in kinds for value in student.lms_ids)
            if len(lines := set(next(filter(None, found), []))) == 1:
                claims[lines.pop()].append(student.key)
        return {keys[0]: line for line, keys in claims.items() if len(keys) == 1}
