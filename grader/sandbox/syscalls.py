"""The system calls that a confined child may make. All others fail.

Absent on purpose: sockets but for a connected pair, fork, exec, signals, ptrace, chmod, links, shared memory,
io_uring, namespaces, and flock, which could lock a data file against another student.
"""

import ctypes
import errno
import fcntl
import os
import socket
import termios
from functools import cache

ALWAYS = """
    read readv pread64 write writev pwrite64 lseek close close_range dup dup2 dup3 pipe pipe2 fsync fdatasync ftruncate
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64 getcwd chdir fchdir
    brk mmap munmap mremap mprotect madvise futex set_robust_list rseq membarrier
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait nanosleep clock_nanosleep sched_yield
    clock_gettime clock_getres gettimeofday time times getrusage getrlimit getrandom uname sysinfo sched_getaffinity
    getpid getppid gettid getuid geteuid getgid getegid exit exit_group
    eventfd2 recvfrom getsockname alarm setitimer getitimer
""".split()  # noqa: SIM905
RESHAPING = ("mkdir", "mkdirat", "rmdir", "unlink", "unlinkat", "rename", "renameat", "renameat2")
CLONE_THREAD = 0x10000
CLONE_FILES = 0x400
SOCKET_TYPE = 0xF
ALLOW, TRAP, FAIL_WITH, MASKED_EQUAL = 0x7FFF0000, 0x30000, 0x50000, 7  # From seccomp.h.

Condition = tuple[int, int, int]  # An argument's place, a mask, and the value that it must have under that mask.


class _Comparison(ctypes.Structure):
    _fields_ = (("place", ctypes.c_uint), ("how", ctypes.c_int), ("mask", ctypes.c_uint64), ("value", ctypes.c_uint64))


@cache
def _libseccomp() -> ctypes.CDLL:
    """Raises OSError if it is not installed. It has no maintained binding on PyPI."""
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    return library


def number_of(call: str) -> int:
    """Negative if this machine has no such call."""
    return int(_libseccomp().seccomp_syscall_resolve_name(call.encode()))


@cache
def syscall_filter(may_write: bool) -> bytes:
    """As a BPF program. Only Landlock can keep writes inside one folder, so without it they trap: see errands.py."""
    library, writing = _libseccomp(), ALLOW if may_write else TRAP
    rules = ctypes.c_void_p(library.seccomp_init(FAIL_WITH | errno.EPERM))

    def allow(name: str, *conditions: Condition, action: int = ALLOW) -> None:
        comparisons = (_Comparison * len(conditions))(
            *(_Comparison(at, MASKED_EQUAL, *bits) for at, *bits in conditions)
        )
        if (number := number_of(name)) >= 0:
            _succeed(library.seccomp_rule_add_array(rules, action, number, len(conditions), comparisons))

    for name in ALWAYS:
        allow(name)
    if not may_write:
        allow("recvmsg")
    for name in RESHAPING:
        allow(name, action=writing)
    for name, flags in (("open", 1), ("openat", 2)):
        # Before its third version, Landlock lets O_RDONLY | O_TRUNC empty a file.
        allow(name, (flags, os.O_ACCMODE | os.O_TRUNC | os.O_CREAT, os.O_RDONLY))
        for mode in (os.O_WRONLY, os.O_RDWR):
            allow(name, (flags, os.O_ACCMODE, mode), action=writing)
    every_bit = 2**64 - 1
    for command in (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD_CLOEXEC):
        allow("fcntl", (1, every_bit, command))
    for command in (fcntl.F_GETLK, fcntl.F_SETLK, fcntl.F_SETLKW):  # SQLite. A file that it only reads stays readable.
        allow("fcntl", (1, every_bit, command))
    # asyncio wakes its loop through a pair of sockets. These can reach no address.
    allow("socketpair", (0, every_bit, socket.AF_UNIX), (1, SOCKET_TYPE, socket.SOCK_STREAM))
    allow("sendto", (4, every_bit, 0))
    for command in (termios.TCGETS, termios.FIOCLEX, termios.FIONCLEX, termios.FIONBIO):
        allow("ioctl", (1, every_bit, command))
    allow("prlimit64", (0, every_bit, 0), (2, every_bit, 0))  # To read its own limits.
    allow("clone", (0, CLONE_THREAD | CLONE_FILES, CLONE_THREAD | CLONE_FILES))
    allow("clone3", action=FAIL_WITH | errno.ENOSYS)  # Its flags are out of seccomp's sight; glibc falls back.
    reading, exporting = os.pipe()
    with os.fdopen(reading, "rb") as exported:
        _succeed(library.seccomp_export_bpf(rules, exporting))
        os.close(exporting)
        return exported.read()


def _succeed(result: int) -> None:
    if result < 0:
        raise OSError(-result, os.strerror(-result))
