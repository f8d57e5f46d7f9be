"""Takes away a child's rights on Linux: files by Landlock or a change of user, the rest by seccomp and rlimits."""

import ctypes
import os
import resource
import shutil
import signal
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, pairwise
from pathlib import Path

import landlockpy
import numpy as np
from landlockpy import AccessFS as Access

from ..core.settings import Limits
from .errands import Errands
from .rlimits import limit_memory, lower_limit
from .syscalls import syscall_filter

NOBODY = 65534
PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS = 1, 4, 22, 38
SECCOMP_MODE_FILTER = 2
CAPABILITY_VERSION_3 = 0x20080522
SYSTEM = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/share/zoneinfo", "/usr/share/fonts")
SYSTEM_FILES = ("/etc/ld.so.cache", "/etc/localtime", "/dev/urandom", "/proc/cpuinfo", "/proc/meminfo")
OWN_PROCESS_FILES = ("/proc/self/maps",)  # threadpoolctl, and so scikit-learn, finds the loaded libraries there.
MOST_DESCRIPTORS = 64
READ = Access.READ_FILE | Access.READ_DIR
WRITE = Access.WRITE_FILE | Access.TRUNCATE
RESHAPE = Access.MAKE_REG | Access.MAKE_DIR | Access.REMOVE_FILE | Access.REMOVE_DIR | Access.REFER

_libc = ctypes.CDLL(None, use_errno=True)


class Unconfinable(Exception):
    pass


class _FilterProgram(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


class Confinement:
    """Prepared once in the server, so that each child needs only a few system calls to enter it."""

    def __init__(
        self, modules: Path, folders: list[Path], scratch: Path, secrets: list[str], *, may_share_user: bool
    ) -> None:
        """With `may_share_user`, whatever our user can read here may be read by a child."""
        self.modules, self.folders, self.server = modules, folders, os.getpid()
        self.scratch, self.secrets = scratch, list(map(Path, secrets))
        self.ruleset = None
        if has_landlock():
            libraries, system_files = _libraries(), list(filter(Path.exists, map(Path, SYSTEM_FILES)))
            self.readable: list[Path] = [*libraries, *system_files, modules, *folders, Path(os.devnull)]
            self.ruleset = _ruleset(libraries, system_files, [modules, *folders], scratch, self.secrets)
        elif os.geteuid() == 0:
            # The assignment's folder must be closed to the unprivileged user, who therefore reads a copy.
            self.modules, *self.folders = (_readable_copy(path, scratch.parent) for path in (modules, *folders))
            for path in (scratch.parent, scratch):
                path.chmod(0o755)
            scratch.parent.parent.chmod(0o711)  # Other children are that user too, and must not learn the way in.
        elif not may_share_user:
            raise Unconfinable(
                "student code cannot be confined here: this kernel has no Landlock, and you are not root"
            )
        try:
            instructions = syscall_filter(may_write=self.ruleset is not None)
        except OSError as error:
            raise Unconfinable(f"student code cannot be confined here without libseccomp2 ({error})") from None
        self.filter = _FilterProgram(len(instructions) // 8, instructions)

    def enter(self, limits: Limits, channel: int, clerk: int) -> None:
        """Close every descriptor but the standard ones and these."""
        limit_memory(limits.memory_mb)
        lower_limit(resource.RLIMIT_FSIZE, limits.scratch_mb << 20)
        lower_limit(resource.RLIMIT_CORE, 0)
        if self.ruleset:
            self.ruleset.restrict()
            self._close_other_processes()
        else:
            self.errands = Errands(clerk)
            if os.geteuid() == 0:
                os.setgroups([])
                os.setresgid(NOBODY, NOBODY, NOBODY)
                os.setresuid(NOBODY, NOBODY, NOBODY)
        for below, above in pairwise([2, *sorted([channel] if self.ruleset else [channel, clerk]), 1024]):
            os.closerange(below + 1, above)
        lower_limit(resource.RLIMIT_NOFILE, MOST_DESCRIPTORS)
        # The kernel makes a new inode, to which no rule applies, for an entry of /proc that nobody holds.
        for path in OWN_PROCESS_FILES:
            os.open(path, os.O_PATH)
        _succeed(_libc.capset((ctypes.c_uint32 * 2)(CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()))
        hide_memory()
        _prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # After the change of user, which would clear it.
        if os.getppid() != self.server:
            os._exit(1)
        _prctl(PR_SET_NO_NEW_PRIVS, 1)
        _prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(self.filter))

    def _close_other_processes(self) -> None:
        """The server's rules cannot name a child's own files in /proc. They open all of it, and these narrow that."""
        with landlockpy.Ruleset(
            handled_fs=Access.READ_FILE | Access.REFER, handled_net=landlockpy.AccessNet.NONE
        ) as own:
            for path in (*self.readable, *map(Path, OWN_PROCESS_FILES)):
                own.allow_path(path, Access.READ_FILE)
            own.allow_path(self.scratch, Access.READ_FILE | Access.REFER)
            own.restrict()

    def prove(self, clerk: int) -> None:
        """Enter in a trial child, which must be able to use its folder and the libraries, and none of the secrets."""
        sample = 1 if self.ruleset else None  # Landlock closes whole folders; permissions differ by file.
        closed = {path: secret for secret in self.secrets for path in islice(_files(secret), sample)}
        private = Path(f"/proc/{self.server}/cmdline" if self.ruleset else f"/proc/{os.getppid()}/mem")
        opened = [Path(os.__file__), Path(np.__file__), *islice(_files(self.modules), 1)]
        reading, writing = os.pipe()
        if (pid := os.fork()) == 0:
            try:
                self.enter(Limits(), writing, clerk)
                problems = [
                    f"could read {path} (`chmod o-rwx {closed[path]}` closes it)" for path in closed if _readable(path)
                ]
                problems += [f"could read {private}"] if _readable(private) else []
                problems += [f"could not read {path}, which it needs" for path in opened if not _readable(path)]
                (self.scratch / "trial").mkdir()
                (self.scratch / "trial").rmdir()
                os.write(writing, "".join(problems[:1]).encode() or b"ok")
            finally:
                os._exit(0)
        os.close(writing)
        with os.fdopen(reading) as pipe:
            verdict = pipe.read()
        os.waitpid(pid, 0)
        if verdict != "ok":
            how = "under Landlock" if self.ruleset else "without Landlock"
            raise Unconfinable(f"{how}, student code {verdict or 'could not be put under seccomp and rlimits'}")


def hide_memory() -> None:
    """From other processes of the same user."""
    _prctl(PR_SET_DUMPABLE, 0)


def has_landlock() -> bool:
    with suppress(OSError):  # A container's own seccomp profile may answer EPERM.
        return landlockpy.supported()
    return False


def _libraries() -> set[Path]:
    packages = [*site.getsitepackages(), *(entry for entry in sys.path if entry.endswith("-packages"))]
    places = {*SYSTEM, *packages, sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib"}
    return {Path(place).resolve() for place in places if Path(place).is_dir()}


def _ruleset(
    libraries: set[Path], system_files: list[Path], bundle: list[Path], scratch: Path, secrets: list[Path]
) -> landlockpy.Ruleset:
    ruleset = landlockpy.Ruleset(scoped=landlockpy.Scope.SIGNAL | landlockpy.Scope.ABSTRACT_UNIX_SOCKET)
    # Any installed gradekit carries a solution, whichever Python it belongs to.
    copies = [copy for place in libraries for copy in (place / "grader", *place.glob("python*/*-packages/grader"))]
    closed = [*secrets, *filter(Path.exists, copies)]
    for library in libraries:
        ruleset.allow_path(library, Access.READ_DIR)
        for path in _all_but(library, closed):
            ruleset.allow_path(path, Access.READ_FILE)
    for path in bundle:
        ruleset.allow_path(path, READ)
    for path in (*system_files, Path("/proc")):
        ruleset.allow_path(path, Access.READ_FILE)
    ruleset.allow_path(os.devnull, Access.READ_FILE | WRITE)
    ruleset.allow_path(scratch, READ | WRITE | RESHAPE)
    return ruleset


def _all_but(folder: Path, closed: list[Path]) -> Iterator[str | Path]:
    """Landlock can only allow, so a folder that holds a secret is allowed entry by entry."""
    holders = {str(parent) for path in closed for parent in path.parents}
    pending, secrets = [str(folder)], set(map(str, closed))
    for path in pending:
        if path in secrets:
            continue
        if path in holders:
            pending += [entry.path for entry in os.scandir(path) if not entry.is_symlink()]
        else:
            yield path


def _readable_copy(folder: Path, home: Path) -> Path:
    copy = Path(shutil.copytree(folder, home / folder.name))
    for path in (copy, *copy.rglob("*")):
        path.chmod(0o755)
    return copy


def _files(place: Path) -> Iterator[Path]:
    return filter(Path.is_file, chain([place], place.rglob("*")))


def _readable(path: Path) -> bool:
    with suppress(OSError), path.open("rb"):
        return True
    return False


def _prctl(option: int, *arguments: int) -> None:
    _succeed(_libc.prctl(option, *map(ctypes.c_ulong, (*arguments, 0, 0, 0)[:4])))


def _succeed(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
