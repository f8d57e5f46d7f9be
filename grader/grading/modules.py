"""The Python files that a student hands in beside their notebook."""

import re
from itertools import accumulate
from pathlib import PurePosixPath

from ..core.archive import Upload

MOST_MODULES, MOST_BYTES, DEEPEST = 200, 5_000_000, 4
NOT_THEIRS = ("selfcheck", "_selfcheck", "data", "asserts")
COPY_NUMBER = re.compile(r"(-\d+| ?\(\d+\))(?=\.\w+$)")  # What an LMS or a browser adds to a name that it has seen.


def modules_beside(notebook: Upload, files: list[Upload]) -> dict[str, Upload]:
    """By the path that each gets: as it lies in the notebook's folder or, from anywhere else, in its own."""
    folder = "".join(notebook.name.rpartition("/")[:2])

    def preference(file: Upload) -> tuple[int, bool, int]:
        return -file.attempt, not file.name.startswith(folder), file.name.count("/")

    modules: dict[str, Upload] = {}
    for file in sorted((file for file in files if file.name.endswith(".py") and not file.problem), key=preference):
        inside = file.name.removeprefix(folder) if file.name.startswith(folder) else file.name.partition("/")[2]
        path = COPY_NUMBER.sub("", inside.rpartition(".zip/")[2] or PurePosixPath(file.name).name)
        if _is_importable(path.removesuffix(".py").split("/")):
            modules.setdefault(path, file)
    # Past the limits, the deepest are left out. An answer that imports one then goes to review.
    nearest = sorted(modules, key=lambda path: (path.count("/"), len(modules[path].content)))[:MOST_MODULES]
    sizes = accumulate(len(modules[path].content) for path in nearest)
    return {path: modules[path] for path, size in zip(nearest, sizes, strict=True) if size <= MOST_BYTES}


def _is_importable(parts: list[str]) -> bool:
    is_name = all(part.isidentifier() and len(part.encode()) < 100 for part in parts)
    return is_name and len(parts) <= DEEPEST and parts[0] not in NOT_THEIRS
