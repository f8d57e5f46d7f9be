"""The child's side of the conversation. Student code shares this process, so the grader trusts none of it."""

import _thread
import os
import sys
import time
from types import FrameType
from typing import IO, NoReturn

import msgspec

from . import wire
from .kernel import Kernel
from .main import Main

PULSE_SECONDS = 0.1
LOADERS = ("<frozen importlib._bootstrap", os.path.join("numba", "core", "dispatcher.py"))  # noqa: PTH118

_decoder = msgspec.msgpack.Decoder(list[wire.Step])


def warm_up(main: Main, imports: list[str]) -> str:
    """Run import statements before any limit applies. Return the first problem, if any."""
    problems = []
    for statement in imports:
        try:
            exec(statement, {})
            if statement == "import IPython":
                main.get_ipython()
        except Exception as error:
            problems.append(f"`{statement}` fails with {error!r}; install the assignment's libraries")
    return "".join(problems[:1])


class Child:
    def __init__(self, main: Main, reader: IO[bytes], writer: IO[bytes]) -> None:
        self.kernel, self.reader, self.writer = Kernel(main), reader, writer
        self.writing = _thread.allocate_lock()
        self.replies = 0
        self.busy = False

    def serve(self) -> NoReturn:
        try:
            _thread.start_new_thread(self._pulse, (_thread.get_ident(),))
            while True:
                steps = _decoder.decode(wire.receive(self.reader))
                self.busy = True
                for step in steps:
                    for observation in self.kernel.perform(step):
                        self.replies += 1
                        self._send(wire.Reply(observation))
                self.busy = False
        finally:
            os._exit(1)

    def _send(self, message: wire.FromChild) -> None:
        with self.writing:
            wire.send(self.writer, message)

    def _pulse(self, main_thread: int) -> None:
        """Tell the grader of time that is not the student's. It also ends a child whose grader has gone."""
        used = time.process_time()
        while True:
            replies = self.replies
            time.sleep(PULSE_SECONDS)
            before, used = used, time.process_time()
            if self.busy and replies == self.replies:
                is_loading = self._is_loading(sys._current_frames().get(main_thread))
                try:
                    self._send(wire.Pulse(used - before if is_loading else 0.0))
                except OSError:
                    os._exit(1)

    def _is_loading(self, frame: FrameType | None) -> bool:
        while frame and not frame.f_code.co_filename.startswith(("<ipython-", self.kernel.folder)):
            if any(loader in frame.f_code.co_filename for loader in LOADERS):
                return True
            frame = frame.f_back
        return False
