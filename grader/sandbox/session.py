"""The grader's side of the conversation with one child, under a watchdog."""

import signal
import threading
from collections.abc import Callable
from typing import Any, Self

import msgspec

from ..core.key import Raised, Seen
from ..core.plain import unpack
from ..core.settings import Limits
from . import wire
from .base import Ending, Sandbox

TICK = 0.05
PATIENCE = 6  # However busy the machine seems, a child gets at most this many times its wall limit.
GARBLED = "it sent a reply that cannot be read"

Helper = Callable[[str, msgspec.Raw], Seen]
_decoder = msgspec.msgpack.Decoder(wire.FromChild)


class Stopped(Exception):
    """The child gave no reply. The text says why, and holds nothing that the child wrote."""


class Session:
    def __init__(self, sandbox: Sandbox, limits: Limits, helper: Helper | None = None) -> None:
        self.limits, self.helper = limits, helper
        self.running: int | None = None  # The student's statement that the child is defining.
        self.helped: set[str] = set()
        self._process = sandbox.start(limits)
        self._cause = ""
        self._ended = threading.Event()
        self._watchdog = threading.Thread(target=self._watch, daemon=True)
        self._watchdog.start()

    def define(self, job: wire.Job) -> dict[int, Raised]:
        reply = self._exchange(job)
        if not isinstance(reply, wire.Ready):
            raise self._stop(GARBLED)
        self.running = None
        return reply.failures

    def ask(self, question: wire.Ask) -> list[Seen]:
        reply = self._exchange(question)
        if not isinstance(reply, wire.Answer) or len(reply.seen) != len(question.inputs):
            raise self._stop(GARBLED)
        return reply.seen

    def _exchange(self, message: wire.ToChild) -> wire.FromChild:
        if self._ended.is_set():
            raise Stopped(self._cause)
        try:
            wire.send(self._process.writer, message)
            while True:
                reply: wire.FromChild = _decoder.decode(wire.receive(self._process.reader, self.limits.reply_mb << 20))
                if isinstance(reply, wire.Running) and isinstance(message, wire.Job):
                    self.running = reply.statement
                elif isinstance(reply, wire.HelperCall) and self.helper:
                    wire.send(self._process.writer, wire.HelperReply(self.helper(reply.name, reply.inputs)))
                    self.helped.add(reply.name)
                else:
                    return reply
        except (EOFError, OSError):
            raise self._stop("") from None
        except OverflowError:
            raise self._stop(f"its reply is over the size limit of {self.limits.reply_mb} MB") from None
        except (ValueError, msgspec.DecodeError, RecursionError):
            raise self._stop(GARBLED) from None

    def _watch(self) -> None:
        waited = elapsed = 0.0
        while not self._ended.wait(TICK):
            elapsed += TICK
            waited += 0 if self._process.waits_for_cpu() else TICK
            late = max(waited, elapsed / PATIENCE) > self.limits.wall_seconds
            cause = f"it ran out of time after {self.limits.wall_seconds:g} s" if late else self._process.excess()
            if cause:
                self._cause = cause
                self._process.kill()
                return

    def _stop(self, cause: str) -> Stopped:
        status, out_of_cpu, peak_mb = self._end(reusable=False)
        if out_of_cpu:
            guess = "Is there an endless loop" + ", or memory that keeps growing" * (
                peak_mb > self.limits.memory_mb / 8
            )
            ending = f"it ran out of time after {self.limits.cpu_seconds} s of computing. {guess}?"
        elif -status in set(signal.Signals):
            ending = f"Python crashed ({signal.Signals(-status).name})"
        else:
            ending = "it ended the Python process"
        self._cause = self._cause or cause or ending
        return Stopped(self._cause)

    def _end(self, reusable: bool) -> Ending:
        self._ended.set()
        self._watchdog.join()
        return self._process.finish(reusable and not self._cause)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if not self._ended.is_set():
            self._end(reusable=error is None)


def value_of(seen: Seen) -> Any:
    """Decode a child's value, whatever bytes it sent."""
    try:
        return unpack(seen.value)
    except (ValueError, TypeError, OverflowError, MemoryError, RecursionError, msgspec.DecodeError):
        raise Stopped(GARBLED) from None
