"""Each public function writes files to data/, asserts/, figures/ or private/. `grade build` runs them in order."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from experiment import run_experiment
from optimizer import Weights
from plot_script import plot_runs
from randomwalk_environment import LONGEST_JUMP, RandomWalkEnvironment
from tile_coding import TileCodingAgent

# Adam's m and v in the classic edition's step and end examples: inputs, flattened in the order W0, b0, W1, b1.
GIVEN_M = (
    *(-0.0532851449, 0.3254117900, 0.1203699683, -1.0651994913, -0.0704356223),
    *(0.3767676399, 0.5458224146, -0.3758452060, 1.0501305408, 0.5531995679),
    *(1.0409155643, 0.0446595788, -1.3408058072, -0.3932307067, 0.9001367050),
)
GIVEN_V = (
    *(0.5098385597, 0.2910846129, 0.3700771187, 0.1278336041, 1.1914357109),
    *(0.1002110723, 0.1510435136, 0.2951868674, 0.1942749572, 0.1304553608),
    *(0.0920969936, 0.1306931022, 0.2820936250, 0.4632512039, 0.6432243184),
)
BLUE, ORANGE, GREY = "#1f77b4", "#ff7f0e", "#c8c8c8"


def exact_solution(solution: Any) -> None:
    count, start = solution.WALK_SETTINGS["num_states"], solution.WALK_SETTINGS["start_state"]
    states, chance = np.arange(1, count + 1), 1 / (2 * LONGEST_JUMP)
    distance = abs(states[:, None] - states)
    moves = chance * ((distance > 0) & (distance <= LONGEST_JUMP))
    falls_left = chance * np.maximum(LONGEST_JUMP + 1 - states, 0)
    np.save("data/true_V.npy", np.linalg.solve(np.eye(count) - moves, falls_left[::-1] - falls_left))
    visits = np.linalg.solve(np.eye(count) - moves.T, 1.0 * (states == start))
    np.save("data/state_distribution.npy", visits / (visits.sum() + 1))  # The terminal visit counts too.


def _save(name: str, weights: Weights) -> None:
    np.savez(f"asserts/{name}.npz", W0=weights[0]["W"], b0=weights[0]["b"], W1=weights[1]["W"], b1=weights[1]["b"])


def _layers(flat: tuple[float, ...]) -> Weights:
    w0, b0, w1, b1 = np.split(np.array(flat), [10, 12, 14])
    return [{"W": w0.reshape(5, 2), "b": b0.reshape(1, 2)}, {"W": w1.reshape(2, 1), "b": b1.reshape(1, 1)}]


def worked_examples(solution: Any) -> None:
    """The classic edition's fixtures, so that its test cells run in our bundle."""

    def new_agent(**changes: Any) -> Any:
        agent = solution.TDAgent()
        small = {"num_states": 5, "num_hidden_units": 2, "step_size": 0.1, "beta_v": 0.99, "seed": 0}
        agent.agent_init(solution.AGENT_SETTINGS | small | changes)
        return agent

    _save("get_value_weights", new_agent(num_hidden_units=10).weights)
    for name in ("get_gradient_weights", "update_weights_weights", "agent_init_weights_1"):
        _save(name, new_agent().weights)
    _save("get_gradient_grads", solution.get_gradient(solution.one_hot(4, 5), new_agent().weights))

    agent, sgd = new_agent(), solution.SGD()
    second_draw = [
        {name: agent.rand_generator.normal(0, np.sqrt(2 / len(layer["W"])), w.shape) for name, w in layer.items()}
        for layer in agent.weights
    ]
    sgd.optimizer_init({"step_size": 0.3})
    _save("update_weights_g", second_draw)
    _save("update_weights_updated_weights", sgd.update_weights(agent.weights, second_draw))

    for name, start, arguments in (("agent_step", 3, (10.0, 1)), ("agent_end", 4, (10.0,))):
        agent = new_agent()
        agent.optimizer.m, agent.optimizer.v = _layers(GIVEN_M), _layers(GIVEN_V)
        for part, layers in (("weights", agent.weights), ("m", agent.optimizer.m), ("v", agent.optimizer.v)):
            _save(f"{name}_initial_{part}", layers)
        agent.agent_start(start)
        getattr(agent, name)(*arguments)
        _save(f"{name}_updated_weights", agent.weights)


def _save_figure(name: str) -> None:
    plt.savefig(f"figures/{name}.png", dpi=80, metadata={"Software": None})


def walk_diagram(solution: Any) -> None:
    _, axes = plt.subplots(figsize=(10, 1.7), layout="constrained")
    axes.plot([1, 500], [0, 0], color=GREY, linewidth=10, solid_capstyle="butt")
    for end, side, colour in ((150, "left", ORANGE), (350, "right", BLUE)):
        axes.plot([end, 250], [0, 0], color=colour, linewidth=10, solid_capstyle="butt")
        axes.text((end + 250) / 2, 0.35, f"{side}, half the time", ha="center", color=colour, fontsize=12)
    axes.plot([-4, 505], [0, 0], "ks", [250], [0], "ko", markersize=14)
    for state, label in (
        (-4, "0\nreward −1"),
        (150, "150"),
        (250, "250\nstart"),
        (350, "350"),
        (505, "501\nreward +1"),
    ):
        axes.text(state, -0.3, label, ha="center", va="top", fontsize=12)
    axes.set(xlim=(-40, 540), ylim=(-1.2, 0.9))
    axes.axis("off")
    _save_figure("walk")


def network_diagram(solution: Any) -> None:
    _, axes = plt.subplots(figsize=(8, 4), layout="constrained")
    inputs, hidden, hot = np.linspace(2, -2, 5), np.linspace(1.5, -1.5, 4), 3
    for i, y in enumerate(inputs):
        for target in hidden:
            axes.plot([0, 2], [y, target], color=BLUE if i == hot else GREY, zorder=2 if i == hot else 1)
    for y in hidden:
        axes.plot([2, 4], [y, 0], color=BLUE, zorder=1)
    units = (
        [(0, y, str(int(i == hot))) for i, y in enumerate(inputs)] + [(2, y, "ReLU") for y in hidden] + [(4, 0, "$v$")]
    )
    for x, y, label in units:
        axes.scatter(x, y, s=1300, color=BLUE if label == "1" else "white", edgecolors="black", zorder=3)
        axes.text(x, y, label, ha="center", va="center", color="white" if label == "1" else "black", fontsize=11)
    for x, label in enumerate(("state $s$", "$W^{[0]}, b^{[0]}$", "hidden layer $x$", "$W^{[1]}, b^{[1]}$", "value")):
        axes.text(x, 2.7, label, ha="center", fontsize=13)
    axes.set(xlim=(-0.5, 4.5), ylim=(-2.5, 3.2))
    axes.axis("off")
    _save_figure("network")


def long_runs(solution: Any) -> None:
    tiles = {"num_states": 500, "num_tilings": 50, "num_tiles": 6, "step_size": 0.1, "discount_factor": 1.0}
    means: dict[str, Any] = {}
    for name, agent, settings in (
        ("network", solution.TDAgent, solution.AGENT_SETTINGS),
        ("tiles", TileCodingAgent, tiles),
        ("groups", TileCodingAgent, tiles | {"num_tilings": 1, "num_tiles": 11}),  # Unshifted, one tile stays spare.
    ):
        runs = run_experiment(
            RandomWalkEnvironment, agent, solution.WALK_SETTINGS, settings, num_runs=20, num_episodes=5000, eval_freq=10
        )
        means |= {f"{name}_{part}": runs[part].mean(axis=0, keepdims=True) for part in ("values", "rmsve")}
    np.savez("private/long_runs.npz", eval_freq=runs["eval_freq"], **means)


def long_run_figures(solution: Any) -> None:
    means = np.load("private/long_runs.npz")
    network, tiles, groups = (
        {"values": means[f"{name}_values"], "rmsve": means[f"{name}_rmsve"], "eval_freq": means["eval_freq"]}
        for name in ("network", "tiles", "groups")
    )
    plot_runs({"neural network": network})
    _save_figure("long_run")
    plot_runs({"neural network": network, "tile coding": tiles, "10 groups": groups})
    _save_figure("comparison")
