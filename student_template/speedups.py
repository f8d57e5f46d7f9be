"""The hot spots of training: products with one-hot vectors, and Adam's update of 50,000 weights.

Adam's formula stands once, in the notebook. Written for single numbers, it runs on NumPy's arrays too,
and during the experiment numba compiles it into one loop.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from one_row import OneRow

Array = np.ndarray
Formula = Callable[..., tuple[Any, Any, Any]]

FADED = 1e-11  # A momentum this small no longer moves a weight in any digit that is graded.
MANY_WEIGHTS = 2000  # From here on, it pays to look for rows that need no work.

_identities: dict[int, Array] = {}
_loops: dict[object, Callable[..., None]] = {}
_resting: dict[int, tuple[Array, Array]] | None = None  # While compiled: each m, and its rows' steps of rest.


@contextmanager
def compiled() -> Iterator[None]:
    """Spend a second on compiling, to make each step in this block several times faster."""
    global _resting
    _resting = {}
    try:
        yield
    finally:
        _resting = None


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
            return np.asarray(product) if _resting is None else product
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
        if np.abs(values[samples] - one_by_one(states[samples])).max() < FADED:
            return values
    return one_by_one(states)


def apply_formula(formula: Formula, w: Array, m: Array, v: Array, g: Any, settings: tuple[float, ...]) -> None:
    """Do w, m, v = formula(w, m, v, g, settings), in place."""
    first_row = 0
    if type(g) is OneRow and g.dense is None and g.shape == w.shape == m.shape:
        first_row, g = g.index, g.row
    elif type(g) is not Array or not g.shape == w.shape == m.shape:
        w, g = w.reshape(m.shape), _stretched(g, m.shape)
    if _resting is not None:
        _, rest = _resting.get(id(m)) or _resting.setdefault(id(m), (m, np.zeros(len(m), int)))
        (_loops.get(formula.__code__) or _compile(formula))(w, m, v, g, first_row, rest, settings)
    elif w.size < MANY_WEIGHTS:
        w[:], m[:], v[:] = formula(w, m, v, g, settings)
    else:
        rows = (np.vecdot(g, g) + np.vecdot(m, m) + np.vecdot(v, v)).nonzero()  # Unvisited states are all zeros.
        w[rows], m[rows], v[rows] = formula(w[rows], m[rows], v[rows], g[rows], settings)


def _stretched(g: Any, shape: tuple[int, ...]) -> Array:
    stretched = np.empty(shape)
    try:
        stretched[:] = g
    except ValueError:
        raise ValueError(f"a part of g has shape {np.shape(g)}, but its weights have shape {shape}") from None
    return stretched


def _compile(formula: Formula) -> Callable[..., None]:
    import numba

    jit = numba.njit(error_model="numpy", fastmath={"arcp", "contract"})
    one_weight = jit(formula)

    def loop(w: Array, m: Array, v: Array, g: Array, first_row: int, rest: Array, settings: Any) -> None:
        """A row with no gradient coasts on its momentum, and then rests. rest[i] counts down, and then up."""
        rows, columns = w.shape
        decay = one_weight(0.0, 0.0, 1.0, 0.0, settings)[2]
        for i in range(rows):
            pushed = moving = False
            if 0 <= i - first_row < g.shape[0]:
                for j in range(columns):
                    pushed |= g[i - first_row, j] != 0
            if pushed:
                owed = decay ** max(rest[i] - 1.0, 0.0)  # At rest only v changes, so that was put off until now.
                rest[i] = 0
                for j in range(columns):
                    momentum = m[i, j] if abs(m[i, j]) > FADED else 0.0  # Subnormal numbers are very slow.
                    push = g[i - first_row, j]
                    w[i, j], m[i, j], v[i, j] = one_weight(w[i, j], momentum, owed * v[i, j], push, settings)
            elif rest[i] > 0:
                rest[i] += 1
            else:
                rest[i] -= 1
                for j in range(columns):
                    w[i, j], m[i, j], v[i, j] = one_weight(w[i, j], m[i, j], v[i, j], 0.0, settings)
                if rest[i] % 8 == 0:
                    for j in range(columns):
                        moving |= abs(m[i, j]) > FADED
                    rest[i] = 0 if moving else 1

    return _loops.setdefault(formula.__code__, jit(loop))
