"""The warm process that confined children are forked from. It runs no student code itself."""

import gc
import marshal
import os
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from shutil import rmtree
from typing import Any, NoReturn

from ..core.settings import Limits
from .child import Child, warm_up
from .confine import Confinement, Unconfinable
from .fork import Setup


class Server:
    def __init__(self, setup: Setup) -> None:
        self.scratch = Path("scratch").resolve()
        self.scratch.mkdir()
        self.confinement = Confinement(Path(setup.modules), list(map(Path, setup.folders)), self.scratch, setup.secrets)
        self.running: set[int] = set()
        self.dying: list[int] = []

    def fork(self, limits: Any, channel: int) -> int:
        if not self.running:
            self.clear_scratch()
        if (pid := os.fork()) == 0:
            try:
                self.become_child(Limits(*limits), channel)
            finally:
                os._exit(1)
        os.close(channel)
        self.running.add(pid)
        return pid

    def become_child(self, limits: Limits, channel: int) -> NoReturn:
        os.dup2(1, 0)  # The control socket makes way for /dev/null.
        os.chdir(self.scratch)
        self.confinement.enter(limits)
        os.closerange(3, channel)
        os.closerange(channel + 1, 1024)
        os.write(channel, b"+")
        gc.enable()
        Child(os.fdopen(channel, "rb"), os.fdopen(os.dup(channel), "wb")).serve()

    def reap(self, pid: int) -> tuple[int, float, int]:
        self.running.remove(pid)
        _, status, usage = os.wait4(pid, 0)
        return os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10

    def forget(self, pid: int) -> None:
        self.running.remove(pid)
        self.dying.append(pid)

    def clear_scratch(self) -> None:
        """Nothing that one child wrote may reach the next."""
        while self.dying:
            os.waitpid(self.dying.pop(), 0)
        links = {folder.name: folder for folder in self.confinement.folders}
        found = {entry.name: entry.is_symlink() and Path(entry.path).readlink() for entry in os.scandir(self.scratch)}
        if found != links:
            if found:  # Unlike rmtree, these cope with any depth and any permissions.
                subprocess.run(["chmod", "-R", "u+rwx", self.scratch], check=False)
                subprocess.run(["find", self.scratch, "-mindepth", "1", "-delete"], check=True)
            for name, folder in links.items():
                (self.scratch / name).symlink_to(folder)

    def close(self) -> None:
        for pid in list(self.running):
            os.kill(pid, signal.SIGKILL)
            self.forget(pid)
        self.clear_scratch()
        rmtree(self.scratch.parent)


def main() -> None:
    gc.disable()
    control = socket.socket(fileno=0)
    setup = Setup(*marshal.loads(control.recv(2**17)))
    try:
        server = Server(setup)
        problem = warm_up(str(server.confinement.modules), setup.imports)
        server.confinement.prove()
    except Unconfinable as error:
        control.send(marshal.dumps((False, str(error))))
        return
    gc.freeze()  # A collection in a child would touch, and so copy, every page that it shares with us.
    with suppress(ConnectionError):
        control.send(marshal.dumps((True, problem)))
        while (message := socket.recv_fds(control, 2**16, 1))[0]:
            action, argument = marshal.loads(message[0])
            control.send(marshal.dumps(getattr(server, action)(argument, *message[1])))
    server.close()
    os._exit(0)
