"""The loops that numba compiles around the notebook's `adam_formula`.

Each takes g as the rows from `first_row` on. The other rows' gradient is zero.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from plain_adam import Formula

Array = np.ndarray
Loop = Callable[..., None]

ROUNDED_AWAY = 2.0**-54  # Adding less than this share of a float to it leaves it as it is.
VANISHED = 1e-200  # Taken for zero, since arithmetic on the very smallest floats is slow.
UNKNOWN = -1.0


def new_memory(m: Array) -> Array:
    """For `coasting`. Each row has the roots of its v, then its m_fade (0 until it is seen), v_fade and reach.

    The reach is its largest momentum as a share of that momentum's weight, which bounds every later step.
    """
    return np.zeros((m.shape[0], m.shape[1] + 3))


def _jit(function: Callable[..., Any]) -> Any:
    import numba

    # These two liberties change only how a result is rounded.
    return numba.njit(error_model="numpy", fastmath={"arcp", "contract"})(function)


def every_weight(formula: Formula) -> Loop:
    """Right for any formula: it takes no shortcut."""
    one_weight = _jit(formula)

    def loop(w: Array, m: Array, v: Array, g: Array, first_row: int, memory: Array, settings: Any) -> None:
        for i in range(w.shape[0]):
            is_given = 0 <= i - first_row < g.shape[0]
            for j in range(w.shape[1]):
                push = g[i - first_row, j] if is_given else 0.0
                w[i, j], m[i, j], v[i, j] = one_weight(w[i, j], m[i, j], v[i, j], push, settings)

    compiled: Loop = _jit(loop)
    return compiled


def coasting(formula: Formula) -> Loop:
    """Right for plain Adam alone. There, a step with no gradient only multiplies m by beta_m, and v by beta_v.

    So a row with no gradient keeps the two products so far, and its weights coast with no new square root.
    Once its steps are too small to change a float, they are left out. Its m and v catch up at its next gradient.
    """
    one_weight = _jit(formula)

    def loop(w: Array, m: Array, v: Array, g: Array, first_row: int, memory: Array, settings: Any) -> None:
        step_size, beta_m, beta_v, epsilon, m_correction, v_correction = settings
        rows, columns = w.shape
        for i in range(rows):
            m_fade, v_fade, reach = memory[i, -3], memory[i, -2], memory[i, -1]
            is_given = 0 <= i - first_row < g.shape[0]
            is_due = m_fade == 0
            if is_due:
                m_fade = v_fade = 1.0
            if is_given:
                for j in range(columns):
                    is_due |= g[i - first_row, j] != 0
            if is_due:
                for j in range(columns):
                    push = g[i - first_row, j] if is_given else 0.0
                    momentum = m[i, j] * m_fade if abs(m[i, j]) * m_fade > VANISHED else 0.0
                    w[i, j], m[i, j], v[i, j] = one_weight(w[i, j], momentum, v[i, j] * v_fade, push, settings)
                memory[i, -3], memory[i, -2], memory[i, -1] = 1.0, 1.0, UNKNOWN
                continue
            if reach == UNKNOWN:  # The row begins to coast.
                for j in range(columns):
                    memory[i, j] = np.sqrt(v[i, j])
                    reach = max(reach, abs(m[i, j]) / (abs(w[i, j]) + VANISHED))
                memory[i, -1] = reach
            m_fade, v_fade = max(m_fade * beta_m, VANISHED), v_fade * beta_v
            memory[i, -3], memory[i, -2] = m_fade, v_fade
            m_scale = step_size * m_fade / m_correction
            if abs(m_scale) * reach >= ROUNDED_AWAY * epsilon:
                root_scale = np.sqrt(v_fade / v_correction)
                for j in range(columns):
                    w[i, j] += m_scale * m[i, j] / (root_scale * memory[i, j] + epsilon)

    compiled: Loop = _jit(loop)
    return compiled
