"""Trains an agent once for each seed, on every core, and measures its error as it learns."""

import io
from pathlib import Path
from typing import Any

import numpy as np

import speedups
from agent import BaseAgent
from environment import BaseEnvironment
from rl_glue import RLGlue

Info = dict[str, Any]
Run = tuple[np.ndarray, np.ndarray]


def calc_RMSVE(values: np.ndarray, true_values: np.ndarray, state_distribution: np.ndarray) -> Any:
    """The root mean squared value error of each row of values."""
    return np.sqrt((values - true_values) ** 2 @ state_distribution)


def train(
    environment: type[BaseEnvironment],
    agent: type[BaseAgent],
    env_info: Info,
    agent_info: Info,
    num_episodes: int,
    eval_freq: int,
    seed: int,
) -> Run:
    """Make one run. Return the last values, and the RMSVE at the start and every eval_freq episodes."""
    glue = RLGlue(environment, agent)
    glue.rl_init(agent_info | {"seed": seed}, env_info | {"seed": seed})
    values = [glue.rl_agent_message("get state value")]
    for episode in range(1, num_episodes + 1):
        glue.rl_episode(0)
        if episode % eval_freq == 0:
            values.append(glue.rl_agent_message("get state value"))
    errors = calc_RMSVE(np.array(values), np.load("data/true_V.npy"), np.load("data/state_distribution.npy"))
    return values[-1], errors


def run_experiment(
    environment: type[BaseEnvironment],
    agent: type[BaseAgent],
    env_info: Info,
    agent_info: Info,
    *,
    num_runs: int,
    num_episodes: int,
    eval_freq: int,
) -> dict[str, Any]:
    """Train with the seeds 1 to num_runs. Each run is one row of "values" and of "rmsve"."""
    # Imported here so that checking an answer does not wait for them.
    from joblib import Parallel, delayed
    from tqdm import tqdm

    setup = (environment, agent, env_info, agent_info, num_episodes, eval_freq)
    seeds = range(1, num_runs + 1)
    finished = Parallel(n_jobs=-1, return_as="generator")(delayed(_train_compiled)(*setup, seed) for seed in seeds)
    runs = []
    for seed, run in zip(seeds, tqdm(finished, total=num_runs, unit="run"), strict=True):
        # Another process cannot show the lines of a notebook, so a failed run is repeated in this one.
        runs.append(run or train(*setup, seed))
    values, rmsve = map(np.array, zip(*runs, strict=True))
    return {"values": values, "rmsve": rmsve, "eval_freq": eval_freq, "num_episodes": num_episodes}


def _train_compiled(*setup: Any) -> Run | None:
    try:
        with speedups.compiled():
            return train(*setup)
    except Exception:
        return None


def save_results(name: str, runs: dict[str, Any]) -> None:
    """Write results/V_<name>.npy and results/RMSVE_<name>.npz, each whole or not at all."""
    values, curves = io.BytesIO(), io.BytesIO()
    np.save(values, runs["values"])
    np.savez(curves, rmsve=runs["rmsve"], eval_freq=runs["eval_freq"], num_episodes=runs["num_episodes"])
    Path("results").mkdir(exist_ok=True)
    for file, content in ((f"V_{name}.npy", values), (f"RMSVE_{name}.npz", curves)):
        unfinished = Path("results", ".unfinished")
        unfinished.write_bytes(content.getvalue())
        unfinished.replace(Path("results", file))
