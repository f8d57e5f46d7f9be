"""Names a plain value in a message, briefly however large it is."""

import datetime as dt
import os
import reprlib
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from .tables import Series, Span, Table, python_scalar
from .values import Opaque

LONGEST_NUMBER = 60
CONTEXT = 30  # Characters shown on each side of where two texts part.


def kind_of(value: Any) -> str:
    match value:
        case Opaque():
            return f"an object of type {value.kind}"
        case np.ndarray():
            return f"an array of shape {value.shape}"
        case Series():
            return "a Series"
        case Table():
            return "a DataFrame"
        case dict():
            return "a dict"
    return f"a {type(value).__name__}"


def describe(value: Any, digits: int = 8) -> str:
    value = python_scalar(value)
    match value:
        case None | bool() | Span():
            return repr(value)
        case int():
            return _integer(value)
        case float() | complex():
            return f"{value:.{digits}g}"
        case Fraction():
            return f"{_integer(value.numerator)}/{_integer(value.denominator)}"
        case Decimal():
            return _shortened(str(value))
        case dt.date() | dt.time() | dt.timedelta() | np.generic():
            return str(value)
        case str() | bytes() | bytearray():
            return reprlib.repr(value)
    return kind_of(value)


def describe_key(key: Any) -> str:
    """A dict's key, a table's label or a set's member."""
    if isinstance(key, tuple | frozenset):
        members = ", ".join(describe_key(member) for member in list(key)[:6]) + (", ..." if len(key) > 6 else "")
        return f"({members})" if isinstance(key, tuple) else f"frozenset({{{members}}})"
    return describe(key, digits=17)


def where_texts_part(expected: str, actual: str) -> str:
    """Completes a sentence that begins with the text's name."""
    if max(len(expected), len(actual)) <= CONTEXT:
        return f"is {actual!r}, not {expected!r}"
    at = len(os.path.commonprefix([expected, actual]))
    line_start = expected.rfind("\n", 0, at) + 1
    start = max(line_start, at - CONTEXT)

    def excerpt(text: str) -> str:
        shown = text[start : at + CONTEXT]
        shown = shown[: shown.find("\n") + 1 or None]
        if not shown:
            return "nothing more"
        is_cut = not shown.endswith("\n") and at + CONTEXT < len(text)
        return repr(("..." if start > line_start else "") + shown + ("..." if is_cut else ""))

    place = f"character {at - line_start + 1}"
    if "\n" in expected.rstrip() or line_start:
        line = expected.count("\n", 0, at) + 1
        place = f"line {line}, {place}"
    return f"differs at {place}: it has {excerpt(actual)}, not {excerpt(expected)}"


def _integer(value: int) -> str:
    if value.bit_length() > 14_000:  # Python refuses to print more.
        return f"an integer of about {round(value.bit_length() * 0.30103):,} digits"
    return _shortened(str(value))


def _shortened(digits: str) -> str:
    return digits if len(digits) <= LONGEST_NUMBER else f"{digits[:20]}...{digits[-20:]} ({len(digits)} digits)"
