"""What students get, chosen from an allow-list."""

import atexit
import os
import sys
import tempfile
from importlib.metadata import requires
from pathlib import Path

from ..core.files import Files, matching, read_folder, write_folder
from ..core.layout import BESIDE, ENGINE_FOLDERS, FOR_STUDENTS, PACKAGE, locate
from ..core.requirements import distribution_name
from .upgrade import open_assignment

TEMPLATES = Path(__file__).with_name("templates")
ENGINE = tuple(f"{folder}/*.py" for folder in ENGINE_FOLDERS)
RUNTIME = (*ENGINE, "student/*.py")
RUNTIME_LIBRARIES = ("numpy", "msgspec", "ipython", "psutil")
GRADER_ONLY = (
    "core/assignment.py",
    "sandbox/choose.py",
    "sandbox/clerk.py",
    "sandbox/confine.py",
    "sandbox/errands.py",
    "sandbox/fork*.py",
    "sandbox/syscalls.py",
)


def bundle_files(files: Files) -> Files:
    """The part of a bundle that runs."""
    package = read_folder(PACKAGE)
    runtime = {"__init__.py": b"", **matching(package, RUNTIME)}
    return {
        **{
            name.removeprefix(BESIDE).removeprefix("student_template/"): content
            for name, content in matching(files, FOR_STUDENTS).items()
        },
        **{f"_selfcheck/{name}": runtime[name] for name in runtime.keys() - matching(package, GRADER_ONLY).keys()},
        "selfcheck.py": (TEMPLATES / "selfcheck.py.txt").read_bytes(),
    }


def enter_bundle() -> None:
    """Make a notebook that was opened in reference/ run as it would in a bundle, by moving into a temporary one."""
    folder = tempfile.TemporaryDirectory(prefix="gradekit-", ignore_cleanup_errors=True)
    atexit.register(folder.cleanup)
    write_folder(Path(folder.name), bundle_files(open_assignment(locate(None)).files))
    os.chdir(folder.name)
    sys.path.insert(0, folder.name)


def requirements(ours: tuple[str, ...], theirs: list[str]) -> bytes:
    """These of gradekit's own requirements, and the assignment's."""
    own = [line.partition(";")[0] for line in requires("gradekit") or [] if distribution_name(line) in ours]
    return "".join(f"{line}\n" for line in dict.fromkeys([*own, *theirs])).encode()
