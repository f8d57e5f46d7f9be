"""What a child reports of one statement or one call. None of it is trusted."""

from enum import Enum

import msgspec
from msgspec import Raw, Struct

NOTHING = Raw(msgspec.msgpack.encode(None))


class Obstacle(Enum):
    """Why code that works on the student's machine may fail on ours."""

    REFUSED = "refused"
    MISSING_FILE = "missing file"
    MISSING_LIBRARY = "missing library"


class Frame(Struct, array_like=True):
    file: str
    line: int
    function: str = ""
    function_line: int = 0  # Where that function begins.


class Raised(Struct, omit_defaults=True):
    kind: str  # The nearest built-in exception.
    text: str = ""
    frames: list[Frame] = []  # Outermost first.
    obstacle: Obstacle | None = None
    undefined: str = ""  # The name that a NameError is about.
    missing: str = ""  # The module that could not be imported.


class Observation(Struct, omit_defaults=True):
    value: Raw = NOTHING
    raised: Raised | None = None
    altered: list[str] = []  # The inputs that a call changed.
    bound: list[str] = []  # The names that a statement bound, if it was asked for them.
    seconds: float = 0.0
