"""Confined children, forked from a warm server that has never held a secret or the instructor's environment."""

import marshal
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..core.errors import GradekitError
from ..core.layout import PACKAGE, SHIPPED
from .base import Killed, Process, Sandbox, child_environment, one_core_environment, python_command, write_beside

if TYPE_CHECKING:
    from ..core.settings import Limits

MOST_THREADS = 64
MOST_FILES = 1000
MODULES_IN_A_REQUEST = 400


class NoConfinement(GradekitError):
    pass


class ServerSetup(NamedTuple):
    modules: str
    folders: list[str]
    secrets: list[str]
    imports: list[str]
    may_share_user: bool


class ForkedProcess(Process):
    def __init__(self, sandbox: "ForkSandbox", limits: "Limits", files: Mapping[str, bytes]) -> None:
        self.sandbox, self.limits = sandbox, limits
        ours, theirs = socket.socketpair()
        self.helpers = ExitStack()
        with ours, theirs, ExitStack() as sent:
            settings = [getattr(limits, name) for name in limits.__struct_fields__]
            clerks = [sent.enter_context(sandbox.start_clerk(self.helpers)).fileno()] if sandbox.needs_clerk else []
            self.pid = sandbox.request(["fork", settings], theirs.fileno(), *clerks)
            self.reader, self.writer = ours.makefile("rb"), ours.makefile("wb")
        try:
            if self.reader.read(1) != b"+":
                raise Killed("a child process ended before it was confined")
            write_beside(Path(sandbox.scratch), files)
        except BaseException:
            self.finish(reusable=False)
            raise

    def kill(self) -> None:
        with suppress(ProcessLookupError):  # The server reaps it only when asked, so the pid is still ours.
            os.kill(self.pid, signal.SIGKILL)

    def finish(self, reusable: bool) -> int:
        self.kill()
        self.helpers.close()
        with suppress(OSError), self.reader, self.writer:
            pass
        # To forget it is not to wait for the kernel to clear it away.
        return int(self.sandbox.request(["forget" if reusable else "reap", self.pid]) or 0)

    def excess(self) -> str:
        with suppress(OSError):
            if len(os.listdir(f"/proc/{self.pid}/task")) > MOST_THREADS:  # noqa: PTH208
                return f"it started more than {MOST_THREADS} threads"
        used, files, folders = 0, -self.sandbox.given_folders, [self.sandbox.scratch]
        try:
            for folder in folders:
                with suppress(FileNotFoundError):
                    for entry in os.scandir(folder):
                        if entry.is_symlink():  # One of the assignment's files: a child cannot make links.
                            continue
                        used, files = used + entry.stat(follow_symlinks=False).st_blocks * 512, files + 1
                        if files > MOST_FILES or used > self.limits.scratch_mb << 20:
                            return f"it wrote more than {self.limits.scratch_mb} MB or {MOST_FILES} files"
                        if entry.is_dir(follow_symlinks=False):
                            folders.append(entry.path)
        except OSError:
            return "it made a folder that cannot be measured"
        return ""


class ForkSandbox(Sandbox):
    """`secrets` are the paths that a child must be unable to read, besides the solutions in this package."""

    confined = True

    def __init__(self, modules: Path, folders: list[Path], secrets: Iterable[Path], *, may_share_user: bool) -> None:
        super().__init__(modules, folders)
        self.secrets = [SHIPPED / "reference", PACKAGE / "starters", *(path.resolve() for path in secrets)]
        self.may_share_user = may_share_user
        self._start_server()

    def _start_server(self) -> None:
        self.ready = self.needs_clerk = False
        self.loaded: set[str] = set()
        self.given_folders = 0
        self.home = os.path.realpath(tempfile.mkdtemp(prefix="gradekit-"))
        (room := Path(self.home, os.urandom(12).hex())).mkdir()
        self.scratch = f"{room}/scratch"
        environment = child_environment(one_core_environment()) | dict.fromkeys(("HOME", "TMPDIR"), self.scratch)
        # Only the server keeps this, so that matplotlib need not list the fonts each time.
        environment["XDG_CACHE_HOME"] = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
        self.control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self.server = subprocess.Popen(
                python_command("grader.sandbox.forkserver"),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=room,
                env=environment,
                start_new_session=True,
            )

    def prove(self) -> None:
        """Have the server set up, and show that its children are confined."""
        if self.server.poll() is not None:
            self.close()
            self._start_server()
        if not self.ready:
            folders, secrets = list(map(str, self.folders)), list(map(str, self.secrets))
            setup = ServerSetup(str(self.modules), folders, secrets, self.imports, self.may_share_user)
            with ExitStack() as helpers, self.start_clerk(helpers) as clerk:
                confinable, problem, self.given_folders, self.needs_clerk = self.request(tuple(setup), clerk.fileno())
            if problem:
                raise GradekitError(problem) if confinable else NoConfinement(problem)
            self.ready = True

    def start_clerk(self, helpers: ExitStack) -> socket.socket:
        """Return the child's end of its channel."""
        from .clerk import Clerk

        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        helpers.enter_context(closing(Clerk(ours, Path(self.scratch))))
        return theirs

    def offer(self, modules: list[str]) -> None:
        if not self.loaded.issuperset(modules):
            new = [module for module in modules if module not in self.loaded]
            self.prove()
            for first in range(0, len(new), MODULES_IN_A_REQUEST):
                self.request(["load", new[first : first + MODULES_IN_A_REQUEST]])
            self.loaded.update(new)

    def start(self, limits: "Limits", files: Mapping[str, bytes]) -> Process:
        self.prove()
        return ForkedProcess(self, limits, files)

    def request(self, message: Any, *descriptors: int) -> Any:
        """No child holds this socket, so both of its ends can trust marshal."""
        try:
            socket.send_fds(self.control, [marshal.dumps(message)], descriptors)
            return marshal.loads(self.control.recv(2**16))
        except (OSError, EOFError):
            self.server.kill()
            self.server.wait()
            raise Killed("the process that starts confined children has died") from None

    def close(self) -> None:
        self.control.close()
        if not self.ready:  # Otherwise the server clears up after its children, even if we are killed.
            self.server.kill()
        self.server.wait()
        shutil.rmtree(self.home, ignore_errors=True)
