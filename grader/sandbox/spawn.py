"""Unconfined children, each a new Python. This needs no fork, signal or shell, so it runs everywhere."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import GradekitError
from .base import OUT_OF_TIME, Ending, Process, Sandbox, child_environment, python_command

if TYPE_CHECKING:
    from ..core.settings import Limits


class SpawnedProcess(Process):
    def __init__(self, sandbox: "SpawnSandbox") -> None:
        self.sandbox = sandbox
        self.scratch = tempfile.TemporaryDirectory(prefix="gradekit-", ignore_cleanup_errors=True)
        for folder in sandbox.folders:
            shutil.copytree(folder, Path(self.scratch.name, folder.name))
        self.popen = subprocess.Popen(
            python_command(f"{__package__}.spawned", str(sandbox.modules)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=self.scratch.name,
            env=child_environment(os.environ if sandbox.own_code else {"USERPROFILE": self.scratch.name}),
            start_new_session=True,
        )
        assert self.popen.stdin and self.popen.stdout
        self.pid, self.reader, self.writer = self.popen.pid, self.popen.stdout, self.popen.stdin
        self.greeted = False

    def greet(self, limits: "Limits") -> None:
        """Wait until it is up, so that a fault of ours cannot pass for the student's."""
        if not self.greeted:
            with suppress(OSError):
                self.writer.write(f"{limits.memory_mb} {self.sandbox.imports!r}\n".encode())
                self.writer.flush()
            if (greeting := self.reader.readline().decode().strip()) != "ready":
                self.finish(reusable=False)
                raise GradekitError(f"cannot start the process that runs the answers: {greeting or 'it ended'}")
            self.greeted = True

    def kill(self) -> None:
        if sys.platform != "win32":  # Its own children could hold the pipe open.
            with suppress(OSError):
                os.killpg(self.pid, 9)
        self.popen.kill()

    def finish(self, reusable: bool) -> Ending:
        if reusable and self.sandbox.own_code:
            self.sandbox.idle.append(self)
            return Ending()
        self.kill()
        with suppress(OSError), self.reader, self.writer:
            self.popen.wait()
        self.scratch.cleanup()
        return Ending(self.popen.returncode, self.popen.returncode == OUT_OF_TIME)


class SpawnSandbox(Sandbox):
    """With `own_code` there is nothing to hide from a child, so one serves for check after check."""

    confined = False

    def __init__(self, modules: Path, folders: list[Path], *, own_code: bool) -> None:
        super().__init__(modules, folders)
        self.own_code = own_code
        self.idle = [SpawnedProcess(self)]

    def start(self, limits: "Limits") -> Process:
        process = self.idle.pop() if self.idle else SpawnedProcess(self)
        if not self.own_code:
            self.idle.append(SpawnedProcess(self))
        process.greet(limits)
        return process

    def close(self) -> None:
        while self.idle:
            self.idle.pop().finish(reusable=False)
