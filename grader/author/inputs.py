"""What an author may give as an input, and a solution return: values that survive the wire."""

from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..core.compare import columns_of
from ..core.tables import Series, Table
from ..core.values import Opaque, pack, unpack

# What NumPy's generators give. An author means Python's own numbers by them, which cannot overflow.
EVERYDAY_SCALARS = (np.int64, np.float64, np.complex128, np.bool_, np.str_)


def with_python_scalars(value: Any) -> Any:
    if type(value) in EVERYDAY_SCALARS:
        return value.item()
    if type(value) is dict:
        return {with_python_scalars(key): with_python_scalars(item) for key, item in value.items()}
    if type(value) in (list, tuple, set, frozenset):
        return type(value)(map(with_python_scalars, value))
    return value


def what_is_lost(value: Any) -> str:
    """The type of the first part that would not come back equal and of the same type, if there is one."""
    try:
        return _lost(value, unpack(pack(value)))
    except Exception:  # Such as a list that holds itself, or a dtype that pandas cannot make from its name.
        return type(value).__name__


def _lost(value: Any, copy: Any) -> str:
    name = type(value).__name__
    if type(value) is not type(copy):
        return name
    if type(value).__module__.startswith("pandas") and hasattr(value, "equals"):
        return "" if _same_in_pandas(value, copy) else name
    if isinstance(value, np.ndarray) and value.dtype.kind in "OT":
        return _lost(list(value.flat), list(copy.flat)) if value.dtype == copy.dtype else name
    if isinstance(value, np.ndarray | np.generic):
        return "" if value.dtype == copy.dtype else name
    if isinstance(value, Mapping):
        has_its_factory = getattr(value, "default_factory", None) is getattr(copy, "default_factory", None)
        return _lost(list(value.items()), list(copy.items())) if has_its_factory else name
    if isinstance(value, list | tuple | deque):
        return _first(map(_lost, value, copy))
    if isinstance(value, set | frozenset):
        return _first(map(what_is_lost, value))
    return "" if value is copy or value == copy or repr(value) == repr(copy) else name  # NaN is not equal to itself.


def _first(type_names: Iterable[str]) -> str:
    return next((name for name in type_names if name), "")


def _same_in_pandas(value: Any, copy: Any) -> bool:
    axes = zip(getattr(value, "axes", []), getattr(copy, "axes", []), strict=True)
    has_its_axes = all(type(axis) is type(other) and axis.identical(other) for axis, other in axes)
    return bool(value.equals(copy)) and has_its_axes


def opaque_in(value: Any) -> str:
    """The type of the first object in an observed value that is not plain, if there is one."""
    if isinstance(value, Series | Table):
        value = [value.index, columns_of(value)]
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, np.ndarray) and value.dtype.kind == "O":
        value = list(value.flat)
    if isinstance(value, list | tuple | deque | set | frozenset):
        return _first(map(opaque_in, value))
    return value.kind if isinstance(value, Opaque) else ""
