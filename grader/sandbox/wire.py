"""The messages between the grader and a child, and how they are framed.

The grader sends a list of steps. The child answers each with an Observation, and a Call with one for each input.
"""

from typing import IO

import msgspec
from msgspec import Raw, Struct

from ..core.key import Watch
from ..core.observation import Observation


class Begin(Struct, tag=True):
    """Start a new notebook."""

    sources: dict[str, str]  # By file name, for code that inspects its own source.
    probes: bytes
    needs_ipython: bool  # Whether to start its shell now. Otherwise `get_ipython()` does.
    seconds: float
    library: list[str] = []  # What the tests use, to be kept as it is before any answer runs.


class Run(Struct, tag=True):
    """Run one top-level statement."""

    code: bytes
    seconds: float
    fallback: bytes = b""  # To run in its place, if it meets a name that is not defined.
    cell: int = 0  # The student's cell, or 0 for the assignment's own code, which an error above it does not stop.
    unreached: bool = False
    writes: list[str] = []
    pins: list[str] = []  # Names that keep the values which it gives them, whatever runs later.
    stands_in: bool = False  # Then the student's own modules get those values too.
    guards: list[str] = []  # Answers that it may not replace with a library's function of the same name.
    provides: list[str] = []  # Functions that it defines for the tests.
    record: bool = False  # Whether to report the names that it binds.


class Graft(Struct, tag=True):
    """Put methods into a class of the notebook."""

    owner: str
    names: list[str]
    code: bytes
    seconds: float
    stands_in: bool = False  # Then it is done again after each statement.


class Call(Struct, tag=True):
    """Run a probe on each input. `seconds` is for each."""

    probe: str
    owner: str
    inputs: list[Raw]
    seconds: float
    parameters: list[str] = []  # The solution's, if it is called without a probe. A "*" precedes those by keyword.
    watch: Watch = Watch.RESULT
    seed: int = 0
    draws: int = 0  # If given, an input's observation holds a list of this many results.
    rounds_up: bool = False  # Lets the build see how much of a result is rounding.


class RunTest(Struct, tag=True):
    """Run one case of a test that is in the notebook."""

    code: bytes
    isolated: bool
    seconds: float
    provided: list[str]  # The functions that are the assignment's own while it runs.


class EndCell(Struct, tag=True):
    keep_figures: bool
    seconds: float
    lists_modules: bool = False  # Whether to report the modules that are loaded by now.


class Pulse(Struct, tag=True):
    """Sent during a long step: the CPU time that has just gone on loading a library, or compiling."""

    loading_seconds: float


class Reply(Struct, tag=True):
    observation: Observation


Step = Begin | Run | Graft | Call | RunTest | EndCell
FromChild = Pulse | Reply


def send(pipe: IO[bytes], message: object) -> None:
    body = msgspec.msgpack.encode(message)
    pipe.write(len(body).to_bytes(8) + body)
    pipe.flush()


def receive(pipe: IO[bytes], limit: int = 2**40) -> bytes:
    header = pipe.read(8)
    if (size := int.from_bytes(header)) > limit:
        raise OverflowError
    if len(header) < 8 or len(body := pipe.read(size)) < size:
        raise EOFError
    return body
