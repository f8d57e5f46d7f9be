"""Which statements a name seems to need."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache

from ..core.target import Target
from .statements import ANYTHING, Definition, Function, Import, Statement, called_name, root_of
from .syntax import walk


def reached_from(start: Iterable[str], leads_to: Callable[[str], Iterable[str]]) -> set[str]:
    pending, reached = list(start), set[str]()
    for name in pending:
        if name not in reached:
            reached.add(name)
            pending += leads_to(name)
    return reached


@lru_cache(1024)
def mentions(node: ast.AST) -> frozenset[str]:
    """Global names and attributes alike, since a method is reached through an object."""
    parts = walk(node)
    names = {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load)}
    if isinstance(node, Function):
        names -= {part.id for part in parts if isinstance(part, ast.Name) and not isinstance(part.ctx, ast.Load)}
        names -= {part.arg for part in parts if isinstance(part, ast.arg)}
    return frozenset(names.union(part.attr for part in parts if isinstance(part, ast.Attribute)))


class Dependencies:
    def __init__(self, statements: list[Statement]) -> None:
        self.statements = statements
        self.binders: dict[str, list[Statement]] = defaultdict(list)
        modules = {name for statement in statements if isinstance(statement.node, Import) for name in statement.binds}
        functions = {s.node.name: s.node for s in statements if isinstance(s.node, Function)}
        called = {called_name(call) for statement in statements for call in statement.calls}
        changed_by = {name: _globals_changed(functions[name]) for name in called & functions.keys()}
        for statement in statements:
            effects = set(statement.calls_on)
            if not isinstance(statement.node, ast.Assert):
                effects.update(*(changed_by.get(called_name(call), ()) for call in statement.calls))
            for name in statement.binds | statement.changes | (effects - modules):
                self.binders[name].append(statement)

    def needed_for(self, names: Iterable[str]) -> list[Statement]:
        """The statements, in order, that these names depend on."""
        needed: set[Statement] = set()

        def names_behind(name: str) -> list[str]:
            new = [statement for statement in self.binders.get(name, ()) if statement not in needed]
            needed.update(new)
            return [used for statement in new for used in statement.uses]

        reached_from([*names, ANYTHING], names_behind)
        return [statement for statement in self.statements if statement in needed]

    def mentioned_from(self, names: Iterable[str]) -> set[str]:
        """The functions and methods that these may call. A class leads only to the methods that are named."""
        return reached_from(names, lambda name: self._mentions.get(name, ()))

    def leading_to(self, names: Iterable[str]) -> set[str]:
        """The functions and methods that may call these."""
        return reached_from(names, lambda name: self._mentioned_by.get(name, ()))

    @cached_property
    def _mentions(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = defaultdict(set)
        for statement in self.statements:
            for target, node in statement.defines.items():
                found[_entry_name(target)] |= _mentions_of(node)
            if not statement.defines and (written := statement.binds | statement.changes):
                named = set[str]().union(*map(mentions, (statement.node, *statement.inner)))
                for name in written:
                    found[name] |= named
        return found

    @cached_property
    def _mentioned_by(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = defaultdict(set)
        for name, others in self._mentions.items():
            for other in others:
                found[other].add(name)
        return found


def _entry_name(target: Target) -> str:
    """Python calls a method such as __init__ without anyone naming it."""
    return target.owner if target.member.startswith("__") else target.short_name


def _mentions_of(node: Definition) -> frozenset[str]:
    if not isinstance(node, ast.ClassDef):
        return mentions(node)
    special = {part.name for part in node.body if isinstance(part, Function) and part.name.startswith("__")}
    parts = [part for part in ast.iter_child_nodes(node) if not isinstance(part, Function)]
    return frozenset(special).union(*map(mentions, parts))


def _globals_changed(function: Function) -> set[str]:
    declared, local, changed = set[str](), set[str](), set[str]()
    for node in walk(function):
        match node:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                local.add(name)
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                changed |= root_of(node)
            case ast.Expr(value=ast.Call(func=ast.Attribute() as method)):
                changed |= root_of(method)
            case ast.Global():
                declared.update(node.names)
    return declared | (changed - local)
