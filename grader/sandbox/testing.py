"""Runs a test of the notebook's own, and writes down the values that the grader is to judge."""

import hashlib
import io
import marshal
import pkgutil
import re
from contextlib import redirect_stdout, suppress
from types import CodeType
from typing import Any

import numpy as np

from ..core.observation import Observation
from ..core.outline import TESTER
from ..core.values import pack
from .probing import Namespace, Printed, describe, wait_for
from .wire import RunTest

LONGEST_NOTE = 8_000  # Bytes. The grader computes with these values, and must not be made to run out of memory.
CREDIT, VARIABLE = -1, -2  # The numbers of the notes that belong to no assertion.
PLAIN = (type(None), bool, int, float, str, bytes)
OPERATORS = [f"__{name}__" for name in ("eq", "ne", "lt", "le", "gt", "ge", "contains", "sub", "abs", "round")]
MOST_INSPECTED = 100_000


class Tester:
    """A test reaches it through a constant of its code, and not through a name that a notebook could rebind."""

    def __init__(self) -> None:
        self.kept: dict[str, Any] = {}
        self.provided: Namespace = {}  # The assignment's own functions.
        self.notes: list[tuple[int, bytes | None]] = []
        self.output: io.StringIO = Printed()

    def keep(self, paths: list[str]) -> None:
        for path in paths:
            with suppress(Exception):  # The test that needs it will say so.
                self.kept[path] = pkgutil.resolve_name(path)

    def run(self, step: RunTest, namespace: Namespace) -> Observation:
        self.notes, self.output, raised = [], Printed(), None
        ours = {name: self.provided[name] for name in step.provided if name in self.provided}
        theirs = {name: namespace[name] for name in ours if name in namespace}
        namespace.update(ours)
        try:
            with redirect_stdout(self.output):
                code = self._bound(marshal.loads(step.code))
                if coroutine := eval(code, dict(namespace) if step.isolated else namespace):
                    wait_for(coroutine)
        except BaseException as error:
            raised = describe(error)
        namespace.update(theirs)
        return Observation(pack(self.notes), raised)

    def _bound(self, code: CodeType) -> CodeType:
        constants = [self._bound(part) if isinstance(part, CodeType) else part for part in code.co_consts]
        return code.replace(co_consts=tuple(self if type(c) is str and c == TESTER else c for c in constants))

    # A test's code calls the rest.

    def library(self, path: str) -> Any:
        return self.kept[path] if path in self.kept else pkgutil.resolve_name(path)

    def note(self, number: int, *values: Any) -> None:
        packed: bytes | None = None
        with suppress(RecursionError):
            packed = bytes(pack(values)) if _keeps_its_meaning(values) else None
        self.notes.append((number, packed if packed and len(packed) <= LONGEST_NOTE else None))

    def observe(self, variable: Any) -> None:
        self.notes.append((VARIABLE, bytes(pack(variable))))

    def honest(self, value: Any, by_inequality: bool = False) -> Any:
        """Return it, unless it or one of its members claims to equal anything.

        Many a class answers False to `!=` with a stranger, so that counts only where the test asks just that.
        """
        pending = [value]
        for member in pending:
            if type(member) in PLAIN:
                continue
            if type(member) is np.ndarray:
                inner = list(member.flat) if member.dtype == object else []
            elif _equals_anything(member, by_inequality):
                raise AssertionError(f"an object of type {type(member).__name__} claims to equal anything")
            else:
                inner = _members(member)
            pending += inner[: max(MOST_INSPECTED - len(pending), 0)]
        return value

    def why(self, text: str, message: object = "") -> str:
        return f"`{text}` does not hold. {message}".strip()

    def kinds(self, value: Any) -> list[str]:
        return [name_of(kind) for kind in type(value).__mro__]

    def shown(self, value: Any, with_prints: bool) -> str:
        """What a doctest would compare."""
        printed = self.output.getvalue() if with_prints else ""
        return without_layout(printed + ("" if value is None else repr(value)))

    def summary(self, value: Any, hashed: bool) -> str:
        """What AUTOTEST compares."""
        text = f"{type(value).__name__} {_canonical(value)}"
        return hashlib.sha256(text.encode()).hexdigest()[:24] if hashed or len(text) > LONGEST_NOTE / 8 else text


def name_of(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def without_layout(text: str) -> str:
    """Less trailing spaces, and the wrapping in which NumPy 2 shows a scalar."""
    text = re.sub(r"\bnp\.(True|False)_", r"\1", text)
    text = re.sub(r"\bnp\.(?:u?int\d+|float\d+|str_)\(([^()]*)\)", r"\1", text)
    return "\n".join(line.rstrip() for line in text.rstrip().lstrip("\n").split("\n"))


def _canonical(value: Any) -> str:
    """As nbgrader's own templates have it, a float counts to two places and a set in any order."""
    if isinstance(value, float):
        return repr(round(float(value), 2) + 0.0)
    if isinstance(value, set | frozenset):
        return f"{{{', '.join(sorted(map(repr, value)))}}}"
    if isinstance(value, dict):
        return f"{{{', '.join(sorted(f'{key!r}: {item!r}' for key, item in value.items()))}}}"
    return re.sub(r" at 0x[0-9a-fA-F]+", "", without_layout(repr(value)))


def _keeps_its_meaning(value: Any) -> bool:
    """A subclass travels as its base, which will not do if it compares in a way of its own."""
    kind = type(value)
    if kind in PLAIN or isinstance(value, np.generic):
        return True
    if isinstance(value, np.ndarray):
        return kind is np.ndarray and (value.dtype != object or all(map(_keeps_its_meaning, value.flat)))
    if kind.__module__ not in ("builtins", "collections", "datetime"):
        base = next(base for base in kind.__mro__ if base.__module__ == "builtins")
        if base is object or any(getattr(kind, name, None) is not getattr(base, name, None) for name in OPERATORS):
            return False
    return all(map(_keeps_its_meaning, _members(value)))


def _members(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [*value, *value.values()]
    return list(value) if isinstance(value, list | tuple | set | frozenset) else []


def _equals_anything(value: Any, by_inequality: bool) -> bool:
    if type(value).__module__.partition(".")[0] in ("builtins", "numpy", "pandas"):
        return False
    for first, second in ((object(), object()), (0.123456789, -9.87654321e99), ("\0a", "\0b")):
        with suppress(Exception):
            if (value == first and value == second) or (by_inequality and not (value != first or value != second)):
                return True
    return False
