"""What every way of starting a child has in common."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Self

from ..core.errors import GradekitError
from ..core.layout import PACKAGE

if TYPE_CHECKING:  # A sandbox starts before anything slow is imported.
    from ..core.settings import Limits

BUNDLE_SIGN = "selfcheck.py"  # A reference notebook looks for this file, to tell whether it is in a bundle.


class Killed(GradekitError):
    """Something other than the notebook or the grader ended a process of ours. It is worth trying again."""


class Process(ABC):
    pid: int
    reader: IO[bytes]
    writer: IO[bytes]

    @abstractmethod
    def kill(self) -> None: ...

    @abstractmethod
    def finish(self, reusable: bool) -> int:
        """End it, and return its exit status or minus its signal. `reusable` says that nobody will ask."""

    def excess(self) -> str:
        """What it uses too much of, where no kernel limit would stop it."""
        return ""


class Sandbox(ABC):
    """Starts children that can import from `modules`, and find `folders` in their working directory."""

    confined: bool

    def __init__(self, modules: Path, folders: list[Path]) -> None:
        self.modules, self.folders = modules, [folder for folder in folders if folder.is_dir()]
        self.imports: list[str] = []

    def require(self, imports: list[str]) -> None:
        """Have these import statements run before any limit applies. If one fails, that is no student's fault."""
        self.imports = imports

    def offer(self, modules: list[str]) -> None:  # noqa: B027
        """The next children will import these of the assignment's modules, so it may pay to load them once."""

    def prove(self) -> None:  # noqa: B027
        """Raise NoConfinement now if the first child would."""

    @abstractmethod
    def start(self, limits: "Limits", files: Mapping[str, bytes]) -> Process: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def write_beside(folder: Path, files: Mapping[str, bytes]) -> None:
    """Put a student's files among the assignment's, in place of none of those."""
    for name, content in files.items():
        with suppress(FileExistsError, NotADirectoryError):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("xb") as file:
                file.write(content)


def python_command(module: str, *arguments: str) -> list[str]:
    # -P: no file in the working directory may pose as a library.
    return [sys.executable, "-P", "-c", f"from {module} import main; main()", *arguments]


def one_core_environment() -> dict[str, str]:
    """A notebook cannot start processes, and its threads must not multiply with the machine's cores."""
    threads = ("POLARS_MAX_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS", "NUMEXPR_MAX_THREADS")
    return {"JOBLIB_MULTIPROCESSING": "0", **dict.fromkeys(threads, "1")}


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
