# %% tags=["instructor-only"]
from pathlib import Path

if not Path("selfcheck.py").exists():  # Opened in reference/, away from the support modules and the data.
    import grader

    grader.enter_bundle()

# %% [markdown]
# # Fitting a line by gradient descent
#
# You will fit the line $\hat y = a x + b$ to a cloud of points, by walking downhill on the mean squared error.

# %%
from pathlib import Path

import numpy as np
from selfcheck import check, pack_results

# %% [markdown]
# ## Predict
#
# `x` has shape (n,). Return the line's height at each `x`.


# %%
def predict(x, slope, intercept):
    ### START CODE HERE ###
    heights = slope * x + intercept
    ### END CODE HERE ###
    return heights


# %%
check("predict")

# %% [markdown]
# ## The gradient
#
# The loss is $L = \frac{1}{n} \sum_i (\hat y_i - y_i)^2$. Return $\partial L / \partial a$ and $\partial L / \partial b$.


# %%
def gradient(x, y, slope, intercept):
    ### START CODE HERE ###
    errors = predict(x, slope, intercept) - y
    by_slope = 2 * np.mean(errors * x)
    by_intercept = 2 * np.mean(errors)
    ### END CODE HERE ###
    return by_slope, by_intercept


# %%
check("gradient")

# %% [markdown]
# ## Descend
#
# This provided loop calls your two functions on the points in `data/points.csv`.


# %%
def descend(steps, start=0.0):
    """The loss before each step."""
    x, y = np.loadtxt("data/points.csv", delimiter=",", skiprows=1, unpack=True)
    line, losses = np.full(2, start), []
    for _ in range(steps):
        losses.append(np.mean((predict(x, *line) - y) ** 2))
        line -= 0.05 * np.ravel(gradient(x, y, *line))
    return np.array(losses)


# %% tags=["experiment"]
losses = descend(200)
Path("results").mkdir(exist_ok=True)
np.save("results/losses.npy", losses)
print(f"The loss fell from {losses[0]:.3f} to {losses[-1]:.3f}.")

# %% [markdown]
# ## Hand in
#
# Run the next cell, save the notebook, and run `python selfcheck.py --pack`.

# %%
pack_results()
