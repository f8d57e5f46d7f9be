"""The checks: probes that call a student's code, their inputs, and the mistakes that students make."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

import speedups
from experiment import train
from grader import Check, Mistake
from optimizer import Weights
from randomwalk_environment import RandomWalkEnvironment

Inputs = dict[str, Any]

# Probes. They run beside the student's code and ship in the bundle, so they hold nothing secret.


def sgd(student: Any, step_size: float, weights: Weights, directions: list[Weights]) -> Inputs:
    """SGD moves each weight by step_size times g"""
    optimizer = student.SGD()
    optimizer.optimizer_init({"step_size": step_size})
    for g in directions:
        weights = optimizer.update_weights(weights, g)
    return {"weights": weights}


def agent_init(student: Any, agent_info: Inputs) -> Inputs:
    """agent_init draws the first weights"""
    agent = student.TDAgent()
    agent.agent_init(agent_info)
    return {"layer_size": agent.layer_size, "weights": agent.weights, "draws_for_the_policy": coin_tosses(agent)}


def prepared_agent(student: Any, agent_info: Inputs, weights: Weights) -> Any:
    """Its agent_init runs, for any attributes of the student's own. Setting the rest here keeps mistakes apart."""
    agent = student.TDAgent()
    with suppress(Exception, SystemExit):
        agent.agent_init(dict(agent_info))
    for name in ("num_states", "num_hidden_layer", "num_hidden_units", "discount_factor"):
        setattr(agent, name, agent_info[name])
    agent.layer_size = np.array([agent.num_states, agent.num_hidden_units, 1])
    agent.weights, agent.optimizer = weights, student.Adam()
    agent.optimizer.optimizer_init(agent_info)
    agent.last_state = agent.last_action = None
    reset_coin(agent, agent_info["seed"])
    return agent


def reset_coin(agent: Any, seed: int) -> None:
    if isinstance(getattr(agent, "policy_rand_generator", None), np.random.RandomState):
        agent.policy_rand_generator.seed(seed)  # Ten times faster than making another.
    else:
        agent.policy_rand_generator = np.random.RandomState(seed)


def begin_episode(agent: Any, state: int, seed: int) -> None:
    with suppress(Exception, SystemExit):
        agent.agent_start(state)
    reset_coin(agent, seed)
    agent.last_state, agent.last_action = state, agent.policy_rand_generator.randint(2)


def coin_tosses(agent: Any) -> int:
    return int(agent.policy_rand_generator.get_state()[2] % 624)  # Its place among the 624 words of its state.


def choice_made(agent: Any, action: int) -> Inputs:
    return {"last_state": agent.last_state, "last_action": agent.last_action, "returned": action}


def agent_start(student: Any, agent_info: Inputs, weights: Weights, states: list[int]) -> Inputs:
    """agent_start stores the state and chooses an action"""
    agent = prepared_agent(student, agent_info, weights)
    calls = [choice_made(agent, agent.agent_start(state)) for state in states]
    return {"calls": calls, "calls_of_agent_policy": coin_tosses(agent), "weights": agent.weights}


def agent_step(
    student: Any,
    agent_info: Inputs,
    weights: Weights,
    m: Weights,
    v: Weights,
    start: int,
    steps: list[tuple[float, int]],
) -> Inputs:
    """agent_step makes one semi-gradient TD update"""
    agent = prepared_agent(student, agent_info, weights)
    agent.optimizer.m, agent.optimizer.v = m, v
    begin_episode(agent, start, agent_info["seed"])
    calls = [choice_made(agent, agent.agent_step(reward, state)) for reward, state in steps]
    return {"calls": calls, "weights": agent.weights, "calls_of_agent_policy": coin_tosses(agent) - 1}


def agent_end(
    student: Any, agent_info: Inputs, weights: Weights, m: Weights, v: Weights, endings: list[tuple[int, float]]
) -> Inputs:
    """agent_end makes the episode's last update"""
    agent = prepared_agent(student, agent_info, weights)
    agent.optimizer.m, agent.optimizer.v = m, v
    for last_state, reward in endings:
        begin_episode(agent, last_state, agent_info["seed"])
        agent.agent_end(reward)
    return {"weights": agent.weights, "calls_of_agent_policy": coin_tosses(agent) - 1}


def replay(student: Any, run: int) -> Inputs:
    setup = (RandomWalkEnvironment, student.TDAgent, student.WALK_SETTINGS, student.AGENT_SETTINGS, 10, 10, run)
    try:
        with speedups.compiled(with_numba=False):
            values, rmsve = train(*setup)
    except Exception:  # As in the experiment, code that cannot work with the speed-ups gets plain arrays.
        values, rmsve = train(*setup)
    return {"rmsve": rmsve, "some_values": values[::50]}  # No file holds these, so they cannot be copied.


def last_error_fits_values(data: Path, run: dict[str, np.ndarray]) -> bool:
    """the run's last RMSVE is the error of its learned values."""
    true_values, distribution = exact_solution(data)
    error = np.sqrt(distribution @ (run["values"] - true_values) ** 2)
    return bool(abs(error - run["rmsve"][-1]) < 5e-4)


@cache
def exact_solution(data: Path) -> tuple[np.ndarray, np.ndarray]:
    return np.load(data / "true_V.npy"), np.load(data / "state_distribution.npy")


# Inputs. The further public examples come from the same generators as the hidden ones, with other seeds.


def fixture(name: str) -> Weights:
    arrays = np.load(f"asserts/{name}.npz")
    return [{"W": arrays[f"W{i}"], "b": arrays[f"b{i}"]} for i in (0, 1)]


def random_weights(rng: Generator, states: int, hidden: int) -> Weights:
    return [{"W": rng.normal(size=(n, k)), "b": rng.normal(size=(1, k))} for n, k in ((states, hidden), (hidden, 1))]


def random_info(rng: Generator) -> Inputs:
    return {
        "num_states": int(rng.integers(3, 12)),
        "num_hidden_layer": 1,
        "num_hidden_units": int(rng.integers(3, 9)),
        "discount_factor": rng.choice([0.0, 1.0, rng.uniform(0.3, 0.95)], p=[0.1, 0.2, 0.7]),
        "step_size": rng.uniform(0.05, 0.5),
        "beta_m": rng.uniform(0.5, 0.95),
        "beta_v": rng.uniform(0.9, 0.999),
        "epsilon": 0.0001,
        "seed": int(rng.integers(2**31)),
    }


def network(rng: Generator, active: int | None = None) -> Inputs:
    """other sizes and states, with none, one, some or all of the hidden units active."""
    states, hidden = rng.integers(3, 10, size=2).tolist()
    weights, state = random_weights(rng, states, hidden), rng.integers(states)
    active = rng.integers(hidden + 1) if active is None else active
    psi = np.exp(rng.normal(-0.5, 2, size=hidden).clip(-5, 3)) * np.where(rng.permutation(hidden) < active, 1, -1)
    weights[0]["W"][state] = psi - weights[0]["b"]
    return {"s": np.eye(states)[[state]], "weights": weights}


def sgd_inputs(rng: Generator) -> Inputs:
    """other sizes and step sizes, and two updates in a row."""
    weights, *directions = (random_weights(rng, *sizes) for sizes in [rng.integers(2, 8, size=2).tolist()] * 3)
    return {"step_size": rng.uniform(0.01, 1.5), "weights": weights, "directions": directions}


def init_inputs(rng: Generator) -> Inputs:
    """other sizes and seeds."""
    return {"agent_info": random_info(rng)}


def start_inputs(rng: Generator) -> Inputs:
    """other states and seeds, over several episodes."""
    info = random_info(rng)
    weights = random_weights(rng, info["num_states"], info["num_hidden_units"])
    return {"agent_info": info, "weights": weights, "states": rng.integers(1, info["num_states"] + 1, 8).tolist()}


def trained_agent(rng: Generator, **changes: Any) -> Inputs:
    info = random_info(rng) | changes
    weights, m, v = (random_weights(rng, info["num_states"], info["num_hidden_units"]) for _ in range(3))
    v = [{name: 0.1 + part**2 for name, part in layer.items()} for layer in v]
    return {"agent_info": info, "weights": weights, "m": m, "v": v}


def random_reward(rng: Generator) -> float:
    return float(rng.choice([0, -1, 1, rng.normal(0, 5), rng.normal(0, 5)]))


def step_inputs(rng: Generator, **changes: Any) -> Inputs:
    """other sizes, inactive units, discounts below 1, zero and negative rewards, and several steps in a row."""
    setup = trained_agent(rng, **changes)
    start, *states = rng.integers(1, setup["agent_info"]["num_states"] + 1, 4).tolist()
    return setup | {"start": start, "steps": [(random_reward(rng), state) for state in states]}


def end_inputs(rng: Generator, **changes: Any) -> Inputs:
    """other sizes, inactive units, discounts below 1, zero and negative rewards, and two episodes in a row."""
    setup = trained_agent(rng, **changes)
    states = rng.integers(1, setup["agent_info"]["num_states"] + 1, 2).tolist()
    return setup | {"endings": [(state, random_reward(rng)) for state in states]}


def seeded(seed: int) -> Generator:
    return np.random.default_rng(seed)


WORKED = "example 1 (the worked example)"
STATE_4 = np.eye(5)[[3]]
SMALL = {
    "num_states": 5,
    "num_hidden_layer": 1,
    "num_hidden_units": 2,
    "discount_factor": 1.0,
    "step_size": 0.1,
    "beta_m": 0.9,
    "beta_v": 0.99,
    "epsilon": 0.0001,
    "seed": 0,
}
MIXED_UNITS = {
    "example 2 (some units inactive)": network(seeded(1), active=3),
    "example 3 (one unit active)": network(seeded(2), active=1),
    "example 4 (no unit active)": network(seeded(3), active=0),
}


def worked_setup(name: str) -> Inputs:
    layers = {part: fixture(f"{name}_initial_{part}") for part in ("weights", "m", "v")}
    return {"agent_info": SMALL, **layers}


# Mistakes. Each hint names the cause, and leaves the line to the student.

MASK = "(x > 0.0)"
VALUE_MISTAKES = [
    Mistake(
        "no ReLU",
        {"np.maximum(psi, 0.0)": "psi"},
        "Negative inputs reach the output: the ReLU is missing, or does not work entry by entry.",
    ),
    Mistake("ReLU upside down", {"np.maximum": "np.minimum"}, "The ReLU keeps the positive inputs, not the negative."),
    Mistake("step for ReLU", {"np.maximum(psi, 0.0)": "1.0 * (psi > 0)"}, "An active ReLU passes on its input, not 1."),
    Mistake("ReLU at one", {"psi, 0.0": "psi, 1.0"}, "The ReLU's threshold is zero."),
    Mistake("no hidden bias", {' + weights[0]["b"]': ""}, "The hidden layer's bias is never added."),
    Mistake("no output bias", {' + weights[1]["b"]': ""}, "The output layer's bias is never added."),
    Mistake(
        "bias after the ReLU",
        {' + weights[0]["b"]': "", "(psi, 0.0)": '(psi, 0.0) + weights[0]["b"]'},
        "The hidden bias belongs inside the ReLU.",
    ),
    Mistake(
        "ReLU on the output", {"return v": "return np.maximum(v, 0)"}, "Values can be negative: the output has no ReLU."
    ),
]
MASK_HINT = "The ReLU mask is wrong: it must be 1 for exactly the active units."
GRADIENT_MISTAKES = [
    Mistake(
        "no ReLU mask",
        {f" * {MASK}": ""},
        "Inactive units pass gradient back. The ReLU mask is missing, or is true even where x is zero.",
    ),
    Mistake("mask at one", {MASK: "(x > 1)"}, f"{MASK_HINT} A unit is active above zero."),
    Mistake("mask reversed", {MASK: "(x <= 0)"}, f"{MASK_HINT} Yours picks the inactive ones."),
    Mistake("activation for mask", {MASK: "x"}, f"{MASK_HINT} Yours scales with their output."),
    Mistake("mask on the weights", {MASK: '(weights[1]["W"].T > 0)'}, f"{MASK_HINT} Yours looks at the weights."),
    Mistake("one mask for all", {MASK: "(x > 0).any()"}, f"{MASK_HINT} Yours is one decision for the whole layer."),
    Mistake(
        "mask on the bias only",
        {'s.T, grads[0]["b"]': 's.T, weights[1]["W"].T'},
        "The ReLU mask applies to the hidden layer's weights too, not only to its bias.",
    ),
    Mistake(
        "no outgoing weights",
        {'weights[1]["W"].T * ': "1.0 * "},
        "A hidden unit reaches the value through its outgoing weight. The chain rule has lost a factor.",
    ),
    Mistake("not transposed", {"= x.T": "= x"}, "A gradient has the shape of its weights. One is lying on its side."),
    Mistake(
        "gradient before the ReLU",
        {"= x.T": '= (s @ weights[0]["W"] + weights[0]["b"]).T'},
        "The output weights multiply what comes out of the ReLU, not what goes in.",
    ),
    Mistake("forward pass without bias", {' + weights[0]["b"]': ""}, "The hidden layer is computed without its bias."),
    Mistake(
        "zero for the output bias", {"[[1.0]]": "[[0.0]]"}, "Raise the output bias a little: how much does v move?"
    ),
]
SGD_MISTAKES = [
    Mistake("SGD subtracts", {"+=": "-="}, "The sign is wrong: g already points in the direction to move."),
    Mistake("no step size", {"self.step_size * ": ""}, "The step is not scaled by the step size."),
    Mistake("weights overwritten", {"+=": "="}, "The step replaces the weights, but should add to them."),
    Mistake("biases left out", {"name in layer": 'name in ["W"]'}, "The biases are weights too, and never move."),
    Mistake("one layer only", {"g, strict=True": "g[:1]"}, "Only the first layer is updated."),
    Mistake(
        "update thrown away",
        {"layer[name] +=": "new = layer[name] +"},
        "The weights come back unchanged. Is the new value stored anywhere?",
    ),
]
BIAS_DRAW = "self.rand_generator.normal(0, deviation, (1, outputs))"
WEIGHT_DRAW = "self.rand_generator.normal(0, deviation, (inputs, outputs))"
INIT_MISTAKES = [
    Mistake(
        "variance for deviation",
        {"np.sqrt(2 / inputs)": "2 / inputs"},
        "normal() takes the standard deviation, and was given the variance.",
    ),
    Mistake(
        "scaled by outputs", {"2 / inputs": "2 / outputs"}, "The spread depends on a layer's inputs, not its outputs."
    ),
    Mistake(
        "one spread for both layers",
        {"2 / inputs": "2 / self.num_states"},
        "Each layer has its own number of inputs, and so its own spread.",
    ),
    Mistake("root of n only", {"np.sqrt(2 / inputs)": "2 / np.sqrt(inputs)"}, "The square root covers the 2 as well."),
    Mistake("zero biases", {BIAS_DRAW: "np.zeros((1, outputs))"}, "The biases are drawn at random too."),
    Mistake(
        "biases drawn first",
        {
            f'layer["W"] = {WEIGHT_DRAW}': f"b = {BIAS_DRAW}",
            f'["b"] = {BIAS_DRAW}': f'["W"], layer["b"] = {WEIGHT_DRAW}, b',
        },
        "The draws come in the wrong order, so each number lands in another place.",
    ),
    Mistake(
        "weights transposed", {"(inputs, outputs))": "(outputs, inputs))"}, "A weight matrix has a row for each input."
    ),
    Mistake(
        "the policy's generator",
        {draw: draw.replace("self.", "self.policy_") for draw in (WEIGHT_DRAW, BIAS_DRAW)},
        "These draws use up the policy's coin tosses. The weights have a generator of their own.",
    ),
    Mistake(
        "global generator",
        {
            WEIGHT_DRAW: "np.random.normal(0, deviation, (inputs, outputs))",
            BIAS_DRAW: "np.random.normal(0, deviation, (1, outputs))",
        },
        "NumPy's global generator ignores the run's seed. The agent has a generator of its own.",
    ),
]
STORE_STATE, CHOOSE = "self.last_state = state", "self.last_action = self.agent_policy(state)"
TWO_TOSSES = Mistake(
    "two coin tosses",
    {"return self.last_action": "return self.agent_policy(state)"},
    "The policy is asked twice, so the action returned need not be the one stored.",
)
START_MISTAKES = [
    Mistake("first state not stored", {STORE_STATE: "pass"}, "The next update will need this state in last_state."),
    Mistake(
        "one-hot state stored",
        {STORE_STATE: "self.last_state = one_hot(state, self.num_states)"},
        "last_state holds the state's number, not its one-hot row.",
    ),
    TWO_TOSSES,
]
UPDATE = "self.weights = self.optimizer.update_weights(self.weights, g)"
UPDATE_MISTAKES = [
    Mistake("no TD error", {"grad * delta": "grad"}, "The gradient goes to the optimizer without the TD error."),
    Mistake(
        "TD error reversed", {"grad * delta": "-grad * delta"}, "The sign is wrong: the error is target minus estimate."
    ),
    Mistake("no update", {UPDATE: "pass"}, "The weights never change. Does g reach the optimizer?"),
    Mistake(
        "step size twice",
        {"grad * delta": "grad * delta * self.optimizer.step_size"},
        "The optimizer applies the step size itself, so it is applied twice.",
    ),
    Mistake(
        "two updates", {UPDATE: f"{UPDATE}; {UPDATE}"}, "The optimizer is called once for each layer, not once in all."
    ),
    Mistake(
        "old estimate left out", {" - get_value(s, self.weights)": ""}, "The TD error must subtract the old estimate."
    ),
]
STEP_MISTAKES = [
    Mistake("no discount", {"self.discount_factor * ": ""}, "The next state's value is not discounted."),
    Mistake(
        "discount on the difference",
        {"* next_value - get_value(s, self.weights)": "* (next_value - get_value(s, self.weights))"},
        "The discount applies to the next state's value alone.",
    ),
    Mistake("no reward", {"reward + ": ""}, "The target leaves out the reward."),
    Mistake("no bootstrapping", {" + self.discount_factor * next_value": ""}, "The target leaves out the next state."),
    Mistake(
        "gradient at the next state",
        {"get_gradient(s,": "get_gradient(one_hot(state, self.num_states),"},
        "The gradient belongs to the state that was left, whose estimate is being corrected.",
    ),
    Mistake(
        "state stored too early",
        {"one_hot(self.last_state,": "one_hot(state,"},
        "The update treats the new state as the old one too. Is last_state overwritten before it is used?",
    ),
    Mistake(
        "state not stored", {STORE_STATE: "pass"}, "last_state never moves on, so every update is to the same state."
    ),
    Mistake(
        "action not chosen", {CHOOSE: "pass"}, "The episode's first action is repeated. Each step needs a new one."
    ),
    TWO_TOSSES,
]
END_MISTAKES = [
    Mistake(
        "bootstraps at the end",
        {"reward - ": "reward + self.discount_factor * get_value(s, self.weights) - "},
        "Nothing follows a terminal state, so the target has no value in it.",
    ),
    Mistake(
        "discount on the estimate",
        {"reward - ": "reward - self.discount_factor * "},
        "Only future values are discounted, and here there are none.",
    ),
    Mistake(
        "coin tossed at the end",
        {UPDATE: f"{UPDATE}; self.agent_policy(self.last_state)"},
        "No action follows the end. An extra coin toss changes every later episode.",
    ),
]

NO_ASSIGNMENT = {UPDATE: "self.optimizer.update_weights(self.weights, g)"}
SCALAR_ERROR = {"grad * delta": "np.squeeze(delta) * grad"}
IN_PLACE = "Adam updates the weights in place, and this attribute is set again before it is next read."

checks = [
    Check(
        "get_value",
        title="get_value computes the network's output",
        points=10,
        public={WORKED: {"s": STATE_4, "weights": fixture("get_value_weights")}} | MIXED_UNITS,
        hidden=network,
        mistakes=VALUE_MISTAKES,
        rewrites=[
            {"return v": "return v.item()"},
            {"np.maximum(psi, 0.0)": "psi * (psi > 0)"},
            {'my_matmul(s, weights[0]["W"])': 'weights[0]["W"][s.argmax()]'},
        ],
    ),
    Check(
        "get_gradient",
        title="get_gradient computes the gradient of the value",
        points=10,
        public={WORKED: {"s": STATE_4, "weights": fixture("get_gradient_weights")}} | MIXED_UNITS,
        hidden=network,
        mistakes=GRADIENT_MISTAKES,
        rewrites=[
            {"np.array([[1.0]])": "1"},
            {MASK: "np.sign(x)"},
            {'my_matmul(s.T, grads[0]["b"])': 'np.outer(s, grads[0]["b"]); grads[0]["b"] = grads[0]["b"].ravel()'},
        ],
    ),
    Check(
        "sgd",
        answer="SGD.update_weights",
        probe=sgd,
        points=10,
        public={
            WORKED: {
                "step_size": 0.3,
                "weights": fixture("update_weights_weights"),
                "directions": [fixture("update_weights_g")],
            },
            "example 2 (two updates)": sgd_inputs(seeded(4)),
        },
        hidden=sgd_inputs,
        hidden_count=10,
        may_alter=["weights"],
        mistakes=SGD_MISTAKES,
        rewrites=[{"layer[name] +=": "layer[name] = layer[name] +"}],
        equivalent={
            "for layer, direction in zip(weights, g, strict=False):": "g and the weights have the same length.",
            "for name in direction:": "g and the weights have the same keys.",
        },
    ),
    Check(
        "agent_init",
        answer="TDAgent.agent_init",
        probe=agent_init,
        points=10,
        public={WORKED: {"agent_info": SMALL}, "example 2 (other sizes)": init_inputs(seeded(5))},
        hidden=init_inputs,
        hidden_count=8,
        mistakes=INIT_MISTAKES,
        rewrites=[{WEIGHT_DRAW: "self.rand_generator.randn(inputs, outputs) * deviation"}],
    ),
    Check(
        "agent_start",
        answer="TDAgent.agent_start",
        probe=agent_start,
        points=5,
        public={
            WORKED: {
                "agent_info": SMALL | {"num_states": 500, "seed": 10},
                "weights": [
                    {"W": np.ones((500, 2)), "b": np.ones((1, 2))},
                    {"W": np.ones((2, 1)), "b": np.ones((1, 1))},
                ],
                "states": [250],
            },
            "example 2 (eight episodes)": start_inputs(seeded(6)),
        },
        hidden=start_inputs,
        hidden_count=6,
        mistakes=START_MISTAKES,
        rewrites=[{"self.agent_policy(state)": "self.policy_rand_generator.choice([0, 1])"}],
    ),
    Check(
        "agent_step",
        answer="TDAgent.agent_step",
        probe=agent_step,
        points=10,
        public={
            WORKED: worked_setup("agent_step") | {"start": 3, "steps": [(10.0, 1)]},
            "example 2 (three steps, discount 0.8)": step_inputs(seeded(7), discount_factor=0.8),
        },
        hidden=step_inputs,
        hidden_count=10,
        may_alter=["weights", "m", "v"],
        mistakes=STEP_MISTAKES + UPDATE_MISTAKES,
        rewrites=[NO_ASSIGNMENT, SCALAR_ERROR, {STORE_STATE: "pass", CHOOSE: "self.agent_start(state)"}],
        equivalent={
            **{
                f"self.last_action = self.agent_policy({name})": "The policy ignores its argument."
                for name in ("delta", "g", "grads", "next_value", "reward", "s")
            },
            **{
                f"self.{name} = self.optimizer.update_weights(self.weights, g)": IN_PLACE
                for name in ("last_action", "last_state")
            },
        },
    ),
    Check(
        "agent_end",
        answer="TDAgent.agent_end",
        probe=agent_end,
        points=5,
        public={
            WORKED: worked_setup("agent_end") | {"endings": [(4, 10.0)]},
            "example 2 (two episodes, discount 0.8)": end_inputs(seeded(8), discount_factor=0.8),
        },
        hidden=end_inputs,
        hidden_count=10,
        may_alter=["weights", "m", "v"],
        mistakes=END_MISTAKES + UPDATE_MISTAKES,
        rewrites=[NO_ASSIGNMENT, SCALAR_ERROR, {UPDATE: f"{UPDATE}; self.last_state = None"}],
        equivalent={"self.last_state = self.optimizer.update_weights(self.weights, g)": IN_PLACE},
    ),
]
