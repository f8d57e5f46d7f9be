"""A notebook's statements, in the order in which Jupyter would run them."""

import ast
import re
from collections import defaultdict
from functools import cached_property

from ..core.errors import Unreadable
from ..core.observation import Frame, Raised
from ..core.report import printable
from ..core.target import Target
from .cells import Cell
from .dependencies import Dependencies
from .mending import rejoined
from .reader import read_cell, read_shared_cell
from .statements import Statement, called_name
from .syntax import Translator, first_line_of

LONGEST_CELL = 200_000
MOST_CODE = 2_000_000
MOST_STATEMENTS = 50_000


class Notebook:
    def __init__(self, cells: list[Cell], name: str = "input", *, is_handed_in: bool = False) -> None:
        self.cells = cells
        self.too_long = [cell.number for cell in cells if cell.is_code and len(cell.source) > LONGEST_CELL]
        code = [cell for cell in cells if cell.is_code and len(cell.source) <= LONGEST_CELL]
        if sum(len(cell.source) for cell in code) > MOST_CODE:
            raise Unreadable(f"it holds more code than the limit of {MOST_CODE:,} characters")
        translator = Translator()
        # Libraries such as numba know a notebook's code by how these names begin.
        self.by_filename = {f"<ipython-{name}-{cell.number}>": cell for cell in rejoined(code, translator)}
        self.sources = {cell.number: cell.source for cell in self.by_filename.values()}
        self.statements: list[Statement] = []
        self.errors: dict[int, SyntaxError] = {}
        for filename, cell in self.by_filename.items():
            read = read_shared_cell if is_handed_in else read_cell
            statements, error = read(cell.source, filename, cell.number, translator)
            self.statements += statements
            if error:
                self.errors[cell.number] = error
            if len(self.statements) > MOST_STATEMENTS:
                raise Unreadable(f"it holds more top-level statements than the limit of {MOST_STATEMENTS:,}")

    @classmethod
    def of_code(cls, sources: list[str], name: str = "input") -> "Notebook":
        return cls([Cell(number, True, source) for number, source in enumerate(sources, 1)], name)

    @cached_property
    def dependencies(self) -> Dependencies:
        return Dependencies(self.statements)

    @cached_property
    def _definitions(self) -> dict[Target, list[int]]:
        found: dict[Target, list[int]] = defaultdict(list)
        for index, statement in enumerate(self.statements):
            for target in statement.defines:
                found[target].append(index)
        return found

    def definitions(self, target: Target) -> list[int]:
        """The statements with its `def` or, failing that, with its class, or else the first to bind the name."""
        if found := self._definitions.get(target) or self._definitions.get(Target(target.owner)):
            return found
        return [index for index, statement in enumerate(self.statements) if target.owner in statement.binds][:1]

    @cached_property
    def check_calls(self) -> dict[str, list[int]]:
        """The statements that call check("id"), by id."""
        found: dict[str, list[int]] = defaultdict(list)
        for index, statement in enumerate(self.statements):
            for call in statement.calls:
                match call.args:
                    case [ast.Constant(value=str(name))] if called_name(call) == "check":
                        found[name].append(index)
        return dict(found)

    def end_of_cell(self, index: int) -> int:
        """How many statements have run when this one's cell has."""
        cell = self.statements[index].cell
        while index < len(self.statements) and self.statements[index].cell == cell:
            index += 1
        return index

    def line(self, cell: int, number: int) -> str:
        lines = self.sources.get(cell, "").split("\n")
        if not 0 < number <= len(lines):
            return ""
        return f"\nIn cell {cell}, line {number}: {printable(lines[number - 1].strip(), 160)}"

    def locate(self, raised: Raised) -> str:
        """The line's text comes from the notebook, not from the child."""
        place = self.place_of(raised)
        return self.line(*place) if place else ""

    def place_of(self, raised: Raised) -> tuple[int, int] | None:
        """The cell and the line of the student's own innermost frame."""
        places = filter(None, map(self._place_of, reversed(raised.frames)))
        return next((place for place in places if self.line(*place)), None)

    def _place_of(self, frame: Frame) -> tuple[int, int] | None:
        if frame.file in self.by_filename:
            return self.by_filename[frame.file].number, frame.line
        if frame.file in ("<string>", "<timed exec>"):  # A magic compiled it.
            for statement in reversed(self.statements):
                for target, node in statement.defines.items():
                    if statement.inner and target.short_name == frame.function:
                        return statement.cell, first_line_of(node) + frame.line - frame.function_line
        return None

    def cells_that_seem_to_define(self, name: str) -> list[Cell]:
        """By their text alone, so it finds what was never run."""
        pattern = re.compile(rf"\b(def|class)\s+{re.escape(name)}\b|(?<![\w.]){re.escape(name)} ?=[^=]")
        return [cell for cell in self.cells if name in cell.source and pattern.search(cell.source)]

    def source_of(self, target: Target) -> str:
        for statement in (self.statements[index] for index in self.definitions(target)[-1:]):
            source = self.sources[statement.cell]
            if statement.cell in self.errors:
                return source
            node = statement.defines.get(target) or statement.node
            return "\n".join(source.split("\n")[node.lineno - 1 : node.end_lineno])
        return ""
