"""The child's side of the conversation. Student code shares this process, so the grader trusts none of it."""

import marshal
import os
import sys
from collections.abc import Callable
from typing import IO, Any, NoReturn

import msgspec

from ..core.key import Raised
from ..core.plain import pack, unpack
from . import wire
from .observe import KEYWORD, Namespace, describe, observe, seed_global_generators

_decoder = msgspec.msgpack.Decoder(wire.Job | wire.Ask)


def warm_up(modules: str, imports: list[str]) -> str:
    """Import what the assignment needs before any limit applies. Return what went wrong, if anything."""
    sys.path.insert(0, modules)
    sys.dont_write_bytecode = True
    for statement in imports:
        try:
            exec(statement, {})
        except Exception as error:
            return f"`{statement}` fails with {error!r}; install the assignment's libraries"
    return ""


class Child:
    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self.reader, self.writer = reader, writer
        self.namespace: Namespace = {}
        self.probes: Namespace = {}

    def serve(self, on_job: Callable[[wire.Job], None] = lambda job: None) -> NoReturn:
        try:
            while True:
                message = _decoder.decode(wire.receive(self.reader))
                if isinstance(message, wire.Job):
                    on_job(message)
                    wire.send(self.writer, wire.Ready(self.define(message)))
                else:
                    seed_global_generators(message.seed)
                    probe = self.probes.get(message.probe)
                    seen = [observe(probe, message.answer, self.namespace, inputs) for inputs in message.inputs]
                    wire.send(self.writer, wire.Answer(seen))
        finally:
            os._exit(1)

    def define(self, job: wire.Job) -> dict[int, Raised]:
        self.namespace = {"__name__": "__main__", "display": print}
        self.probes = {"__name__": "probes"}
        exec(marshal.loads(job.probes), self.probes)
        seed_global_generators(0)
        kept = {name: self.stand_in(name) for name in job.stand_ins}
        self.namespace |= kept
        failures = {}
        for index, statement in enumerate(job.statements):
            if not statement.provided:
                wire.send(self.writer, wire.Running(index))
            try:
                exec(marshal.loads(statement.marshalled), self.namespace)
            except BaseException as error:
                failures[index] = describe(error)
            if statement.provided:
                kept |= {name: self.namespace[name] for name in job.protected if name in self.namespace}
            self.namespace |= kept
        for owner, method in (name.split(".") for name in job.set_aside):
            if isinstance(self.namespace.get(owner), type):
                setattr(self.namespace[owner], method, lambda *_, **__: None)
        return failures

    def stand_in(self, name: str) -> Callable[..., Any]:
        def call(*placed: Any, **named: Any) -> Any:
            inputs = {str(place): item for place, item in enumerate(placed)}
            inputs |= {KEYWORD + key: item for key, item in named.items()}
            wire.send(self.writer, wire.HelperCall(name, pack(inputs)))
            seen = msgspec.msgpack.decode(wire.receive(self.reader), type=wire.HelperReply).seen
            if seen.raised:
                raise RuntimeError(seen.raised.text)
            return unpack(seen.value)["result"]

        return call
