"""Whose fault a failure is decides what happens to the grade."""

import os
import re
import shlex


class GradekitError(Exception):
    """A wrong call, or a fault on the instructor's side. It never becomes a student's zero."""


class Unreadable(Exception):
    """A handed-in file cannot be used. The text tells the student why."""


def command_line(*words: object) -> str:
    """A command for a message to suggest, quoted so that it can be pasted into this system's shell."""
    if os.name != "nt":
        return shlex.join(map(str, words))
    return " ".join(text if re.fullmatch(r"[\w.:\\/=-]+", text) else f'"{text}"' for text in map(str, words))
