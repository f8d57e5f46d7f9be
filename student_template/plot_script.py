"""Plots of the experiment's results."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np


def plot_result(names: list[str]) -> None:
    """Show what each named agent saved in results/."""
    plot_runs(
        {name: {"values": np.load(f"results/V_{name}.npy"), **np.load(f"results/RMSVE_{name}.npz")} for name in names}
    )
    plt.show()


def plot_runs(agents: Mapping[str, Mapping[str, np.ndarray]]) -> None:
    """Draw learned against true values on the left, and RMSVE by episode on the right."""
    _, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
    true_values = np.load("data/true_V.npy")
    states = np.arange(1, len(true_values) + 1)
    left.plot(states, true_values, "k--", label="true value", zorder=3)
    for name, runs in agents.items():
        curve = runs["rmsve"].mean(axis=0)
        left.plot(states, runs["values"].mean(axis=0), label=name, linewidth=1)
        right.plot(np.arange(len(curve)) * runs["eval_freq"], curve, label=name)
    left.set(title="Learned values, mean of the runs", xlabel="State", ylabel="Value")
    right.set(title="Learning curve, mean of the runs", xlabel="Episode", ylabel="RMSVE", ylim=(0, None))
    for axes in (left, right):
        axes.legend(frameon=False)
        axes.spines[["top", "right"]].set_visible(False)
