"""What an author writes in reference/checks.py, and how it is loaded."""

import ast
import math
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from ..core.errors import GradekitError
from ..core.layout import CHECKS
from .code import Script

Inputs = Mapping[str, Any]
Edits = Mapping[str, str]


def _place() -> str:
    lines = [line for frame, line in traceback.walk_stack(sys._getframe()) if frame.f_code.co_filename == CHECKS]
    return f"{CHECKS}, line {lines[0]}" if lines else CHECKS


@dataclass
class Mistake:
    """A wrong answer that students give: the solution after `edits`, which map old text to new."""

    name: str
    edits: Edits
    hint: str
    place: str = field(default_factory=_place, init=False)


@dataclass
class Check:
    """Inputs and points for one answer. What it should return always comes from the reference."""

    id: str
    _: KW_ONLY
    points: float
    public: Sequence[Inputs] | Mapping[str, Inputs]
    hidden: Callable[[np.random.Generator], Inputs] | None = None
    title: str = ""
    answer: str = ""
    probe: Callable[..., Any] | None = None
    hidden_count: int = 20
    extra_credit: bool = False
    partial_credit: bool = False
    raises: type[Exception] | tuple[type[Exception], ...] = ()
    judge: Callable[..., bool] | None = None
    draws: int = 0
    false_rejections: float = 1e-6
    rtol: float = 1e-6
    atol: float | None = None
    may_alter: Sequence[str] = ()
    mistakes: Sequence[Mistake] = ()
    rewrites: Sequence[Edits] = ()
    equivalent: Mapping[str, str] = field(default_factory=dict)
    place: str = field(default_factory=_place, init=False)

    def __post_init__(self) -> None:
        self.answer = self.answer or self.id
        self.title = self.title or first_line(self.probe) or f"{self.answer} returns the right values"
        if not isinstance(self.public, Mapping):
            self.public = {f"example {number}": inputs for number, inputs in enumerate(self.public, 1)}
        if not self.public or not all(isinstance(inputs, Mapping) for inputs in self.public.values()):
            raise ValueError("give public= a list of one or more dicts, each mapping argument names to values")
        if self.hidden is not None and (not callable(self.hidden) or self.hidden_count < 1):
            raise ValueError("give hidden= a function that takes a random generator and returns a dict of arguments")
        if not isinstance(self.points, int | float) or not 0 <= self.points < math.inf:
            raise ValueError("give points= a number, 0 or more")
        if not all(map(_can_be_expected, self._exceptions)):
            raise ValueError("give raises= a built-in exception such as ValueError. For any other, catch it in a probe")
        if type(self.draws) is not int or self.draws < 0 or not 0 < self.false_rejections < 1:
            raise ValueError("give draws= a whole number such as 2000, and false_rejections= a share between 0 and 1")
        if self.judge and self.draws:
            raise ValueError("give judge= or draws=, not both")
        if "." in self.answer and not self.probe:
            raise ValueError("a method needs a probe= that makes the object and calls it")

    @property
    def exception_names(self) -> list[str]:
        return [kind.__name__ for kind in self._exceptions]

    @property
    def _exceptions(self) -> tuple[type[Exception], ...]:
        return self.raises if isinstance(self.raises, tuple) else (self.raises,)


def _can_be_expected(kind: object) -> bool:
    """A child names only the nearest built-in exception, and a blank or broken answer raises these two."""
    if not isinstance(kind, type) or issubclass(kind, NotImplementedError | SyntaxError):
        return False
    return issubclass(kind, Exception) and kind.__module__ == "builtins"


def first_line(function: Callable[..., Any] | None) -> str:
    return (function.__doc__ or "").strip().partition("\n")[0] if function else ""


@contextmanager
def blaming_checks() -> Iterator[None]:
    """Turn an exception in the author's code into a message with its line."""
    try:
        yield
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == CHECKS]
        if not lines:
            raise
        raise GradekitError(f"{CHECKS}, line {lines[-1]}: {type(error).__name__}: {error}") from None


def load_checks(script: Script) -> list[Check]:
    namespace: dict[str, Any] = {"__name__": "checks"}
    with blaming_checks():
        exec(compile(ast.Module(script.nodes, []), CHECKS, "exec"), namespace)
    checks = namespace.get("checks")
    if not isinstance(checks, list) or not checks or not all(isinstance(check, Check) for check in checks):
        raise GradekitError(f"{CHECKS} must end with a list of checks: checks = [Check(...), ...]")
    return checks
