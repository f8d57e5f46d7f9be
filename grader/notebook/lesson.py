"""The assignment's own notebook, with what the build learned about each of its statements."""

import ast
import marshal
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from ..core.key import LessonKey, Timings
from ..core.target import Target
from .notebook import Notebook
from .statements import Definition, Function, Import, Statement, called_name
from .syntax import compiled, parse

QUICK_SECONDS = 1.0
QUICK_IMPORT_SECONDS = 0.1


class Methods(NamedTuple):
    """Code that defines a class called `owner`, from which the methods `names` are to be taken."""

    owner: str
    names: list[str]
    marshalled: bytes


class Lesson:
    def __init__(self, key: LessonKey, timings: Timings, cells: list[str] | None = None) -> None:
        """`cells` may be the solution's, whose statements are numbered alike."""
        self.key = key
        self.notebook = Notebook.of_code(cells, "solution") if cells else Notebook.of_code(key.cells, "lesson")
        self.statements = statements = self.notebook.statements
        self.index = {statement: index for index, statement in enumerate(statements)}
        for index, names in key.binds.items():
            statements[index].binds.update(names)
        self.answers = list(map(Target.parse, key.answers))
        self.owners = {answer.owner for answer in self.answers}
        # These hold an answer or add to its class, so each student has their own.
        self.holders = {s for s in statements if any(target.owner in self.owners for target in s.defines)}
        self.needed = {statements[index] for index in key.needed} - self.holders
        self.experiment = {statements[index] for index in key.experiment} - self.needed
        self.unfinished = {statements[index] for index in timings.unfinished}
        self.failing = {statements[index] for index in key.failing}
        self.seconds = {statements[index]: seconds for index, seconds in timings.statements.items()}
        self.protected = set(key.protected)
        self.imported = self.protected & self._bound_by(s for s in self.needed if isinstance(s.node, Import) or s.magic)
        self.values = self._bound_by(s for s in self.needed if not (s.only_defines or s.magic)) - self.owners
        self._provided_methods: dict[int, list[Methods]] = {}

    @staticmethod
    def _bound_by(statements: Iterable[Statement]) -> set[str]:
        return {name for statement in statements for name in statement.binds}

    @cached_property
    def by_shape(self) -> dict[str, list[Statement]]:
        found: dict[str, list[Statement]] = defaultdict(list)
        for statement in self.statements:
            if statement not in self.holders:
                found[statement.shape].append(statement)
        return dict(found)

    def position_of(self, answer: Target) -> int:
        """The number of the statement that holds it."""
        return self.notebook.definitions(answer)[-1]

    def is_quick(self, statement: Statement) -> bool:
        limit = QUICK_IMPORT_SECONDS if isinstance(statement.node, Import) or statement.magic else QUICK_SECONDS
        return statement not in self.unfinished and self.seconds.get(statement, 0) < limit

    @cached_property
    def experiment_entries(self) -> set[str]:
        """The functions through which the experiment reaches an answer."""
        answers = {answer.short_name for answer in self.answers} | self.owners
        reaching = self.notebook.dependencies.leading_to(answers)
        entries = set()
        for call in (call for statement in self.experiment | self.unfinished for call in statement.calls):
            arguments = {
                part.id for part in (*call.args, *(k.value for k in call.keywords)) if isinstance(part, ast.Name)
            }
            if called_name(call) in reaching or arguments & answers:
                entries.add(called_name(call))
        methods = {target.member for statement in self.holders for target in statement.defines}
        return entries - answers - methods - {"print"}

    def provided_methods(self, position: int) -> list[Methods]:
        """Those of the classes that hold answers, as they stand after this many statements."""
        if position not in self._provided_methods:
            self._provided_methods[position] = self.methods_of(sorted(self.owners), position)
        return self._provided_methods[position]

    def methods_of(self, owners: Iterable[str], position: int) -> list[Methods]:
        return [
            self._methods(owner, members) for owner in owners if (members := self.provided_members(owner, position))
        ]

    def provided_members(self, owner: str, position: int) -> dict[str, Statement]:
        members: dict[str, Statement] = {}
        for statement in self.statements[:position]:
            if Target(owner) in statement.defines:
                members = {}
            members |= {t.member: statement for t in statement.defines if t.owner == owner and t.member}
            match statement.node:
                case ast.Assign(targets=[ast.Attribute(value=ast.Name(id=name), attr=member)]) if name == owner:
                    members.pop(member, None)
        return {name: statement for name, statement in members.items() if Target(owner, name) not in self.answers}

    def method(self, answer: Target) -> Methods:
        return self._methods(answer.owner, {answer.member: self.statements[self.position_of(answer)]})

    def function(self, answer: Target) -> Statement:
        holder = self.statements[self.position_of(answer)]
        return Statement(holder.defines[answer], holder.filename)

    def blank_class(self, owner: str) -> Statement:
        return self.statements[self.notebook.definitions(Target(owner))[0]]

    def _methods(self, owner: str, members: dict[str, Statement]) -> Methods:
        """A default or a decorator may name a constant of the class, so those come too."""
        body: list[ast.stmt] = []
        for statement in dict.fromkeys(members.values()):
            whole = statement.defines.get(Target(owner))
            for part in whole.body if whole else statement.inner:
                is_wanted = isinstance(part, Function) and members.get(part.name) is statement
                if is_wanted or (whole and not isinstance(part, Definition) and _is_constant(part)):
                    body.append(part)
        tree = parse(f"class {owner}:\n    def __class_cell__(self): return __class__")
        tree.body[0].body += body  # type: ignore[attr-defined]
        return Methods(owner, list(members), marshal.dumps(compiled(tree, "<lesson>")))


def _is_constant(node: ast.stmt) -> bool:
    match node:
        case (
            ast.Assign(targets=[ast.Name(id=name)], value=value) | ast.AnnAssign(target=ast.Name(id=name), value=value)
        ):
            is_literal = value is not None and not any(isinstance(part, ast.Name) for part in ast.walk(value))
            return is_literal and not name.startswith("__")
    return False
