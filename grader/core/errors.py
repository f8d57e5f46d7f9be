"""Whose fault a failure is decides what happens to the grade."""


class GradekitError(Exception):
    """A wrong call, or a fault on the instructor's side. It never becomes a student's zero."""


class Unreadable(Exception):
    """A handed-in file cannot be used. The text tells the student why."""
