"""Reads a source notebook whose questions are in it. Each format is one module."""

from . import nbgrader, otter, ours

OTHER_GRADERS = {"otter": otter, "nbgrader": nbgrader}
FORMATS = {**OTHER_GRADERS, "gradekit": ours}
