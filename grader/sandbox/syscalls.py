"""The system calls that a confined child may make. All others fail.

Absent on purpose: sockets but for a connected pair, fork, exec, signals, ptrace, chmod, links, shared memory,
io_uring, namespaces, and flock, which could lock a data file against another student.
"""

import errno
import fcntl
import os
import socket
import termios
from functools import cache

ALWAYS = """
    read readv pread64 write writev pwrite64 lseek close close_range dup dup2 dup3 pipe pipe2 fsync fdatasync
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64 getcwd chdir fchdir
    brk mmap munmap mremap mprotect madvise futex set_robust_list rseq membarrier
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait nanosleep clock_nanosleep sched_yield
    clock_gettime clock_getres gettimeofday time times getrusage getrlimit getrandom uname sysinfo sched_getaffinity
    getpid getppid gettid getuid geteuid getgid getegid exit exit_group
    eventfd2 recvfrom getsockname alarm setitimer getitimer
""".split()  # noqa: SIM905
WRITING = ("mkdir", "mkdirat", "rmdir", "unlink", "unlinkat", "rename", "renameat", "renameat2", "ftruncate")
CLONE_THREAD = 0x10000
CLONE_FILES = 0x400
SOCKET_TYPE = 0xF


@cache
def syscall_filter(may_write: bool) -> bytes:
    """The filter as a BPF program. Only Landlock can keep writes inside one folder, so without it there are none."""
    import pyseccomp as seccomp  # Raises RuntimeError without libseccomp.

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

    def allow(name: str, *conditions: tuple[int, int, int]) -> None:
        """Each condition is (argument, mask, value)."""
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:
            rules.add_rule(
                seccomp.ALLOW, name, *(seccomp.Arg(at, seccomp.MASKED_EQ, *bits) for at, *bits in conditions)
            )

    for name in (*ALWAYS, *(WRITING if may_write else ())):
        allow(name)
    for name, flags in (("open", 1), ("openat", 2)):
        # Before its third version, Landlock lets O_RDONLY | O_TRUNC empty a file.
        allow(name, (flags, os.O_ACCMODE | os.O_TRUNC | os.O_CREAT, os.O_RDONLY))
        for mode in (os.O_WRONLY, os.O_RDWR) if may_write else ():
            allow(name, (flags, os.O_ACCMODE, mode))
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
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")  # Its flags are out of seccomp's sight; glibc falls back.
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as exported:
        with os.fdopen(writing, "wb") as pipe:
            rules.export_bpf(pipe)
        return exported.read()
