"""Lends a running notebook the assignment's own code, so that `check` judges as the grader will."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..notebook.lesson import Lesson
from ..notebook.statements import Function, Import, Statement
from ..sandbox.grafting import graft
from ..sandbox.kernel import execute
from ..sandbox.probing import Namespace
from ..sandbox.wire import Graft, Run


@contextmanager
def provided_code(lesson: Lesson, position: int, namespace: Namespace, *, afresh: bool) -> Iterator[None]:
    """With `afresh`, the provided values are computed again too, if that is quick. Afterwards all is as it was.

    A class is changed in place, since the student's own may derive from it.
    """
    statements = [statement for statement in lesson.statements[:position] if statement in lesson.needed]
    owners = lesson.owners | {s.node.name for s in statements if isinstance(s.node, ast.ClassDef)}
    classes = {owner: dict(vars(owner)) for name in owners if isinstance(owner := namespace.get(name), type)}
    names = {name for statement in statements for name in statement.binds}
    before = {name: namespace[name] for name in names if name in namespace}
    afresh = afresh and all(lesson.is_quick(statement) for statement in statements if not statement.only_defines)
    try:
        for statement in statements:
            is_missing = statement.only_defines and not statement.binds <= namespace.keys()
            is_computed = afresh and not statement.magic and not isinstance(statement.node, ast.ClassDef | Import)
            if is_missing or is_computed or _can_be_repeated(statement, lesson):
                with suppress(Exception):
                    execute(Run(statement.marshalled, 0, statement.fallback), namespace)
        for methods in lesson.methods_of(owners, position):
            with suppress(Exception):
                graft(Graft(*methods, seconds=0), namespace)
        yield
    finally:
        for name in names - before.keys():
            namespace.pop(name, None)
        namespace.update(before)
        for owner, members in classes.items():
            for name, member in list(vars(owner).items()):
                if name not in members:
                    delattr(owner, name)
                elif member is not members[name]:
                    setattr(owner, name, members[name])


def _can_be_repeated(statement: Statement, lesson: Lesson) -> bool:
    """A plain function or a constant, which nothing else in the lesson changes."""
    binders = lesson.notebook.dependencies.binders
    if not statement.binds <= lesson.protected or any(len(binders[name]) > 1 for name in statement.binds):
        return False
    if isinstance(statement.node, Function):
        return not statement.node.decorator_list
    if not isinstance(statement.node, ast.Assign) or statement.calls or statement.changes:
        return False
    # An empty dict or list is there to be filled.
    return not statement.uses and ast.unparse(statement.node.value) not in ("{}", "[]")
