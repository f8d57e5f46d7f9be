# %% tags=["instructor-only"]
from pathlib import Path

if not Path("selfcheck.py").exists():  # Opened in reference/, away from the self-check.
    import grader

    grader.enter_bundle()

# %% [markdown]
# # A week of temperatures
#
# These readings were taken at noon, in degrees Fahrenheit.

# %%
import numpy as np

readings = np.array([50.0, 53.6, 48.2, 51.8, 95.0, 55.4, 52.7])

# %% [markdown]
# ## A function
#
# Water freezes at 32 °F and boils at 212 °F. Convert a temperature, or an array of them, to degrees Celsius.


# %%
def celsius(fahrenheit):
    ### START CODE HERE ###
    return (fahrenheit - 32) * 5 / 9
    ### END CODE HERE ###


# %% test="conversion" points=4
assert np.isclose(celsius(32), 0)
assert np.isclose(celsius(212), 100)
### BEGIN HIDDEN TESTS
assert np.allclose(celsius(np.array([-40.0, 36.5])), [-40, 2.5])
### END HIDDEN TESTS

# %% [markdown]
# ## A variable
#
# Set `typical` to the median reading, in degrees Celsius.

# %% variable="typical" points=3
typical = np.median(celsius(readings))

# %% [markdown]
# ## In words
#
# Why does the median describe this week better than the mean?

# %% [markdown] written="why_median" points=3
# The fifth reading is far above the others. It pulls the mean up, and hardly moves the median.
#
# BEGIN MARK SCHEME
#
# 1 point for naming the outlier, and 2 for its effect on each figure.
#
# END MARK SCHEME

# %% [markdown]
# ## Hand in
