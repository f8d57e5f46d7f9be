"""A notebook as a program: the student's definitions on top of the assignment's provided code."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from itertools import islice

from ..core.errors import Unreadable
from ..core.key import Provided, Raised
from ..core.report import printable
from .notebook import Cell
from .statements import Definition, Dependencies, Statement, statements_of
from .syntax import parse, parse_cell, rejoined

LONGEST_CELL = 200_000
MOST_CODE = 2_000_000
MOST_STATEMENTS = 50_000
PROVIDED_LINES = 1_000_000  # Provided methods are numbered from here, so none passes for a line of the student's.


class Program:
    def __init__(self, cells: list[Cell], provided: Provided) -> None:
        self.cells, self.provided = cells, provided
        self.skipped: dict[Statement, str] = {}  # Statements that stopped a child, and how.
        self.errors: dict[str, SyntaxError] = {}
        code = [cell for cell in cells if cell.is_code and len(cell.source) <= LONGEST_CELL]
        if sum(len(cell.source) for cell in code) > MOST_CODE:
            raise Unreadable(f"it holds more code than the limit of {MOST_CODE:,} characters")
        self.sources = {f"cell {cell.number}": cell.source for cell in rejoined(code)}
        written = list(islice(self._statements(), MOST_STATEMENTS + 1))
        if len(written) > MOST_STATEMENTS:
            raise Unreadable(f"it holds more top-level statements than the limit of {MOST_STATEMENTS:,}")
        methods = dict(provided.methods)
        for statement in written:
            match statement.node:
                case ast.Assign(targets=[ast.Name(id=name)], value=ast.Name(id=alias)) if name in methods:
                    methods[alias] = methods[name]
        for owner in (owner for statement in written for owner in statement.classes):
            _restore_methods(owner, methods.get(owner.name, []))
        # As in Jupyter, a cell that does not parse replaces nothing that another cell defines.
        sound = {name for statement in written if statement.filename not in self.errors for name in statement.binds}
        protected = set(provided.protected)
        self.own = [
            statement
            for statement in written
            if not (statement.binds and statement.binds <= protected)
            and not (statement.filename in self.errors and statement.binds & sound)
            and not statement.calls_on & protected
        ]
        self.dependencies = Dependencies([*_provided(*provided.before), *self.own, *_provided(*provided.after)])

    def _statements(self) -> Iterator[Statement]:
        for filename, source in self.sources.items():
            nodes, error = parse_cell(source)
            if error:
                self.errors[filename] = error
            yield from statements_of(nodes, filename)

    def definitions(self, name: str) -> list[Statement]:
        return [s for s in self.own if isinstance(s.node, Definition) and s.node.name == name]

    def why_absent(self, name: str) -> str:
        """Empty if the notebook defines the name."""
        if name in self.dependencies.binders:
            return ""
        defines = re.compile(rf"\b(def|class)\s+{name}\b|(?<![\w.]){name} ?=[^=]")
        for cell in reversed(self.cells):
            if name not in cell.source or not defines.search(cell.source):
                continue
            place = f"cell {cell.number}"
            if not cell.is_code:
                return f"`{name}` is in {place}, which is a Markdown or raw cell. Make it a code cell."
            if len(cell.source) > LONGEST_CELL:
                return f"`{name}` is in {place}, which is longer than the limit of {LONGEST_CELL:,} characters."
            if error := self.errors.get(place):
                where = self.locate(Raised("", "", [(place, error.lineno or 1)]))
                return f"`{name}` is in a cell that does not parse. SyntaxError: {printable(error.msg)}{where}"
        return f"The notebook does not define `{name}`. Was its cell deleted, or the name changed?"

    def locate(self, raised: Raised) -> str:
        """The student's own innermost line. Its text comes from the notebook, not from the child."""
        for filename, number in reversed(raised.frames):
            lines = self.sources.get(filename, "").split("\n")
            if filename in self.sources and 0 < number <= len(lines):
                return f"\nIn {filename}, line {number}: {printable(lines[number - 1].strip(), 160)}"
        return ""

    def source_of(self, answer: str) -> str:
        name, _, method = answer.partition(".")
        for statement in self.definitions(name)[-1:]:
            node, lines = statement.node, self.sources[statement.filename].split("\n")
            if statement.filename in self.errors:
                return "\n".join(lines)
            members = [part for part in ast.iter_child_nodes(node) if getattr(part, "name", None) == method]
            shown = members[-1] if members and isinstance(members[-1], Definition) else node
            return "\n".join(lines[shown.lineno - 1 : shown.end_lineno])
        return ""


@cache
def _provided(*sources: str) -> list[Statement]:
    return [s for source in sources for s in statements_of(parse_cell(source)[0], "provided code", provided=True)]


@cache
def _provided_method(source: str) -> tuple[ast.FunctionDef, set[str]]:
    tree = ast.increment_lineno(parse(f"class Owner:\n{source}"), PROVIDED_LINES)
    method = next(node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    return method, _attributes_set(method)


def _restore_methods(owner: ast.ClassDef, sources: list[str]) -> None:
    """Put in the assignment's own methods, but keep one in which the student sets up attributes of their own."""
    for method, attributes in map(_provided_method, sources):
        theirs = [node for node in owner.body if isinstance(node, ast.FunctionDef) and node.name == method.name]
        sets_up = attributes or method.name == "__init__"
        if not (theirs and sets_up and _attributes_set(theirs[-1]) - attributes):
            owner.body = [node for node in owner.body if node not in theirs] + [method]


def _attributes_set(method: ast.FunctionDef) -> set[str]:
    return {node.attr for node in ast.walk(method) if isinstance(node, ast.Attribute) and type(node.ctx) is ast.Store}
