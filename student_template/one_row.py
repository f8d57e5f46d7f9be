"""A matrix that is zero but for one row, as the gradient of the first layer is."""

from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin


class OneRow(NDArrayOperatorsMixin):
    """Scaling it, or adding it into a matrix, touches that row alone. Any other use writes out the zeros."""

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
        total = inputs[0]
        if ufunc is np.add and method == "__call__" and self.dense is None and self._is_added_into(total, options):
            total[self.index : self.index + 1] += self.row
            return total
        if "out" in options:
            options["out"] = tuple(map(np.asarray, options["out"]))
        return getattr(ufunc, method)(*map(np.asarray, inputs), **options)

    def _is_added_into(self, total: Any, options: dict[str, Any]) -> bool:
        """As in `total += self`."""
        is_in_place = options.keys() == {"out"} and options["out"][0] is total
        return is_in_place and type(total) is np.ndarray and total.shape == self.shape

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
