"""What RL-Glue expects of an environment."""

from abc import ABC, abstractmethod
from typing import Any


class BaseEnvironment(ABC):
    @abstractmethod
    def env_init(self, env_info: dict[str, Any]) -> None:
        """Get ready for a new run."""

    @abstractmethod
    def env_start(self) -> int:
        """Begin an episode, and return its first state."""

    @abstractmethod
    def env_step(self, action: int) -> tuple[float, int, bool]:
        """Return the reward, the next state, and whether that state is terminal."""
