"""The author's own judge, for a question with many right answers. It runs in the grader, never in a child."""

import math
from collections import deque
from typing import Any

import numpy as np

from ..core.compare import LONGEST_RANGE
from ..core.errors import GradekitError
from ..core.key import Example, JudgeKey
from ..core.layout import CHECKS
from ..core.outcome import RIGHT, Cause, Outcome
from ..core.tables import Series, Table
from ..core.values import Packed, unpack, unpack_for_judging


class Judge:
    def __init__(self, key: JudgeKey) -> None:
        namespace: dict[str, Any] = {"__name__": "judge"}
        try:
            exec(compile(key.source, "judge", "exec"), namespace)
        except Exception as error:
            problem = f"{type(error).__name__}: {error}"
            raise GradekitError(f"{CHECKS}: the judge `{key.name}` cannot be loaded in the grader: {problem}") from None
        self.function, self.rule = namespace[key.name], key.rule

    def accepts(self, example: Example, value: Packed) -> bool:
        """Raises whatever the author's function does."""
        with np.errstate(all="ignore"):
            verdict = self.function(_result(value), _result(example.expected), **unpack(example.inputs))
        if not isinstance(verdict, bool | np.bool_):  # A message such as "wrong" would count as true.
            raise TypeError(f"a judge must return True or False, not {type(verdict).__name__}")
        return bool(verdict)

    def outcome(self, example: Example, value: Packed) -> Outcome:
        if _is_vast(unpack_for_judging(value)):
            return Outcome(Cause.JUDGE_RAISED, detail=self.rule)
        try:
            return RIGHT if self.accepts(example, value) else Outcome(Cause.REJECTED, detail=self.rule)
        except Exception:  # Its text may quote a hidden input, or the child's value.
            return Outcome(Cause.JUDGE_RAISED, detail=self.rule)


def _is_vast(value: Any) -> bool:
    """A few bytes can stand for a range, or an empty array, that a judge would never finish looping over."""
    match value:
        case range():
            return bool(value[LONGEST_RANGE:])
        case np.ndarray() if not value.nbytes:
            return math.prod(length for length in value.shape if length) > LONGEST_RANGE
        case np.ndarray():
            return value.dtype.kind == "O" and any(map(_is_vast, value.flat))
        case dict():
            return any(map(_is_vast, value.items()))
        case Series() | Table():
            return _is_vast(vars(value))
    return isinstance(value, list | tuple | set | frozenset | deque) and any(map(_is_vast, value))


def _result(value: Packed) -> Any:
    """As the answer or the probe returned it."""
    named = unpack_for_judging(value)
    return named["result"] if list(named) == ["result"] else named
