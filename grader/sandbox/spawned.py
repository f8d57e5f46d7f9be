"""Where an unconfined child starts."""

import os
import sys

import msgspec

from . import wire
from .child import Child, warm_up
from .main import Main


def main() -> None:
    reader, writer = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for stream in (0, 1):  # Prints and input() must not touch the conversation.
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    notebook = Main(sys.argv[1])
    memory_mb, imports = msgspec.msgpack.decode(wire.receive(reader))
    problem = warm_up(notebook, imports)
    if sys.platform == "linux":
        from .rlimits import limit_memory

        limit_memory(memory_mb)
    if sys.platform == "win32":
        import msvcrt

        msvcrt.SetErrorMode(msvcrt.SEM_FAILCRITICALERRORS | msvcrt.SEM_NOGPFAULTERRORBOX)  # A crash opens no window.
    wire.send(writer, [os.getpid(), problem])
    Child(notebook, reader, writer).serve()
