"""Changes files for a child that may not: only Landlock can keep its own writes inside one folder.

This is the grader's side. The child's is in errands.py.
"""

import errno
import os
import socket
import threading
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

LONGEST_ERRAND = 10_000
HARMLESS_FLAGS = os.O_ACCMODE | os.O_CREAT | os.O_EXCL | os.O_TRUNC | os.O_APPEND


class Errand(msgspec.Struct, array_like=True):
    action: Literal["open", "mkdir", "rmdir", "unlink", "rename"]
    paths: list[bytes]  # Absolute.
    flags: int = 0


class Clerk:
    """Nothing else changes the folder while it works, so a path that it has looked at stays what it was."""

    def __init__(self, channel: socket.socket, folder: Path) -> None:
        self.channel, self.folder = channel, folder
        self.thread = threading.Thread(target=self._serve, daemon=True)
        self.thread.start()

    def close(self) -> None:
        with self.channel:
            self.channel.shutdown(socket.SHUT_RDWR)
            self.thread.join()

    def _serve(self) -> None:
        """It answers with an error's number, or with 0 and perhaps a descriptor."""
        with suppress(OSError):
            while message := self.channel.recv(LONGEST_ERRAND):
                opened, number = [], 0
                try:
                    opened = self._do(msgspec.msgpack.decode(message, type=Errand))
                except (OSError, ValueError, TypeError, RuntimeError, msgspec.DecodeError) as error:
                    number = getattr(error, "errno", None) or errno.EINVAL
                try:
                    socket.send_fds(self.channel, [bytes([number])], opened)
                finally:
                    for descriptor in opened:
                        os.close(descriptor)

    def _do(self, errand: Errand) -> list[int]:
        if errand.action == "open" and errand.paths == [os.fsencode(os.devnull)]:
            return [os.open(os.devnull, os.O_RDWR)]
        paths = list(map(self._inside, errand.paths))
        if errand.action == "open":
            (path,) = paths
            if path.is_symlink():  # One of the assignment's files.
                raise PermissionError(errno.EACCES, "")
            descriptor = os.open(path, errand.flags & HARMLESS_FLAGS | os.O_NOFOLLOW, 0o644)
            os.fchmod(descriptor, 0o644)  # The child may be another user, and our umask may be strict.
            return [descriptor]
        getattr(os, errand.action)(*paths)
        if errand.action == "mkdir":
            paths[0].chmod(0o755)
        return []

    def _inside(self, name: bytes) -> Path:
        given = Path(os.fsdecode(name))
        folder = given.parent.resolve(strict=True)
        if not folder.is_relative_to(self.folder) or given.name in ("", ".."):
            raise PermissionError(errno.EACCES, "")
        return folder / given.name
