"""What RL-Glue expects of an agent."""

from functools import cached_property
from typing import Any


class BaseAgent:
    """A subclass that lacks a method can still be made, so that its other methods can be checked."""

    @cached_property
    def layer_size(self) -> Any:
        """Reached only if an agent has not set its own."""
        raise AttributeError(
            "self.layer_size is not provided. Create it in agent_init: the numbers of states and hidden units, and 1"
        )

    def agent_init(self, agent_info: dict[str, Any]) -> None:
        """Get ready for a new run, forgetting all that was learned."""
        raise NotImplementedError

    def agent_start(self, state: int) -> int:
        """Choose the first action of an episode."""
        raise NotImplementedError

    def agent_step(self, reward: float, state: int) -> int:
        """Learn from one transition, and choose the next action."""
        raise NotImplementedError

    def agent_end(self, reward: float) -> None:
        """Learn from the transition that ended the episode."""
        raise NotImplementedError

    def agent_message(self, message: str) -> Any:
        """Answer a question from the experiment."""
        raise ValueError(f"{type(self).__name__} has no answer to {message!r}")
