"""A public example, in the form that a student can try their answer on."""

import copy
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

from ..core.key import CheckKey
from ..core.target import Target
from ..core.values import unpack
from .probing import Namespace, Student, seeded


class Arguments(dict[str, Any]):
    """Those of one call of a method. The inputs that the example made them from can be looked up too."""

    def __init__(self, arguments: dict[str, Any], inputs: dict[str, Any]) -> None:
        super().__init__(arguments)
        self.inputs = inputs

    def __missing__(self, name: str) -> Any:
        return self.inputs[name]


def example_of(check: CheckKey, number: int, probes: str, namespace: Namespace) -> tuple[dict[str, Any], Any]:
    """A method's inputs are those of a probe, which sets an object up and calls it. So run the probe, and listen."""
    if not 0 < number <= len(check.public):
        raise IndexError(f"the examples of {check.id} are numbered from 1 to {len(check.public)}")
    found, answer = check.public[number - 1], Target.parse(check.answer)
    inputs, expected = unpack(found.inputs), {"raises": found.raises} if found.raises else unpack(found.expected)
    if answer.member and check.probe and isinstance(owner := namespace.get(answer.owner), type):
        defined: Namespace = {"__name__": "probes"}
        exec(compile(probes, "probes", "exec"), defined)
        probe = defined[check.probe]
        if arguments := _last_call(owner, answer.member, lambda: probe(Student(namespace), **unpack(found.inputs))):
            return Arguments(arguments, inputs), expected
    return inputs, expected


def _last_call(owner: type, name: str, run: Callable[[], object]) -> dict[str, Any] | None:
    """The arguments, `self` among them, as they were before it. If a call raises an error, that is the last."""
    method = inspect.getattr_static(owner, name, None)
    if not inspect.isfunction(method):
        return None
    last, depth, is_inherited = None, 0, name not in vars(owner)

    @wraps(method)
    def listening(*arguments: Any, **keywords: Any) -> Any:
        nonlocal last, depth
        if not depth:  # Its calls of itself are not the example's.
            last = None
            last = copy.deepcopy(dict(inspect.signature(method).bind(*arguments, **keywords).arguments))
        depth += 1
        try:
            return method(*arguments, **keywords)
        finally:
            depth -= 1

    setattr(owner, name, listening)
    try:
        with seeded(0), suppress(Exception):
            run()
    finally:
        if is_inherited:
            delattr(owner, name)
        else:
            setattr(owner, name, method)
    return last
