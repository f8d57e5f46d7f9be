"""RL-Glue passes states, actions and rewards between an agent and an environment."""

from typing import Any

from agent import BaseAgent
from environment import BaseEnvironment


class RLGlue:
    def __init__(self, env_class: type[BaseEnvironment], agent_class: type[BaseAgent]) -> None:
        self.environment = env_class()
        self.agent = agent_class()

    def rl_init(self, agent_info: dict[str, Any], env_info: dict[str, Any]) -> None:
        """Begin a run."""
        self.environment.env_init(env_info)
        self.agent.agent_init(agent_info)

    def rl_start(self) -> tuple[int, int]:
        """Begin an episode, and return its first state and action."""
        state = self.environment.env_start()
        self.last_action = self.agent.agent_start(state)
        return state, self.last_action

    def rl_step(self) -> tuple[float, int, int | None, bool]:
        """Take one step, and return (reward, state, next action, terminal)."""
        reward, state, terminal = self.environment.env_step(self.last_action)
        if terminal:
            self.agent.agent_end(reward)
            return reward, state, None, True
        self.last_action = self.agent.agent_step(reward, state)
        return reward, state, self.last_action, False

    def rl_episode(self, max_steps: int) -> bool:
        """Run an episode of at most max_steps (0: no limit), and say whether it ended."""
        self.rl_start()
        steps, terminal = 0, False
        while not terminal and (max_steps == 0 or steps < max_steps):
            terminal = self.rl_step()[-1]
            steps += 1
        return terminal

    def rl_agent_message(self, message: str) -> Any:
        return self.agent.agent_message(message)
