"""Confined children, forked from a warm server that has never held a secret or the instructor's environment."""

import marshal
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..core.errors import GradekitError
from ..core.layout import PACKAGE
from .base import Ending, Process, Sandbox, child_environment, python_command

if TYPE_CHECKING:
    from ..core.settings import Limits

MOST_THREADS = 64
MOST_FILES = 1000
WAYS_ON = "Grade in a Linux container, or pass --unconfined if you trust the submissions"


class NoConfinement(GradekitError):
    pass


class Setup(NamedTuple):
    modules: str
    folders: list[str]
    secrets: list[str]
    imports: list[str]


class ForkedProcess(Process):
    def __init__(self, sandbox: "ForkSandbox", limits: "Limits") -> None:
        self.sandbox, self.limits = sandbox, limits
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self.pid = sandbox.request(
                ["fork", [getattr(limits, name) for name in limits.__struct_fields__]], theirs.fileno()
            )
            self.reader, self.writer = ours.makefile("rb"), ours.makefile("wb")
        if self.reader.read(1) != b"+":
            raise GradekitError("a child process could not be confined")

    def kill(self) -> None:
        with suppress(ProcessLookupError):  # The server reaps it only when asked, so the pid is still ours.
            os.kill(self.pid, signal.SIGKILL)

    def finish(self, reusable: bool) -> Ending:
        self.kill()
        with suppress(OSError), self.reader, self.writer:
            pass
        if reusable:  # Do not wait for the kernel to clear it away.
            self.sandbox.request(["forget", self.pid])
            return Ending()
        status, cpu_seconds, peak_mb = self.sandbox.request(["reap", self.pid])
        return Ending(status, status == -signal.SIGKILL and cpu_seconds > 0.9 * self.limits.cpu_seconds, peak_mb)

    def excess(self) -> str:
        if int(self.status()[17]) > MOST_THREADS:
            return f"it started more than {MOST_THREADS} threads"
        used, files, folders = 0, 0, [self.sandbox.scratch]
        try:
            for folder in folders:
                with suppress(FileNotFoundError):
                    for entry in os.scandir(folder):
                        used, files = used + entry.stat(follow_symlinks=False).st_blocks * 512, files + 1
                        if files > MOST_FILES or used > self.limits.scratch_mb << 20:
                            return f"it wrote more than {self.limits.scratch_mb} MB or {MOST_FILES} files"
                        if entry.is_dir(follow_symlinks=False):
                            folders.append(entry.path)
        except OSError:
            return "it made a folder that cannot be measured"
        return ""


class ForkSandbox(Sandbox):
    """`secrets` are the paths that a child must be unable to read, besides this package."""

    confined = True

    def __init__(self, modules: Path, folders: list[Path], secrets: Iterable[Path]) -> None:
        super().__init__(modules, folders)
        self.secrets = [PACKAGE, *(path.resolve() for path in secrets)]
        self.ready = False
        self.home = tempfile.mkdtemp(prefix="gradekit-")
        self.scratch = f"{self.home}/scratch"
        self.control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self.server = subprocess.Popen(
                python_command("grader.sandbox.forkserver"),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=self.home,
                env=child_environment() | dict.fromkeys(("HOME", "TMPDIR"), self.scratch),
                start_new_session=True,
            )

    def prove(self) -> None:
        """Have the server set up, and show that its children are confined."""
        if not self.ready:
            setup = Setup(str(self.modules), list(map(str, self.folders)), list(map(str, self.secrets)), self.imports)
            confinable, problem = self.request(tuple(setup))
            if problem:
                raise GradekitError(problem) if confinable else NoConfinement(f"{problem}. {WAYS_ON}")
            self.ready = True

    def start(self, limits: "Limits") -> Process:
        self.prove()
        return ForkedProcess(self, limits)

    def request(self, message: Any, *descriptors: int) -> Any:
        """No child holds this socket, so both of its ends can trust marshal."""
        try:
            socket.send_fds(self.control, [marshal.dumps(message)], descriptors)
            return marshal.loads(self.control.recv(2**16))
        except (OSError, EOFError):
            raise GradekitError("the process that starts confined children has died") from None

    def close(self) -> None:
        self.control.close()
        if not self.ready:  # Otherwise the server clears up after its children, even if we are killed.
            self.server.kill()
        self.server.wait()
        shutil.rmtree(self.home, ignore_errors=True)
