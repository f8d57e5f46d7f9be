"""What every way of starting a child has in common."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple, Self

from ..core.layout import PACKAGE

if TYPE_CHECKING:  # A sandbox starts before anything slow is imported.
    from ..core.settings import Limits

OUT_OF_TIME = 124  # The exit status of a child that stopped itself at its CPU limit.


class Ending(NamedTuple):
    status: int = 0  # The exit status, or minus the signal.
    out_of_cpu: bool = False
    peak_mb: int = 0


class Process(ABC):
    pid: int
    reader: IO[bytes]
    writer: IO[bytes]

    @abstractmethod
    def kill(self) -> None: ...

    @abstractmethod
    def finish(self, reusable: bool) -> Ending:
        """End it. `reusable` says that all went well, so nobody will ask how it ended."""

    def waits_for_cpu(self) -> bool:
        """Whether it is ready to run. A busy machine must not use up its wall time."""
        try:
            return self.status()[0] in (b"R", b"D")
        except OSError:
            return False

    def excess(self) -> str:
        """What it uses too much of, where no kernel limit would stop it."""
        return ""

    def status(self) -> list[bytes]:
        """The fields of /proc/PID/stat that follow the name."""
        return Path(f"/proc/{self.pid}/stat").read_bytes().rpartition(b")")[2].split()


class Sandbox(ABC):
    """Starts children that can import from `modules`, and find `folders` in their working directory."""

    confined: bool

    def __init__(self, modules: Path, folders: list[Path]) -> None:
        self.modules, self.folders = modules, [folder for folder in folders if folder.is_dir()]
        self.imports: list[str] = []

    def warm_up(self, imports: list[str]) -> None:
        """Have these import statements run before any limit applies to a child."""
        self.imports = imports

    def prove(self) -> None:  # noqa: B027
        """Raise NoConfinement now if the first child would."""

    @abstractmethod
    def start(self, limits: "Limits") -> Process: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def python_command(module: str, *arguments: str) -> list[str]:
    # -P: no file in the working directory may pose as a library.
    return [sys.executable, "-P", "-c", f"from {module} import main; main()", *arguments]


def child_environment(inherited: Mapping[str, str] = {}) -> dict[str, str]:
    """Enough to run Python, and none of the instructor's own variables."""
    needed = ("SYSTEMROOT", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    user_site = [entry for entry in sys.path[1:] if "-packages" in entry]
    home = [] if str(PACKAGE.parent) in user_site else [str(PACKAGE.parent)]
    return {
        **inherited,
        **{name: os.environ[name] for name in needed if name in os.environ},
        **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
        "PYTHONPATH": os.pathsep.join(home + user_site),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "MPLBACKEND": "Agg",
        # glibc would otherwise fault each large temporary array in anew, and reserve 64 MB for each thread.
        "MALLOC_TRIM_THRESHOLD_": str(2**25),
        "MALLOC_MMAP_THRESHOLD_": str(2**24),
        "MALLOC_ARENA_MAX": "1",
    }
