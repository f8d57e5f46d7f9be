"""A matrix that is zero but for one row, as the gradient of the first layer is."""

from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin


class OneRow(NDArrayOperatorsMixin):
    """Scaling it touches that row alone. Any other use writes out the zeros, and goes on with that array."""

    def __init__(self, shape: tuple[int, int], index: int, row: np.ndarray) -> None:
        self.shape, self.index, self.row = shape, index, row
        self.dense: np.ndarray | None = None

    def __mul__(self, factor: Any) -> Any:
        single = isinstance(factor, float) or (type(factor) is np.ndarray and factor.shape in ((1,), (1, 1)))
        if single and self.dense is None:
            return OneRow(self.shape, self.index, factor * self.row)
        return np.asarray(self) * factor

    __rmul__ = __mul__

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if self.dense is None:
            self.dense = np.zeros(self.shape)
            self.dense[self.index] = self.row
        return np.array(self.dense, dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if ufunc is np.multiply and method == "__call__" and not options:
            return self * inputs[inputs[0] is self]
        if "out" in options:
            options["out"] = tuple(map(np.asarray, options["out"]))
        return getattr(ufunc, method)(*map(np.asarray, inputs), **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(np.asarray(self), name)

    def __getitem__(self, where: Any) -> Any:
        return np.asarray(self)[where]

    def __setitem__(self, where: Any, value: Any) -> None:
        np.asarray(self)[where] = value

    def __len__(self) -> int:
        return self.shape[0]
