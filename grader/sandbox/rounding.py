"""Rounds upward for a while. A real result then moves in its last digits, and rounding noise moves altogether."""

import ctypes
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

ROUND_UPWARD = (0x800, 0x400000, 0x200, 2)  # FE_UPWARD on x86, on Arm, on Windows and on POWER.
PI = math.pi


@contextmanager
def rounding_up(namespace: dict[str, Any]) -> Iterator[None]:
    """Pi was rounded too, and that is all that sin(pi) consists of."""
    scopes = (vars(math), vars(np), namespace)
    pis = [(scope, name) for scope in scopes for name, value in scope.items() if type(value) is float and value == PI]
    library = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
    before = library.fegetround()
    for mode in ROUND_UPWARD:
        if library.fesetround(mode) == 0:
            break
    for scope, name in pis:
        scope[name] = math.nextafter(PI, math.inf)
    try:
        yield
    finally:
        library.fesetround(before)
        for scope, name in pis:
            scope[name] = PI
