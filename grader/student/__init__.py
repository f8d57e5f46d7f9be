"""The self-check: the grading flow on public inputs alone. Releasing copies it into the bundle."""
