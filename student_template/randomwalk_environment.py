"""A walk along a line of states, in jumps of random length."""

from typing import Any

import numpy as np

from environment import BaseEnvironment

LEFT, RIGHT = 0, 1
LONGEST_JUMP = 100


class RandomWalkEnvironment(BaseEnvironment):
    def env_init(self, env_info: dict[str, Any]) -> None:
        self.rand_generator = np.random.RandomState(env_info.get("seed"))
        self.num_states: int = env_info["num_states"]
        self.start_state: int = env_info["start_state"]
        self.left_terminal_state: int = env_info["left_terminal_state"]
        self.right_terminal_state: int = env_info["right_terminal_state"]
        self.draws: list[int] = []

    def env_start(self) -> int:
        self.state = self.start_state
        return self.state

    def env_step(self, action: int) -> tuple[float, int, bool]:
        if action not in (LEFT, RIGHT):
            raise ValueError(f"the action must be 0 (left) or 1 (right), not {action!r}")
        if not self.draws:  # Drawing in bulk gives the same numbers, sooner.
            self.draws = self.rand_generator.randint(LONGEST_JUMP, size=256).tolist()[::-1]
        draw = self.draws.pop()
        self.state += draw - LONGEST_JUMP if action == LEFT else draw + 1
        if self.state <= self.left_terminal_state:
            return -1.0, self.left_terminal_state, True
        if self.state >= self.right_terminal_state:
            return 1.0, self.right_terminal_state, True
        return 0.0, self.state, False
