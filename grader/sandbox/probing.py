"""Calls a probe on a notebook's names, and writes down what happened. It judges nothing."""

import errno
import inspect
import io
import random
import sys
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from itertools import takewhile
from typing import Any

import numpy.random
from msgspec import Raw

from ..core.key import Watch
from ..core.observation import Frame, Observation, Obstacle, Raised
from ..core.values import joined, pack, unpack
from .rounding import rounding_up
from .wire import Call

FIRST_SEED = 20_270_102
LONGEST_PRINT = 1_000_000
REFUSALS = (errno.EPERM, errno.EACCES, errno.EROFS, errno.ENOSYS, errno.EFBIG, errno.EMFILE)


Namespace = dict[str, Any]

_thread_state = threading.local()


class Student:
    """What a probe gets: the notebook's names, as attributes."""

    def __init__(self, namespace: Namespace) -> None:
        self.__dict__ = namespace

    def __getattr__(self, name: str) -> Any:
        raise NameError(f"name {name!r} is not defined", name=name)


class Printed(io.StringIO):
    def write(self, text: str) -> int:
        return super().write(text) if self.tell() < LONGEST_PRINT else len(text)


def observe(call: Call, probes: Namespace, namespace: Namespace) -> Iterator[Observation]:
    observe_input = _observe_draws if call.draws else _observe_one
    with seeded(call.seed), rounding_up(namespace) if call.rounds_up else nullcontext():
        for packed in call.inputs:
            started = time.perf_counter()
            observation = observe_input(call, probes.get(call.probe), Student(namespace), packed)
            observation.seconds = time.perf_counter() - started
            yield observation


def _observe_draws(call: Call, probe: Callable[..., Any] | None, student: Student, packed: Raw) -> Observation:
    values, altered = [], set[str]()
    for _ in range(call.draws):
        draw = _observe_one(call, probe, student, packed)
        if draw.raised:
            return draw
        values.append(draw.value)
        altered.update(draw.altered)
    return Observation(joined(values), altered=sorted(altered))


def _observe_one(call: Call, probe: Callable[..., Any] | None, student: Student, packed: Raw) -> Observation:
    inputs, printed = unpack(packed), Printed()
    try:
        answer = getattr(student, call.owner) if call.owner else None
        with redirect_stdout(printed) if call.watch is Watch.PRINTS else nullcontext():
            value = probe(student, **inputs) if probe else _called(answer, inputs, call.parameters)
            if inspect.isawaitable(value):
                value = wait_for(value)
        if call.watch is Watch.PRINTS:
            value = {"what it prints": "\n".join(line.rstrip() for line in printed.getvalue().rstrip().split("\n"))}
        elif call.watch is Watch.ARGUMENTS:
            value = inputs
        elif not (probe and isinstance(value, dict) and all(isinstance(name, str) for name in value)):
            value = {"result": value}
        if pack(inputs) == packed:
            return Observation(pack(value))
        return Observation(
            pack(value), altered=[n for n, old in unpack(packed).items() if pack(old) != pack(inputs[n])]
        )
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return Observation(raised=describe(error))


def _called(answer: Any, inputs: dict[str, Any], parameters: list[str]) -> Any:
    """By position as far as possible, since students may rename parameters."""
    if not inputs.keys() <= set(parameters):
        return answer(*inputs.values())
    placed = list(takewhile(inputs.__contains__, parameters))
    return answer(*(inputs[name] for name in placed), **{name: inputs[name] for name in inputs if name not in placed})


def wait_for(awaitable: Awaitable[Any]) -> Any:
    """On one event loop for the whole notebook, as in Jupyter."""
    import asyncio

    if not hasattr(_thread_state, "loop"):
        _thread_state.loop = asyncio.new_event_loop()
    if asyncio._get_running_loop():
        getattr(awaitable, "close", lambda: None)()
        raise RuntimeError("an event loop is already running")
    asyncio.set_event_loop(_thread_state.loop)
    return _thread_state.loop.run_until_complete(awaitable)


def describe(error: BaseException) -> Raised:
    frames = [
        Frame(frame.f_code.co_filename[-200:], line or 0, frame.f_code.co_name[:200], frame.f_code.co_firstlineno)
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    error.__traceback__ = None  # Frees the frames' memory, which may be what ran out.
    kind = next(base for base in type(error).__mro__ if base.__module__ == "builtins").__name__
    undefined = str(error.name or "") if isinstance(error, NameError) else ""
    missing = str(error.name or "")[:200] if isinstance(error, ModuleNotFoundError) else ""
    return Raised(kind, _text_of(error), frames[-30:], _obstacle_behind(error), undefined, missing)


def _text_of(error: BaseException) -> str:
    try:
        return str(error)[:500].encode(errors="replace").decode()
    except Exception:  # Its __str__ is the student's.
        return ""


def _obstacle_behind(error: BaseException | None) -> Obstacle | None:
    """Libraries wrap the error that they met in one of their own."""
    for _ in range(10):
        if error is None:
            break
        if isinstance(error, ImportError):
            return Obstacle.MISSING_LIBRARY
        in_sqlite = getattr(error, "sqlite_errorname", "")
        # IPython and pandas raise a bare OSError for a path that is not there.
        is_bare = type(error) is OSError and error.errno is None
        if isinstance(error, FileNotFoundError) or is_bare or in_sqlite == "SQLITE_CANTOPEN":
            return Obstacle.MISSING_FILE
        is_network = type(error).__module__ == "socket"
        if is_network or getattr(error, "errno", None) in REFUSALS or in_sqlite == "SQLITE_READONLY":
            return Obstacle.REFUSED
        error = error.__cause__ or error.__context__
    return None


def seed_generators(seed: int) -> None:
    """The same submission must get the same grade, even if it draws from a generator that it did not seed."""
    random.seed(FIRST_SEED + seed)
    numpy.random.seed(FIRST_SEED + seed)
    # This is where default_rng() gets its entropy.
    numpy.random.bit_generator.randbits = random.Random(FIRST_SEED + seed).getrandbits  # type: ignore[attr-defined]
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(FIRST_SEED + seed)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """A check leaves the notebook's generators as it found them."""
    states = random.getstate(), numpy.random.get_state()
    entropy = numpy.random.bit_generator.randbits  # type: ignore[attr-defined]
    torch_state = (torch := sys.modules.get("torch")) and torch.get_rng_state()
    seed_generators(seed)
    try:
        yield
    finally:
        random.setstate(states[0])
        numpy.random.set_state(states[1])
        numpy.random.bit_generator.randbits = entropy  # type: ignore[attr-defined]
        if torch:
            torch.set_rng_state(torch_state)
