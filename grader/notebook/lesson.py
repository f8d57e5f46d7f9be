"""The assignment's own notebook, with what the build learned about each of its statements."""

import ast
import copy
import marshal
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from typing import NamedTuple

from ..core.key import LessonKey, Timings
from ..core.target import Target
from .notebook import Notebook
from .statements import Function, Import, Statement, called_name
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
        # Every notebook of a class asks for the same ones.
        self.provided_methods = cache(self._provided_methods)
        self.provided_members = cache(self._provided_members)
        self.provided_constants = cache(self._provided_constants)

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

    def _provided_methods(self, position: int) -> list[Methods]:
        """Those of the classes that hold answers, as they stand after this many statements."""
        return self.methods_of(sorted(self.owners), position)

    def methods_of(self, owners: Iterable[str], position: int) -> list[Methods]:
        """With each class's constants."""
        found = []
        for owner in owners:
            members, constants = self.provided_members(owner, position), self.provided_constants(owner)
            if members or constants:
                found.append(self._methods(owner, self._parts(owner, members), [*members, *constants]))
        return found

    def _provided_constants(self, owner: str) -> dict[str, ast.stmt]:
        """Those in capitals, which nothing in the lesson sets again."""
        constants = constants_of(self._class(owner))
        if not constants:
            return {}
        for statement in self.statements:
            for node in ast.walk(statement.node):
                if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                    constants.pop(node.attr, None)
        return {name: node for name, node in constants.items() if name.isupper()}

    def _class(self, owner: str) -> ast.AST | None:
        holders = [self.statements[index] for index in self.notebook.definitions(Target(owner))]
        nodes = [holder.defines.get(Target(owner)) for holder in holders]
        return next((node for node in reversed(nodes) if not extends_itself(node)), None)

    def _provided_members(self, owner: str, position: int) -> dict[str, Statement]:
        members: dict[str, Statement] = {}
        for statement in self.statements[:position]:
            if Target(owner) in statement.defines and not extends_itself(statement.defines[Target(owner)]):
                members = {}
            members |= {t.member: statement for t in statement.defines if t.owner == owner and t.member}
            match statement.node:
                case ast.Assign(targets=[ast.Attribute(value=ast.Name(id=name), attr=member)]) if name == owner:
                    members.pop(member, None)
        return {name: statement for name, statement in members.items() if Target(owner, name) not in self.answers}

    def method(self, answer: Target, theirs: ast.AST | None) -> Methods:
        """`theirs` is the student's own version, whose parameters' names it takes."""
        parts = self._parts(answer.owner, {answer.member: self.statements[self.position_of(answer)]})
        return self._methods(answer.owner, [_renamed(part, theirs) for part in parts], [answer.member])

    def function(self, answer: Target, theirs: ast.AST | None) -> Statement:
        holder = self.statements[self.position_of(answer)]
        return Statement(_renamed(holder.defines[answer], theirs), holder.filename)

    def blank_class(self, owner: str) -> Statement:
        return self.statements[self.notebook.definitions(Target(owner))[0]]

    def _parts(self, owner: str, members: dict[str, Statement]) -> list[ast.stmt]:
        """A property has several `def`s of one name."""
        parts: list[ast.stmt] = []
        for statement in dict.fromkeys(members.values()):
            whole = statement.defines.get(Target(owner))
            candidates = whole.body if whole else statement.inner
            parts += [part for part in candidates if isinstance(part, Function) and members.get(part.name) is statement]
        return parts

    def _methods(self, owner: str, parts: list[ast.stmt], names: list[str]) -> Methods:
        """A default or a decorator may name a constant of the class, so those come too."""
        tree = parse(f"class {owner}:\n    def __class_cell__(self): return __class__")
        tree.body[0].body += [*constants_of(self._class(owner)).values(), *parts]  # type: ignore[attr-defined]
        return Methods(owner, names, marshal.dumps(compiled(tree, "<lesson>")))


def extends_itself(node: ast.AST | None) -> bool:
    """As `class Stack(Stack)` does, to add methods in a later cell."""
    return isinstance(node, ast.ClassDef) and node.name in map(ast.unparse, node.bases)


def constants_of(owner: ast.AST | None) -> dict[str, ast.stmt]:
    """The statements of a class that give a name a literal value."""
    if not isinstance(owner, ast.ClassDef):
        return {}
    constants: dict[str, ast.stmt] = {}
    for node in owner.body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                if not name.startswith("__") and not any(isinstance(part, ast.Name) for part in ast.walk(value)):
                    constants[name] = node
    return constants


def _renamed(ours: ast.stmt, theirs: ast.AST | None) -> ast.stmt:
    """A student who renamed a parameter may pass it by that name."""
    if not isinstance(ours, Function) or not isinstance(theirs, Function):
        return ours
    old, new = ([argument.arg for argument in function.args.args] for function in (ours, theirs))
    taken = {part.id for part in ast.walk(ours) if isinstance(part, ast.Name)} | {a.arg for a in ours.args.kwonlyargs}
    if old == new or len(old) != len(new) or taken & set(new) - set(old):
        return ours
    renamed = copy.deepcopy(ours)
    for argument, name in zip(renamed.args.args, new, strict=True):
        argument.arg = name
    renamed.body[:0] = parse(f"{', '.join(old)} = {', '.join(new)}").body
    return renamed
