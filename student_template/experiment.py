"""Trains an agent once for each seed, on every core, and measures its error as it learns."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import speedups
from agent import BaseAgent
from environment import BaseEnvironment
from rl_glue import RLGlue

Info = dict[str, Any]
Run = tuple[np.ndarray, np.ndarray]


class Attempt(NamedTuple):
    run: Run | None  # None if it raised an error.
    remarks: list[str]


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
    setup = (environment, agent, env_info, agent_info, num_episodes, eval_freq)
    seeds = range(1, num_runs + 1)
    runs, said = [], set[str]()
    for seed, attempt in zip(seeds, _with_progress(_attempts(setup, seeds), num_runs), strict=True):
        # Another process cannot show the lines of a notebook, so a failed run is repeated in this one.
        runs.append(attempt.run or train(*setup, seed))
        for remark in attempt.remarks:
            if remark not in said:
                print(remark, flush=True)
                said.add(remark)
    values, rmsve = map(np.array, zip(*runs, strict=True))
    return {"values": values, "rmsve": rmsve, "eval_freq": eval_freq, "num_episodes": num_episodes}


def _attempts(setup: tuple[Any, ...], seeds: range) -> Iterable[Attempt]:
    try:
        from joblib import Parallel, delayed  # Only here, so that checking an answer does not wait for it.
    except ImportError:
        print("joblib is not installed, so the runs take turns on one core.", flush=True)
        return (_attempt(*setup, seed) for seed in seeds)
    finished: Iterable[Attempt]
    finished = Parallel(n_jobs=-1, return_as="generator")(delayed(_attempt)(*setup, seed) for seed in seeds)
    return finished


def _attempt(*setup: Any) -> Attempt:
    with speedups.compiled() as remarks:
        try:
            return Attempt(train(*setup), remarks)
        except Exception as error:
            reason = f"{type(error).__name__}: {error}".split("\n")[0]
            return Attempt(None, [f"A run failed with the speed-ups ({reason}), and was repeated slowly without them."])


def _with_progress(attempts: Iterable[Attempt], total: int) -> Iterable[Attempt]:
    try:
        from tqdm import tqdm
    except ImportError:
        return attempts
    shown: Iterable[Attempt] = tqdm(attempts, total=total, unit="run")
    return shown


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
