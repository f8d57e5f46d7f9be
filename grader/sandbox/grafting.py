"""Puts the assignment's methods into a student's class, however that class was made."""

import dis
import marshal
from typing import Any

from .probing import Namespace
from .wire import Graft


def graft(step: Graft, namespace: Namespace) -> dict[str, Any]:
    """Return the methods that were put in."""
    owner = namespace.get(step.owner)
    if not isinstance(owner, type):
        return {}
    made: Namespace = {}
    exec(marshal.loads(step.code), namespace, made)
    methods = vars(made[step.owner])
    methods["__class_cell__"].__closure__[0].cell_contents = owner  # So that super() works in them.
    grafted = {}
    for name in step.names:
        name = f"_{step.owner.lstrip('_')}{name}" if name not in methods else name  # Python renames __private.
        if step.stands_in or not _sets_up_more(getattr(owner, name, None), methods[name]):
            setattr(owner, name, methods[name])
            grafted[name] = methods[name]
    if abstract := getattr(owner, "__abstractmethods__", None):
        owner.__abstractmethods__ = abstract - grafted.keys()  # type: ignore[attr-defined]
    return grafted


def _sets_up_more(theirs: Any, ours: Any) -> bool:
    """Whether the student uses this method to set up attributes of their own."""
    provided = _attributes_set(ours)
    sets_up = bool(provided) or getattr(ours, "__name__", "") == "__init__"
    return sets_up and bool(_attributes_set(theirs) - provided)


def _attributes_set(method: Any) -> set[str]:
    if not (code := getattr(method, "__code__", None)):
        return set()
    return {instruction.argval for instruction in dis.get_instructions(code) if instruction.opname == "STORE_ATTR"}
