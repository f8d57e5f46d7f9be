"""Linear TD(0) on tile-coded features: the rival of the neural network."""

from typing import Any

import numpy as np

from agent import BaseAgent


class TileCodingAgent(BaseAgent):
    """Each tiling cuts the line into equal tiles, and starts a little left of the tiling before it."""

    def agent_init(self, agent_info: dict[str, Any]) -> None:
        states, tilings, tiles = (agent_info[key] for key in ("num_states", "num_tilings", "num_tiles"))
        width = states / (tiles - 1)  # The spare tile covers what the shift uncovers.
        shifts = np.arange(tilings) * width / tilings
        tile_in_tiling = ((np.arange(states)[:, None] + shifts) // width).astype(int)
        self.active_tiles = tile_in_tiling + np.arange(tilings) * tiles  # A row for each state.
        self.weights = np.zeros(tilings * tiles)
        self.step_size = agent_info["step_size"] / tilings
        self.discount = agent_info["discount_factor"]
        self.coin = np.random.RandomState(agent_info["seed"])

    def agent_start(self, state: int) -> int:
        self.tiles = self.active_tiles[state - 1]
        return self.coin.randint(2)

    def agent_step(self, reward: float, state: int) -> int:
        self._move_towards(reward + self.discount * self.weights[self.active_tiles[state - 1]].sum())
        return self.agent_start(state)

    def agent_end(self, reward: float) -> None:
        self._move_towards(reward)

    def agent_message(self, message: str) -> Any:
        return self.weights[self.active_tiles].sum(axis=1)

    def _move_towards(self, target: float) -> None:
        self.weights[self.tiles] += self.step_size * (target - self.weights[self.tiles].sum())
