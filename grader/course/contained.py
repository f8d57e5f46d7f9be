"""What runs in a container: the same pool of workers as on a machine with Landlock, fed from standard input."""

import os
import pickle
import threading
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import Any, NoReturn

from msgspec import Struct, msgpack

from ..sandbox import wire
from ..sandbox.fork import NoConfinement
from .pools import in_words, local_pool


class Reply(Struct):
    number: int
    result: bytes = b""
    fault: str = ""
    is_unconfinable: bool = False


def main() -> NoReturn:
    """It is the container's first process, so all the others end with it."""
    reader, writer, writing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)

    def take() -> Any:
        try:
            return pickle.loads(msgpack.decode(wire.receive(reader)))
        except EOFError:
            os._exit(0)

    def answer(number: int, future: Future[Any]) -> None:
        with writing:
            wire.send(writer, _reply(number, future))

    with local_pool(take()) as pool:
        wire.send(writer, pool.workers)
        while True:
            number, task, arguments = take()
            pool.executor.submit(task, pool.setup, *arguments).add_done_callback(partial(answer, number))


def _reply(number: int, future: Future[Any]) -> Reply:
    if not (error := future.exception()):
        return Reply(number, msgpack.encode(future.result()))
    if isinstance(error, BrokenProcessPool):  # The host starts another container, and looks for the cause.
        os._exit(1)
    return Reply(number, fault=in_words(error), is_unconfinable=isinstance(error, NoConfinement))
