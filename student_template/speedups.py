"""The hot spots of training: products with one-hot vectors, and Adam's update of 50,000 weights.

The notebook's `adam_formula` is written for single numbers. It runs on NumPy's arrays too, and during the
experiment numba, if it is installed, compiles it into one of the loops in loops.py.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import numpy as np

import loops
from one_row import OneRow
from plain_adam import PLAIN_ADAM, Formula, spelled_out

Array = np.ndarray

SAME_VALUE = 1e-11  # Two ways to compute a value may differ by this much.
MANY_WEIGHTS = 2000  # From here on, it pays to look for rows that need no work.


class Run:
    """What one run of the experiment keeps between its steps."""

    def __init__(self, compiles: bool) -> None:
        self.compiles = compiles
        self.visited: dict[int, tuple[Array, list[int]]] = {}  # By the id of an m: that m, and its rows in use.
        self.loops: dict[Formula, loops.Loop | None] = {}  # None where NumPy must do the work.
        self.memories: dict[int, tuple[Array, Array]] = {}  # By the id of an m: that m, and its loop's memory.
        self.remarks: list[str] = []


_identities: dict[int, Array] = {}
_compiled: dict[object, loops.Loop] = {}
_run: Run | None = None


@contextmanager
def compiled(*, with_numba: bool = True) -> Iterator[list[str]]:
    """Spend a second on compiling, to make each step in this block several times faster.

    The list that it gives is filled with whatever kept the steps from their full speed. A short run is over sooner
    without numba, and still skips the zeros.
    """
    global _run
    _run = Run(with_numba)
    _spelled_out.cache_clear()  # A formula may read a constant that has changed.
    try:
        yield _run.remarks
    finally:
        _run = None


def my_matmul(x1: Array, x2: Array) -> Any:
    """The matrix product x1 @ x2, which skips the zeros when x1 is a long one-hot row or column."""
    if not (type(x1) is type(x2) is Array and x1.ndim == x2.ndim == 2):
        return np.matmul(x1, x2)
    (rows, inner), (length, columns) = x1.shape, x2.shape
    if inner == length and x1.size * columns >= MANY_WEIGHTS and (rows == 1 or inner == 1):
        places = x1.astype(bool).tobytes()  # Searching bytes is several times faster than nonzero().
        place = places.find(1)
        if place == places.rfind(1) >= 0:
            entry = x1.item(place)
            if rows == 1:
                return x2[place : place + 1].copy() if entry == 1 else entry * x2[place : place + 1]
            product = OneRow((rows, columns), place, entry * x2)
            return np.asarray(product) if _run is None else product
    if x1 is _identities.get(length):
        return x2.copy()
    return x1.dot(x2)


def value_of_each_state(value: Callable[[Array], Any], num_states: int) -> Array:
    """Call value on every one-hot row: on all of them at once, if it turns out to take a stack of rows."""
    if num_states not in _identities:
        _identities[num_states] = np.eye(num_states)
        _identities[num_states].flags.writeable = False
    states = _identities[num_states]

    def one_by_one(rows: Array) -> Array:
        return np.array([np.asarray(value(row[None].copy())).item() for row in rows])

    with suppress(Exception):
        values = np.asarray(value(states)).reshape(num_states)
        samples = slice(None, None, num_states // 4 + 1)
        if np.abs(values[samples] - one_by_one(states[samples])).max() < SAME_VALUE:
            return values
    return one_by_one(states)


def apply_formula(formula: Formula, w: Array, m: Array, v: Array, g: Any, settings: tuple[float, ...]) -> None:
    """Do w, m, v = formula(w, m, v, g, settings), in place."""
    first_row, given = 0, g
    if type(g) is OneRow and g.dense is None and g.shape == w.shape == m.shape:
        first_row, given = g.index, g.row
    elif type(g) is not Array or not g.shape == w.shape == m.shape:
        w = w.reshape(m.shape)
        g = given = _stretched(g, m.shape)
    if _run is not None:
        if formula not in _run.loops:
            _run.loops[formula] = _loop_for(formula, settings, _run.remarks) if _run.compiles else None
        if loop := _run.loops[formula]:
            _, memory = _run.memories.get(id(m)) or _run.memories.setdefault(id(m), (m, loops.new_memory(m)))
            loop(w, m, v, given, first_row, memory, settings)
            return
    # With an epsilon, plain Adam does nothing to a row of zeros, as that of an unvisited state is.
    if w.size >= MANY_WEIGHTS and _spelled_out(formula) == PLAIN_ADAM and settings[3] > 0:
        rows = np.array(_rows_in_use(m, v, g), int)
        if 2 * len(rows) < len(w):
            old = (array.take(rows, axis=0) for array in (w, m, v))
            pushes = g[rows] if given is g else np.where((rows == first_row)[:, None], given, 0.0)
            w[rows], m[rows], v[rows] = formula(*old, pushes, settings)
            return
    w[:], m[:], v[:] = formula(w, m, v, np.asarray(g), settings)


def _rows_in_use(m: Array, v: Array, g: Any) -> list[int]:
    """Those that are not all zeros. While a run's gradients come one row at a time, there is no need to look."""
    if _run and type(g) is OneRow and id(m) in _run.visited:
        _, rows = _run.visited[id(m)]
        if g.index not in rows:
            rows.append(g.index)
        return rows
    sizes = np.vecdot(m, m) + np.vecdot(v, v)
    if type(g) is OneRow:
        sizes[g.index] = 1.0
    else:
        sizes += np.vecdot(g, g)
    rows = list(sizes.nonzero()[0].tolist())
    if _run:
        _run.visited[id(m)] = m, rows
    return rows


def _stretched(g: Any, shape: tuple[int, ...]) -> Array:
    stretched = np.empty(shape)
    try:
        stretched[:] = g
    except ValueError:
        raise ValueError(f"a part of g has shape {np.shape(g)}, but its weights have shape {shape}") from None
    return stretched


_spelled_out = lru_cache(maxsize=8)(spelled_out)


def _loop_for(formula: Formula, settings: tuple[float, ...], remarks: list[str]) -> loops.Loop | None:
    name, text = formula.__name__, _spelled_out(formula)
    known_by = text or formula  # Compiling freezes the constants that a formula reads, and its text shows them.
    try:
        if known_by not in _compiled:
            _compiled[known_by] = (loops.coasting if text == PLAIN_ADAM else loops.every_weight)(formula)
        w, m, v, g = np.ones((4, 1, 1))
        _compiled[known_by](w, m, v, g, 0, loops.new_memory(m), settings)  # It is compiled at its first call.
    except ImportError as error:
        remarks.append(f"numba cannot be imported ({error}). NumPy gives the same results, but takes minutes.")
        return None
    except Exception as error:
        reason = "\n".join(str(error).strip().splitlines()[:2])
        remarks.append(f"numba could not compile {name}, so NumPy runs it, which takes minutes. It said:\n{reason}")
        return None
    if text != PLAIN_ADAM:
        remarks.append(f"{name} is not plain Adam, so it runs on every weight at every step, which is slower.")
    return _compiled[known_by]
