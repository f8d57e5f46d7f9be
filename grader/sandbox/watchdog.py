"""Holds a child to its limits. Only its own time counts: not loading libraries, and not waiting for a busy CPU."""

import threading
from typing import Any

from ..core.outcome import Cause, Outcome
from ..core.settings import Limits
from .base import Process

TICK = 0.05
MOST_LOADING_SECONDS = 60.0  # The child reports this time itself, so it is believed only so far.
LEAST_SHARE = 1 / 40  # Of one CPU. A process that gets this much is taking turns with others, and is not asleep.


class Watchdog:
    def __init__(self, process: Process, limits: Limits, total_seconds: float) -> None:
        self.process, self.limits, self.total_seconds = process, limits, total_seconds
        self.verdict: Outcome | None = None  # Why it killed the child.
        self.spent = 0.0  # Seconds of computing and of waiting, over the steps that it measured.
        self._step: tuple[int, float] | None = None  # Its number and its seconds.
        self._steps = 0
        self._loading = 0.0
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def allow(self, seconds: float) -> None:
        """A step begins."""
        self._steps += 1
        self._step = self._steps, seconds

    def excuse(self, seconds: float) -> None:
        if seconds > 0:
            self._loading = min(self._loading + seconds, MOST_LOADING_SECONDS)

    def end(self) -> None:
        self._ended.set()
        self._thread.join()

    def _watch(self) -> None:
        step = stopwatch = None
        earlier = 0.0
        while not self._ended.wait(TICK):
            if self._step != step:  # Most steps are over before it is worth measuring them.
                step, stopwatch, earlier = self._step, None, self.spent + TICK
                self.spent = earlier
            elif step:
                stopwatch = stopwatch or Stopwatch(self.process.pid, self._loading)
                stopwatch.tick(self._loading)
                self.spent = earlier + stopwatch.computing + stopwatch.waiting
                self.verdict = self._out_of_time(stopwatch, step[1])
            if not self.verdict and self.spent > self.total_seconds:
                detail = f"the notebook as a whole ran out of time after {self.total_seconds:g} s"
                self.verdict = Outcome(Cause.OUT_OF_TIME, detail=detail)
            if not self.verdict and (excess := self.process.excess()):
                self.verdict = Outcome(Cause.OVER_LIMIT, detail=excess)
            if self.verdict:
                self.process.kill()
                return

    def _out_of_time(self, stopwatch: "Stopwatch", seconds: float) -> Outcome | None:
        wall_seconds = self.limits.wall_seconds * max(1, seconds / self.limits.cpu_seconds)
        if stopwatch.computing > seconds:
            is_growing = stopwatch.grown_mb > self.limits.memory_mb / 16
            guess = "an endless loop, or memory that keeps growing" if is_growing else "an endless loop"
            detail = f"it ran out of time after {seconds:g} s of computing. Is there {guess}?"
        elif stopwatch.waiting > wall_seconds:
            detail = f"it ran out of time after {wall_seconds:g} s of waiting"
        else:
            return None
        return Outcome(Cause.OUT_OF_TIME, detail=detail)


class Stopwatch:
    """Measures one step."""

    def __init__(self, pid: int, loading: float) -> None:
        import psutil

        self.computing = self.waiting = self.grown_mb = 0.0
        self._psutil, self._pid = psutil, pid
        self._start, self._start_mb, _ = self._reading()
        self._last, self._loading_before = self._start, loading

    def tick(self, loading: float) -> None:
        used, memory_mb, state = self._reading()
        if state == self._psutil.STATUS_DISK_SLEEP:
            self.waiting += TICK / 10
        elif not self._psutil.LINUX:
            # Other systems call a sleeping process running. So each turn on a CPU excuses the wait for that turn.
            self.waiting = max(0.0, self.waiting + TICK - max(0.0, used - self._last) / LEAST_SHARE)
        elif used == self._last and state != self._psutil.STATUS_RUNNING:
            self.waiting += TICK
        self._last, self.grown_mb = used, memory_mb - self._start_mb
        self.computing = used - self._start - (loading - self._loading_before)

    def _reading(self) -> tuple[float, float, Any]:
        try:
            process = self._psutil.Process(self._pid)
            with process.oneshot():
                return sum(process.cpu_times()[:2]), process.memory_info().rss / 2**20, process.status()
        except self._psutil.Error:  # It has just ended.
            return 0.0, 0.0, None
