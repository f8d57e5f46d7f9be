"""Finds the first difference between two plain values: name, then type, then shape, then value."""

from collections import deque
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal, NamedTuple

import numpy as np

from .describe import describe, describe_key, kind_of, where_texts_part
from .tables import Cells, Series, Table, python_scalar

NUMERIC = "biufc"
INTEGER_NOISE = 1e-9  # How far a float may lie from the integer that it stands for, at the most.
LONGEST_RANGE = 10**6  # A longer one is not written out.
SEQUENCES = (list, tuple, deque, range)
NUMBERS = (int, float, complex, Fraction, Decimal)

Kind = Literal["name", "type", "shape", "value", "distribution"]
Path = tuple[Any, ...]


class Tolerance(NamedTuple):
    """As in numpy.isclose."""

    rtol: float
    atol: float
    for_integers: bool = False  # Whether `atol` holds for them too.
    parts: Mapping[Any, Any] = {}  # By key, index or column: a part's own `atol`, and its own `parts`.

    def of_part(self, step: Any) -> "Tolerance":
        if not self.parts:
            return self
        atol, parts = self.parts.get(step, (self.atol, {}))
        return self._replace(atol=atol, parts=parts)

    @property
    def integer_slack(self) -> float:
        return self.atol if self.for_integers else min(self.atol, INTEGER_NOISE)


class Difference(NamedTuple):
    kind: Kind
    path: Path
    text: str

    def __str__(self) -> str:
        name, *steps = self.path or ("the value",)
        return f"{name}{''.join(f'[{describe_key(step)}]' for step in steps)}{self.text}"


def first_difference(expected: Any, actual: Any, tolerance: Tolerance, path: Path = ()) -> Difference | None:
    expected = python_scalar(expected)
    if isinstance(expected, NUMBERS):
        return _between_numbers(expected, actual, tolerance, path)
    if isinstance(expected, np.ndarray):
        return _between_arrays(expected, actual, tolerance, path)
    if isinstance(expected, dict):
        return _between_dicts(expected, actual, tolerance, path)
    if isinstance(expected, SEQUENCES):
        return _between_sequences(expected, actual, tolerance, path)
    if isinstance(expected, set | frozenset):
        return _between_sets(expected, actual, tolerance, path)
    if isinstance(expected, Series | Table):
        return _between_tables(expected, actual, tolerance, path)
    actual = python_scalar(actual)
    if isinstance(expected, str) and isinstance(actual, str):
        return None if expected == actual else Difference("value", path, f" {where_texts_part(expected, actual)}")
    if not isinstance(actual, np.ndarray) and expected == actual:
        return None
    return _wrong_value(expected, actual, path)


def same(expected: Any, actual: Any, rtol: float = 1e-9, atol: float = 0.0) -> bool:
    return first_difference(expected, actual, Tolerance(rtol, atol)) is None


def _first(differences: Iterable[Difference | None]) -> Difference | None:
    return next(filter(None, differences), None)


def _wrong_type(wanted: str, actual: Any, path: Path) -> Difference:
    return Difference("type", path, f" is {describe(actual)}, not {wanted}")


def _wrong_value(expected: Any, actual: Any, path: Path, place: str = "") -> Difference:
    digits = 17 if describe(actual) == describe(expected) or not isinstance(expected, float | complex) else 8
    return Difference("value", path, f"{place} is {describe(actual, digits)}, not {describe(expected, digits)}")


def _between_numbers(expected: Any, given: Any, tolerance: Tolerance, path: Path) -> Difference | None:
    actual = python_scalar(given)
    if not isinstance(actual, NUMBERS):
        array = _as_array(given)
        if array is not None and array.size != 1 and array.dtype.kind in NUMERIC:
            return Difference("shape", path, f" has shape {array.shape}, not ()")
        if array is None or array.size != 1 or not isinstance(actual := python_scalar(array.flat[0]), NUMBERS):
            return _wrong_type(describe(expected) if isinstance(expected, bool) else "a number", given, path)
    return None if _is_close(expected, actual, tolerance) else _wrong_value(expected, actual, path)


def _is_close(expected: Any, actual: Any, tolerance: Tolerance) -> bool:
    try:
        if expected == actual or (expected != expected and actual != actual):
            return True
        if isinstance(expected, float | complex):
            distance = abs(complex(actual) - expected)
            return bool(distance <= tolerance.atol + tolerance.rtol * abs(expected) < np.inf)
        if isinstance(expected, int) and isinstance(actual, int | float):
            return bool(abs(Fraction(actual) - expected) <= tolerance.integer_slack)
    except (ArithmeticError, ValueError):  # Too large for a float, or not finite.
        pass
    return False


def _between_arrays(expected: np.ndarray, given: Any, tolerance: Tolerance, path: Path) -> Difference | None:
    if expected.dtype.kind not in NUMERIC and expected.ndim:
        return _between_sequences(expected, given, tolerance, path)
    if expected.dtype.kind not in NUMERIC:
        actual = given[()] if isinstance(given, np.ndarray) else given
        return first_difference(expected[()], actual, tolerance, path)
    if (actual := _as_array(given)) is None:
        return _wrong_type(kind_of(expected) if expected.ndim else "a number", given, path)
    # The same size, and broadcastable: (n,) may stand for (1, n), but not for (n, 1).
    padded = (1,) * (expected.ndim - actual.ndim) + actual.shape
    if padded != expected.shape and not (expected.ndim == 0 and actual.size == 1):
        return Difference("shape", path, f" has shape {actual.shape}, not {expected.shape}")
    actual = actual.reshape(expected.shape)
    for index in map(tuple, np.argwhere(~_plainly_close(expected, actual, tolerance)).tolist()):
        wanted, found = python_scalar(expected[index]), python_scalar(actual[index])
        if not (isinstance(found, NUMBERS) and _is_close(wanted, found, tolerance)):
            return _wrong_value(wanted, found, path, str(list(index)) if index else "")
    return None


def _plainly_close(expected: np.ndarray, actual: np.ndarray, tolerance: Tolerance) -> np.ndarray:
    """Settles most entries at once. `_is_close` decides the rest."""
    if actual.dtype.kind not in NUMERIC:
        return np.zeros(expected.shape, bool)
    with np.errstate(all="ignore"):
        if expected.dtype.kind in "fc":
            return np.asarray(abs(actual - expected) < tolerance.atol + tolerance.rtol * abs(expected))
        return np.asarray((actual == expected) & (abs(expected.astype(float)) < 2**53))


def _as_array(value: Any) -> np.ndarray | None:
    def is_numeric(item: Any) -> bool:  # Asked first, since NumPy would widen a list's every text to its longest.
        if type(item) in (list, tuple, deque):
            return all(map(is_numeric, item))
        if isinstance(item, np.ndarray | np.generic):
            return item.dtype.kind in NUMERIC + "O"
        return isinstance(item, NUMBERS)

    if isinstance(value, range) and not value[LONGEST_RANGE:]:
        value = list(value)
    try:
        return np.asarray(value) if is_numeric(value) else None
    except (ValueError, RecursionError):
        return None


def _between_dicts(expected: dict[Any, Any], actual: Any, tolerance: Tolerance, path: Path) -> Difference | None:
    if not isinstance(actual, dict):
        return _wrong_type("a dict", actual, path)
    return _between_names(expected, actual, "entry", path) or _first(
        first_difference(value, actual[key], tolerance.of_part(key), (*path, key)) for key, value in expected.items()
    )


def _between_names(expected: Any, actual: Any, noun: str, path: Path) -> Difference | None:
    if missing := [name for name in expected if name not in actual]:
        return Difference("name", path, f" has no {noun} {describe_key(missing[0])}")
    if extra := [name for name in actual if name not in expected]:
        return Difference("name", path, f" has an unexpected {noun} {describe_key(extra[0])}")
    return None


def _between_sequences(expected: Any, actual: Any, tolerance: Tolerance, path: Path) -> Difference | None:
    if not (isinstance(actual, SEQUENCES) or (isinstance(actual, np.ndarray) and actual.ndim)):
        return _wrong_type(kind_of(expected), actual, path)
    if len(actual) != len(expected):
        return Difference("shape", path, f" has length {len(actual)}, not {len(expected)}")
    pairs = enumerate(zip(expected, actual, strict=True))
    return _first(first_difference(*pair, tolerance.of_part(at), (*path, at)) for at, pair in pairs)


def _between_sets(expected: Any, actual: Any, tolerance: Tolerance, path: Path) -> Difference | None:
    if not isinstance(actual, set | frozenset):
        return _wrong_type("a set", actual, path)
    # Members that differ only by rounding sort alike.
    missing, extra = (sorted(members, key=_sorting_key) for members in (expected - actual, actual - expected))
    if first_difference(missing, extra, tolerance) is None:
        return None
    return _between_names(missing[:1], [] if missing else extra[:1], "member", path)


def _sorting_key(member: Any) -> tuple[int, Any]:
    member = python_scalar(member)
    if isinstance(member, tuple):
        return 0, [_sorting_key(part) for part in member]
    return (1, member) if isinstance(member, int | float) else (2, describe_key(member))


def _between_tables(expected: Series | Table, actual: Any, tolerance: Tolerance, path: Path) -> Difference | None:
    if type(actual) is not type(expected):
        return _wrong_type(kind_of(expected), actual, path)
    wanted, found = columns_of(expected), columns_of(actual)
    if difference := _between_names(wanted, found, "column", path):
        return difference
    if len(actual.index) != len(expected.index):
        return Difference("shape", path, f" has {len(actual.index)} rows, not {len(expected.index)}")
    for row, (label, other) in enumerate(zip(expected.index, actual.index, strict=True), 1):
        if not same(label, other):
            text = f" has the label {describe_key(other)} in row {row}, not {describe_key(label)}"
            return Difference("name", path, text)
    for name, cells in wanted.items():
        place = (*path, name) if isinstance(expected, Table) else path
        if difference := _between_columns(cells, found[name], expected.index, tolerance.of_part(name), place):
            return difference
    return None


def columns_of(table: Series | Table) -> dict[Any, Cells]:
    """By name. A name that is used again gains its column's number."""
    if isinstance(table, Series):
        return {"": table.cells}
    columns: dict[Any, Cells] = {}
    for number, (name, cells) in enumerate(zip(table.names, table.columns, strict=True)):
        name = None if _is_missing(name) else name
        columns[(name, number) if name in columns else name] = cells
    return columns


def _between_columns(
    expected: Cells, actual: Cells, index: list[Any], tolerance: Tolerance, path: Path
) -> Difference | None:
    is_numeric = isinstance(expected, np.ndarray) and expected.dtype.kind in NUMERIC
    if is_numeric and first_difference(expected, actual, tolerance) is None:
        return None
    return _first(
        first_difference(wanted, found, tolerance, (*path, label))
        for label, wanted, found in zip(index, expected, actual, strict=True)
        if not (_is_missing(wanted) and _is_missing(found))
    )


def _is_missing(cell: Any) -> bool:
    cell = python_scalar(cell)
    return cell is None or (isinstance(cell, float) and cell != cell)
