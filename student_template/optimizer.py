"""What an agent expects of an optimizer."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

Weights = list[dict[str, np.ndarray]]


class BaseOptimizer(ABC):
    @abstractmethod
    def optimizer_init(self, optimizer_info: dict[str, Any]) -> None:
        """Take the settings, such as the step size."""

    @abstractmethod
    def update_weights(self, weights: Weights, g: Weights) -> Weights:
        """Move the weights in the direction g, and return them."""
