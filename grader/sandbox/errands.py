"""Where there is no Landlock, a child's calls that would change a file trap, and it asks the clerk instead.

Trapping serves libraries in C too, such as SQLite. Nothing here needs to be trusted: the calls themselves never run.
"""

import ctypes
import errno
import os
import signal
import socket
import threading
from typing import NamedTuple

import msgspec

from .clerk import Errand
from .syscalls import number_of

AT_FDCWD, AT_REMOVEDIR, SA_SIGINFO = -100, 0x200, 4
CALL_NUMBER_OFFSET = 24  # In siginfo_t.
# Each call's arguments: d is a folder's descriptor, p a path and f flags.
CALLS = {
    "open": ("open", "pf"),
    "openat": ("open", "dpf"),
    "mkdir": ("mkdir", "p"),
    "mkdirat": ("mkdir", "dp"),
    "rmdir": ("rmdir", "p"),
    "unlink": ("unlink", "p"),
    "unlinkat": ("unlink", "dpf"),
    "rename": ("rename", "pp"),
    "renameat": ("rename", "dpdp"),
    "renameat2": ("rename", "dpdpf"),
}


class Registers(NamedTuple):
    """Offsets in ucontext_t."""

    arguments: tuple[int, ...]
    result: int


REGISTERS = {
    "x86_64": Registers((104, 112, 136, 56, 40), 144),  # rdi, rsi, rdx, r10 and r8; rax.
    "aarch64": Registers((184, 192, 200, 208, 216), 184),  # x0 to x4; x0.
}
Handler = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)


class _SignalAction(ctypes.Structure):
    _fields_ = (("handler", Handler), ("mask", ctypes.c_char * 128), ("flags", ctypes.c_int), ("_", ctypes.c_void_p))


class Errands:
    """It works for as long as it is kept."""

    def __init__(self, channel: int) -> None:
        self.channel, self.turn = socket.socket(fileno=channel), threading.Lock()
        self.registers = REGISTERS[os.uname().machine]
        self.calls = {number_of(name): call for name, call in CALLS.items()}
        self.action = _SignalAction(Handler(self._on_trap), b"", SA_SIGINFO)
        ctypes.CDLL(None).sigaction(signal.SIGSYS, ctypes.byref(self.action), None)

    def _on_trap(self, _signal: int, about: int, context: int) -> None:
        result = ctypes.c_long.from_address(context + self.registers.result)
        arguments = [ctypes.c_long.from_address(context + offset).value for offset in self.registers.arguments]
        result.value = -errno.EPERM  # If anything here raises.
        action, kinds = self.calls[ctypes.c_int.from_address(about + CALL_NUMBER_OFFSET).value]
        errand = _errand(action, kinds, arguments)
        with self.turn:
            os.write(self.channel.fileno(), msgspec.msgpack.encode(errand))
            answer, opened, *_ = socket.recv_fds(self.channel, 1, 1)
        if errand.action == "open" and not answer[0]:
            result.value = opened[0] if opened else -errno.EMFILE
        else:
            result.value = -answer[0]


def _errand(action: str, kinds: str, arguments: list[int]) -> Errand:
    errand, folder = Errand(action, []), AT_FDCWD  # type: ignore[arg-type]
    for kind, argument in zip(kinds, arguments, strict=False):
        if kind == "d":
            folder = ctypes.c_int(argument).value
        elif kind == "f":
            errand.flags = ctypes.c_int(argument).value
        else:
            base = os.getcwdb() if folder == AT_FDCWD else os.readlink(b"/proc/self/fd/%d" % folder)  # noqa: PTH109, PTH115
            errand.paths.append(os.path.join(base, ctypes.string_at(argument)))  # noqa: PTH118
    if action == "unlink" and errand.flags & AT_REMOVEDIR:
        errand.action = "rmdir"
    return errand
