"""Fills in the sheet that was downloaded from an LMS."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..core.errors import GradekitError
from .lms import SYSTEMS
from .lms.base import Member, Roll, TwoReadings
from .names import plain
from .records import Memory, SheetFile
from .sheets import Row, Sheet, as_text, cell, number

LEFT_ALONE = {"ex": "Excused in the gradebook, and left so", "n/a": "Not open for a grade in the gradebook"}
NO_MARKS = ("", "-", "needs grading", "in progress", *LEFT_ALONE)
OUR_COMMENT = "Graded: "  # From here on, a comment is replaced. What a person wrote before it stays.


class Mark(NamedTuple):
    score: float
    comment: str


class Gradebook:
    def __init__(self, file: SheetFile) -> None:
        systems = sorted(SYSTEMS, key=lambda system: system.header_rank)
        wanted = "the columns of a Canvas, Moodle, Blackboard or Brightspace gradebook"
        self.sheet = Sheet(file, lambda row: any(system.is_header(row) for system in systems), wanted)
        self.lms = next(system for system in systems if system.is_header(self.sheet.header))
        self.columns = self.lms.columns(self.sheet)
        self.roll = Roll(self.columns.members)
        if not self.columns.members:
            raise GradekitError(f"{file.name} looks like a gradebook of {self.lms.name}, but lists no students")
        first_lines: dict[str, int] = {}
        for member in self.columns.members:
            if (first := first_lines.setdefault(plain(member.ids[0]), member.line)) != member.line:
                raise GradekitError(f"{file.name}: rows {first} and {member.line} are both {member.ids[0]}. Delete one")

    def choose_column(self, asked: str, last: str, title: str) -> str:
        """Return its header. `last` is the header that was filled before."""
        sheet, grades = self.sheet, self.columns.grades
        candidates = [asked] if asked else [name for name in (last, title) if name]
        for wanted in candidates:
            found = [at for at, name in enumerate(sheet.header) if plain(wanted) in (name, grades.get(at))]
            if found or asked:
                break
        else:
            found = list(grades)
            if len(found) == 1 and self._holds_marks(found[0]) and not self.columns.is_for_one_assignment:
                raise TwoReadings(
                    f"{sheet.name}: its only column, {sheet.titles[found[0]]!r}, is not called {title!r} and already "
                    "holds marks. It could be another assignment's. If it is this one's, name it with --column"
                )
        if len(found) != 1:
            choices = ", ".join(repr(sheet.titles[at]) for at in grades) or "none holds grades"
            raise TwoReadings(f"{sheet.name}: say which column to fill with --column ({choices})")
        return sheet.titles[found[0]]

    def _holds_marks(self, column: int) -> bool:
        return any(plain(cell(member.cells, column)) not in NO_MARKS for member in self.columns.members)

    def _column(self, memory: Memory) -> int:
        return self.sheet.titles.index(memory.column)

    def maximum(self, memory: Memory) -> float | None:
        """None if the sheet gives none."""
        name, labels = self.sheet.name, self.columns.scale
        if labels and len(memory.scale) != len(labels):
            example = ",".join(f"{100 * at // len(labels)}" for at in range(len(labels)))
            mend = f"Give the least percentage for each label, as in --scale {example}"
            raise TwoReadings(f"{name} grades on a scale ({', '.join(labels)}), and takes no number. {mend}")
        if memory.maximum or (text := self.columns.maxima.get(self._column(memory))) is None:
            return memory.maximum
        if not (maximum := number(text)) or re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
            raise TwoReadings(
                f"{name}: the maximum of {memory.column!r} is {text!r}, which is unclear. Give it with --maximum"
            )
        return maximum

    def filled(self, memory: Memory, marks: dict[int, Mark], out_of: float) -> bytes:
        """The students' columns and this assignment's. `marks` are by line."""
        column, columns = self._column(memory), self.columns
        kept = sorted({*columns.students, column, *columns.companions.get(column, [])})
        rows = [self.sheet.titles]
        lines = {*columns.other_lines, *(member.line for member in columns.members)}
        for line, row in self.sheet.body():
            if line not in lines:
                continue
            row = row + [""] * (len(self.sheet.header) - len(row))
            if line in marks and plain(row[column]) not in LEFT_ALONE:
                self._fill(row, memory, marks[line], out_of)
            rows.append(row)
        return self.sheet.written(([row[at] for at in kept] for row in rows), self.lms.quoting)

    def _fill(self, row: Row, memory: Memory, mark: Mark, out_of: float) -> None:
        column = self._column(memory)
        if labels := self.columns.scale:
            steps = zip(memory.scale, labels, strict=True)
            reached = [(percent, label) for percent, label in steps if 100 * mark.score >= percent * out_of]
            _, row[column] = max(reached, default=(0, labels[0]))
        else:
            scaled = mark.score * (self.maximum(memory) or out_of) / (out_of or 1)
            row[column] = f"{round(scaled, 4):.10g}"
            has_decimal_comma = re.search(r",\d{1,2}$", self.columns.maxima.get(column, ""))
            if has_decimal_comma:
                row[column] = row[column].replace(".", ",")
        if (comments := self.columns.comments.get(column)) is not None:
            written_by_hand = row[comments].partition(OUR_COMMENT)[0].strip()
            # Both Moodle and Blackboard show a comment as HTML.
            row[comments] = as_text(f"{written_by_hand} {OUR_COMMENT}{html.escape(mark.comment, quote=False)}".strip())

    def remarks(self, memory: Memory, marks: dict[int, Mark], out_of: float) -> Iterator[str]:
        yield f"Gradebook: {self.lms.name}, column {memory.column!r}."
        maximum = self.maximum(memory)
        if maximum is None and not self.columns.scale:
            yield f"The gradebook gives no maximum, so scores are out of {out_of:g}. --maximum changes that."
        elif maximum not in (None, out_of):
            yield f"Scores were scaled from {out_of:g} to the gradebook's {maximum:g} points."
        if not self.columns.scale and any(mark.score > out_of for mark in marks.values()):
            yield "Extra credit takes some scores above the maximum. See that the gradebook is set to accept those."
        for member in self.columns.members:
            if member.line in marks and (remark := self.left_alone(memory, member)):
                yield f"{remark}: {member.name}"

    def left_alone(self, memory: Memory, member: Member) -> str:
        return LEFT_ALONE.get(plain(cell(member.cells, self._column(memory))), "")
