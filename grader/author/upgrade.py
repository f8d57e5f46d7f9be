"""Opens an assignment that an earlier version built, and leaves its folder as it is.

Format 1's keys had lost the types of their values, so new ones are made from the sources and kept in the user's cache.
"""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from ..core.assignment import Assignment
from ..core.errors import GradekitError
from ..core.files import code_digest, digest, unzipped, write_file, zipped
from ..core.key import FORMAT
from ..core.layout import HIDDEN_KEY, LOCK, PACKAGE, PUBLIC_KEY, SOLUTION, TEMPLATE
from ..sandbox.base import python_command


def open_assignment(root: Path) -> Assignment:
    assignment = Assignment(root)
    if assignment.lock.format == FORMAT:
        return assignment
    from platformdirs import user_cache_path

    assignment.refuse_if_stale()
    cached = user_cache_path("gradekit") / f"{digest(assignment.files[LOCK], code_digest(PACKAGE))}.zip"
    with suppress(OSError):
        return Assignment(root, unzipped(cached.read_bytes()))
    # In a process of its own, since the author's checks.py may import anything and change the working folder.
    environment = os.environ | {"PYTHONUTF8": "1"}
    done = subprocess.run(python_command(__name__, str(root)), capture_output=True, env=environment, check=False)
    if done.returncode:
        problem = done.stderr.decode(errors="replace").strip()[-600:]
        raise GradekitError(f"an earlier gradekit built this assignment, and making its keys anew failed: {problem}")
    with suppress(OSError):  # With no cache, it is only slower.
        cached.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_file(cached, done.stdout)
    return Assignment(root, unzipped(done.stdout))


def main() -> None:
    """Write a zip of the new files to standard output."""
    from .build import generate, lock_file

    out, sys.stdout = sys.stdout.buffer, sys.stderr
    try:
        files, lock = generate(Assignment(Path(sys.argv[1])), say=lambda text: None, upgrading=True)
    except GradekitError as error:
        sys.exit(str(error))
    new = {name: files[name] for name in (PUBLIC_KEY, HIDDEN_KEY, TEMPLATE, SOLUTION)}
    out.write(zipped(new | {LOCK: lock_file(lock)}))
    out.flush()
