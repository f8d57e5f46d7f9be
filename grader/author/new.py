"""`grade new`: a small, complete assignment to start from."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..core.errors import GradekitError
from ..core.files import read_folder, write_folder
from ..core.layout import FOLDERS, PACKAGE
from .build import build


def refuse_if_in_use(root: Path) -> None:
    for place in (root / folder for folder in FOLDERS):
        if place.is_file() or any(place.glob("*")):
            raise GradekitError(f"{place} is already in use, and nothing was written. Choose another folder")


def keep_line_ends(root: Path) -> None:
    """Git can take a small key for text, and a data file must be the same on every machine."""
    with suppress(FileExistsError), (root / ".gitattributes").open("xb") as file:
        file.write("".join(f"/{folder}/** -text\n" for folder in FOLDERS).encode())


def new(root: Path, say: Callable[[str], None], *, with_checks: bool) -> None:
    refuse_if_in_use(root)
    write_folder(root, read_folder(PACKAGE / "starters" / ("checks" if with_checks else "notebook")))
    keep_line_ends(root)
    build(root.resolve(), check=False, force=False, say=say)
