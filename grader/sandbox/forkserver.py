"""The warm process that confined children are forked from. It runs no student code itself."""

import gc
import marshal
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from ..core.settings import Limits
from .base import BUNDLE_SIGN
from .child import Child, warm_up
from .confine import Confinement, Unconfinable
from .figures import draw_once
from .fork import ServerSetup
from .main import Main
from .syscalls import syscall_filter

Listing = dict[str, str]  # Where each link points, and "" for each folder.


class Server:
    def __init__(self, setup: ServerSetup) -> None:
        self.scratch = Path("scratch").resolve()
        self.scratch.mkdir()
        self.confinement = Confinement(
            Path(setup.modules),
            list(map(Path, setup.folders)),
            self.scratch,
            setup.secrets,
            may_share_user=setup.may_share_user,
        )
        self.running: set[int] = set()
        self.dying: list[int] = []
        # Real folders with a link for each file, so that a notebook can save a new file in data/.
        self.layout: Listing = {str(self.scratch / BUNDLE_SIGN): os.devnull}
        for folder in self.confinement.folders:
            for path in (folder, *sorted(folder.rglob("*"))):
                is_folder = path == folder or (path.is_dir() and not path.is_symlink())
                self.layout[str(self.scratch / path.relative_to(folder.parent))] = "" if is_folder else str(path)
        self.clear_scratch()
        os.chdir(self.scratch)
        self.main = Main(str(self.confinement.modules))

    def load(self, modules: list[str]) -> None:
        self.clear_scratch()  # A module may read its working folder.
        warm_up(self.main, [f"import {module}" for module in modules])
        if "matplotlib.backends.backend_agg" in modules:
            draw_once()
        gc.freeze()

    def fork(self, limits: Any, channel: int, clerk: int = -1) -> int:
        if not self.running:
            self.clear_scratch()
        if (pid := os.fork()) == 0:
            try:
                self.become_child(Limits(*limits), channel, clerk)
            finally:
                os._exit(1)
        for descriptor in {channel, clerk} - {-1}:
            os.close(descriptor)
        self.running.add(pid)
        return pid

    def become_child(self, limits: Limits, channel: int, clerk: int) -> NoReturn:
        os.dup2(1, 0)  # The control socket makes way for /dev/null.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        del os.environ["XDG_CACHE_HOME"]
        # PyTorch would otherwise ask for the user's name, which a child cannot look up.
        tempfile.tempdir = os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(self.scratch)
        # Landlock cannot keep chmod inside one folder, so it is refused. A copy can do without it.
        shutil.copymode = shutil.copystat = lambda *_, **__: None
        self.confinement.enter(limits, channel, clerk)
        os.write(channel, b"+")
        gc.enable()
        Child(self.main, os.fdopen(channel, "rb"), os.fdopen(os.dup(channel), "wb")).serve()

    def reap(self, pid: int) -> int:
        self.running.remove(pid)
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

    def forget(self, pid: int) -> None:
        self.running.remove(pid)
        self.dying.append(pid)

    def clear_scratch(self) -> None:
        """Nothing that one child wrote may reach the next."""
        while self.dying:
            os.waitpid(self.dying.pop(), 0)
        if self._is_as_laid_out():
            return
        if any(self.scratch.iterdir()):  # Unlike rmtree, these cope with any depth and any permissions.
            subprocess.run(["chmod", "-R", "u+rwx", "."], cwd=self.scratch, check=False)
            subprocess.run(["find", ".", "-mindepth", "1", "-delete"], cwd=self.scratch, check=True)
        for name, target in self.layout.items():
            if target:
                Path(name).symlink_to(target)
            else:
                Path(name).mkdir()
                Path(name).chmod(0o755)

    def _is_as_laid_out(self) -> bool:
        folders, found = [str(self.scratch)], 0
        with suppress(OSError):
            for entry in (entry for folder in folders for entry in os.scandir(folder)):
                if entry.is_symlink() and self.layout.get(entry.path) == os.readlink(entry.path):  # noqa: PTH115
                    found += 1
                elif (
                    self.layout.get(entry.path) == ""
                    and entry.stat(follow_symlinks=False).st_mode & 0o170777 == 0o40755
                ):
                    found += 1
                    folders.append(entry.path)
                else:
                    return False
            return found == len(self.layout)
        return False

    def close(self) -> None:
        for pid in list(self.running):
            os.kill(pid, signal.SIGKILL)
            self.forget(pid)
        self.clear_scratch()
        shutil.rmtree(self.scratch.parent.parent)


def main() -> None:
    gc.disable()
    control = socket.socket(fileno=0)
    with suppress(OSError):  # The grader is still loading, so this costs nothing now.
        syscall_filter(may_write=True)
    message, (clerk,), *_ = socket.recv_fds(control, 2**17, 1)
    setup = ServerSetup(*marshal.loads(message))
    try:
        server = Server(setup)
        problem = warm_up(server.main, setup.imports)
        server.confinement.prove(clerk)
        os.close(clerk)
    except Unconfinable as error:
        control.send(marshal.dumps((False, str(error), 0, False)))
        return
    gc.freeze()  # A collection in a child would touch, and so copy, every page that it shares with us.
    with suppress(ConnectionError):
        folders = list(server.layout.values()).count("")
        control.send(marshal.dumps((True, problem, folders, not server.confinement.ruleset)))
        while (request := socket.recv_fds(control, 2**16, 2))[0]:
            action, argument = marshal.loads(request[0])
            control.send(marshal.dumps(getattr(server, action)(argument, *request[1])))
    server.close()
    os._exit(0)
