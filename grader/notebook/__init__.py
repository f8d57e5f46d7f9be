"""Reads a notebook as IPython would, and finds the assignment in it. Nothing here runs its code."""
