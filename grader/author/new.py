"""`grade new`: a small, complete assignment to start from."""

from collections.abc import Callable
from pathlib import Path

from ..core.errors import GradekitError
from ..core.files import read_folder, write_folder
from ..core.layout import FOLDERS, PACKAGE
from .build import build


def new(root: Path, say: Callable[[str], None]) -> None:
    for place in (root / folder for folder in FOLDERS):
        if place.is_file() or any(place.glob("*")):
            raise GradekitError(f"{place} is already in use, and nothing was written. Choose another folder")
    write_folder(root, read_folder(PACKAGE / "starter"))
    build(root.resolve(), check=False, force=False, say=say)
