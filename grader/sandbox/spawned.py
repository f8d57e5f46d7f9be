"""Where an unconfined child starts."""

import ast
import math
import os
import sys
import threading
import time

from . import wire
from .base import OUT_OF_TIME
from .child import Child, warm_up


def main() -> None:
    reader, writer = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for stream in (0, 1):  # Prints and input() must not touch the conversation.
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    memory_mb, _, imports = reader.readline().decode().partition(" ")
    writer.write(f"{warm_up(sys.argv[1], ast.literal_eval(imports)) or 'ready'}\n".encode())
    writer.flush()
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (int(memory_mb) << 20,) * 2)
    deadline = math.inf

    def start_clock(job: wire.Job) -> None:
        nonlocal deadline
        deadline = time.process_time() + job.cpu_seconds

    def keep_time() -> None:
        while time.process_time() < deadline:
            time.sleep(0.05)
        os._exit(OUT_OF_TIME)

    threading.Thread(target=keep_time, daemon=True).start()
    Child(reader, writer).serve(start_clock)
