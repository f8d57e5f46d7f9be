# %% tags=["instructor-only"]
from pathlib import Path

if not Path("selfcheck.py").exists():  # Opened in reference/, away from the support modules and the data.
    import grader

    grader.enter_bundle()

# %% [markdown]
# # Semi-gradient TD with a neural network
#
# A walker wakes in the middle of a long corridor. One end pays $+1$, the other $-1$, and the walker staggers left and right at random until reaching either. How good is it to be at each point along the way?
#
# You will teach a small neural network to answer that from experience alone. On the way you will
#
# 1. compute the network's value, and its gradient, by hand;
# 2. write stochastic gradient descent, and see why Adam does better here;
# 3. put these together into a TD(0) agent;
# 4. race it against tile coding, and think about who wins.
#
# **How to work.** Seven regions lie between `START CODE HERE` and `END CODE HERE`. Replace the `raise` line in each, run the cell, then run the check below it. You may add cells and helpers of your own. The other code is provided, and the grader uses its own copy of it.
#
# | Answer | `get_value` | `get_gradient` | SGD | `agent_init` | `agent_start` | `agent_step` | `agent_end` | results |
# | --- | --- | --- | --- | --- | --- | --- | --- | --- |
# | Points | 10 | 10 | 10 | 10 | 5 | 10 | 5 | 40 |
#
# *The exercise comes from the University of Alberta's Reinforcement Learning Specialization (course 3, assignment 2).*

# %%
import numpy as np

import plot_script
from agent import BaseAgent
from experiment import run_experiment, save_results
from optimizer import BaseOptimizer
from randomwalk_environment import RandomWalkEnvironment
from selfcheck import check, example, pack_results
from speedups import apply_formula, my_matmul, value_of_each_state

# %% [markdown]
# ## 1. The walk
#
# The corridor has states 1 to 500, and every episode starts at 250. At each step a fair coin picks left (action 0) or right (action 1), and the walker jumps 1 to 100 states that way, each length equally likely. Landing at 0 or below ends the episode with reward $-1$; landing at 501 or above ends it with $+1$. Every other reward is 0, and there is no discounting.
#
# ![The corridor, with the states one jump can reach](figures/walk.png)
#
# The policy never changes, so this is *prediction*: we want $v_\pi(s)$, the expected return from each state. Before reading on, guess its shape. Is state 1 worth exactly $-1$?
#
# ## 2. The network
#
# The network sees a state as a **one-hot** row $s$: 500 zeros, but for a 1 in that state's place. One hidden layer of ReLU units feeds a single output.
#
# ![A one-hot input, a hidden layer of ReLU units, and one output](figures/network.png)
#
# $$\psi = s\,W^{[0]} + b^{[0]}, \qquad x = \max(0, \psi), \qquad v = x\,W^{[1]} + b^{[1]}$$
#
# The maximum is taken entry by entry. A unit with $\psi > 0$ is *active* and passes its input on; any other outputs zero.
#
# | In the equations | In the code | Shape |
# | --- | --- | --- |
# | $s$ | `s` | (1, states) |
# | $W^{[0]}$ | `weights[0]["W"]` | (states, hidden) |
# | $b^{[0]}$ | `weights[0]["b"]` | (1, hidden) |
# | $W^{[1]}$ | `weights[1]["W"]` | (hidden, 1) |
# | $b^{[1]}$ | `weights[1]["b"]` | (1, 1) |
#
# Two helpers are provided. `one_hot` makes the row. `my_matmul(x1, x2)` equals `x1 @ x2`, but skips the zeros of a one-hot `x1`. Either is right, and `my_matmul` makes your experiment faster.


# %%
def one_hot(state, num_states):
    """A row of shape (1, num_states) that is 1 for this state. States count from 1."""
    row = np.zeros((1, num_states))
    row[0, int(state) - 1] = 1
    return row


# %% [markdown]
# ### Your turn: the value
#
# **Shapes.** $\psi$ and $x$ are (1, hidden). Return $v$, which is (1, 1).
#
# **Hint.** Three equations, three lines. NumPy has both `max` and `maximum`, and only one of them works entry by entry.


# %%
def get_value(s, weights):
    """The network's estimate for the one-hot state s."""
    ### START CODE HERE ###
    psi = my_matmul(s, weights[0]["W"]) + weights[0]["b"]
    x = np.maximum(psi, 0.0)
    v = my_matmul(x, weights[1]["W"]) + weights[1]["b"]
    ### END CODE HERE ###
    return v


# %%
check("get_value")

# %% [markdown]
# Stuck on a check? `inputs, expected = example("get_value", 1)` gives you its first example to play with.
#
# ### Your turn: the gradient
#
# To learn, we need to know how $v$ responds to each weight. Work backwards from the output. The last layer is linear, so
#
# $$\frac{\partial v}{\partial b^{[1]}} = 1, \qquad \frac{\partial v}{\partial W^{[1]}} = x^\top.$$
#
# A change in a hidden unit's input reaches $v$ through that unit's outgoing weight, but only if the unit is active. With $\odot$ for the entry-by-entry product, and $[x > 0]$ for a row of ones and zeros,
#
# $$\frac{\partial v}{\partial b^{[0]}} = {W^{[1]}}^\top \odot [x > 0], \qquad \frac{\partial v}{\partial W^{[0]}} = s^\top \, \frac{\partial v}{\partial b^{[0]}}.$$
#
# **Shapes.** Fill in `grads` so that each entry has the shape of the same entry of `weights`. Leave `weights` unchanged.
#
# **Hint.** You need $x$ again, so begin as you did above. A comparison gives booleans, which multiply like ones and zeros.


# %%
def get_gradient(s, weights):
    """The gradient of the value of s with respect to every weight."""
    grads = [{}, {}]
    ### START CODE HERE ###
    x = np.maximum(my_matmul(s, weights[0]["W"]) + weights[0]["b"], 0.0)
    grads[0]["b"] = weights[1]["W"].T * (x > 0.0)
    grads[0]["W"] = my_matmul(s.T, grads[0]["b"])
    grads[1]["W"] = x.T
    grads[1]["b"] = np.array([[1.0]])
    ### END CODE HERE ###
    return grads


# %%
check("get_gradient")

# %% [markdown]
# ## 3. Taking a step
#
# We would like to shrink the error $v_\pi(S_t) - \hat v(S_t, w)$, but $v_\pi$ is the very thing we do not know. TD(0) puts a guess in its place: the reward just received, plus our own estimate of what follows. That gives the **TD error** and a direction to move in:
#
# $$\delta_t = R_{t+1} + \gamma\,\hat v(S_{t+1}, w) - \hat v(S_t, w), \qquad g_t = \delta_t \, \nabla \hat v(S_t, w).$$
#
# The guess depends on $w$ too, and we ignore that when we differentiate. Hence *semi*-gradient.
#
# ### Your turn: stochastic gradient descent
#
# An optimizer turns $g$ into new weights. The simplest takes a step of fixed size $\alpha$:
#
# $$w \leftarrow w + \alpha\, g.$$
#
# **Shapes.** `g` is shaped like `weights`. Return the new weights; you may update `weights` in place, but not `g`.
#
# **Hint.** Visit both layers, and both entries of each. Despite the name *descent*, look closely at the sign: $g$ already points the way we want to go.


# %%
class SGD(BaseOptimizer):
    def optimizer_init(self, optimizer_info):
        self.step_size = optimizer_info["step_size"]

    def update_weights(self, weights, g):
        ### START CODE HERE ###
        for layer, direction in zip(weights, g, strict=True):
            for name in layer:
                layer[name] += self.step_size * direction[name]
        ### END CODE HERE ###
        return weights


# %%
check("sgd")

# %% [markdown]
# ### Adam
#
# One step size fits this network badly. A row of $W^{[0]}$ gets a gradient only when its own state is visited, once in hundreds of steps, while $b^{[1]}$ gets one every time. A step that is safe for the one is hopelessly slow for the other. And each $g$ is noisy, since it comes from a single coin toss.
#
# **Adam** keeps two running averages for every weight. The mean $m$ smooths out the noise, like momentum. The mean square $v$ (no relation to the value) measures how large that weight's gradients usually are, and dividing by its root gives rarely moved weights larger steps.
#
# $$m \leftarrow \beta_m m + (1 - \beta_m)\, g, \qquad v \leftarrow \beta_v v + (1 - \beta_v)\, g^2$$
#
# Both start at zero, and so are too small at first. At step $t = 1, 2, \dots$ we correct for that:
#
# $$\hat m = \frac{m}{1 - \beta_m^t}, \qquad \hat v = \frac{v}{1 - \beta_v^t}, \qquad w \leftarrow w + \frac{\alpha\, \hat m}{\sqrt{\hat v} + \epsilon}$$
#
# Adam is provided. Find each equation in `adam_formula`.
#
# **How the experiment runs it.** numba compiles `adam_formula`, and takes one shortcut. At each step all rows of $W^{[0]}$ but one have $g = 0$, and after $n$ such steps the equations give just $\beta_m^n m$ and $\beta_v^n v$. Such a row's weights move by that closed form until the steps are too small to change a float, and its stored $m$ and $v$ catch up at its next gradient. The results are the same, to rounding. If you change the formula, say by adding weight decay, the shortcut is off: your formula runs on every weight at every step, and the experiment tells you so.


# %%
def adam_formula(w, m, v, g, settings):
    """One step of Adam for one weight, or for a whole array of them."""
    step_size, beta_m, beta_v, epsilon, m_correction, v_correction = settings
    m = beta_m * m + (1 - beta_m) * g
    v = beta_v * v + (1 - beta_v) * g * g
    m_hat = m / m_correction
    v_hat = v / v_correction
    return w + step_size * m_hat / (np.sqrt(v_hat) + epsilon), m, v


class Adam(BaseOptimizer):
    def optimizer_init(self, optimizer_info):
        self.step_size, self.epsilon = optimizer_info["step_size"], optimizer_info["epsilon"]
        self.beta_m, self.beta_v = optimizer_info["beta_m"], optimizer_info["beta_v"]
        states, hidden = optimizer_info["num_states"], optimizer_info["num_hidden_units"]
        shapes = [{"W": (states, hidden), "b": (1, hidden)}, {"W": (hidden, 1), "b": (1, 1)}]
        self.m = [{name: np.zeros(shape) for name, shape in layer.items()} for layer in shapes]
        self.v = [{name: np.zeros(shape) for name, shape in layer.items()} for layer in shapes]
        self.t = 0

    def update_weights(self, weights, g):
        """Update the weights in place, and return them."""
        self.t += 1
        m_correction, v_correction = 1 - self.beta_m**self.t, 1 - self.beta_v**self.t
        settings = (self.step_size, self.beta_m, self.beta_v, self.epsilon, m_correction, v_correction)
        for i in (0, 1):
            for k in ("W", "b"):
                apply_formula(adam_formula, weights[i][k], self.m[i][k], self.v[i][k], g[i][k], settings)
        return weights


# %% [markdown]
# ## 4. The agent
#
# RL-Glue calls `agent_init` once for each run. In each episode it calls `agent_start`, then `agent_step` after every jump but the last, and `agent_end` after that one. All four are your turn.
#
# The next cell has the provided part of the agent. Each of your cells then begins `class TDAgent(TDAgent)`, which keeps the class so far and adds one method. You can run those four again in any order; if you run this one again, run them after it.


# %%
class TDAgent(BaseAgent):
    def __init__(self):
        self.name = "td_agent"

    def agent_policy(self, state):
        """Toss a coin: 0 is left, 1 is right."""
        return self.policy_rand_generator.randint(2)

    def agent_message(self, message):
        if message != "get state value":
            raise ValueError(f"unknown message: {message!r}")
        return value_of_each_state(lambda s: get_value(s, self.weights), self.num_states)


# %% [markdown]
# ### Your turn: `agent_init`
#
# If all weights began equal, all hidden units would stay identical for ever. So draw each from a normal distribution with mean 0 and standard deviation $\sqrt{2 / n}$, where $n$ is the number of inputs to its layer. That keeps the signal at about the same size from layer to layer.
#
# **Shapes.** You make two things. First create `self.layer_size`, a list of three sizes: the number of states, the number of hidden units, and 1. Then fill in `self.weights`, with the shapes in section 2's table.
#
# **Hint.** Use `self.rand_generator.normal(mean, deviation, shape)`, for the biases too. The order matters, because the generator is seeded: $W^{[0]}$, $b^{[0]}$, $W^{[1]}$, $b^{[1]}$.


# %%
class TDAgent(TDAgent):
    def agent_init(self, agent_info):
        self.rand_generator = np.random.RandomState(agent_info.get("seed"))
        self.policy_rand_generator = np.random.RandomState(agent_info.get("seed"))
        self.num_states = agent_info["num_states"]
        self.num_hidden_layer = agent_info["num_hidden_layer"]  # Always 1.
        self.num_hidden_units = agent_info["num_hidden_units"]
        self.discount_factor = agent_info["discount_factor"]
        self.optimizer = Adam()
        self.optimizer.optimizer_init(agent_info)
        self.last_state = self.last_action = None
        self.weights = [{}, {}]
        # Create self.layer_size, then fill in self.weights.
        ### START CODE HERE ###
        self.layer_size = [self.num_states, self.num_hidden_units, 1]
        for i, layer in enumerate(self.weights):
            inputs, outputs = self.layer_size[i], self.layer_size[i + 1]
            deviation = np.sqrt(2 / inputs)
            layer["W"] = self.rand_generator.normal(0, deviation, (inputs, outputs))
            layer["b"] = self.rand_generator.normal(0, deviation, (1, outputs))
        ### END CODE HERE ###


# %%
check("agent_init")

# %% [markdown]
# ### Your turn: `agent_start`
#
# **Shapes.** `state` and the action are plain integers. Store them in `self.last_state` and `self.last_action`.
#
# **Hint.** Each call of `self.agent_policy` tosses the coin, so call it exactly once.


# %%
class TDAgent(TDAgent):
    def agent_start(self, state):
        ### START CODE HERE ###
        self.last_state = state
        self.last_action = self.agent_policy(state)
        ### END CODE HERE ###
        return self.last_action


# %%
check("agent_start")

# %% [markdown]
# ### Your turn: `agent_step`
#
# Compute $\delta$ and $g$ as in section 3, with `self.last_state` as $S_t$ and `state` as $S_{t+1}$. Hand $g$ to `self.optimizer.update_weights`, once. Then store the new state and action, as in `agent_start`.
#
# **Shapes.** The network takes one-hot rows, not state numbers. $\delta$ is a single number, and $g$ is shaped like the weights.
#
# **Hint.** This walk has $\gamma = 1$, but your agent must work for any `self.discount_factor`.


# %%
class TDAgent(TDAgent):
    def agent_step(self, reward, state):
        ### START CODE HERE ###
        s = one_hot(self.last_state, self.num_states)
        next_value = get_value(one_hot(state, self.num_states), self.weights)
        delta = reward + self.discount_factor * next_value - get_value(s, self.weights)
        grads = get_gradient(s, self.weights)
        g = [{name: grad * delta for name, grad in layer.items()} for layer in grads]
        self.weights = self.optimizer.update_weights(self.weights, g)
        self.last_state = state
        self.last_action = self.agent_policy(state)
        ### END CODE HERE ###
        return self.last_action


# %%
check("agent_step")

# %% [markdown]
# Stuck? An example for a method comes with an agent that is ready for the call:
#
# ```python
# inputs, expected = example("agent_step")
# agent = inputs["self"]
# agent.agent_step(inputs["reward"], inputs["state"])
# agent.weights, expected["weights"]
# ```
#
# ### Your turn: `agent_end`
#
# A terminal state is worth nothing, so $\delta = R_{t+1} - \hat v(S_t, w)$. The update is otherwise the same.
#
# **Shapes.** As in `agent_step`. Nothing is returned.
#
# **Hint.** There is no next action to choose.


# %%
class TDAgent(TDAgent):
    def agent_end(self, reward):
        ### START CODE HERE ###
        s = one_hot(self.last_state, self.num_states)
        delta = reward - get_value(s, self.weights)
        grads = get_gradient(s, self.weights)
        g = [{name: grad * delta for name, grad in layer.items()} for layer in grads]
        self.weights = self.optimizer.update_weights(self.weights, g)
        ### END CODE HERE ###


# %%
check("agent_end")

# %% [markdown]
# ## 5. The experiment
#
# This walk is small enough to solve exactly, so we can measure how wrong the network is. The **root mean squared value error** weights each state by $\mu(s)$, the share of time spent there:
#
# $$\text{RMSVE} = \sqrt{\sum_s \mu(s)\,\bigl(v_\pi(s) - \hat v(s, w)\bigr)^2}$$
#
# Both $v_\pi$ and $\mu$ come from linear solves, and are in `data/`. Our $\mu$ counts each episode's last visit, to the terminal state, as time spent too. So it sums to about 0.96 over the 500 states, which keeps our errors comparable with the original exercise's.
#
# We make 20 runs of 1,000 episodes, with the seeds 1 to 20, and measure the error every 10 episodes. Your code takes each of the half a million steps, on all your cores; allow half a minute on two, or several minutes without numba. Keep these settings for the results that you hand in.

# %%
WALK_SETTINGS = {"num_states": 500, "start_state": 250, "left_terminal_state": 0, "right_terminal_state": 501}
AGENT_SETTINGS = {
    "num_states": 500,
    "num_hidden_layer": 1,
    "num_hidden_units": 100,
    "discount_factor": 1.0,
    "step_size": 0.001,
    "beta_m": 0.9,
    "beta_v": 0.999,
    "epsilon": 0.0001,
}

# %% tags=["experiment"]
runs = run_experiment(
    RandomWalkEnvironment, TDAgent, WALK_SETTINGS, AGENT_SETTINGS, num_runs=20, num_episodes=1000, eval_freq=10
)
save_results("td_agent", runs)

# %%
plot_script.plot_result(["td_agent"])

# %% [markdown]
# The error should about halve, and the learned values should lean the right way, raggedly.
#
# ### Was Adam worth it?
#
# Give the same agent your `SGD` instead: once with Adam's step size, and once with a step 100 times as long. To be quick, we compare just the first two seeds. This is not graded, and leaves your results as they are.

# %% tags=["experiment"]
from rival import with_optimizer

rivals = {"Adam, step size 0.001": runs | {"values": runs["values"][:2], "rmsve": runs["rmsve"][:2]}}
for sgd_step in (0.001, 0.1):
    rivals[f"SGD, step size {sgd_step}"] = run_experiment(
        RandomWalkEnvironment,
        with_optimizer(TDAgent, SGD),
        WALK_SETTINGS,
        AGENT_SETTINGS | {"step_size": sgd_step},
        num_runs=2,
        num_episodes=runs["num_episodes"],
        eval_freq=runs["eval_freq"],
    )
plot_script.plot_runs(rivals)

# %% [markdown]
# With the short step, SGD hardly learns. With the long one it does, but its error leaps about, since every step jolts the weights that all states share. Adam learns steadily, though it has not finished. Here it is after 5,000 episodes:
#
# ![Learned values and the learning curve after 5,000 episodes](figures/long_run.png)
#
# ## 6. The race with tile coding
#
# Tile coding uses fixed features. It cuts the corridor into tiles 100 states wide, and does so 50 times, each cut shifted by 2 states. A state's value is the sum of one weight from each of the 50 tilings, learned by linear TD(0) with step size $0.1 / 50$. The whole agent is in `tile_coding.py`, and `run_experiment` can run it too.
#
# The figure also shows the crudest features of all, *state aggregation*: a single tiling that lumps the states into 10 groups of 50, with step size 0.1.
#
# ![The network, tile coding and state aggregation, over 5,000 episodes](figures/comparison.png)
#
# ### To think about
#
# These are not graded.
#
# 1. Does the network find a good approximation? Where along the corridor is it worst, and why there?
# 2. In the figure, the error of just 10 groups falls much faster than the network's. Why?
# 3. What would more hidden units do? And fewer? Try it, without saving over your results.
# 4. Why does tile coding learn faster? Think about what each method knows, at the start, about states 100 and 101.
# 5. Which ends with the lower error, the network or tile coding? What would you change to improve each?
#
# ## 7. Hand in
#
# The next cell packs `results.zip`. Your results count only if your own agent reproduces them, so run the experiment again after any change to your answers.
#
# Then **save this notebook**, and run its last cell, or `python selfcheck.py --pack` in a terminal. Either tells you where you stand, and writes `submission.zip`.

# %%
pack_results()
