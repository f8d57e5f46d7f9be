"""The grader's side of the conversation with one child."""

import signal
from collections.abc import Iterator
from typing import Self

import msgspec

from ..core.files import Files
from ..core.observation import Observation
from ..core.outcome import Cause, Outcome
from ..core.settings import Limits
from . import wire
from .base import Killed, Sandbox
from .watchdog import Watchdog

GARBLED = Outcome(Cause.GARBLED, detail="it sent a reply that cannot be read")
FROM_OUTSIDE = ("SIGKILL", "SIGTERM", "SIGINT", "SIGHUP")  # A confined child cannot send signals, even to itself.
# Windows has exit statuses in place of signals.
WINDOWS_CRASHES = {0xC0000005: "access violation", 0xC00000FD: "stack overflow", 0xC0000409: "aborted"}

_decoder = msgspec.msgpack.Decoder(wire.FromChild)


class Stopped(Exception):
    """The child gave no reply. The outcome holds nothing that the child wrote."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.detail)
        self.outcome = outcome


class Session:
    def __init__(self, sandbox: Sandbox, limits: Limits, files: Files, total_seconds: float) -> None:
        """`files` are put in the child's folder."""
        self.limits = limits
        self._process = sandbox.start(limits, files)
        self.watchdog = Watchdog(self._process, limits, total_seconds)
        self._is_over = False

    def perform(self, steps: list[wire.Step]) -> Iterator[list[Observation]]:
        """Yield each step's observations as they come."""
        try:
            self.watchdog.allow(steps[0].seconds)
            wire.send(self._process.writer, steps)
            for step in steps:
                yield self._receive(step)
        except (EOFError, OSError):
            raise self._stop(None) from None
        except OverflowError:
            detail = f"its reply is over the size limit of {self.limits.reply_mb} MB"
            raise self._stop(Outcome(Cause.OVER_LIMIT, detail=detail)) from None
        except (ValueError, msgspec.DecodeError, RecursionError):
            raise self._stop(GARBLED) from None

    def check_usage(self) -> None:
        """The watchdog looks only now and then, and a grade must not depend on when."""
        if excess := self._process.excess():
            raise self._stop(Outcome(Cause.OVER_LIMIT, detail=excess))

    def _receive(self, step: wire.Step) -> list[Observation]:
        observations: list[Observation] = []
        room = self.limits.reply_mb << 20
        replies = len(step.inputs) if isinstance(step, wire.Call) else 1
        for _ in range(replies):
            self.watchdog.allow(step.seconds)
            while True:
                message = wire.receive(self._process.reader, room)
                if isinstance(reply := _decoder.decode(message), wire.Reply):
                    break
                self.watchdog.excuse(reply.loading_seconds)
            room -= len(message)
            observations.append(reply.observation)
        return observations

    def _stop(self, outcome: Outcome | None) -> Stopped | Killed:
        status = self._end(reusable=False)
        if known := self.watchdog.verdict or outcome:
            return Stopped(known)
        if status in WINDOWS_CRASHES:
            return Stopped(Outcome(Cause.CRASHED, detail=f"Python crashed ({WINDOWS_CRASHES[status]})"))
        if -status not in set(signal.Signals):
            return Stopped(Outcome(Cause.CRASHED, detail="it ended the Python process"))
        name = signal.Signals(-status).name
        if name in FROM_OUTSIDE:
            return Killed(f"the process that ran the notebook was killed from outside ({name})")
        return Stopped(Outcome(Cause.CRASHED, detail=f"Python crashed ({name})"))

    def _end(self, reusable: bool) -> int:
        self._is_over = True
        self.watchdog.end()
        return self._process.finish(reusable and not self.watchdog.verdict)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if not self._is_over:
            self._end(reusable=error is None)
