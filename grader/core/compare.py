"""Finds the first difference between two plain values: name, then type, then shape, then value."""

import reprlib
from typing import Any, Literal, NamedTuple

import numpy as np

from .plain import NUMERIC, Opaque

Kind = Literal["name", "type", "shape", "value"]
Path = tuple[Any, ...]


class Difference(NamedTuple):
    kind: Kind
    path: Path
    text: str

    def __str__(self) -> str:
        name, *steps = self.path or ("the value",)
        return f"{name}{''.join(f'[{step!r}]' for step in steps)}{self.text}"


def first_difference(expected: Any, actual: Any, rtol: float, atol: float, path: Path = ()) -> Difference | None:
    if isinstance(expected, np.ndarray | int | float):
        return _between_numbers(np.asarray(expected), actual, rtol, atol, path)
    if isinstance(expected, dict):
        if not isinstance(actual, dict):
            return Difference("type", path, f" is {_describe(actual)}, not a dict")
        if missing := [key for key in expected if key not in actual]:
            return Difference("name", path, f" has no entry {missing[0]!r}")
        if extra := [key for key in actual if key not in expected]:
            return Difference("name", path, f" has an unexpected entry {reprlib.repr(extra[0])}")
        steps: Any = expected
    elif isinstance(expected, list | tuple) and not isinstance(expected, Opaque):
        if isinstance(actual, Opaque) or not (
            isinstance(actual, list | tuple) or (isinstance(actual, np.ndarray) and actual.ndim)
        ):
            return Difference("type", path, f" is {_describe(actual)}, not a list")
        if len(actual) != len(expected):
            return Difference("shape", path, f" has length {len(actual)}, not {len(expected)}")
        steps = range(len(expected))
    elif type(actual) is type(expected) and actual == expected:
        return None
    else:
        return Difference("value", path, f" is {_describe(actual)}, not {_describe(expected)}")
    differences = (first_difference(expected[step], actual[step], rtol, atol, (*path, step)) for step in steps)
    return next(filter(None, differences), None)


def _between_numbers(expected: np.ndarray, given: Any, rtol: float, atol: float, path: Path) -> Difference | None:
    actual = _as_numbers(given)
    if actual is None:
        wanted = f"an array of shape {expected.shape}" if expected.ndim else "a number"
        return Difference("type", path, f" is {_describe(given)}, not {wanted}")
    # The same size, and broadcastable: (n,) may stand for (1, n), but not for (n, 1).
    padded = (1,) * (expected.ndim - actual.ndim) + actual.shape
    if padded != expected.shape and not (expected.ndim == 0 and actual.size == 1):
        return Difference("shape", path, f" has shape {actual.shape}, not {expected.shape}")
    actual = actual.reshape(expected.shape)
    with np.errstate(all="ignore"):
        close = np.isclose(actual, expected, rtol if expected.dtype.kind in "fc" else 0, atol, equal_nan=True)
    if close.all():
        return None
    index = tuple(map(int, np.argwhere(~close)[0]))
    place = str(list(index)) if index else ""
    return Difference("value", path, f"{place} is {actual[index].item():.8g}, not {expected[index].item():.8g}")


def _as_numbers(value: Any) -> np.ndarray | None:
    def numeric(item: Any) -> bool:  # Asked first, since NumPy would widen a list's every text to its longest.
        if type(item) in (list, tuple):
            return all(map(numeric, item))
        return isinstance(item, np.ndarray | np.number | np.bool_ | int | float)

    try:
        array = np.asarray(value) if numeric(value) else None
    except (ValueError, RecursionError):
        return None
    return array if array is not None and array.dtype.kind in NUMERIC else None


def _describe(value: Any) -> str:
    if isinstance(value, Opaque):
        return f"an object of type {value.kind}"
    if isinstance(value, np.ndarray):
        return f"an array of shape {value.shape}"
    return f"a {type(value).__name__}" if isinstance(value, list | tuple | dict) else reprlib.repr(value)
