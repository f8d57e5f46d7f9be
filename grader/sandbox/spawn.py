"""Unconfined children, each a new Python. This needs no fork, signal or shell, so it runs everywhere."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import GradekitError
from .base import (
    BUNDLE_SIGN,
    Killed,
    Process,
    Sandbox,
    child_environment,
    one_core_environment,
    python_command,
    write_beside,
)

if TYPE_CHECKING:
    from ..core.settings import Limits

# Libraries look for their DLLs, the fonts, the processor and the user in these.
WINDOWS_VARIABLES = ("PATH", "WINDIR", "SYSTEMDRIVE", "PROCESSOR_ARCHITECTURE", "USERNAME")


def _bare_environment(scratch: str) -> dict[str, str]:
    needed = WINDOWS_VARIABLES if sys.platform == "win32" else ()
    kept = {name: os.environ[name] for name in needed if name in os.environ}
    return kept | dict.fromkeys(("USERPROFILE", "TMPDIR", "TEMP", "TMP"), scratch)


def _kill_descendants(pid: int) -> None:
    """Windows has no process groups to kill, and frees a process's files only a little after the kill."""
    import psutil

    with suppress(psutil.Error):
        descendants = psutil.Process(pid).children(recursive=True)
        for process in descendants:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(descendants, timeout=5)


class SpawnedProcess(Process):
    def __init__(self, sandbox: "SpawnSandbox") -> None:
        self.sandbox = sandbox
        self.scratch = tempfile.TemporaryDirectory(prefix="gradekit-", ignore_cleanup_errors=True)
        for folder in sandbox.folders:
            shutil.copytree(folder, Path(self.scratch.name, folder.name))
        Path(self.scratch.name, BUNDLE_SIGN).touch()
        self.untouched = self._listing()
        inherited = os.environ if sandbox.own_code else _bare_environment(self.scratch.name)
        self.popen = subprocess.Popen(
            python_command(f"{__package__}.spawned", str(sandbox.modules)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=self.scratch.name,
            env=child_environment({**inherited, **one_core_environment()}) | {"PYTHONHASHSEED": str(sandbox.hash_seed)},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # Ctrl-C must not pass for its error.
        )
        assert self.popen.stdin and self.popen.stdout
        self.pid, self.reader, self.writer = self.popen.pid, self.popen.stdout, self.popen.stdin
        self.greeted = False

    def _listing(self) -> set[tuple[Path, int]]:
        return {(path, path.lstat().st_mtime_ns) for path in Path(self.scratch.name).rglob("*")}

    def greet(self, limits: "Limits") -> None:
        """Wait until it is up, so that a fault of ours cannot pass for the student's."""
        import msgspec

        from . import wire

        if self.greeted:
            return
        try:
            wire.send(self.writer, [limits.memory_mb, self.sandbox.imports])
            # In a Windows venv, python.exe is only a launcher, and the Python that does the work has another id.
            self.pid, problem = msgspec.msgpack.decode(wire.receive(self.reader))
        except (OSError, EOFError):
            self.finish(reusable=False)
            raise Killed("the process that runs the notebook ended as it started") from None
        if problem:
            self.finish(reusable=False)
            raise GradekitError(f"cannot start the process that runs the notebook: {problem}")
        self.greeted = True

    def kill(self) -> None:
        """With its own children, which could hold the pipe or the folder open."""
        if sys.platform == "win32":
            if self.popen.poll() is None:
                _kill_descendants(self.popen.pid)
        else:
            with suppress(OSError):
                os.killpg(self.popen.pid, 9)
        self.popen.kill()

    def finish(self, reusable: bool) -> int:
        if reusable and self.sandbox.own_code and self._listing() == self.untouched:
            self.sandbox.idle.append(self)
            return 0
        self.kill()
        with suppress(OSError), self.reader, self.writer:
            self.popen.wait()
        self.scratch.cleanup()
        return self.popen.returncode


class SpawnSandbox(Sandbox):
    """With `own_code` there is nothing to hide from a child, so one serves again until it writes a file."""

    confined = False

    def __init__(self, modules: Path, folders: list[Path], *, own_code: bool, hash_seed: int = 0) -> None:
        super().__init__(modules, folders)
        self.own_code, self.hash_seed = own_code, hash_seed
        self.idle = [SpawnedProcess(self)]

    def start(self, limits: "Limits", files: Mapping[str, bytes]) -> Process:
        process = self.idle.pop() if self.idle else SpawnedProcess(self)
        if not self.own_code:
            self.idle.append(SpawnedProcess(self))
        process.greet(limits)
        write_beside(Path(process.scratch.name), files)
        return process

    def close(self) -> None:
        while self.idle:
            self.idle.pop().finish(reusable=False)
