"""The messages between the grader and a child, and how they are framed."""

from typing import IO

import msgspec
from msgspec import Raw, Struct

from ..core.key import Raised, Seen


class Code(Struct, array_like=True):
    marshalled: bytes
    provided: bool  # Whether the protected names that it binds are the ones to keep.


class Job(Struct, tag=True):
    """Define a notebook's names, in a new namespace."""

    statements: list[Code]
    protected: list[str]
    stand_ins: list[str]  # Functions whose calls go to the grader.
    set_aside: list[str]  # Methods that are to do nothing.
    probes: bytes
    cpu_seconds: int


class Ask(Struct, tag=True):
    """Run a probe on each input."""

    probe: str
    answer: str
    inputs: list[Raw]
    seed: int = 0


class HelperReply(Struct, tag=True):
    seen: Seen


class Running(Struct, tag=True):
    statement: int


class Ready(Struct, tag=True):
    failures: dict[int, Raised]


class HelperCall(Struct, tag=True):
    name: str
    inputs: Raw


class Answer(Struct, tag=True):
    seen: list[Seen]


ToChild = Job | Ask | HelperReply
FromChild = Running | Ready | HelperCall | Answer


def send(pipe: IO[bytes], message: ToChild | FromChild) -> None:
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
