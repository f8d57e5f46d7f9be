"""The default absolute tolerance, which follows the size of what the reference returns."""

import math
from collections.abc import Iterator
from statistics import median
from typing import Any

import numpy as np

from ..core.compare import SEQUENCES, columns_of
from ..core.tables import Series, Table

USUAL = 1e-7  # For values of size 1 and more. For smaller ones it is this share of their size.
PRECISION = 1e-13  # No float is asked to be nearer than this share of its neighbours' size.
NOISE_MARGIN = 1000
LONGEST_RECORD = 8  # A list that always has the same few entries is a record, and each entry has its own size.


def default_atol(values: list[Any], rounded_up: list[Any]) -> tuple[float, dict[Any, Any]]:
    """The `atol` and the `parts` of a Tolerance, from the result on each input, and again with all rounding upward."""
    parts, others = [_parts(value) for value in values], [_parts(value) for value in rounded_up]
    atols = {}
    if all(one.keys() == parts[0].keys() for one in parts):
        for name in parts[0]:
            again = [other.get(name, one[name]) for one, other in zip(parts, others, strict=True)]
            atols[name] = default_atol([one[name] for one in parts], again)
    return _atol(values, rounded_up), atols


def _atol(values: list[Any], rounded_up: list[Any]) -> float:
    sizes, noises = [], []
    for value, other in zip(values, rounded_up, strict=True):
        floats, again = _floats(value), _floats(other)
        size = float(abs(floats).max(initial=0))
        noise = float(abs(floats - again).max(initial=0)) if floats.shape == again.shape else 0.0
        if size:
            sizes.append(size)
        if noise > size / 1000:  # Rounding is all that this result consists of.
            noises.append(noise)
    typical = median(sizes) if sizes else 1.0
    atol = max(USUAL * min(typical, 1), PRECISION * typical)
    if noises and len(noises) >= len(sizes) / 4:
        atol = max(atol, min(USUAL, NOISE_MARGIN * max(noises)))
    # A power of ten is the same on every machine, and tells nothing of a hidden result.
    return 10.0 ** math.ceil(math.log10(atol) - 1e-9) if atol else 0.0


def _parts(value: Any) -> dict[Any, Any]:
    if isinstance(value, Series | Table):
        return columns_of(value)
    if isinstance(value, list | tuple) and len(value) <= LONGEST_RECORD:
        return dict(enumerate(value))
    return value if isinstance(value, dict) else {}


def _floats(value: Any) -> np.ndarray:
    flat = np.concatenate([np.zeros(0), *_float_arrays(value)])
    return np.where(np.isfinite(flat), flat, 0)


def _float_arrays(value: Any) -> Iterator[np.ndarray]:
    if isinstance(value, Series | Table):
        value = columns_of(value)
    if isinstance(value, float | complex | np.inexact) or (isinstance(value, np.ndarray) and value.dtype.kind in "fc"):
        yield np.ravel(value)
    elif isinstance(value, (dict, set, frozenset, *SEQUENCES)) and not isinstance(value, range):
        items = value.values() if isinstance(value, dict) else value
        for item in items:
            yield from _float_arrays(item)
    elif isinstance(value, np.ndarray) and value.dtype.kind == "O":
        yield from _float_arrays(list(value.flat))
