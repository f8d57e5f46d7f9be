"""What an agent expects of an optimizer."""

from typing import Any

import numpy as np

Weights = list[dict[str, np.ndarray]]


class BaseOptimizer:
    """A subclass that lacks a method can still be made, so that its other methods can be checked."""

    def optimizer_init(self, optimizer_info: dict[str, Any]) -> None:
        """Take the settings, such as the step size."""
        raise NotImplementedError

    def update_weights(self, weights: Weights, g: Weights) -> Weights:
        """Move the weights in the direction g, and return them."""
        raise NotImplementedError
