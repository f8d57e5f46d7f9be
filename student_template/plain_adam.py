"""Tells whether a formula is plain Adam, by running it on symbols and reading off what it computes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

Formula = Callable[..., tuple[Any, Any, Any]]
SETTINGS = ("step_size", "beta_m", "beta_v", "epsilon", "m_correction", "v_correction")


class Symbol(NDArrayOperatorsMixin):
    """Arithmetic on it gives a symbol that spells out that arithmetic."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text

    def __bool__(self) -> bool:
        raise TypeError("a symbol cannot choose a branch")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return Symbol(f"{ufunc.__name__}{inputs}") if method == "__call__" and not options else NotImplemented


def spelled_out(formula: Formula) -> str | None:
    """None if it is more than arithmetic, as an `if` on a weight is."""
    try:
        return repr(formula(*map(Symbol, "wmvg"), tuple(map(Symbol, SETTINGS))))
    except Exception:
        return None


def _adam(w: Any, m: Any, v: Any, g: Any, settings: tuple[Any, ...]) -> tuple[Any, Any, Any]:
    """What the shortcut was derived from. It is only compared with, and trains nothing."""
    step_size, beta_m, beta_v, epsilon, m_correction, v_correction = settings
    m, v = beta_m * m + (1 - beta_m) * g, beta_v * v + (1 - beta_v) * g * g
    return w + step_size * (m / m_correction) / (np.sqrt(v / v_correction) + epsilon), m, v


PLAIN_ADAM = spelled_out(_adam)
