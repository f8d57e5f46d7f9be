"""The notebook's agent, with another optimizer in Adam's place."""

from typing import Any

from optimizer import BaseOptimizer


def with_optimizer(agent: Any, optimizer: type[BaseOptimizer]) -> type:
    """A subclass of the agent, the same in all else."""

    def agent_init(self: Any, agent_info: dict[str, Any]) -> None:
        agent.agent_init(self, agent_info)
        self.optimizer = optimizer()
        self.optimizer.optimizer_init(agent_info)

    return type(f"{agent.__name__}With{optimizer.__name__}", (agent,), {"agent_init": agent_init})
