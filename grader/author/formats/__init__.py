"""Reads a source notebook whose questions are in it. Each format is one module, with `recognises` and `read`.

A new one is listed here, and its name is added to `Settings.source`, since core/ cannot import this folder.
"""

from . import nbgrader, otter, ours

OTHER_GRADERS = {"otter": otter, "nbgrader": nbgrader}
FORMATS = {**OTHER_GRADERS, "gradekit": ours}
