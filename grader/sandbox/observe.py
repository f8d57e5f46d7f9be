"""Calls a probe on a notebook's names, and writes down what happened. It judges nothing."""

import random
import traceback
from collections.abc import Callable
from typing import Any

import msgspec
import numpy.random

from ..core.key import Raised, Seen
from ..core.plain import pack, unpack

KEYWORD = "keyword "  # Marks an input that is passed by name.
Namespace = dict[str, Any]


class Student:
    """What a probe gets: the notebook's names, as attributes."""

    def __init__(self, namespace: Namespace) -> None:
        self.__dict__ = namespace

    def __getattr__(self, name: str) -> Any:
        raise NameError(f"name {name!r} is not defined")


def observe(probe: Callable[..., Any] | None, answer: str, namespace: Namespace, packed: msgspec.Raw) -> Seen:
    inputs, student = unpack(packed), Student(namespace)
    try:
        if probe:
            value = probe(student, **inputs)
            value = value if isinstance(value, dict) else {"result": value}
        else:  # By position, since students may rename parameters.
            named = {name.removeprefix(KEYWORD): item for name, item in inputs.items() if name.startswith(KEYWORD)}
            placed = [item for name, item in inputs.items() if not name.startswith(KEYWORD)]
            value = {"result": getattr(student, answer)(*placed, **named)}
        if pack(inputs) == packed:
            return Seen(pack(value))
        return Seen(
            pack(value), altered=[name for name, old in unpack(packed).items() if pack(old) != pack(inputs[name])]
        )
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return Seen(raised=describe(error))


def describe(error: BaseException) -> Raised:
    frames = [(frame.f_code.co_filename, line or 0) for frame, line in traceback.walk_tb(error.__traceback__)]
    error.__traceback__ = None  # Frees the frames' memory, which may be what ran out.
    kind = next(base for base in type(error).__mro__ if base.__module__ == "builtins").__name__
    return Raised(kind, str(error)[:500].encode(errors="replace").decode(), frames[-30:])


def seed_global_generators(seed: int) -> None:
    """The same submission must get the same grade, even if it draws from a global generator."""
    random.seed(seed + 20_270_102)
    numpy.random.seed(seed + 20_270_102)
