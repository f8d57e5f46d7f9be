"""A digest that values share if they differ only by rounding, by which answers with one mistake find each other."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from .files import digest
from .tables import Series, Table, python_scalar

DIGITS = 6


def likeness_of(value: Any) -> str:
    return digest(*_pieces(value))


def _pieces(value: Any) -> Iterator[str | bytes]:
    value = python_scalar(value)
    if isinstance(value, Series | Table):
        value = vars(value)
    if isinstance(value, float):
        yield f"{value + 0.0:.{DIGITS}g}"  # Adding 0 makes -0.0 plain.
    elif isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        yield from _of_numbers(value.astype(float))
    elif isinstance(value, dict):
        yield from sorted(likeness_of(entry) for entry in value.items())
    elif isinstance(value, set | frozenset):
        yield from sorted(map(likeness_of, value))
    elif isinstance(value, list | tuple | deque | np.ndarray):
        yield from map(likeness_of, value.flat if isinstance(value, np.ndarray) else value)
    else:
        yield repr(value)


def _of_numbers(numbers: np.ndarray) -> Iterator[str | bytes]:
    """Rounded beside the largest, so that noise around zero is zero."""
    largest = float(np.max(abs(numbers), initial=0.0, where=np.isfinite(numbers))) or 1.0
    yield f"{numbers.shape} {largest:.{DIGITS}g}"
    yield (np.round(numbers / largest, DIGITS) + 0.0).tobytes()
